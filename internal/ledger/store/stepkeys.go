package store

import (
	"cmp"

	"github.com/deedlog/deedlog/internal/format"
)

// A StepKey is what a step is de-duplicated by. The user counts only for a relay, so that
// those behind one cannot displace each other.
type StepKey struct{ Key, User string }

// StepKeys are one sender's keys in one source's part of a session. No other token's
// step is ever found through them. The host may speak for anyone, so its steps count for all.
//
// A key is stored as a MAC, which gives nothing away without the ledger's secret. An
// owner's MACs cover the owner's name. The host's are plain ones, with no name. A ledger from
// an earlier release also has plain MACs of the spans and log records that tokens sent, so
// such a MAC counts only for the sender of the step that it leads to.
type StepKeys struct {
	tx     *Tx
	of     format.RunMeta
	sender format.Sender

	macs    map[StepKey]keyMACs
	foreign map[format.Hash]bool // the plain MACs that lead to another token's step
	hosts   map[format.Hash]bool // those that lead to the host's, if the sender is a token
}

// keyMACs are the forms in which a key may be stored. One that does not apply is zero.
type keyMACs struct{ plain, owned, relayed format.Hash }

func (m keyMACs) appendTo(macs [][]byte) [][]byte {
	for _, mac := range []format.Hash{m.plain, m.owned, m.relayed} {
		if mac != (format.Hash{}) {
			macs = append(macs, mac[:])
		}
	}
	return macs
}

// narrowest is the form in which the key is stored from now on.
func (m keyMACs) narrowest() format.Hash { return cmp.Or(m.relayed, m.owned, m.plain) }

// StepKeys looks the wanted keys up for [StepKeys.Recorded], all at once.
func (tx *Tx) StepKeys(of format.RunMeta, sender format.Sender, wanted []StepKey) (*StepKeys, error) {
	k := &StepKeys{tx: tx, of: of, sender: sender}
	if len(wanted) == 0 {
		return k, nil
	}
	k.macs = make(map[StepKey]keyMACs, len(wanted))
	k.foreign = map[format.Hash]bool{}
	k.hosts = map[format.Hash]bool{}
	var macs [][]byte
	for _, key := range wanted {
		k.macs[key] = k.macsOf(key)
		macs = k.macs[key].appendTo(macs)
	}
	if err := tx.readStepKeys(macs); err != nil {
		return nil, err
	}
	if err := k.findForeign(); err != nil {
		return nil, err
	}
	if sender.Owner != "" {
		return k, nil
	}
	return k, k.readDisplaced()
}

func (k *StepKeys) macsOf(key StepKey) keyMACs {
	mac, tenant := k.tx.store.mac, k.tx.tenant
	m := keyMACs{plain: mac("step", tenant, k.of.Source, k.of.Session, key.Key)}
	// Where a token has taken the host's plain MAC, the host has an owned one with no name.
	if k.sender.Owner != "" || k.foreign[m.plain] {
		m.owned = k.tx.store.ownedMAC(tenant, k.sender.Owner, k.of, key.Key)
	}
	if k.sender.Relay {
		m.relayed = mac("relayed step", tenant, k.sender.Owner, key.User, k.of.Source, k.of.Session, key.Key)
	}
	return m
}

func (s *Store) ownedMAC(tenant, owner string, of format.RunMeta, key string) format.Hash {
	return s.mac("owned step", tenant, owner, of.Source, of.Session, key)
}

func (tx *Tx) readStepKeys(macs [][]byte) error {
	return tx.sql.byMAC(func(r row) error {
		var key format.Hash
		var seq uint64
		err := r.Scan(into{&key}, &seq)
		tx.storedKeys[key] = seq
		return err
	}, `SELECT mac, seq FROM deedlog_step_keys`, macs)
}

// findForeign finds out who sent the steps that the stored plain MACs lead to.
func (k *StepKeys) findForeign() error {
	tx := k.tx
	byToken := map[string][]format.Hash{}
	for _, m := range k.macs {
		seq := tx.storedKeys[m.plain]
		if seq == 0 {
			continue
		}
		tx.sql.ask(func(r row) error {
			actor, err := scanOne[string](r)
			token := format.TokenOf(actor)
			byToken[token] = append(byToken[token], m.plain)
			return err
		}, `SELECT actor FROM deedlog_events WHERE tenant = ? AND seq = ?`, tx.tenant, seq)
	}
	if err := tx.sql.flush(); err != nil {
		return err
	}
	for token, macs := range byToken {
		owner, err := tx.Owner(token)
		if err != nil {
			return err
		}
		for _, mac := range macs {
			isOther := owner != k.sender.Owner
			k.foreign[mac] = isOther && owner != ""
			k.hosts[mac] = isOther && owner == ""
		}
	}
	return nil
}

// readDisplaced is for the host. Where a token has taken a key's plain MAC, it looks up the owned one.
func (k *StepKeys) readDisplaced() error {
	var macs [][]byte
	for key, m := range k.macs {
		if k.foreign[m.plain] {
			k.macs[key] = k.macsOf(key)
			macs = k.macs[key].appendTo(macs)
		}
	}
	return k.tx.readStepKeys(macs)
}

// Recorded returns the seq of the sender's or the host's step that has a wanted key, or 0.
func (k *StepKeys) Recorded(key StepKey) uint64 {
	m, wanted := k.macs[key]
	if !wanted {
		return 0
	}
	tx := k.tx
	seq := max(tx.stepKeys[m.narrowest()], tx.storedKeys[m.owned], tx.storedKeys[m.relayed])
	if seq == 0 && !k.foreign[m.plain] {
		seq = tx.storedKeys[m.plain]
	}
	if seq != 0 {
		tx.RequireDurable()
	}
	return seq
}

// Own is [StepKeys.Recorded], except that for a token it does not count the host's step.
func (k *StepKeys) Own(key StepKey) uint64 {
	seq, plain := k.Recorded(key), k.macs[key].plain
	if k.hosts[plain] && seq == k.tx.storedKeys[plain] {
		return 0
	}
	return seq
}

// Remember stages that the sender's step at seq has this key.
func (k *StepKeys) Remember(key StepKey, seq uint64) {
	m, wanted := k.macs[key]
	if !wanted {
		m = k.macsOf(key)
	}
	put(k.tx, k.tx.stepKeys, m.narrowest(), seq)
}

func (tx *Tx) saveStepKeys() error {
	for key, seq := range tx.stepKeys {
		if err := tx.sql.exec(`INSERT INTO deedlog_step_keys (mac, seq) VALUES (?, ?) ON CONFLICT DO NOTHING`, key[:], seq); err != nil {
			return err
		}
	}
	return nil
}
