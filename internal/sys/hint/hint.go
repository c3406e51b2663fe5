// Package hint words the remedies of errors with the commands and flags of the programs. Whatever
// turns an error into text for people goes through it: the commands, and the warnings and findings
// in a result.
package hint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// A table has the words that follow an error's own. {1} stands for a remedy's first argument.
type table map[remedy.Name]string

var tables = []table{ledgerHints, verifierHints, auditHints}

// Text returns an error's text, with the hint for each remedy after the part that it is for.
func Text(err error) string {
	text := err.Error()
	hints := map[int][]string{} // by where they go
	for _, r := range remedy.Of(err) {
		at := len(text)
		if i := strings.Index(text, r.After); i >= 0 {
			at = i + len(r.After)
		}
		if hint := hintFor(r); !slices.Contains(hints[at], hint) {
			hints[at] = append(hints[at], hint)
		}
	}
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(hints))) {
		text = text[:at] + strings.Join(hints[at], "") + text[at:]
	}
	return text
}

// Sprintf is [fmt.Sprintf] with the [Text] of each argument that is an error.
func Sprintf(format string, args ...any) string {
	args = slices.Clone(args)
	for i, arg := range args {
		if err, isError := arg.(error); isError {
			args[i] = Text(err)
		}
	}
	return fmt.Sprintf(format, args...)
}

func hintFor(r remedy.Remedy) string {
	var places []string
	for i, arg := range r.Args {
		places = append(places, "{"+strconv.Itoa(i+1)+"}", arg)
	}
	for _, hints := range tables {
		if hint, known := hints[r.Name]; known {
			return strings.NewReplacer(places...).Replace(hint)
		}
	}
	return ""
}
