package format

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// DisclosureFormat names the version of the disclosure format.
	DisclosureFormat = "deedlog.disclosure.v1"
	// MaxDisclosure bounds a disclosure's file, which is read into memory.
	MaxDisclosure = 512 << 20
)

// A Disclosure opens commitments of one run's steps.
type Disclosure struct {
	Format string          `json:"format"`
	Origin string          `json:"origin"`
	Run    uint64          `json:"run"`
	Steps  []DisclosedStep `json:"steps"` // by ascending index
}

// A DisclosedStep is a step, and the opening of some of its roles.
type DisclosedStep struct {
	Step    jsontext.Value     `json:"step"`
	Content map[string]Opening `json:"content"`

	// ParseDisclosure reads these from Step.
	Index       uint64          `json:"-"`
	Commitments map[string]Hash `json:"-"`
}

// An Opening is what a commitment was made from.
type Opening struct {
	Salt Hash   `json:"salt"`
	Data Base64 `json:"data"`
}

// File returns the disclosure with one step on a line.
func (d Disclosure) File() []byte {
	b := fmt.Appendf(nil, "{\"format\":%q,\"origin\":%s,\"run\":%d,\"steps\":[", d.Format, Encode(d.Origin), d.Run)
	return appendLines(b, d.Steps)
}

// ParseDisclosure parses a disclosure, in any layout. It checks no commitment.
func ParseDisclosure(text []byte) (*Disclosure, error) {
	if err := checkVersion(text, DisclosureFormat); err != nil {
		return nil, err
	}
	var file struct {
		Disclosure
		Steps parsedSteps `json:"steps"`
	}
	if err := Decode(text, &file); err != nil {
		if file.Steps.fault != nil { // the same error, without the JSON library's words around it
			return nil, file.Steps.fault
		}
		return nil, err
	}
	d := &file.Disclosure
	d.Steps = file.Steps.list
	if d.Origin == "" || d.Run == 0 || d.Run > MaxSeq || len(d.Steps) == 0 {
		return nil, errors.New("it has no origin, no run or no step")
	}
	return d, nil
}

// parsedSteps stops at the first bad entry. Three bytes of one would otherwise take a hundred of memory.
type parsedSteps struct {
	list  []DisclosedStep
	fault error
}

func (p *parsedSteps) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '[' {
		return errors.New("it is not a list")
	}
	for dec.PeekKind() != ']' {
		var s DisclosedStep
		if err := json.UnmarshalDecode(dec, &s); err != nil {
			return err
		}
		p.fault = p.add(s)
		if p.fault != nil {
			return p.fault
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (p *parsedSteps) add(s DisclosedStep) error {
	n := len(p.list)
	if err := s.parse(); err != nil {
		return fmt.Errorf("entry %d of its steps: %w", n+1, err)
	}
	if n > 0 && s.Index <= p.list[n-1].Index {
		return errors.New("its steps do not ascend")
	}
	p.list = append(p.list, s)
	return nil
}

// parse makes Step canonical, and sets Index and Commitments from it.
func (s *DisclosedStep) parse() (err error) {
	s.Step, err = canonicalLayout(s.Step)
	if err != nil {
		return err
	}
	link, err := ParseStepLink(s.Step)
	if err != nil {
		return err
	}
	if len(s.Content) == 0 {
		return errors.New("it has no content")
	}
	for role, opening := range s.Content {
		if opening.Data == nil {
			return fmt.Errorf("role %.40q has no data", role)
		}
	}
	var step struct {
		Content map[string]*Hash `json:"content"`
	}
	if err := DecodeMeta(s.Step, &step); err != nil {
		return err
	}
	s.Index = link.Index
	s.Commitments = map[string]Hash{}
	for role, commitment := range step.Content {
		if commitment == nil {
			return fmt.Errorf("the commitment of role %.40q is null", role)
		}
		s.Commitments[role] = *commitment
	}
	return nil
}
