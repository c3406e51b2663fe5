package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
)

// This file takes an erasure to the index of the account.

// markErased lists some sessions as stale, with all that were built together with them. Until a reader has built
// those anew it reads nothing else, and nothing that was read before this is written after it.
func markErased(w session, tenant string, sessions []string) error {
	if _, err := takeTurn(w, tenant); err != nil {
		return err
	}
	// The groups of those that are stale already are not known.
	if err := w.exec(markCutShort, tenant); err != nil {
		return err
	}
	for _, session := range sessions {
		if err := w.exec(markWithKin, tenant, session); err != nil {
			return err
		}
	}
	return w.exec(`UPDATE deedlog_account_state SET erasures = erasures + 1 WHERE tenant = ?`, tenant)
}

const markCutShort = `UPDATE deedlog_account_stale SET is_erased = 1 WHERE tenant = ? AND is_erased = 0`

// markWithKin needs UNION ALL. For a UNION, SQLite would read all of the tenant's sessions to have them in order.
const markWithKin = `INSERT INTO deedlog_account_stale (tenant, session, is_erased)
	SELECT CAST(?1 AS TEXT), CAST(?2 AS TEXT), 1
	UNION ALL SELECT tenant, session, 1 FROM deedlog_account_sessions WHERE tenant = ?1 AND kin IS NOT NULL
		AND kin = (SELECT kin FROM deedlog_account_sessions WHERE tenant = ?1 AND session = ?2)
	ON CONFLICT DO NOTHING`

// TenantsWithStale returns the tenants whose index has stale sessions.
func (s *Store) TenantsWithStale(ctx context.Context) ([]string, error) {
	return collect(ctx, s, scanOne[string], `SELECT DISTINCT tenant FROM deedlog_account_stale`)
}

// SomeStale returns a page of the sessions that are listed as stale.
func (s *Store) SomeStale(ctx context.Context, tenant string) ([]string, error) {
	return collect(ctx, s, scanOne[string], `SELECT session FROM deedlog_account_stale WHERE tenant = ? ORDER BY session`+onePage, tenant)
}

// StaleAmong returns those of the sessions that are listed as stale, and for each whether an erasure has reached it.
func (s *Store) StaleAmong(ctx context.Context, tenant string, sessions []string) (map[string]bool, error) {
	isErased := map[string]bool{}
	note := func(r row) (struct{}, error) {
		var session string
		var flag int
		err := r.Scan(&session, &flag)
		isErased[session] = flag != 0
		return struct{}{}, err
	}
	_, err := collectByKey(ctx, s, note, sessions,
		`SELECT session, is_erased FROM deedlog_account_stale WHERE tenant = ? AND session IN %s`, tenant)
	return isErased, err
}

// MarkStale lists a session as one that must be built anew.
func (tx AccountTx) MarkStale(session string) error {
	return tx.sql.exec(`INSERT INTO deedlog_account_stale (tenant, session, is_erased) VALUES (?, ?, 0) ON CONFLICT DO NOTHING`,
		tx.tenant, session)
}

// MarkFresh takes a session off that list.
func (tx AccountTx) MarkFresh(session string) error {
	return tx.sql.exec(`DELETE FROM deedlog_account_stale WHERE tenant = ? AND session = ?`, tx.tenant, session)
}

// DeleteLinks removes all of a session's links.
func (tx AccountTx) DeleteLinks(session string) error {
	return tx.sql.exec(`DELETE FROM deedlog_account_links WHERE tenant = ? AND session = ?`, tx.tenant, session)
}

// SpendSession has the next scrub remove the traces of a session's earlier row and blocks.
func (tx AccountTx) SpendSession(session string) error { return tx.smith.spend(sessionLocker(session)) }

// SpendDay does the same for a day's cells.
func (tx AccountTx) SpendDay(day string) error { return tx.smith.spend(cellLocker(day)) }

// A blinder keys the hashes by which the index is searched. Those can be in no locker, so PostgreSQL keeps
// them for a while after an erasure. Without the ledger's secret they confirm no guess.
type blinder struct{ block cipher.Block }

func (s *Store) newBlinder() blinder {
	key := s.mac("index")
	block, _ := aes.NewCipher(key[:]) // the key has a valid size
	return blinder{block}
}

func (b blinder) one(hash int64) int64 {
	var text [aes.BlockSize]byte
	binary.BigEndian.PutUint64(text[:], uint64(hash))
	b.block.Encrypt(text[:], text[:])
	return int64(binary.BigEndian.Uint64(text[:]))
}

func (b blinder) all(hashes []int64) []int64 {
	blinded := make([]int64, len(hashes))
	for i, hash := range hashes {
		blinded[i] = b.one(hash)
	}
	return blinded
}

// Blind keys a hash that the index stores in a way of its own.
func (s *Store) Blind(hash int64) int64 { return s.blinder().one(hash) }
