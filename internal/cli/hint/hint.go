// Package hint words the remedies of errors for the command line, with its commands and flags.
package hint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// A table has the words that follow an error's own. {1} stands for a remedy's first argument.
type table map[remedy.Name]string

var tables = []table{ledgerHints, verifierHints}

// Text returns an error's text, followed by the hint for each of its remedies.
func Text(err error) string {
	var hints []string
	for _, r := range remedy.Of(err) {
		if hint := hintFor(r); !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	return err.Error() + strings.Join(hints, "")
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
