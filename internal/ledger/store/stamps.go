package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// A Stamp names an event, and says when it was recorded.
type Stamp struct {
	Seq        uint64
	Hash       format.Hash
	RecordedAt time.Time
}

const selectStamps = `SELECT seq, hash, occurred_at FROM deedlog_events WHERE tenant = ?`

func scanStamp(r row) (stamp Stamp, err error) {
	var recordedAt string
	err = r.Scan(&stamp.Seq, into{&stamp.Hash}, &recordedAt)
	stamp.RecordedAt, _ = format.ParseTimestamp(recordedAt) // which a check reports if it is damaged
	return stamp, err
}

// StampFrom returns that of the first stored event from a seq on. It is zero if there is none.
func (s *Store) StampFrom(ctx context.Context, tenant string, seq uint64) (Stamp, error) {
	stamp, err := scanStamp(s.lookups(ctx)(selectStamps+` AND seq >= ? ORDER BY seq LIMIT 1`, tenant, seq))
	if errors.Is(err, sql.ErrNoRows) {
		return Stamp{}, nil
	}
	return stamp, err
}

// Stamps returns those of some events, by seq.
func (s *Store) Stamps(ctx context.Context, tenant string, seqs []uint64) (map[uint64]Stamp, error) {
	found, err := collectIn(ctx, s, scanStamp, seqs, selectStamps+` AND seq IN %s`, tenant)
	stamps := make(map[uint64]Stamp, len(found))
	for _, stamp := range found {
		stamps[stamp.Seq] = stamp
	}
	return stamps, err
}
