package source

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
)

// A Step is a step of the ledger, with the source and session that it belongs to.
type Step struct {
	Source  string
	Session string
	Key     string
	Covers  []string

	Kind    string
	Time    time.Time
	Name    string
	CallID  string
	Status  string
	Agent   string
	User    string // if the source names one
	Final   bool   // the source has finished
	Attrs   map[string]any
	Content map[string][]byte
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
	return n + 512 + len(s.Covers)<<10
}

// Fit returns the step in a form that the ledger takes. A bad name must not cost
// the step, so each is shortened or repaired, and listed in the attr "cleaned".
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

// fitting counts the items at a list's start that leave room for the rest of a step.
func fitting(list []string) int {
	const room = 16 << 10
	var text []byte
	for i, item := range list {
		if text, _ = jsontext.AppendQuote(append(text, ','), item); len(text) > room {
			return i
		}
	}
	return len(list)
}

func (s Step) continued(attr string, part int, items []string) Step {
	s.Attrs = maps.Clone(s.Attrs)
	s.Kind, s.Status, s.Covers, s.Content, s.Attrs[attr], s.Attrs["part"] = "other", "", nil, nil, items, part+1
	if s.Key != "" {
		s.Key = fmt.Sprintf("%s/%s/%d", s.Key, attr, part)
	}
	return s
}

const maxName, maxAttr = 256, 1024

// Short returns a name as a step would have it.
func Short(name string) string { return fitted(name, maxName) }

func (s *Step) clean() {
	var cleaned []string
	clean := func(field, text string, limit int) string {
		fit := fitted(text, limit)
		if fit != text {
			cleaned = append(cleaned, field)
		}
		return fit
	}
	for field, text := range map[string]*string{"session": &s.Session, "name": &s.Name, "call_id": &s.CallID, "status": &s.Status, "agent": &s.Agent, "user": &s.User} {
		*text = clean(field, *text, maxName)
	}
	for name, value := range s.Attrs {
		switch value := value.(type) {
		case string:
			limit := maxName
			if name == "cwd" {
				limit = maxAttr
			}
			s.Attrs[name] = clean(name, value, limit)
		case []string:
			for i := range value {
				value[i] = clean(name, value[i], maxAttr)
			}
		}
	}
	if slices.Sort(cleaned); len(cleaned) > 0 {
		s.Attrs["cleaned"] = slices.Compact(cleaned)
	}
}

// fitted ends a name that it has to change with a hash of the original, so that
// names which differ stay apart.
func fitted(text string, limit int) string {
	if len(text) <= limit && format.CheckField("name", text) == nil {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	suffix := fmt.Sprintf("…%x", sum[:8])
	head := text[:min(len(text), limit-len(suffix))]
	return strings.ToValidUTF8(strings.ReplaceAll(head, "\x00", ""), "") + suffix
}
