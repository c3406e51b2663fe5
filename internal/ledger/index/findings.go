package index

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// findingsIn returns what is found in each session of a group, with its reviews. A review targets a session of that group.
func findingsIn(a *account.Account, group []*loaded) map[string]*finding.Found {
	reviews := finding.Reviews{}
	for _, s := range group {
		for _, row := range s.reviews {
			reviews.Add(record.EntryOf(&row.Event))
		}
	}
	bySession := finding.In(a)
	for _, found := range bySession {
		reviews.Attach(found)
	}
	return bySession
}

func findingBlocks(session string, found *finding.Found) []store.Block {
	if found == nil {
		return nil
	}
	var lines []line
	for _, f := range slices.SortedFunc(slices.Values(found.Findings), finding.Compare) {
		at, _ := positionOfFinding(&f)
		lines = append(lines, line{at: at, text: encode(f), terms: termsOfFinding(&f)})
	}
	return slices.Concat(blocksOf(session, lines, linesPerBlock, backward), definitionBlocks(session, found.Tools), hookBlocks(found.Hosts))
}

// positionOfFinding has no seq, since findings of one time go by their ids.
func positionOfFinding(f *record.Finding) (_ account.Position, isWhole bool) {
	return account.Position{Micros: f.Time.UnixMicro()}, f.ID != ""
}

func termsOfFinding(f *record.Finding) []int64 {
	t := findingLines.termsOfLine()
	t.add("session", f.Session)
	t.add("session", f.Parts...)
	t.add("rule", f.Rule)
	t.add("at least", finding.Severities[:finding.Rank(f.Severity)+1]...)
	if f.Review == nil {
		t.add("review", "none")
	}
	t.addWho(f.Who, account.ApproverIn(f))
	t.addPaths(f.Paths, finding.FoldersOf(f))
	return t.list
}

func searchForFindings(f record.FindingFilter) search {
	t := terms{kind: findingLines}
	t.add("session", f.Session)
	if f.Open {
		t.add("review", "none")
	}
	t.add("rule", f.Rule)
	t.askWho(f.Selection)
	t.add("at least", f.Severity)
	return newSearch(t.searchesAt(f.Path), f.Since, f.Until)
}

// Findings returns what the built-in rules find, in order of time.
func (x *Index) Findings(ctx context.Context, f record.FindingFilter) (findings []record.Finding, err error) {
	for found, err := range x.LatestFindings(ctx, f, nil) {
		if err != nil {
			return nil, err
		}
		findings = append(findings, found)
	}
	slices.Reverse(findings)
	return findings, nil
}

// Reviews returns the latest review of each finding, by the finding's id.
func (x *Index) Reviews(ctx context.Context) (map[string]record.Review, error) {
	return x.tenant.Reviews(ctx)
}

// LatestFindings yields the selected findings, the latest first. If before is set, it starts after the finding with that Time and ID.
func (x *Index) LatestFindings(ctx context.Context, f record.FindingFilter, before *record.Finding) iter.Seq2[record.Finding, error] {
	return listing(func(emit func(record.Finding) error) error {
		list, err := finding.NewList(f, nil) // what is stored has its reviews
		if err != nil {
			return err
		}
		selects := func(found *record.Finding) bool { return finding.IsBefore(found, before) && list.Selects(found) }
		start := account.End
		if before != nil {
			start, _ = positionOfFinding(before)
		}
		fromTables := func(state store.AccountState) error {
			changed, err := x.findingsAcrossSessions(ctx, list)
			if err != nil {
				return err
			}
			byID := func(a, b *record.Finding) int { return cmp.Compare(a.ID, b.ID) }
			m := merger[record.Finding]{position: positionOfFinding, breakTie: byID, selects: selects, emit: emit}
			return m.run(ctx, x, searchForFindings(f).backFrom(start, state), changed)
		}
		return x.read(ctx, fromTables, func(steps *pile.Pile) error {
			findings, err := x.findingsInSteps(ctx, steps, f)
			if err != nil {
				return err
			}
			findings = slices.DeleteFunc(findings, func(found record.Finding) bool { return !selects(&found) })
			slices.Reverse(findings)
			return emitEach(findings, emit)
		})
	})
}

func (x *Index) findingsInSteps(ctx context.Context, steps *pile.Pile, f record.FindingFilter) ([]record.Finding, error) {
	reviews, err := x.Reviews(ctx)
	if err != nil {
		return nil, err
	}
	list, err := finding.NewList(f, reviews)
	if err != nil {
		return nil, err
	}
	if err := steps.AddFindings(ctx, list); err != nil {
		return nil, err
	}
	asOf, err := x.lastEventAt(ctx)
	return list.Finish(asOf), err
}

// findingsAcrossSessions returns a line for each of a list's findings that no one session shows.
func (x *Index) findingsAcrossSessions(ctx context.Context, list *finding.List) (lines [][]byte, err error) {
	var found finding.Found
	found.Tools, err = firstOfEach[finding.ToolList](ctx, x, toolLines.every(), 0)
	if err != nil {
		return nil, err
	}
	found.Hosts, err = latestOfEach[finding.LastHook](ctx, x, hookLines)
	if err != nil {
		return nil, err
	}
	asOf, err := x.lastEventAt(ctx)
	if err != nil {
		return nil, err
	}
	list.Add(found)
	for _, f := range list.Finish(asOf) {
		lines = append(lines, encode(f))
	}
	return lines, nil
}
