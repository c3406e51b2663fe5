package format

import (
	"cmp"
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
		return nil, cmp.Or(file.Steps.fault, err)
	}
	d := &file.Disclosure
	if d.Steps = file.Steps.list; d.Origin == "" || d.Run == 0 || d.Run > MaxSeq || len(d.Steps) == 0 {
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
		if err, n := s.parse(), len(p.list); err != nil {
			p.fault = fmt.Errorf("entry %d of its steps: %w", n+1, err)
		} else if n > 0 && s.Index <= p.list[n-1].Index {
			p.fault = errors.New("its steps do not ascend")
		}
		if p.list = append(p.list, s); p.fault != nil {
			return p.fault
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (s *DisclosedStep) parse() (err error) {
	if s.Step, err = relaid(s.Step); err != nil {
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
	s.Index, s.Commitments = link.Index, map[string]Hash{}
	for role, commitment := range step.Content {
		if commitment == nil {
			return fmt.Errorf("the commitment of role %.40q is null", role)
		}
		s.Commitments[role] = *commitment
	}
	return nil
}
