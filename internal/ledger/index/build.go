package index

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/parallel"
)

// batchSteps is about how many steps are held in memory, unless one group has more.
const batchSteps = 50_000

// A builder replaces what the tables say of sessions.
type builder struct {
	loader
	state *store.AccountState
}

func (x *Index) newBuilder(ctx context.Context, state *store.AccountState) (builder, error) {
	l, err := x.newLoader(ctx, *state)
	return builder{l, state}, err
}

func (b builder) change(ctx context.Context, change func(store.AccountTx) error) error {
	err := b.store.ChangeAccount(ctx, b.name, b.state, change)
	if err != nil && !errors.Is(err, store.ErrAccountChanged) && !errors.Is(err, errDamaged) {
		return writeError{err}
	}
	return err
}

// rebuildAll rebuilds those of the sessions whose rows do not have their last events.
func (b builder) rebuildAll(ctx context.Context, touched []store.SessionSeq) error {
	stale, err := b.staleAmong(ctx, touched)
	if err != nil {
		return err
	}
	return b.rebuildEach(ctx, stale)
}

// rebuildEach rebuilds sessions, as many at a time as may be held in memory.
func (b builder) rebuildEach(ctx context.Context, stale []string) error {
	runs, err := b.store.RunsOf(ctx, b.name, stale)
	if err != nil {
		return err
	}
	sizes := map[string]uint64{}
	for _, run := range runs {
		sizes[run.Session] += run.Steps
	}
	for len(stale) > 0 {
		n := 0
		for steps := uint64(0); n < len(stale) && steps < batchSteps; n++ {
			steps += sizes[stale[n]]
		}
		rebuilt, err := b.rebuild(ctx, stale[:n])
		if err != nil {
			return err
		}
		stale = slices.DeleteFunc(stale[n:], func(id string) bool { return rebuilt[id] })
	}
	return nil
}

func (b builder) staleAmong(ctx context.Context, touched []store.SessionSeq) ([]string, error) {
	var ids []string
	for _, t := range touched {
		ids = append(ids, t.Session)
	}
	rows, err := b.store.SessionRows(ctx, b.name, ids)
	if err != nil {
		return nil, err
	}
	upTo := map[string]uint64{}
	for _, row := range rows {
		upTo[row.Session] = row.UpTo
	}
	var stale []string
	for _, t := range touched {
		if upTo[t.Session] < t.Seq {
			stale = append(stale, t.Session)
		}
	}
	return stale, nil
}

// rebuild replaces the groups that have these sessions, and returns all of their members.
func (b builder) rebuild(ctx context.Context, ids []string) (map[string]bool, error) {
	groups, err := b.loadGroups(ctx, ids)
	if err != nil {
		return nil, err
	}
	rebuilt := map[string]bool{}
	var wanted [][]entry
	for entries := range parallel.Map(slices.Values(groups), b.entriesOf) {
		wanted = append(wanted, entries)
		for _, e := range entries {
			rebuilt[e.id] = true
		}
	}
	w, err := b.newWriter(ctx, slices.Sorted(maps.Keys(rebuilt)))
	if err != nil {
		return nil, err
	}
	for _, entries := range wanted {
		if err := w.replace(ctx, entries); err != nil {
			return nil, err
		}
	}
	return rebuilt, w.flush(ctx)
}

// An entry is all that the tables should say of one session.
type entry struct {
	id  string
	row *store.SessionRow // nil if the session does not exist
	// linkedAt has the first step with each link, apart from the one that every session has.
	linkedAt map[int64]uint64
	blocks   []store.Block
	cells    []account.Cell
}

func (b builder) entriesOf(group []*loaded) (entries []entry) {
	a := b.build(group)
	deeds := a.DeedsBySession()
	found := findingsIn(a, group)
	presences := presenceBlocks(a.Presences)
	kin := kinOf(group)
	for _, member := range group {
		id := member.id
		e := entry{id: id, linkedAt: member.linkedAt}
		session := *cmp.Or(a.Sessions[id], &account.Session{ID: id})
		session.FirstSeq = cmp.Or(member.firstSeq, session.FirstSeq)
		if session.FirstSeq != 0 {
			marks := account.MarksOf(deeds[id])
			e.blocks = slices.Concat(
				callBlocks(id, deeds[id]),
				markBlocks(id, deeds[id], marks),
				stintBlocks(&session),
				findingBlocks(id, found[id]),
				toolListBlocks(id, member.steps),
				presences[id],
			)
			e.cells = account.CellsOf(marks)
			e.row = &store.SessionRow{Session: id, FirstSeq: session.FirstSeq, UpTo: b.head}
			e.row.Kin = kin
			e.row.Body = encodeSparse(session)
			e.row.Cells = encodeSparse(e.cells)
		}
		entries = append(entries, e)
	}
	// Whoever follows a live session asks for its story next.
	b.memory.stories.Refresh(timeline.Version{Erasures: b.state.Epoch(), Seq: b.head}, a)
	return entries
}

// kinOf names a group by the start of one of its sessions, and is 0 for a session that stands alone.
func kinOf(group []*loaded) (kin uint64) {
	if len(group) == 1 {
		return 0
	}
	for _, member := range group {
		kin = max(kin, member.firstSeq)
	}
	return kin
}
