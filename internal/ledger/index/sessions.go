package index

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/pile"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/record"
)

// Sessions yields the selected sessions, oldest first. It ends at the first error.
func (x *Index) Sessions(ctx context.Context, f record.SessionFilter) iter.Seq2[record.SessionInfo, error] {
	selects := account.SessionTest(f)
	return listing(func(emit func(record.SessionInfo) error) error {
		return x.eachSession(ctx, f, func(s *account.Session) error {
			if !selects(s) {
				return nil
			}
			info, err := x.describe(ctx, s)
			if err != nil {
				return err
			}
			return emit(info)
		})
	})
}

// Session describes a session that has a run or a history, or under which steps are listed.
func (x *Index) Session(ctx context.Context, id string) (record.SessionInfo, error) {
	if id != "" {
		for info, err := range x.Sessions(ctx, record.SessionFilter{Session: id}) {
			return info, err
		}
	}
	return x.tenant.Session(ctx, id) // which says what is wrong
}

// describe adds a session's runs and life cycles. A conversation has none of its own.
func (x *Index) describe(ctx context.Context, s *account.Session) (record.SessionInfo, error) {
	info, err := x.tenant.Session(ctx, s.ID)
	if errors.Is(err, record.ErrNotFound) {
		info, err = record.SessionInfo{ID: s.ID, Sources: s.Sources, LastAt: s.LastAt}, nil
	}
	info.FirstSeq = s.FirstSeq
	info.SessionAccount = s.SessionAccount
	return info, err
}

// eachSession visits at least the sessions that a filter selects, from its FromSeq on.
func (x *Index) eachSession(ctx context.Context, f record.SessionFilter, visit func(*account.Session) error) error {
	visitFrom := func(s *account.Session) error {
		if s.FirstSeq < f.FromSeq {
			return nil
		}
		return visit(s)
	}
	return x.read(ctx,
		func(store.AccountState) error { return x.eachStoredSession(ctx, f, visitFrom) },
		func(steps *pile.Pile) error { return x.eachSessionIn(ctx, steps, visitFrom) })
}

func (x *Index) eachStoredSession(ctx context.Context, f record.SessionFilter, visit func(*account.Session) error) error {
	if f.Session != "" {
		s, err := x.storedSession(ctx, f.Session)
		if s == nil {
			return err
		}
		return visit(s)
	}
	return emitAll(x.store.AllSessionRows(ctx, x.name, f.FromSeq), func(row store.SessionRow) error {
		s, err := decodeSession(row)
		if err != nil {
			return err
		}
		return visit(s)
	})
}

// storedSession returns nil if the index has no such session.
func (x *Index) storedSession(ctx context.Context, id string) (*account.Session, error) {
	row, err := x.store.SessionRow(ctx, x.name, id)
	if row == nil {
		return nil, err
	}
	return decodeSession(*row)
}

func decodeSession(row store.SessionRow) (*account.Session, error) {
	s := new(account.Session)
	if err := decode(row.Body, s); err != nil {
		return nil, err
	}
	return s, nil
}

func (x *Index) eachSessionIn(ctx context.Context, steps *pile.Pile, visit func(*account.Session) error) error {
	sessions, err := x.sessionsIn(ctx, steps)
	if err != nil {
		return err
	}
	return emitEach(account.OldestFirst(sessions), visit)
}

func (x *Index) sessionsIn(ctx context.Context, steps *pile.Pile) (map[string]*account.Session, error) {
	sessions, err := steps.Sessions(ctx)
	if err != nil {
		return nil, err
	}
	for start, err := range x.store.Sessions(ctx, x.name, 0) {
		if err != nil {
			return nil, err
		}
		sessions[start.Session] = cmp.Or(sessions[start.Session], &account.Session{ID: start.Session})
		sessions[start.Session].FirstSeq = start.Seq
	}
	return sessions, nil
}

// FindSession returns the id of the one session that has this id or starts with it. If there is none, it returns the name.
func (x *Index) FindSession(ctx context.Context, name string) (string, error) {
	isWhole, err := x.store.HasSession(ctx, x.name, name)
	if err != nil || isWhole || name == "" {
		return name, err
	}
	var ids []string
	fromTables := func(store.AccountState) (err error) {
		ids, err = x.store.SessionsFrom(ctx, x.name, name)
		return err
	}
	err = x.read(ctx, fromTables, func(steps *pile.Pile) error {
		return x.eachSessionIn(ctx, steps, func(s *account.Session) error {
			ids = append(ids, s.ID)
			return nil
		})
	})
	if err != nil {
		return "", err
	}
	return account.OneSession(name, ids)
}
