package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file moves what is left in a locker to a new key, and what is left in a cabinet too.

// A lockedTable has columns whose values are in lockers.
type lockedTable struct {
	name    string
	columns []string
}

var (
	lockedEvents  = lockedTable{"deedlog_events", []string{"locked"}}
	lockedContent = lockedTable{"deedlog_vault", []string{"entry"}}
	lockedAccount = []lockedTable{
		{"deedlog_account_sessions", []string{"body", "cells"}},
		{"deedlog_account_blocks", []string{"body"}},
		{"deedlog_account_cells", []string{"body"}},
	}
)

// contents returns the tables that have the locker's rows, and a condition by which an index finds those.
func (l locker) contents() (tables []lockedTable, where string, args []any) {
	where = `tenant = ?1 AND locker = ?2`
	if l.table == accountLockers {
		return lockedAccount, where, nil
	}
	tables = []lockedTable{lockedContent}
	if l == detailsLocker(l.seqs().From) {
		tables = []lockedTable{lockedEvents}
	}
	return tables, where + ` AND seq BETWEEN ?3 AND ?4`, []any{l.seqs().From, l.seqs().To}
}

// rekeySpent gives each spent locker a new key, in a transaction of its own.
func (s *Store) rekeySpent(ctx context.Context) error {
	type spent struct {
		tenant string
		locker
	}
	for _, table := range []string{recordLockers, accountLockers} {
		scan := func(r row) (found spent, err error) {
			found.table = table
			err = r.Scan(&found.tenant, &found.number)
			return found, err
		}
		all, err := collect(ctx, s, scan, `SELECT tenant, locker FROM `+table+` WHERE spent = 1`)
		if err != nil {
			return err
		}
		for _, l := range all {
			lock, err := s.lockToRekey(ctx, l.tenant, l.locker)
			if err != nil {
				return err
			}
			// A crash leaves the locker spent, with its old key and rows.
			err = s.backend.transact(ctx, lock, func(sql session) error { return rekey(sql, l.tenant, l.locker) }, func() {})
			if err != nil {
				return err
			}
		}
	}
	return s.rekeySpentCabinets(ctx)
}

func (s *Store) rekeySpentCabinets(ctx context.Context) error {
	type spent struct {
		tenant string
		number int64
	}
	scan := func(r row) (found spent, err error) {
		err = r.Scan(&found.tenant, &found.number)
		return found, err
	}
	all, err := collect(ctx, s, scan, `SELECT tenant, cabinet FROM deedlog_cabinets WHERE spent = 1`)
	if err != nil {
		return err
	}
	for _, c := range all {
		rekeyIt := func(w session) error { return rekeyCabinet(s.newLocksmith(w, c.tenant), c.number) }
		if err := s.backend.transact(ctx, c.tenant+"/lockers", rekeyIt, func() {}); err != nil {
			return err
		}
	}
	return nil
}

// rekeyCabinet leaves the lockers' own keys as they are, and deletes a cabinet that is empty.
func rekeyCabinet(smith *locksmith, number int64) error {
	first := locker{recordLockers, number * cabinetLockers}
	if err := smith.claim(first); err != nil {
		return err
	}
	old, err := smith.cabinet(number)
	if err != nil {
		return err
	}
	var lockers []int64
	var secrets [][]byte
	err = smith.sql.each(func(r row) error {
		var locker int64
		var secret []byte
		err := r.Scan(&locker, &secret)
		lockers = append(lockers, locker)
		secrets = append(secrets, secret)
		return err
	}, `SELECT locker, secret FROM deedlog_lockers WHERE tenant = ? AND locker BETWEEN ? AND ?`,
		smith.tenant, first.number, first.number+cabinetLockers-1)
	if err != nil {
		return err
	}
	err = smith.sql.exec(`DELETE FROM deedlog_cabinets WHERE tenant = ? AND cabinet = ?`, smith.tenant, number)
	if err != nil || len(lockers) == 0 {
		return err
	}
	renewed, err := smith.cabinet(number)
	if err != nil {
		return err
	}
	for i, secret := range secrets {
		key, err := old.Open(nil, nil, secret, nil)
		if err != nil {
			return errBadLockerKey
		}
		secrets[i] = renewed.Seal(nil, nil, key, nil)
	}
	return smith.sql.exec(`UPDATE deedlog_lockers k SET secret = new.secret FROM unnest(?2::bigint[], ?3::bytea[]) AS new (locker, secret)
		WHERE k.tenant = ?1 AND k.locker = new.locker AND k.locker = ANY(?2::bigint[])`, smith.tenant, lockers, secrets)
}

// lockToRekey returns the lock of those who use a locker's key without [locksmith.claim].
func (s *Store) lockToRekey(ctx context.Context, tenant string, l locker) (string, error) {
	if l.table == accountLockers {
		return accountLock(tenant), nil
	}
	newest, err := collect(ctx, s, scanOne[int64], `SELECT locker`+newestLockers, tenant)
	if slices.Contains(newest, l.number) {
		return tenant, err
	}
	return tenant + "/lockers", err
}

// rekey deletes a locker that is empty.
func rekey(w session, tenant string, l locker) error {
	smith := &locksmith{sql: w, tenant: tenant, isUsed: true}
	if err := smith.claim(l); err != nil {
		return err
	}
	old, err := smith.storedKey(l)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // the index has been emptied meanwhile
	}
	if err != nil {
		return err
	}
	if _, err := old.cipher(); err != nil {
		return err // and its rows stay as they are, for a restore of the key
	}
	if err := w.exec(`DELETE FROM `+l.table+` WHERE tenant = ? AND locker = ?`, tenant, l.number); err != nil {
		return err
	}
	if l.table == recordLockers {
		if err := w.exec(`UPDATE deedlog_cabinets SET spent = 1 WHERE tenant = ? AND cabinet = ?`, tenant, l.cabinet()); err != nil {
			return err
		}
	}
	tables, where, args := l.contents()
	args = append([]any{tenant, l.number}, args...)
	for _, table := range tables {
		if err := table.relock(smith, l, old, where, args); err != nil {
			return err
		}
	}
	return nil
}

// relock goes by the rows' places in the table's file, which stay while the transaction lasts.
func (t lockedTable) relock(smith *locksmith, l locker, old lockerKey, where string, args []any) error {
	var places []string
	values := make([][][]byte, len(t.columns))
	err := smith.sql.each(func(r row) error {
		scanned, err := scanAll(r, 1+len(t.columns))
		if err != nil {
			return err
		}
		places = append(places, scanned[0].(string))
		for i := range values {
			stored, _ := scanned[1+i].([]byte)
			values[i] = append(values[i], old.open(stored))
		}
		return nil
	}, `SELECT ctid::text, `+strings.Join(t.columns, ", ")+` FROM `+t.name+` WHERE `+where, args...)
	if err != nil || len(places) == 0 {
		return err
	}
	lists := []any{places}
	var assignments, arrays string
	for i, column := range t.columns {
		for j, value := range values[i] {
			values[i][j], _, err = smith.lock(l, value)
			if err != nil {
				return err
			}
		}
		lists = append(lists, values[i])
		assignments += fmt.Sprintf(", %s = new.%[1]s", column)
		arrays += fmt.Sprintf(", ?%d::bytea[]", i+2)
	}
	return smith.sql.exec(`UPDATE `+t.name+` SET `+assignments[2:]+` FROM unnest(?1::text[]`+arrays+`) `+
		`AS new (place, `+strings.Join(t.columns, ", ")+`) WHERE ctid = ANY(?1::text[]::tid[]) AND ctid = place::tid`, lists...)
}
