package store

import (
	"context"

	"github.com/deedlog/deedlog/internal/format"
)

// This file puts into lockers what an earlier release, or a move from SQLite, has stored in clear.

// lockAll puts all details and content that are in clear into lockers. It empties each index, which a reader then builds in lockers.
func (s *Store) lockAll(ctx context.Context) error {
	tenants, err := s.Tenants(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		head, err := s.Head(ctx, tenant)
		if err != nil {
			return err
		}
		for from := uint64(0); from <= head.Seq; from += lockerEvents {
			lockSome := func(sql session) error { return lockPlain(s.newLocksmith(sql, tenant), detailsLocker(from).seqs()) }
			if err := s.backend.transact(ctx, tenant, lockSome, func() {}); err != nil {
				return err
			}
		}
		wipe := func(sql session) error { return wipeAccount(sql, tenant) }
		if err := s.backend.transact(ctx, accountLock(tenant), wipe, func() {}); err != nil {
			return err
		}
	}
	return nil
}

func lockPlain(smith *locksmith, span format.Span) error {
	const inSpan = ` AND seq BETWEEN ? AND ?`
	details := map[uint64][]byte{}
	err := smith.sql.each(func(source row) error {
		r, err := scanEvent(source)
		if err == nil && !format.KeepsMeta(r.Action) {
			details[r.Seq] = packDetails(r.Meta, r.MetaBlind, r.Salts)
		}
		return err
	}, selectEvents+inSpan+` AND meta IS NOT NULL`, smith.tenant, span.From, span.To)
	if err != nil {
		return err
	}
	const lockDetails = `UPDATE deedlog_events SET meta = NULL, meta_blind = NULL, salts = NULL, locked = ?, locker = ?`
	if err := lockEach(smith, detailsLocker(span.From), details, lockDetails); err != nil {
		return err
	}
	entries := map[uint64][]byte{}
	err = smith.sql.each(func(r row) error {
		var seq uint64
		var entry []byte
		err := r.Scan(&seq, &entry)
		entries[seq] = entry
		return err
	}, `SELECT seq, entry FROM deedlog_vault WHERE tenant = ?`+inSpan+` AND locker IS NULL`, smith.tenant, span.From, span.To)
	if err != nil {
		return err
	}
	return lockEach(smith, contentLocker(span.From), entries, `UPDATE deedlog_vault SET entry = ?, locker = ?`)
}

func lockEach(smith *locksmith, l locker, bySeq map[uint64][]byte, update string) error {
	for seq, value := range bySeq {
		stored, number, err := smith.lock(l, value)
		if err != nil {
			return err
		}
		if err := smith.sql.exec(update+` WHERE tenant = ? AND seq = ?`, stored, number, smith.tenant, seq); err != nil {
			return err
		}
	}
	return nil
}
