package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/deedlog/deedlog/internal/format"
)

// This file reads the index of the account. The store does not look into its bodies.

// AccountState says how far a tenant's index has come.
type AccountState struct {
	Rules       string
	UpTo        uint64
	Turn, Wipes int64
}

// AccountState is zero for a tenant that never had an index.
func (s *Store) AccountState(ctx context.Context, tenant string) (state AccountState, err error) {
	err = s.lookups(ctx)(`SELECT rules, upto, turn, wipes FROM deedlog_account_state WHERE tenant = ?`, tenant).
		Scan(&state.Rules, &state.UpTo, &state.Turn, &state.Wipes)
	if errors.Is(err, sql.ErrNoRows) {
		return AccountState{}, nil
	}
	return state, err
}

// AccountMemory returns what this process remembers of a tenant's index. create makes that at first.
func (s *Store) AccountMemory(tenant string, create func() any) any {
	memory, exists := s.accountMemory.Load(tenant)
	if !exists {
		memory, _ = s.accountMemory.LoadOrStore(tenant, create())
	}
	return memory
}

// A SessionRow is a session in the index.
type SessionRow struct {
	Session        string
	FirstSeq, UpTo uint64
	Body, Cells    []byte
}

const selectSessionRows = `SELECT session, first_seq, upto, body, cells FROM deedlog_account_sessions WHERE tenant = ?`

func scanSessionRow(r row) (found SessionRow, err error) {
	err = r.Scan(&found.Session, &found.FirstSeq, &found.UpTo, &found.Body, &found.Cells)
	return found, err
}

// SessionRows returns the rows of those of the sessions that have one.
func (s *Store) SessionRows(ctx context.Context, tenant string, sessions []string) ([]SessionRow, error) {
	return collectByKey(ctx, s, scanSessionRow, sessions, selectSessionRows+` AND session IN %s`, tenant)
}

// SessionRow returns a session's row, or nil.
func (s *Store) SessionRow(ctx context.Context, tenant, session string) (*SessionRow, error) {
	found, err := scanSessionRow(s.lookups(ctx)(selectSessionRows+` AND session = ?`, tenant, session))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &found, nil
}

// AllSessionRows yields the sessions from a first seq on, oldest first.
func (s *Store) AllSessionRows(ctx context.Context, tenant string, from uint64) iter.Seq2[SessionRow, error] {
	return pages(min(from, format.MaxSeq), func(r SessionRow) uint64 { return r.FirstSeq }, func(from uint64) ([]SessionRow, error) {
		return collect(ctx, s, scanSessionRow, selectSessionRows+` AND first_seq >= ? ORDER BY first_seq`+onePage, tenant, from)
	})
}

// SessionsFrom returns the first two ids that do not sort before a text.
func (s *Store) SessionsFrom(ctx context.Context, tenant, text string) ([]string, error) {
	return collect(ctx, s, scanOne[string],
		`SELECT session FROM deedlog_account_sessions WHERE tenant = ? AND session >= ? ORDER BY session LIMIT 2`, tenant, text)
}

// SessionsLinked returns the sessions that have some of these links, perhaps several times.
func (s *Store) SessionsLinked(ctx context.Context, tenant string, links []int64) ([]string, error) {
	return collectByKey(ctx, s, scanOne[string], links, `SELECT session FROM deedlog_account_links WHERE tenant = ? AND link IN %s`, tenant)
}

// EachCell visits the bodies of the cells of the days from first up to, and without, after.
func (s *Store) EachCell(ctx context.Context, tenant, first, after string, visit func(body []byte) error) error {
	return s.each(ctx, func(r row) error {
		body, err := scanOne[[]byte](r)
		if err != nil {
			return err
		}
		return visit(body)
	}, `SELECT body FROM deedlog_account_cells WHERE tenant = ? AND day >= ? AND day < ?`, tenant, first, after)
}
