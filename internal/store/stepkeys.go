package store

import (
	"github.com/deedlog/deedlog/internal/format"
)

// StepKey returns the form in which a step's de-duplication key is stored. It
// gives nothing away without the ledger's secret. With the owner of a token, the
// key is that owner's alone, so that nobody else can claim it first.
func (tx *Tx) StepKey(of format.RunMeta, owner, key string) format.Hash {
	if owner != "" {
		return tx.store.mac("owned step", tx.tenant, owner, of.Source, of.Session, key)
	}
	return tx.store.mac("step", tx.tenant, of.Source, of.Session, key)
}

// ReadStepKeys looks keys up for [Tx.Recorded], all at once.
func (tx *Tx) ReadStepKeys(keys []format.Hash) error {
	macs := make([][]byte, len(keys))
	for i := range keys {
		macs[i] = keys[i][:]
	}
	return tx.sql.byMAC(func(r row) error {
		var key format.Hash
		var seq uint64
		err := r.Scan(into{&key}, &seq)
		tx.storedKeys[key] = seq
		return err
	}, `SELECT mac, seq FROM deedlog_step_keys`, macs)
}

// Recorded returns the seq of the step that has one of these keys, or 0.
func (tx *Tx) Recorded(keys ...format.Hash) uint64 {
	for _, key := range keys {
		if seq := max(tx.stepKeys[key], tx.storedKeys[key]); seq != 0 {
			tx.Rely()
			return seq
		}
	}
	return 0
}

// Remember stages that the step at seq has this key.
func (tx *Tx) Remember(key format.Hash, seq uint64) { put(tx, tx.stepKeys, key, seq) }

func (tx *Tx) saveStepKeys() error {
	for key, seq := range tx.stepKeys {
		if err := tx.sql.exec(`INSERT INTO deedlog_step_keys (mac, seq) VALUES (?, ?) ON CONFLICT DO NOTHING`, key[:], seq); err != nil {
			return err
		}
	}
	return nil
}
