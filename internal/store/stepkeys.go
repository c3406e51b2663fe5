package store

import (
	"database/sql"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
)

// StepKey returns the form in which a step's de-duplication key is stored. It
// gives nothing away without the ledger's secret.
func (tx *Tx) StepKey(of format.RunMeta, key string) format.Hash {
	return tx.store.mac("step", tx.tenant, of.Source, of.Session, key)
}

// Recorded returns the seq of the step that has this key, or 0.
func (tx *Tx) Recorded(key format.Hash) (seq uint64, err error) {
	if seq, ok := tx.stepKeys[key]; ok {
		return seq, nil
	}
	err = tx.store.writer.row(`SELECT seq FROM deedlog_step_keys WHERE mac = ?`, key[:]).Scan(&seq)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return seq, err
}

// Remember stages that the step at seq has this key.
func (tx *Tx) Remember(key format.Hash, seq uint64) { put(tx, tx.stepKeys, key, seq) }

func (tx *Tx) saveStepKeys() error {
	for key, seq := range tx.stepKeys {
		err := tx.store.writer.exec(`INSERT INTO deedlog_step_keys (mac, seq) VALUES (?, ?) ON CONFLICT DO NOTHING`, key[:], seq)
		if err != nil {
			return err
		}
	}
	return nil
}
