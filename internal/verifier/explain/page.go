package explain

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// A page is a report as it is laid out. All text passes through write, quote or mark,
// which escape whatever the evidence may have put into it.
type page struct {
	strings.Builder
	nextTitle string // printed before the next item, so that no section is empty
	hasMarks  bool   // some disclosed content has needed a mark

	// These hold the same text without its layout.
	headlineText string
	sections     []Section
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

// write wraps a text, with one indent for its first line and another for the rest. It returns it as one line.
func (p *page) write(firstIndent, indent, text string, args ...any) (line string) {
	const width = 96
	line = usertext.Printable(fmt.Sprintf(text, args...))
	wrapped := wordwrap.WrapString(line, uint(width-len(indent)))
	p.WriteString(firstIndent + strings.ReplaceAll(wrapped, "\n", "\n"+indent) + "\n")
	return line
}

func (p *page) headline(text string, args ...any) { p.headlineText = p.write("", "", text, args...) }

func (p *page) section(title string) { p.nextTitle = title }

func (p *page) item(text string, args ...any) {
	if p.nextTitle != "" {
		p.WriteString("\n" + p.nextTitle + "\n")
		p.sections = append(p.sections, Section{Title: p.nextTitle})
		p.nextTitle = ""
	}
	line := p.write("  - ", "    ", text, args...)
	section := &p.sections[len(p.sections)-1]
	section.Items = append(section.Items, []string{line})
}

// more continues an item on a new line.
func (p *page) more(text string, args ...any) {
	line := p.write("    ", "    ", text, args...)
	items := p.sections[len(p.sections)-1].Items
	last := len(items) - 1
	items[last] = append(items[last], line)
}

// quote shows text of the evidence line by line, behind a bar that sets it apart
// from the report's own words.
func (p *page) quote(text []byte) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte("\n"))
		p.WriteString("    | " + usertext.Printable(string(line)) + "\n")
	}
}
