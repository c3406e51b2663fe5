package index

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/parallel"
)

// A loader reads sessions as they were when the tenant had head events.
type loader struct {
	*Index
	head   uint64
	owners filter.Owners
}

func (x *Index) newLoader(ctx context.Context, state store.AccountState) (l loader, err error) {
	l.Index = x
	l.head, err = x.tenant.Size(ctx)
	if err != nil {
		return l, err
	}
	l.owners, err = x.ownersAt(ctx, l.head, state.Epoch())
	return l, err
}

// A loaded is the steps that are recorded in one session.
type loaded struct {
	id string
	// firstSeq is of its first run or transition, or 0 if it has none.
	firstSeq uint64
	steps    []*account.Step
	links    []account.Link
	// linkedAt has the first step with each link that it has.
	linkedAt map[int64]uint64
	// mentions are the sessions that its steps name, whether or not they exist.
	mentions map[string]bool
	reviews  []*store.Row
}

func (s *loaded) noteStart(seq uint64) { s.firstSeq = min(cmp.Or(s.firstSeq, seq), seq) }

func (s *loaded) add(step *account.Step) {
	s.steps = append(s.steps, step)
	for _, link := range step.Links() {
		first, isKnown := s.linkedAt[link.Has]
		if !isKnown {
			s.links = append(s.links, link)
		}
		if !isKnown || step.Seq < first {
			s.linkedAt[link.Has] = step.Seq
		}
	}
	for _, id := range step.Mentions() {
		s.mentions[id] = true
	}
}

// loadGroups returns the groups that have these sessions. It finds their other members among the indexed links,
// and among the sessions that they mention, which the index may not have come to yet.
func (l loader) loadGroups(ctx context.Context, ids []string) ([][]*loaded, error) {
	var sessions []*loaded
	var links [][]account.Link
	isKnown := map[string]bool{}
	isAsked := map[int64]bool{}
	for {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
			wasKnown := isKnown[id]
			isKnown[id] = true
			return wasKnown
		})
		if len(ids) == 0 {
			break
		}
		more, err := l.load(ctx, ids)
		if err != nil {
			return nil, err
		}
		var wanted []int64
		for _, s := range more {
			sessions = append(sessions, s)
			links = append(links, s.links)
			for _, link := range s.links {
				if !isAsked[link.Wants] {
					isAsked[link.Wants] = true
					wanted = append(wanted, link.Wants)
				}
			}
		}
		ids, err = l.store.SessionsLinked(ctx, l.name, wanted)
		if err != nil {
			return nil, err
		}
		for _, s := range more {
			ids = append(ids, slices.Sorted(maps.Keys(s.mentions))...)
		}
	}
	var groups [][]*loaded
	for _, members := range account.Groups(links) {
		var group []*loaded
		for _, i := range members {
			group = append(group, sessions[i])
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// load reads some sessions on all cores.
func (l loader) load(ctx context.Context, ids []string) (sessions []*loaded, err error) {
	type result struct {
		sessions []*loaded
		err      error
	}
	const atATime = 32
	loadSome := func(ids []string) result {
		sessions, err := l.loadSome(ctx, ids)
		return result{sessions, err}
	}
	for r := range parallel.Map(slices.Chunk(ids, atATime), loadSome) {
		if r.err != nil {
			return nil, r.err
		}
		sessions = append(sessions, r.sessions...)
	}
	return sessions, nil
}

func (l loader) loadSome(ctx context.Context, ids []string) (sessions []*loaded, err error) {
	byID := map[string]*loaded{}
	for _, id := range ids {
		byID[id] = &loaded{id: id, links: []account.Link{account.SessionLink(id)}, linkedAt: map[int64]uint64{}, mentions: map[string]bool{}}
		sessions = append(sessions, byID[id])
	}
	transitions, err := l.store.FirstTransitions(ctx, l.name, ids)
	if err != nil {
		return nil, err
	}
	for _, t := range transitions {
		byID[t.Session].noteStart(t.Seq)
	}
	reviews, err := l.store.ReviewsOf(ctx, l.name, ids)
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		byID[review.TargetID].reviews = append(byID[review.TargetID].reviews, review)
	}
	runs, err := l.store.RunsOf(ctx, l.name, ids)
	if err != nil {
		return nil, err
	}
	names := map[uint64]store.RunName{}
	for _, run := range runs {
		names[run.ID] = run
		byID[run.Session].noteStart(run.ID)
	}
	err = l.store.StepsOf(ctx, l.name, slices.Sorted(maps.Keys(names)), l.head, func(row store.StepRow) {
		run := names[row.Run]
		byID[run.Session].add(account.Parse(account.Event{
			Seq:        row.Seq,
			Run:        row.Run,
			RecordedAt: ledger.StoredTime(row.OccurredAt),
			Actor:      row.Actor,
			Action:     row.Action,
			Session:    run.Session,
			Source:     run.Source,
			Meta:       row.Meta,
			ErasedBy:   row.ErasedBy,
		}))
	})
	return sessions, err
}

func (l loader) build(group []*loaded) *account.Account {
	var steps []*account.Step
	for _, s := range group {
		steps = append(steps, s.steps...)
	}
	return account.Build(steps, l.owners)
}
