package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"slices"
)

// ErrAccountChanged is returned if another process has changed the index, or an erasure has emptied it,
// since its state was read. What was derived meanwhile may hold erased details, and must be dropped.
var ErrAccountChanged = errors.New("the index of the account has changed meanwhile")

// accountTables are those that hold what steps say.
var accountTables = []string{
	"deedlog_account_sessions", "deedlog_account_links", "deedlog_account_blocks", "deedlog_account_terms", "deedlog_account_cells",
}

// takeTurn counts a change. It comes first in its transaction, since the row's lock keeps all other changes out.
func takeTurn(w session, tenant string) (turn int64, err error) {
	return scanOne[int64](w.row(`INSERT INTO deedlog_account_state (tenant, rules, upto, turn, wipes) VALUES (?, '', 0, 1, 0)
		ON CONFLICT (tenant) DO UPDATE SET turn = deedlog_account_state.turn + 1 RETURNING turn`, tenant))
}

// wipeAccount empties a tenant's index. The next reader builds it anew.
func wipeAccount(w session, tenant string) error {
	if _, err := takeTurn(w, tenant); err != nil {
		return err
	}
	return emptyAccount(w, tenant)
}

func emptyAccount(w session, tenant string) error {
	for _, table := range accountTables {
		if err := w.exec(`DELETE FROM `+table+` WHERE tenant = ?`, tenant); err != nil {
			return err
		}
	}
	return w.exec(`UPDATE deedlog_account_state SET upto = 0, wipes = wipes + 1 WHERE tenant = ?`, tenant)
}

// AccountTurn keeps this process's other goroutines from building a tenant's index, which only saves work.
func (s *Store) AccountTurn(ctx context.Context, tenant string) (unlock func(), err error) {
	stored, _ := s.accountTurns.LoadOrStore(tenant, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// An AccountTx changes a tenant's index.
type AccountTx struct {
	sql    session
	tenant string
}

// ChangeAccount runs change in a transaction, if the index is still in the state that the caller has read. It
// then moves that state's turn on. In PostgreSQL no writer of events waits for it.
func (s *Store) ChangeAccount(ctx context.Context, tenant string, state *AccountState, change func(AccountTx) error) error {
	if err := s.hold(ctx); err != nil {
		return err
	}
	defer s.busy.Done()
	ledger, err := s.State(ctx)
	if err != nil {
		return err
	}
	if ledger.FromBackup {
		return ErrRecovering // so that reading a backup does not change it
	}
	return s.backend.transact(ctx, tenant+"/account", func(sql session) error {
		turn, err := takeTurn(sql, tenant)
		if err != nil {
			return err
		}
		if turn != state.Turn+1 {
			return ErrAccountChanged
		}
		return change(AccountTx{sql, tenant})
	}, func() { state.Turn++ })
}

// Restart empties the index, to be built by these rules.
func (tx AccountTx) Restart(rules string) error {
	if err := emptyAccount(tx.sql, tx.tenant); err != nil {
		return err
	}
	return tx.sql.exec(`UPDATE deedlog_account_state SET rules = ? WHERE tenant = ?`, rules, tx.tenant)
}

// Advance notes that the index has all events up to a seq.
func (tx AccountTx) Advance(upTo uint64) error {
	return tx.sql.exec(`UPDATE deedlog_account_state SET upto = ? WHERE tenant = ?`, upTo, tx.tenant)
}

// PutSession adds a session's row, or replaces it.
func (tx AccountTx) PutSession(r SessionRow) error {
	return tx.sql.exec(`INSERT INTO deedlog_account_sessions (tenant, session, first_seq, upto, body, cells) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (tenant, session) DO UPDATE
		SET first_seq = excluded.first_seq, upto = excluded.upto, body = excluded.body, cells = excluded.cells`,
		tx.tenant, r.Session, r.FirstSeq, r.UpTo, r.Body, r.Cells)
}

// DeleteSession removes a session's row.
func (tx AccountTx) DeleteSession(session string) error {
	return tx.sql.exec(`DELETE FROM deedlog_account_sessions WHERE tenant = ? AND session = ?`, tx.tenant, session)
}

// AddLink notes that a session has a link.
func (tx AccountTx) AddLink(session string, link int64) error {
	return tx.sql.exec(`INSERT INTO deedlog_account_links (tenant, link, session) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
		tx.tenant, link, session)
}

// A Block is a few deeds, with the terms that they are found by.
type Block struct {
	BlockPlace
	Session string
	EndAt   int64
	Masks   map[int64]int64 // by term
	Body    []byte
}

// AddBlock adds a block that the index does not have.
func (tx AccountTx) AddBlock(b Block) error {
	var terms []byte
	for term, mask := range b.Masks {
		terms = binary.BigEndian.AppendUint64(terms, uint64(term))
		err := tx.sql.exec(`INSERT INTO deedlog_account_terms (tenant, term, start_at, seq, block, end_at, mask) `+
			`VALUES (?, ?, ?, ?, ?, ?, ?)`, tx.tenant, term, b.StartAt, b.Seq, b.ID, b.EndAt, mask)
		if err != nil {
			return err
		}
	}
	return tx.sql.exec(`INSERT INTO deedlog_account_blocks (tenant, block, session, start_at, seq, terms, body) `+
		`VALUES (?, ?, ?, ?, ?, ?, ?)`, tx.tenant, b.ID, b.Session, b.StartAt, b.Seq, terms, b.Body)
}

// DeleteBlock removes a block and its terms.
func (tx AccountTx) DeleteBlock(b StoredBlock) error {
	const termSize = 8
	for term := range slices.Chunk(b.terms[:len(b.terms)/termSize*termSize], termSize) {
		err := tx.sql.exec(`DELETE FROM deedlog_account_terms WHERE tenant = ? AND term = ? AND start_at = ? AND seq = ? AND block = ?`,
			tx.tenant, int64(binary.BigEndian.Uint64(term)), b.StartAt, b.Seq, b.ID)
		if err != nil {
			return err
		}
	}
	return tx.sql.exec(`DELETE FROM deedlog_account_blocks WHERE tenant = ? AND block = ?`, tx.tenant, b.ID)
}

// ChangeCell replaces a cell's body by what change makes of it. A nil body stands for no cell.
func (tx AccountTx) ChangeCell(day string, cell int64, change func(body []byte) ([]byte, error)) error {
	const where = ` WHERE tenant = ? AND day = ? AND cell = ?`
	body, err := scanOne[[]byte](tx.sql.row(`SELECT body FROM deedlog_account_cells`+where, tx.tenant, day, cell))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	body, err = change(body)
	if err != nil {
		return err
	}
	if body == nil {
		return tx.sql.exec(`DELETE FROM deedlog_account_cells`+where, tx.tenant, day, cell)
	}
	return tx.sql.exec(`INSERT INTO deedlog_account_cells (tenant, day, cell, body) VALUES (?, ?, ?, ?)
		ON CONFLICT (tenant, day, cell) DO UPDATE SET body = excluded.body`, tx.tenant, day, cell, body)
}
