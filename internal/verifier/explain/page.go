package explain

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A page is a report as it is laid out. All text passes through write or quote,
// which escape whatever the evidence may have put into it.
type page struct {
	strings.Builder
	title string // printed before the next item, so that no section is empty

	first    string
	sections []Section
}

// Two titles and an item, which the HTML report shares.
const (
	Proven    = "What is proven"
	NotProven = "What is not proven"
	Interim   = "That this is all of the period: it had not ended."
)

// A Section is a title and its items, each of one or more lines.
type Section struct {
	Title string
	Items [][]string
}

func (p *page) write(first, rest, text string, args ...any) (line string) {
	const width = 96
	line = usertext.Printable(fmt.Sprintf(text, args...))
	wrapped := wordwrap.WrapString(line, uint(width-len(rest)))
	p.WriteString(first + strings.ReplaceAll(wrapped, "\n", "\n"+rest) + "\n")
	return line
}

func (p *page) headline(text string, args ...any) { p.first = p.write("", "", text, args...) }

func (p *page) section(title string) { p.title = title }

func (p *page) item(text string, args ...any) {
	if p.title != "" {
		p.WriteString("\n" + p.title + "\n")
		p.title, p.sections = "", append(p.sections, Section{Title: p.title})
	}
	s := &p.sections[len(p.sections)-1]
	s.Items = append(s.Items, []string{p.write("  - ", "    ", text, args...)})
}

func (p *page) itemIf(applies bool, text string, args ...any) {
	if applies {
		p.item(text, args...)
	}
}

// more continues an item on a new line.
func (p *page) more(text string, args ...any) {
	items := p.sections[len(p.sections)-1].Items
	items[len(items)-1] = append(items[len(items)-1], p.write("    ", "    ", text, args...))
}

// quote shows text of the evidence line by line, behind a bar that sets it apart
// from the report's own words.
func (p *page) quote(text []byte) {
	for line := range bytes.Lines(text) {
		p.WriteString("    | " + usertext.Printable(string(bytes.TrimSuffix(line, []byte("\n")))) + "\n")
	}
}
