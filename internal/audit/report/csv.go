package report

import (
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

const (
	eventColumns = "tenant seq hash occurred_at actor actor_kind action target_kind target_id details meta"
	stepColumns  = "tenant seq hash occurred_at run session source kind details index time name call_id status agent user " +
		"host cwd program paths exit_code decision decided_by owner relay"
)

// NewCSV starts the two files.
func NewCSV(events, steps io.Writer) (c *CSV, err error) {
	// Where lists are written with semicolons, a spreadsheet starts a cell after each.
	c = &CSV{formula: regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@＝＋－＠])`)}
	c.events, err = startTable(events, eventColumns)
	if err != nil {
		return nil, err
	}
	c.steps, err = startTable(steps, stepColumns)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// startTable writes a byte order mark, without which Excel does not read UTF-8, and the header.
func startTable(w io.Writer, columns string) (*csv.Writer, error) {
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return nil, err
	}
	table := csv.NewWriter(w)
	table.UseCRLF = true
	return table, table.Write(strings.Fields(columns))
}

// text keeps a cell from being run as a formula, and a row to one line.
func (c *CSV) text(cells ...string) []string {
	for i, cell := range cells {
		cells[i] = usertext.Printable(cell)
		if mayHoldFormula(cell) {
			cells[i] = c.formula.ReplaceAllString(cells[i], "$1'$2")
		}
	}
	return cells
}

// mayHoldFormula spares most cells the regular expression: no formula starts with a byte from 'A' to 'z'.
func mayHoldFormula(cell string) bool {
	return cell != "" && (cell[0] < 'A' || cell[0] > 'z' || strings.Contains(cell, ";"))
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
	event := c.text(r.Actor, r.ActorKind, r.Action, r.TargetKind, r.TargetID, details, meta)
	if err := c.events.Write(slices.Concat(place, event)); err != nil {
		return err
	}
	if !r.IsStep() {
		return nil
	}
	return c.steps.Write(slices.Concat(place, c.stepCells(r, run, details)))
}

// stepCells returns a step's row from the column "run" on.
func (c *CSV) stepCells(r *evidence.Record, run *evidence.Run, details string) []string {
	var index, exitCode, relay string
	s := new(format.Step)
	if r.Step != nil {
		s = r.Step
		index = number(s.Index)
	}
	shared := format.SharedOf(r.Attrs)
	if shared.ExitCode != nil {
		exitCode = strconv.Itoa(*shared.ExitCode)
	}
	if s.Relay {
		relay = "true"
	}
	return slices.Concat(
		c.text(r.TargetID, run.Session, run.Source, strings.TrimPrefix(r.Action, format.RunPrefix), details, index),
		c.text(s.Time, s.Name, s.CallID, s.Status, s.Agent, s.User),
		c.text(shared.Host, shared.Cwd, shared.Program, strings.Join(shared.Paths, " | ")),
		[]string{exitCode}, // a number, which may start with a minus sign
		c.text(format.Attr[string](r.Attrs, "decision"), format.Attr[string](r.Attrs, "decided_by"), s.Owner, relay),
	)
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

// Flush ends the two files.
func (c *CSV) Flush() error {
	c.events.Flush()
	c.steps.Flush()
	return errors.Join(c.events.Error(), c.steps.Error())
}
