package index

import (
	"context"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

const marksPerBlock = 256

func markBlocks(session string, deeds []*account.Deed, marks []account.Mark) []store.Block {
	lines := make([]line, len(marks))
	for i, m := range marks {
		t := markLines.termsOfLine()
		t.add("session", m.Session)
		t.add("session", m.Parts...)
		lines[i] = line{at: deeds[i].Position(), text: encodeSparse(m), terms: t.list}
	}
	return blocksOf(session, lines, marksPerBlock, forward)
}

// Summary counts what is selected. Without a grouping it returns exactly one summary.
func (x *Index) Summary(ctx context.Context, opts record.SummaryOptions) (summaries []record.Summary, err error) {
	sum, err := account.NewSummarizer(opts)
	if err != nil {
		return nil, err
	}
	fromTables := func(store.AccountState) error {
		err := x.summarize(ctx, opts, shelfFor(opts), sum)
		summaries = sum.Summaries()
		return err
	}
	err = x.read(ctx, fromTables, func(steps *pile.Pile) (err error) {
		summaries, err = steps.Summary(ctx, opts)
		return err
	})
	if err != nil {
		return nil, err
	}
	return summaries, nil
}

// A counter adds what happened in a time to a summary. Either end may be zero.
type counter func(since, until time.Time) error

// summarize takes whole days from their cells, and only the hours around them from single deeds.
func (x *Index) summarize(ctx context.Context, opts record.SummaryOptions, on shelf, sum account.Counter) error {
	marks := func(since, until time.Time) error { return x.addMarks(ctx, opts.Session, since, until, sum) }
	if opts.Session != "" {
		return marks(opts.Since, opts.Until)
	}
	days := x.cellsOn(ctx, on, opts, sum)
	if on == perPerson && opts.By != "day" {
		days = inWhole(week, x.cellsOn(ctx, perPersonWeek, opts, sum), days)
	}
	return inWhole(day, days, marks)(opts.Since, opts.Until)
}

// inWhole returns a counter that gives the whole days or weeks of a time to one counter, and what is around them to another.
func inWhole(unit time.Duration, whole, around counter) counter {
	return func(since, until time.Time) error {
		first := since.Add(unit - 1).Truncate(unit)
		after := until.Truncate(unit)
		sortsAsText := func(end, rounded time.Time) bool {
			return end.IsZero() || 1 < rounded.UTC().Year() && rounded.UTC().Year() <= 9999
		}
		hasWhole := until.IsZero() || first.Before(after)
		if !hasWhole || !sortsAsText(since, first) || !sortsAsText(until, after) {
			return around(since, until)
		}
		if since.Before(first) {
			if err := around(since, first); err != nil {
				return err
			}
		}
		if after.Before(until) {
			if err := around(after, until); err != nil {
				return err
			}
		}
		return whole(first, after)
	}
}

func (x *Index) cellsOn(ctx context.Context, on shelf, opts record.SummaryOptions, sum account.Counter) counter {
	section := on.section(x.store, opts.Person)
	return func(since, until time.Time) error {
		first, after := "", "a" // which sort before and after every day
		if !since.IsZero() {
			first = account.DayOf(since)
		}
		if !until.IsZero() {
			after = account.DayOf(until)
		}
		return x.store.EachCell(ctx, x.name, section+first, section+after, func(body []byte) error { return addCell(body, opts.By, sum) })
	}
}

func addCell(body []byte, by string, sum account.Counter) error {
	var cell account.Cell
	key, total, tallies := splitCell(body)
	err := decode(key, &cell.CellKey)
	switch {
	case err != nil || !sum.Selects(cell.Role):
		return err
	case by == "model" || by == "tool":
		err = decode(tallies, &cell.Tallies)
	default:
		err = decode(total, &cell.Total)
	}
	sum.AddCell(cell)
	return err
}

// addMarks counts the deeds of a time, of which either end may be zero, and of one session or with "" of all.
func (x *Index) addMarks(ctx context.Context, session string, since, until time.Time, sum account.Counter) error {
	if !until.IsZero() && !since.Before(until) {
		return nil
	}
	t := terms{kind: markLines}
	t.add("session", session)
	for block, err := range x.blocks(ctx, newSearch([][]int64{t.after()}, since, until)) {
		if err != nil {
			return err
		}
		lines, err := linesIn(block.Body)
		if err != nil {
			return err
		}
		for _, line := range lines {
			var m account.Mark
			if err := decode(line, &m); err != nil {
				return err
			}
			if (since.IsZero() || !m.Time.Before(since)) && (until.IsZero() || m.Time.Before(until)) {
				sum.AddMark(m)
			}
		}
	}
	return nil
}
