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
	const insert = `INSERT INTO deedlog_vault (tenant, seq, entry) VALUES (?, ?, ?)`
	for _, seq := range slices.Sorted(maps.Keys(tx.vault)) {
		if err := tx.sql.exec(insert, tx.tenant, seq, tx.vault[seq]); err != nil {
			return err
		}
	}
	const update = `UPDATE deedlog_vault SET entry = ? WHERE tenant = ? AND seq = ?`
	for _, seq := range slices.Sorted(maps.Keys(tx.newEntries)) {
		if err := tx.sql.exec(update, tx.newEntries[seq], tx.tenant, seq); err != nil {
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

// Unvaulted returns the stored step at seq. Its Meta is nil if it is erased or, without orVaulted, if it has an entry.
func (tx *Tx) Unvaulted(seq uint64, orVaulted bool) (s StepSecrets, err error) {
	query := `SELECT meta, salts, entry FROM deedlog_events LEFT JOIN deedlog_vault USING (tenant, seq) WHERE tenant = ? AND seq = ?`
	if !orVaulted {
		query += ` AND entry IS NULL`
	}
	err = tx.sql.row(query, tx.tenant, seq).Scan(&s.Meta, &s.Salts, &s.Entry)
	if errors.Is(err, sql.ErrNoRows) {
		return StepSecrets{}, nil
	}
	return s, err
}

// Secrets returns the salts of the step at seq, and its vault entry or nil.
func (s *Store) Secrets(ctx context.Context, tenant string, seq uint64) (salts, entry []byte, err error) {
	err = s.rows(ctx)(`SELECT salts, (SELECT entry FROM deedlog_vault WHERE tenant = ?1 AND seq = ?2)
		FROM deedlog_events WHERE tenant = ?1 AND seq = ?2`, tenant, seq).Scan(&salts, &entry)
	return salts, entry, missing(err, seq)
}

// VaultSize counts the vault's entries among seqs, and their bytes.
func (s *Store) VaultSize(ctx context.Context, tenant string, seqs format.Ranges) (entries, bytes uint64, err error) {
	for _, r := range seqs {
		var n, size uint64
		err := s.rows(ctx)(`SELECT count(*), coalesce(sum(length(entry)), 0) FROM deedlog_vault WHERE tenant = ? AND seq BETWEEN ? AND ?`,
			tenant, r[0], r[1]).Scan(&n, &size)
		if err != nil {
			return 0, 0, err
		}
		entries += n
		bytes += size
	}
	return entries, bytes, nil
}
