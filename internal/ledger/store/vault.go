package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// Vault stages the encrypted content of the step at seq.
func (tx *Tx) Vault(seq uint64, entry []byte) { put(tx, tx.vault, seq, entry) }

func (tx *Tx) saveVault() error {
	if err := tx.saveEntries(tx.vault, `INSERT INTO deedlog_vault (entry, locker, tenant, seq) VALUES (?, ?, ?, ?)`); err != nil {
		return err
	}
	return tx.saveEntries(tx.newEntries, `UPDATE deedlog_vault SET entry = ?, locker = ? WHERE tenant = ? AND seq = ?`)
}

func (tx *Tx) saveEntries(bySeq map[uint64][]byte, statement string) error {
	for _, seq := range slices.Sorted(maps.Keys(bySeq)) {
		stored, locker, err := tx.smith.lock(contentLocker(seq), bySeq[seq])
		if err != nil {
			return err
		}
		if err := tx.sql.exec(statement, stored, locker, tx.tenant, seq); err != nil {
			return err
		}
	}
	return nil
}

// ReplaceEntry stages another entry for a step that has one. It does nothing for a role
// that may only add entries, as a server's in PostgreSQL.
func (tx *Tx) ReplaceEntry(seq uint64, entry []byte) error {
	if tx.store.dialect == postgresDialect {
		allowed, err := scanOne[bool](tx.sql.row(`SELECT has_table_privilege('deedlog_vault', 'UPDATE')`))
		if err != nil || !allowed {
			return err
		}
	}
	put(tx, tx.newEntries, seq, entry)
	return nil
}

// A StepSecrets is a stored step's meta and salts, with its vault entry or nil.
type StepSecrets struct{ Meta, Salts, Entry []byte }

var selectSecrets = `SELECT meta, salts, ` + selectLocked + `, entry, ` + keyIn(recordLockers, "v") + `
	FROM deedlog_events LEFT JOIN deedlog_vault v USING (tenant, seq) WHERE tenant = ? AND seq = ?`

func scanSecrets(r row) (s StepSecrets, err error) {
	var details lockedDetails
	var entryKey []byte
	err = r.Scan(&s.Meta, &s.Salts, &details.locked, &details.key, &s.Entry, &entryKey)
	details.openInto(&s.Meta, new(format.Hash), &s.Salts)
	s.Entry = lockerKey(entryKey).open(s.Entry)
	return s, err
}

// Unvaulted returns the stored step at seq. Its Meta is nil if it is erased or, without orVaulted, if it has an entry.
func (tx *Tx) Unvaulted(seq uint64, orVaulted bool) (s StepSecrets, err error) {
	query := selectSecrets
	if !orVaulted {
		query += ` AND entry IS NULL`
	}
	s, err = scanSecrets(tx.sql.row(query, tx.tenant, seq))
	if errors.Is(err, sql.ErrNoRows) {
		return StepSecrets{}, nil
	}
	return s, err
}

// Secrets returns the salts of the step at seq, and its vault entry or nil.
func (s *Store) Secrets(ctx context.Context, tenant string, seq uint64) (salts, entry []byte, err error) {
	found, err := scanSecrets(s.rows(ctx)(selectSecrets, tenant, seq))
	return found.Salts, found.Entry, missing(err, seq)
}

// VaultSize counts the vault's entries among seqs, and their bytes.
func (s *Store) VaultSize(ctx context.Context, tenant string, seqs format.Ranges) (entries, bytes uint64, err error) {
	for _, r := range seqs {
		var n, size uint64
		err := s.rows(ctx)(`SELECT count(*), coalesce(sum(`+entrySize+`), 0) FROM deedlog_vault
			WHERE tenant = ? AND seq BETWEEN ? AND ?`, tenant, r[0], r[1]).Scan(&n, &size)
		if err != nil {
			return 0, 0, err
		}
		entries += n
		bytes += size
	}
	return entries, bytes, nil
}
