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
	Erasures    int64
	// HasStale is set if some sessions must be built anew, whatever UpTo says.
	HasStale bool
}

// Epoch changes whenever what was read from the index may no longer be shown.
func (s AccountState) Epoch() int64 { return s.Wipes + s.Erasures }

// AccountState is zero for a tenant that never had an index.
func (s *Store) AccountState(ctx context.Context, tenant string) (state AccountState, err error) {
	err = s.lookups(ctx)(`SELECT rules, upto, turn, wipes, erasures,
		(SELECT min(session) FROM deedlog_account_stale WHERE tenant = ?1) IS NOT NULL
		FROM deedlog_account_state WHERE tenant = ?1`, tenant).
		Scan(&state.Rules, &state.UpTo, &state.Turn, &state.Wipes, &state.Erasures, &state.HasStale)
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
	// Kin is the same for the sessions that were built together, and 0 for one that was built alone. It is only written.
	Kin uint64
}

var selectSessionRows = `SELECT session, first_seq, upto, body, cells, ` + keyIn(accountLockers, "s") +
	` FROM deedlog_account_sessions s WHERE tenant = ?`

func scanSessionRow(r row) (found SessionRow, err error) {
	var key []byte
	err = r.Scan(&found.Session, &found.FirstSeq, &found.UpTo, &found.Body, &found.Cells, &key)
	found.Body = lockerKey(key).open(found.Body)
	found.Cells = lockerKey(key).open(found.Cells)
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
	return collectByKey(ctx, s, scanOne[string], s.blinder().all(links),
		`SELECT session FROM deedlog_account_links WHERE tenant = ? AND link IN %s`, tenant)
}

// EachCell visits the bodies of the cells of the days from first up to, and without, after.
func (s *Store) EachCell(ctx context.Context, tenant, first, after string, visit func(body []byte) error) error {
	return s.each(ctx, func(r row) error {
		body, err := scanBody(r)
		if err != nil {
			return err
		}
		return visit(body)
	}, selectCells+` AND day >= ? AND day < ?`, tenant, first, after)
}

var selectCells = `SELECT body, ` + keyIn(accountLockers, "c") + ` FROM deedlog_account_cells c WHERE tenant = ?`

// scanBody scans a body and the key of its locker.
func scanBody(r row) ([]byte, error) {
	var body, key []byte
	err := r.Scan(&body, &key)
	return lockerKey(key).open(body), err
}
