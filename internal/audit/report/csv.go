package report

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// CSV writes a row for each event of the period, and one for each step.
type CSV struct {
	events, steps *csv.Writer
	formula       *regexp.Regexp
}

// NewCSV starts the two files. Each has a byte order mark, without which Excel does not read UTF-8.
func NewCSV(events, steps io.Writer) (*CSV, error) {
	// Where lists are written with semicolons, a spreadsheet starts a cell after each.
	c := &CSV{formula: regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@＝＋－＠])`)}
	start := func(w io.Writer, header string) (*csv.Writer, error) {
		_, err := io.WriteString(w, "\ufeff")
		table := csv.NewWriter(w)
		table.UseCRLF = true
		return table, cmp.Or(err, table.Write(strings.Fields(header)))
	}
	var eventsErr, stepsErr error
	c.events, eventsErr = start(events, "tenant seq hash occurred_at actor actor_kind action target_kind target_id details meta")
	c.steps, stepsErr = start(steps, "tenant seq hash occurred_at run session source kind details index time name call_id status agent user host cwd program paths exit_code decision decided_by owner relay")
	return c, errors.Join(eventsErr, stepsErr)
}

// text keeps a cell from being run as a formula, and a row to one line.
func (c *CSV) text(cells ...string) []string {
	for i, cell := range cells {
		if cells[i] = usertext.Printable(cell); cell != "" && (cell[0] < 'A' || cell[0] > 'z' || strings.Contains(cell, ";")) {
			cells[i] = c.formula.ReplaceAllString(cells[i], "$1'$2")
		}
	}
	return cells
}

func (c *CSV) add(r *evidence.Record, run *evidence.Run) error {
	details, meta := "shown", string(r.Meta)
	switch {
	case r.ErasedBy != 0:
		details = "erased"
	case r.Meta == nil:
		details = "withheld"
	case r.IsStep() || format.KeepsMeta(r.Action):
		meta = "" // steps have their own file, and proofs are no use in a cell
	}
	place := []string{r.Tenant, number(r.Seq), r.Hash.String(), r.OccurredAt}
	if err := c.events.Write(append(place, c.text(r.Actor, r.ActorKind, r.Action, r.TargetKind, r.TargetID, details, meta)...)); err != nil || !r.IsStep() {
		return err
	}
	s, index, exit := cmp.Or(r.Step, &format.Step{}), "", ""
	shared := format.SharedOf(r.Attrs)
	if r.Step != nil {
		index = number(s.Index)
	}
	if shared.ExitCode != nil {
		exit = strconv.Itoa(*shared.ExitCode)
	}
	row := slices.Concat(place, c.text(r.TargetID, run.Session, run.Source, strings.TrimPrefix(r.Action, format.RunPrefix), details, index,
		s.Time, s.Name, s.CallID, s.Status, s.Agent, s.User, shared.Host, shared.Cwd, shared.Program, strings.Join(shared.Paths, " | ")))
	row = append(row, exit)
	row = append(row, c.text(format.Attr[string](r.Attrs, "decision"), format.Attr[string](r.Attrs, "decided_by"), s.Owner)...)
	relay := ""
	if s.Relay {
		relay = "true"
	}
	return c.steps.Write(append(row, relay))
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

// Flush ends the two files.
func (c *CSV) Flush() error {
	c.events.Flush()
	c.steps.Flush()
	return errors.Join(c.events.Error(), c.steps.Error())
}
