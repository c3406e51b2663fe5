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
	return nil
}

// Unvaulted returns the meta and salts of the stored step at seq, or nil if that
// is erased or the vault has its content.
func (tx *Tx) Unvaulted(seq uint64) (meta, salts []byte, err error) {
	err = tx.sql.row(`SELECT meta, salts FROM deedlog_events WHERE tenant = ?1 AND seq = ?2
		AND NOT EXISTS (SELECT 1 FROM deedlog_vault WHERE tenant = ?1 AND seq = ?2)`, tx.tenant, seq).Scan(&meta, &salts)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil, nil
	}
	return meta, salts, err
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
