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
			p.more("Its %s, %s:", role, usertext.Count(len(d.Content[role]), "byte", "bytes"))
			p.quote(d.Content[role])
		}
		if len(hidden) > 0 {
			p.more("Not disclosed: its %s.", strings.Join(hidden, ", "))
		}
	}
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
