package manage

import (
	"embed"
	"html/template"
	"strings"

	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/server/console/page"
)

//go:embed *.html
var files embed.FS

var templates = page.NewTemplates(files, functions)

func functions() template.FuncMap {
	return template.FuncMap{"prose": prose, "badge": present.LevelOfStatus}
}

// A phrase is a part of a sentence, which may be a command.
type phrase struct {
	Text   string
	IsCode bool
}

// prose splits a text at its backquotes, for the template "prose".
func prose(text string) (phrases []phrase) {
	for i, part := range strings.Split(text, "`") {
		phrases = append(phrases, phrase{Text: part, IsCode: i%2 == 1})
	}
	return phrases
}
