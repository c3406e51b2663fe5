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
		err := x.summarize(ctx, opts, sum)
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

// summarize takes whole days from their cells, and only the hours around them from single deeds.
func (x *Index) summarize(ctx context.Context, s record.SummaryOptions, sum *account.Summarizer) error {
	const day = 24 * time.Hour
	firstDay := s.Since.Add(day - 1).Truncate(day)
	afterDays := s.Until.Truncate(day)
	hasWholeDay := s.Since.IsZero() || s.Until.IsZero() || firstDay.Before(afterDays)
	if s.Session != "" || !hasWholeDay || firstDay.Year() > 9999 {
		return x.addMarks(ctx, s.Session, s.Since, s.Until, sum)
	}

	first, after := "", "a" // which sort before and after every day
	if !s.Since.IsZero() {
		first = account.DayOf(firstDay)
		if err := x.addMarks(ctx, "", s.Since, firstDay, sum); err != nil {
			return err
		}
	}
	if !s.Until.IsZero() {
		after = account.DayOf(afterDays)
		if err := x.addMarks(ctx, "", afterDays, s.Until, sum); err != nil {
			return err
		}
	}
	from := string(shelfFor(s))
	return x.store.EachCell(ctx, x.name, from+first, from+after, func(body []byte) error { return addCell(body, s.By, sum) })
}

func addCell(body []byte, by string, sum *account.Summarizer) error {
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
func (x *Index) addMarks(ctx context.Context, session string, since, until time.Time, sum *account.Summarizer) error {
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
