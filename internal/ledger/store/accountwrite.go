package store

import (
	"context"
	"database/sql"
	"errors"
)

// ErrAccountChanged is returned if another process has changed the index, or an erasure has come,
// since its state was read. What was derived meanwhile may hold erased details, and must be dropped.
var ErrAccountChanged = errors.New("the index of the account has changed meanwhile")

// accountTables are those that hold what steps say.
var accountTables = []string{
	"deedlog_account_sessions", "deedlog_account_links", "deedlog_account_blocks", "deedlog_account_terms", "deedlog_account_cells",
	"deedlog_account_stale", accountLockers,
}

// accountKeys has the primary key of each of those.
var accountKeys = []string{
	"tenant, session", "tenant, link, session", "tenant, block", "tenant, term, start_at, seq, block", "tenant, day, cell",
	"tenant, session", "tenant, locker",
}

// accountLock names the lock of those who change a tenant's index.
func accountLock(tenant string) string { return tenant + "/account" }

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
	if err := emptyAccount(w, tenant); err != nil {
		return err
	}
	return w.exec(`UPDATE deedlog_account_state SET upto = 0, wipes = wipes + 1 WHERE tenant = ?`, tenant)
}

func emptyAccount(w session, tenant string) error {
	for _, table := range accountTables {
		if err := w.exec(`DELETE FROM `+table+` WHERE tenant = ?`, tenant); err != nil {
			return err
		}
	}
	return nil
}

// An AccountTx changes a tenant's index.
type AccountTx struct {
	sql     session
	smith   *locksmith
	blinder blinder
	tenant  string
	// blocksAppends is set if writers of events wait for it.
	blocksAppends bool
}

// ChangeAccount runs change in a transaction, if the index is still in the state that the caller has read. It
// then moves that state's turn on. In PostgreSQL no writer of events waits for it.
func (s *Store) ChangeAccount(ctx context.Context, tenant string, state *AccountState, change func(AccountTx) error) error {
	return s.transactAside(ctx, accountLock(tenant), func(sql session) error {
		turn, err := takeTurn(sql, tenant)
		if err != nil {
			return err
		}
		if turn != state.Turn+1 {
			return ErrAccountChanged
		}
		smith := s.newLocksmith(sql, tenant)
		return change(AccountTx{sql: sql, smith: smith, blinder: s.blinder(), tenant: tenant, blocksAppends: s.dialect.inProcess})
	}, func() { state.Turn++ })
}

// Restart empties the index, to be built by these rules. Where appends would wait, it deletes only some
// rows at a time. Until it is done the index has no rules, so after a crash the next reader goes on with it.
func (tx AccountTx) Restart(rules string, rows int) (isDone bool, err error) {
	if tx.blocksAppends {
		isDone, err = tx.deleteSome(rows)
	} else {
		isDone, err = true, emptyAccount(tx.sql, tx.tenant)
	}
	if err != nil {
		return false, err
	}
	if !isDone {
		rules = ""
	}
	return isDone, tx.sql.exec(`UPDATE deedlog_account_state SET rules = ?, upto = 0, wipes = wipes + 1 WHERE tenant = ?`, rules, tx.tenant)
}

// deleteSome deletes up to so many rows, and reports whether there were none.
func (tx AccountTx) deleteSome(rows int) (wasEmpty bool, err error) {
	for i, table := range accountTables {
		ofTenant := ` FROM ` + table + ` WHERE tenant = ?1`
		hasRows, err := scanOne[bool](tx.sql.row(`SELECT EXISTS (SELECT 1`+ofTenant+`)`, tx.tenant))
		if err != nil {
			return false, err
		}
		if hasRows {
			key := accountKeys[i]
			return false, tx.sql.exec(`DELETE FROM `+table+` WHERE (`+key+`) IN (SELECT `+key+ofTenant+` LIMIT ?2)`, tx.tenant, rows)
		}
	}
	return true, nil
}

// Advance notes that the index has all events up to a seq.
func (tx AccountTx) Advance(upTo uint64) error {
	return tx.sql.exec(`UPDATE deedlog_account_state SET upto = ? WHERE tenant = ?`, upTo, tx.tenant)
}

// PutSession adds a session's row, or replaces it.
func (tx AccountTx) PutSession(r SessionRow) error {
	body, locker, err := tx.smith.lock(sessionLocker(r.Session), r.Body)
	if err != nil {
		return err
	}
	cells, _, err := tx.smith.lock(sessionLocker(r.Session), r.Cells)
	if err != nil {
		return err
	}
	return tx.sql.exec(`INSERT INTO deedlog_account_sessions (tenant, session, first_seq, upto, body, cells, locker, kin)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (tenant, session) DO UPDATE SET first_seq = excluded.first_seq,
		upto = excluded.upto, body = excluded.body, cells = excluded.cells, locker = excluded.locker, kin = excluded.kin`,
		tx.tenant, r.Session, r.FirstSeq, r.UpTo, body, cells, locker, orNull(int64(r.Kin)))
}

// DeleteSession removes a session's row.
func (tx AccountTx) DeleteSession(session string) error {
	return tx.sql.exec(`DELETE FROM deedlog_account_sessions WHERE tenant = ? AND session = ?`, tx.tenant, session)
}

// AddLink notes that a session has a link.
func (tx AccountTx) AddLink(session string, link int64) error {
	return tx.sql.exec(`INSERT INTO deedlog_account_links (tenant, link, session) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`,
		tx.tenant, tx.blinder.one(link), session)
}

// ChangeCell replaces a cell's body by what change makes of it. A nil body stands for no cell.
func (tx AccountTx) ChangeCell(section, day string, cell int64, change func(body []byte) ([]byte, error)) error {
	const ofCell = ` AND day = ? AND cell = ?`
	cell = tx.blinder.one(cell)
	body, err := scanBody(tx.sql.row(selectCells+ofCell, tx.tenant, section+day, cell))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	body, err = change(body)
	if err != nil {
		return err
	}
	if body == nil {
		return tx.sql.exec(`DELETE FROM deedlog_account_cells WHERE tenant = ?`+ofCell, tx.tenant, section+day, cell)
	}
	body, locker, err := tx.smith.lock(cellLocker(day), body)
	if err != nil {
		return err
	}
	return tx.sql.exec(`INSERT INTO deedlog_account_cells (tenant, day, cell, body, locker) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (tenant, day, cell) DO UPDATE SET body = excluded.body, locker = excluded.locker`,
		tx.tenant, section+day, cell, body, locker)
}
