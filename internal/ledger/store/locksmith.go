package store

import (
	"crypto/cipher"
	"database/sql"
	"errors"
	"fmt"
)

// A locksmith locks values for one transaction.
type locksmith struct {
	sql     session
	tenant  string
	isUsed  bool // whether this database has lockers
	ciphers map[locker]cipher.AEAD
}

func (s *Store) newLocksmith(sql session, tenant string) *locksmith {
	return &locksmith{sql: sql, tenant: tenant, isUsed: s.dialect.hasLockers}
}

// lock returns what to store of a value, and in its column locker.
func (m *locksmith) lock(in locker, value []byte) (stored []byte, number any, err error) {
	if !m.isUsed {
		return value, nil, nil
	}
	if err := m.prepare(in); err != nil {
		return nil, nil, err
	}
	stored, number = m.lockPrepared(in, value)
	return stored, number, nil
}

func (m *locksmith) lockPrepared(in locker, value []byte) (stored []byte, number int64) {
	return m.ciphers[in].Seal(nil, nil, value, nil), in.number
}

// claim keeps the keys of a locker's cabinet from changing until the transaction ends. The tenant's lock does that
// only for its newest lockers, so that a scrub of older ones keeps no writer waiting.
func (m *locksmith) claim(l locker) error {
	if l.table == accountLockers {
		return nil // the index's own lock covers them all
	}
	return m.sql.exec(`SELECT pg_advisory_xact_lock`+lockKey, fmt.Sprintf("cabinet %s %d", m.tenant, l.cabinet()))
}

// prepare reads a locker's key, or makes the locker.
func (m *locksmith) prepare(l locker) error {
	if !m.isUsed || m.ciphers[l] != nil {
		return nil
	}
	if err := m.claim(l); err != nil {
		return err
	}
	key, err := m.storedKey(l)
	if errors.Is(err, sql.ErrNoRows) {
		key, err = m.create(l)
	}
	if err != nil {
		return err
	}
	return m.use(l, key)
}

func (m *locksmith) storedKey(l locker) (lockerKey, error) {
	return scanOne[[]byte](m.sql.row(`SELECT `+wholeKey(l.table)+` FROM `+l.table+` k WHERE tenant = ? AND locker = ?`, m.tenant, l.number))
}

func (m *locksmith) create(l locker) (lockerKey, error) {
	key := newLockerKey()
	stored := []byte(key)
	if l.table == recordLockers {
		cabinet, err := m.cabinet(l.cabinet())
		if err != nil {
			return nil, err
		}
		stored = cabinet.Seal(nil, nil, key, nil)
	}
	return key, m.sql.exec(`INSERT INTO `+l.table+` (tenant, locker, secret, spent) VALUES (?, ?, ?, 0)`, m.tenant, l.number, stored)
}

// cabinet reads the key of one that is claimed, or makes the cabinet.
func (m *locksmith) cabinet(number int64) (cipher.AEAD, error) {
	key, err := scanOne[[]byte](m.sql.row(`SELECT secret FROM deedlog_cabinets WHERE tenant = ? AND cabinet = ?`, m.tenant, number))
	if errors.Is(err, sql.ErrNoRows) {
		key = newLockerKey()
		err = m.sql.exec(`INSERT INTO deedlog_cabinets (tenant, cabinet, secret, spent) VALUES (?, ?, ?, 0)`, m.tenant, number, key)
	}
	if err != nil {
		return nil, err
	}
	return lockerKey(key).cipher()
}

func (m *locksmith) use(l locker, key lockerKey) (err error) {
	if m.ciphers == nil {
		m.ciphers = map[locker]cipher.AEAD{}
	}
	m.ciphers[l], err = key.cipher()
	return err
}

// askNewest reads the keys that the next events are likely to need, with the session's next round trip.
func (m *locksmith) askNewest() {
	if !m.isUsed {
		return
	}
	m.sql.ask(func(r row) error {
		l := locker{table: recordLockers}
		var key []byte
		if err := r.Scan(&l.number, &key); err != nil {
			return err
		}
		return m.use(l, key)
	}, `SELECT locker, `+wholeKey(recordLockers)+newestLockers, m.tenant)
}

const newestLockers = ` FROM deedlog_lockers k WHERE tenant = ? ORDER BY locker DESC LIMIT 2`

// spend notes that something in a locker is about to be erased.
func (m *locksmith) spend(l locker) error {
	if !m.isUsed {
		return nil
	}
	if err := m.claim(l); err != nil {
		return err
	}
	return m.sql.exec(`UPDATE `+l.table+` SET spent = 1 WHERE tenant = ? AND locker = ? AND spent = 0`, m.tenant, l.number)
}
