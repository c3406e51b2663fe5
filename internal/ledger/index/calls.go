package index

import (
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

func callBlocks(session string, deeds []*account.Deed) []store.Block {
	var lines []line
	for _, d := range deeds {
		if d.Call != nil {
			lines = append(lines, line{at: d.Position(), text: encode(d.Call), terms: termsOfCall(d.Call)})
		}
	}
	return blocksOf(session, lines, linesPerBlock, forward, backward)
}

func termsOfCall(c *record.Call) []int64 {
	t := callLines.termsOfLine()
	t.add("session", c.Session)
	t.add("session", c.Parts...)
	t.add("outcome", c.Outcome)
	t.add("confirmation", c.Confirmation)
	t.addIf(c.Unhooked, "unhooked")
	t.addIf(c.Person == "", "no person")
	t.addIf(c.Host == "", "no host")
	t.addWho(c.Who, account.ApproverOf(c))
	t.addFolded("tool", c.Tool)
	t.addFolded("tool", c.ToolAliases...)
	t.addFolded("program", c.Programs...)
	t.addPaths(account.FilesOf(c), account.FoldersOf(c))
	return t.list
}

// searchForCalls asks for the terms that are usually rare first.
func searchForCalls(f record.CallFilter) search {
	t := terms{kind: callLines}
	t.add("session", f.Session)
	t.addIf(f.Unhooked, "unhooked")
	t.addFolded("program", f.Program)
	t.askWho(f.Selection)
	t.addIf(f.NoPerson, "no person")
	t.addIf(f.NoHost, "no host")
	t.add("outcome", f.Outcome)
	t.add("confirmation", f.Confirmation)
	t.addFolded("tool", f.Tool)
	return newSearch(t.searchesAt(f.Path), f.Since, f.Until)
}

func positionOfCall(c *record.Call) (_ account.Position, isWhole bool) {
	if len(c.Seqs) == 0 {
		return account.Position{}, false
	}
	return account.PositionOf(c), true
}

// Calls yields the selected calls in order of time. It ends at the first error.
func (x *Index) Calls(ctx context.Context, f record.CallFilter) iter.Seq2[record.Call, error] {
	return x.CallsFrom(ctx, f, account.Start)
}

// CallsFrom is [Index.Calls] from a position on.
func (x *Index) CallsFrom(ctx context.Context, f record.CallFilter, from account.Position) iter.Seq2[record.Call, error] {
	return listing(func(emit func(record.Call) error) error {
		fits, err := account.CallTest(f)
		if err != nil {
			return err
		}
		selects := func(c *record.Call) bool { return account.PositionOf(c).Compare(from) >= 0 && fits(c) }
		fromTables := func(store.AccountState) error {
			m := merger[record.Call]{position: positionOfCall, selects: selects, emit: emit}
			return m.run(ctx, x, searchForCalls(f).from(from), nil)
		}
		return x.read(ctx, fromTables, func(steps *pile.Pile) error { return emitAll(steps.Calls(ctx, f, from), emit) })
	})
}

// LatestCalls yields the selected calls that come before a position, the latest first.
func (x *Index) LatestCalls(ctx context.Context, f record.CallFilter, before account.Position) iter.Seq2[record.Call, error] {
	return listing(func(emit func(record.Call) error) error {
		fits, err := account.CallTest(f)
		if err != nil {
			return err
		}
		selects := func(c *record.Call) bool { return account.PositionOf(c).Compare(before) < 0 && fits(c) }
		fromTables := func(state store.AccountState) error {
			m := merger[record.Call]{position: positionOfCall, selects: selects, emit: emit}
			return m.run(ctx, x, searchForCalls(f).backFrom(before, state), nil)
		}
		return x.read(ctx, fromTables, func(steps *pile.Pile) error {
			calls, err := steps.SelectCalls(ctx, f, account.Start)
			if err != nil {
				return err
			}
			calls = slices.DeleteFunc(calls, func(c *record.Call) bool { return !selects(c) })
			slices.Reverse(calls)
			return emitEach(calls, func(c *record.Call) error { return emit(*c) })
		})
	})
}
