package source

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/source/shape"
	"github.com/deedlog/deedlog/record"
)

// A Step is a step of the ledger, with the source and session that it belongs to.
type Step struct {
	record.Step
	Source  string
	Session string

	// Anonymous keeps an import's user off the step. That is for a step which an earlier release
	// did not make, and which may so be added to a session that has been erased.
	Anonymous bool

	// Was is set if the first release read this step's line in a way that gives a wrong account. It is
	// the kind of step that was made then. An import that finds that step records this one beside it.
	Was record.Kind
	// IsAddition is set if the first release made no step with this key.
	IsAddition bool

	// Preview is the output as the line has it, if the step commits to a file with the whole output.
	Preview []byte

	// inputForm is what [Tagger.Tag] goes by, for a client that lacks call ids.
	inputForm []byte
	// unnamed is the step's command, until [Step.NameLocalProgram] has seen it.
	unnamed shellCommand
}

// NewStep returns a step that is ready to take attrs and content.
func NewStep(kind record.Kind, name Text) Step {
	return Step{Step: record.Step{
		Kind:    kind,
		Name:    string(name),
		Attrs:   map[string]any{},
		Content: map[string][]byte{},
	}}
}

// DefaultUser names a user, unless the source has named one or the step is anonymous.
func (s *Step) DefaultUser(user string) {
	if s.User == "" && !s.Anonymous {
		s.User = user
	}
}

// Set adds an attr, unless it is empty.
func (s *Step) Set(attr string, value Text) {
	if value != "" {
		s.Attrs[attr] = string(value)
	}
}

// Commit adds content, if the record has it.
func (s *Step) Commit(role string, content []byte) {
	if content != nil {
		s.Content[role] = content
	}
}

// Size is about how much memory the step holds.
func (s *Step) Size() (n int) {
	for _, content := range s.Content {
		n += len(content)
	}
	for _, value := range s.Attrs {
		list, _ := value.([]string)
		for _, item := range list {
			n += 64 + len(item)
		}
	}
	if found, hasShape := s.Attrs["shape"].(record.Shape); hasShape {
		n += 4*shape.Size(found) + len(s.unnamed.text)
	}
	return n + 512 + len(s.Covers)<<10
}

// Fit returns the step in a form that the ledger takes, and that is safe in clear. A bad name
// must not cost the step, so each is cut or repaired, and listed in the attr "cleaned".
// Nor must a long list, which goes on in further steps of the kind "other".
func (s Step) Fit() []Step {
	s.clean()
	steps := []Step{s}
	for _, attr := range slices.Sorted(maps.Keys(s.Attrs)) {
		list, _ := s.Attrs[attr].([]string)
		for part := 0; len(list) > 0; part++ {
			n := fitting(list)
			if part == 0 {
				s.Attrs[attr] = list[:n]
			} else {
				steps = append(steps, s.continued(attr, part, list[:n]))
			}
			list = list[n:]
		}
	}
	return steps
}

// Emit passes the steps of [Step.Fit] to a function.
func (s Step) Emit(emit func(Step) error) error {
	for _, fit := range s.Fit() {
		if err := emit(fit); err != nil {
			return err
		}
	}
	return nil
}

// fitting counts the items at a list's start that leave room for the rest of a step, and for a shape.
func fitting(list []string) int {
	const room = 16 << 10
	var text []byte
	for i, item := range list {
		text, _ = jsontext.AppendQuote(append(text, ','), item) // the item has been cleaned
		if len(text) > room {
			return i
		}
	}
	return len(list)
}

// CorrectionKey is the key of a second reading of the step.
func (s Step) CorrectionKey() string { return s.Key + "/2" }

// Recordable returns the step as a ledger takes it. One that is read rightly at once covers its correction.
func (s Step) Recordable() record.Step {
	step := s.Step
	if s.Was != "" {
		step.Covers = append(slices.Clip(step.Covers), s.CorrectionKey())
	}
	return step
}

// continued returns the step that holds a further part of a long list.
func (s Step) continued(attr string, part int, items []string) Step {
	s.Kind = record.Other
	s.Status = ""
	s.Covers = nil
	s.Was = ""
	s.Content = nil
	s.CommandDigest = [32]byte{}
	s.CdDigests = nil
	s.Attrs = maps.Clone(s.Attrs)
	delete(s.Attrs, "scan")
	delete(s.Attrs, "shape")
	delete(s.Attrs, InputTag)
	s.unnamed = shellCommand{}
	s.Attrs[attr] = items
	s.Attrs["part"] = part + 1
	if s.Key != "" {
		s.Key = fmt.Sprintf("%s/%s/%d", s.Key, attr, part)
	}
	return s
}
