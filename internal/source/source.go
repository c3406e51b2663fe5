// Package source holds what the readers of agents' own formats share. A reader
// turns its input into steps, and knows nothing of storage.
package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// MaxLine is the limit on one line of a source.
const MaxLine = 256 << 20

// ErrOtherFormat is returned by a reader that has emitted nothing, because its
// input is something else.
var ErrOtherFormat = errors.New("not a Claude Code transcript")

// A Step is a step of the ledger, with the session that it belongs to.
type Step struct {
	Session string
	Key     string
	Covers  []string

	Kind    string
	Time    time.Time
	Name    string
	CallID  string
	Status  string
	Agent   string
	Attrs   map[string]any
	Content map[string][]byte
}

// Size is about how much memory the step holds.
func (s *Step) Size() (n int) {
	for _, content := range s.Content {
		n += len(content)
	}
	return n + 512
}

// Clean shortens or repairs each name that the ledger would refuse, and lists
// them in the attr "cleaned". A bad name must not cost the step.
func (s *Step) Clean() {
	const maxName, maxAttr = 256, 1024
	var cleaned []string
	clean := func(field, text string, limit int) string {
		fit := fitted(text, limit)
		if fit != text {
			cleaned = append(cleaned, field)
		}
		return fit
	}
	for field, text := range map[string]*string{"session": &s.Session, "name": &s.Name, "call_id": &s.CallID, "status": &s.Status, "agent": &s.Agent} {
		*text = clean(field, *text, maxName)
	}
	for name, value := range s.Attrs {
		switch value := value.(type) {
		case string:
			s.Attrs[name] = clean(name, value, maxAttr)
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

// programPattern takes a first word only if it is plain, after plain variable
// assignments. Where the shell would need to be parsed, a guess could put a
// secret into the ledger.
var programPattern = regexp.MustCompile(`^\s*(?:\w+=[\w./:,@%+=-]*[ \t]+)*([\w./+-]+)(?:[\s;&|]|$)`)

// Program returns the name of the first program in a shell command, or "".
func Program(command string) string {
	if m := programPattern.FindStringSubmatch(command); m != nil {
		return path.Base(m[1])
	}
	return ""
}

// A Report says which lines of an input did not become ordinary steps.
type Report struct {
	Lines      int   // how many were not blank
	Unparsed   []int // recorded as such
	TooLong    []int // recorded without their content
	Unfinished int   // a last line that is left for the next import, or 0
}
