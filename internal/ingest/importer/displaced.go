package importer

import (
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// displaced counts the steps whose own time is in another month than the import.
// An export of their own month or quarter will not hold them.
type displaced struct {
	steps                 int
	first, last, recorded string // months
}

func (d *displaced) add(own, recorded time.Time) {
	month := monthOf(own)
	if own.IsZero() || month == monthOf(recorded) {
		return
	}
	d.steps++
	if d.first == "" || month < d.first {
		d.first = month
	}
	d.last = max(d.last, month)
	d.recorded = monthOf(recorded)
}

func monthOf(t time.Time) string { return t.UTC().Format("2006-01") }

func (d *displaced) warning() string {
	if d.steps == 0 {
		return ""
	}
	when := d.first
	if d.last != d.first {
		when += " to " + d.last
	}
	return fmt.Sprintf("%s recorded in the period %s, though their own times fall in %s. "+
		"They are protected from now on, and `export --period %[2]s` holds them.",
		usertext.Count(d.steps, "step was", "steps were"), d.recorded, when)
}
