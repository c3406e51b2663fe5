// Package sourcetest lets a reader's tests look at its steps without a ledger.
package sourcetest

import (
	"fmt"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// MaxLine is the limit on a line in [Read]. It is low, so that a test can pass it.
const MaxLine = 1 << 20

// Read gives a text to a new reader, and returns all the steps that it emits.
func Read(newReader func(func(source.Step) error) source.FileReader, text string) ([]source.Step, source.Report, error) {
	var steps []source.Step
	reader := newReader(func(s source.Step) error {
		steps = append(steps, s)
		return nil
	})
	for line, err := range usertext.Lines(strings.NewReader(text), MaxLine) {
		if err != nil {
			return steps, source.Report{}, err
		}
		if err := reader.Line(line); err != nil {
			return steps, source.Report{}, err
		}
	}
	report, err := reader.End()
	return steps, report, err
}

// Recorded returns the steps that a ledger would keep: those whose key no earlier step of
// their session has or covers.
func Recorded(steps []source.Step) []source.Step {
	type key struct{ session, key string }
	known := map[key]bool{}
	var kept []source.Step
	for _, s := range steps {
		if known[key{s.Session, s.Key}] {
			continue
		}
		kept = append(kept, s)
		known[key{s.Session, s.Key}] = true
		for _, covered := range s.Covers {
			known[key{s.Session, covered}] = true
		}
	}
	return kept
}

// Outline lists each step's kind, name and status, and those of the named attrs that it has,
// as in "tool_call Bash program=ls, tool_result Bash ok".
func Outline(steps []source.Step, attrs ...string) string {
	var list []string
	for _, s := range steps {
		words := strings.Fields(string(s.Kind) + " " + s.Name + " " + s.Status)
		for _, attr := range attrs {
			if value, isSet := s.Attrs[attr]; isSet {
				words = append(words, fmt.Sprintf("%s=%v", attr, value))
			}
		}
		list = append(list, strings.Join(words, " "))
	}
	return strings.Join(list, ", ")
}
