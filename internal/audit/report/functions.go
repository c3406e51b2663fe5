package report

import (
	"html/template"
	"strings"
	"time"
	"unicode"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// functions are those of the report's templates.
func functions() template.FuncMap {
	return template.FuncMap{
		"sharedStyle": func() template.CSS { return template.CSS(present.Style) },
		// Whatever comes from the evidence goes through one of these: they show what would be invisible, or turn the line round.
		"text":  wholeWords,
		"plain": usertext.Printable,
		"bound": assess.Short,

		"n":      usertext.Number[uint64],
		"count":  usertext.Count[uint64],
		"moment": func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"minute": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") },
		"clock":  func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },

		"seenBy":        present.SeenBy,
		"short":         timeline.ShortID,
		"lastName":      present.LastName,
		"rule":          finding.TitleOf,
		"severityLevel": present.LevelOfSeverity,
		"statusLevel":   present.LevelOfStatus,

		"listing": func(heading, file string, l latest) listing { return listing{heading, file, l} },
		"link":    func(at *place, text string) link { return link{at.Anchor, text} },
		// code splits text at its backquotes, so that every second part is a command.
		"code": func(text string) []string { return strings.Split(text, "`") },
		"odd":  func(i int) bool { return i%2 == 1 },
	}
}

// A listing is a list for the template "incidents". File is the CSV file that has all of it.
type listing struct {
	Heading, File string
	latest
}

// A link is only its text while it has no anchor.
type link struct{ Anchor, Text string }

// wholeWords writes text so that a word breaks only if it is longer than its line. A browser would also break one at
// a hyphen or a slash, and a table cannot both keep names whole and make room for a word of any length. So each word
// that is not short and plain gets an element, which the style moves as one and bounds in width.
func wholeWords(text string) template.HTML {
	const short = 14
	mayBreakAt := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`.,:;()'"`, r)
	}
	words := strings.Split(usertext.Printable(text), " ")
	for i, word := range words {
		words[i] = template.HTMLEscapeString(word)
		if len(word) > short || len(word) > 1 && strings.ContainsFunc(word, mayBreakAt) {
			words[i] = `<span class="w">` + words[i] + "</span>"
		}
	}
	return template.HTML(strings.Join(words, " "))
}
