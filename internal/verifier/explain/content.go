package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/verify"
)

// content shows the steps of a disclosure.
func (p *page) content(r *verify.Report) {
	p.section("What is disclosed")
	for _, d := range r.Disclosed {
		var step format.Step
		_ = format.DecodeMeta(d.Step, &step) // what cannot be read is left out of the heading
		p.item("Step %d of run %d: %s.", d.Index, d.Run, joined(", ", step.Kind, step.Name, step.Status))
		var hidden []string
		for _, role := range slices.Sorted(maps.Keys(step.Content)) {
			if _, ok := d.Content[role]; !ok {
				hidden = append(hidden, role)
			}
		}
		for _, role := range slices.Sorted(maps.Keys(d.Content)) {
			p.role(role, d.Content[role])
		}
		if len(hidden) > 0 {
			p.more("Not disclosed: its %s.", strings.Join(hidden, ", "))
		}
	}
	if p.hasMarks {
		p.item("A mark in ⟦ ⟧ stands for a character that would be hidden or acted on, or for a byte that is no text.")
	}
}

func (p *page) role(role string, content []byte) {
	if len(content) == 0 {
		p.more("Its %s is empty.", role)
		return
	}
	form, fields := decode(role, content)
	p.more("Its %s, %s%s:", role, usertext.Count(len(content), "byte", "bytes"), form)
	for _, f := range fields {
		if f.isLiteral {
			p.quoteLine("    ", p.mark(f.path+" = "+f.text))
			continue
		}
		if f.path != "" {
			p.quoteLine("    ", p.mark(f.path))
		}
		for line := range strings.Lines(p.mark(f.text)) {
			p.quoteLine("    | ", strings.TrimSuffix(line, "\n"))
		}
	}
}

func (p *page) mark(text string) string {
	shown := marked(text)
	if shown != text {
		p.hasMarks = true
	}
	return shown
}

// quoteLine breaks a long line, and continues it behind a plus. If the terminal
// broke it, the content could choose what stands at the start of a row.
func (p *page) quoteLine(start, line string) {
	const width, tabWidth = 90, 8
	var from, columns int
	for i, r := range line {
		if columns >= width {
			p.WriteString(start + line[from:i] + "\n")
			start, from, columns = "    + ", i, 0
		}
		switch {
		case r == '\t':
			columns += tabWidth
		case r >= '\u1100': // the first that may be wide
			columns += 2
		default:
			columns++
		}
	}
	p.WriteString(start + line[from:] + "\n")
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func unlessDisclosed(r *verify.Report) string {
	if len(r.Disclosed) > 0 {
		return ", unless they are disclosed above"
	}
	return ""
}

func (p *page) provenContent(r *verify.Report) {
	if len(r.Disclosed) > 0 {
		p.item("Content: what is disclosed above is, byte for byte, what those steps committed to when they were recorded.")
	}
}
