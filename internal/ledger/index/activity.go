package index

import (
	"context"
	"iter"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A sessionStint is a line by which a session is found. A session with no deed has one, with only a place.
type sessionStint struct {
	Session string
	account.Stint
}

func stintBlocks(s *account.Session) []store.Block {
	var lines []line
	add := func(stint account.Stint, t *terms) {
		lines = append(lines, line{at: stint.Latest, text: encodeSparse(sessionStint{s.ID, stint}), terms: t.list})
	}
	if s.IsListedWithoutDeeds() {
		add(account.Stint{Latest: s.LastLoose}, stintLines.termsOfLine())
	}
	for _, stint := range slices.Backward(s.Stints) {
		t := stintLines.termsOfLine()
		t.add("has", "deeds")
		t.add("model", stint.Model)
		t.addWho(stint.Who, stint.Approver)
		add(stint, t)
	}
	return blocksOf(s.ID, lines, linesPerBlock, backward)
}

func searchForStints(f account.Activity) search {
	t := terms{kind: stintLines}
	t.askWho(f.Selection)
	t.add("model", f.Model)
	if t.list == nil && f.AsksForDeeds() {
		t.add("has", "deeds")
	}
	f = f.InWholeDays()
	return newSearch([][]int64{t.after()}, f.Since, f.Until)
}

// A visitor is told of a session and its place in a listing.
type visitor func(*account.Session, account.Position) error

// LatestSessions yields the selected sessions whose latest selected deed comes before a position, the latest first.
func (x *Index) LatestSessions(ctx context.Context, f account.Activity, before account.Position) iter.Seq2[account.ActiveSession, error] {
	return listing(func(emit func(account.ActiveSession) error) error {
		visit := func(s *account.Session, at account.Position) error {
			info, err := x.describe(ctx, s)
			if err != nil {
				return err
			}
			return emit(account.ActiveSession{SessionInfo: info, Latest: at, LastStepAt: s.LastAt})
		}
		visitAmong := func(sessions map[string]*account.Session, err error) error {
			if err != nil {
				return err
			}
			for s, at := range account.NewActivitySelector(f).LatestFirst(sessions, before) {
				if err := visit(s, at); err != nil {
					return err
				}
			}
			return nil
		}
		fromTables := func(state store.AccountState) error {
			if f.Session != "" {
				return visitAmong(x.sessionOrItsWhole(ctx, f.Session))
			}
			return x.eachActiveSession(ctx, state, f, before, visit)
		}
		return x.read(ctx, fromTables, func(steps *pile.Pile) error { return visitAmong(x.sessionsIn(ctx, steps)) })
	})
}

func (x *Index) sessionOrItsWhole(ctx context.Context, id string) (map[string]*account.Session, error) {
	s, err := x.storedSession(ctx, id)
	if s != nil && s.PartOf != "" {
		s, err = x.storedSession(ctx, s.PartOf)
	}
	if s == nil {
		return nil, err
	}
	return map[string]*account.Session{s.ID: s}, nil
}

// eachActiveSession visits a session at the first of its stints that it comes to.
func (x *Index) eachActiveSession(
	ctx context.Context, state store.AccountState, f account.Activity, before account.Position, visit visitor,
) error {
	selector := account.NewActivitySelector(f)
	isSeen := map[string]bool{}
	m := merger[sessionStint]{
		position: func(s *sessionStint) (account.Position, bool) { return s.Latest, true },
		selects: func(s *sessionStint) bool {
			return !isSeen[s.Session] && s.Latest.Compare(before) < 0 && selector.SelectsStint(s.Stint)
		},
		emit: func(stint sessionStint) error {
			if isSeen[stint.Session] {
				return nil
			}
			isSeen[stint.Session] = true
			s, err := x.storedSession(ctx, stint.Session)
			if s == nil {
				return err
			}
			latest, isSelected := selector.Latest(s)
			wasOnEarlierPage := latest.Compare(before) >= 0
			if !isSelected || wasOnEarlierPage {
				return nil
			}
			return visit(s, stint.Latest)
		},
	}
	return m.run(ctx, x, searchForStints(f).backFrom(before, state), nil)
}
