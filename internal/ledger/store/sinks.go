package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/deedlog/deedlog/internal/format"
)

// This file keeps how far each tenant has been forwarded to each sink. In PostgreSQL no writer of events waits for it.

// ErrCursorChanged is returned if a cursor was saved or forgotten since it was read.
var ErrCursorChanged = errors.New("another server has moved the cursor meanwhile")

// A Cursor says how far one tenant has been forwarded to one sink.
type Cursor struct {
	Sink, Tenant string
	// UpTo is the last event of which the sink has all the changes.
	UpTo uint64
	// WindowEnd, if it is above UpTo, is the last of the events whose changes are being sent.
	// Sent is then the seq of the last change that the sink has taken.
	WindowEnd, Sent uint64
	// BusyUntil keeps other servers from sending.
	BusyUntil time.Time

	turn int64 // 0 if it has no row yet
}

func (s *Store) changeSinks(ctx context.Context, change func(session) error) error {
	return s.transactAside(ctx, "/sinks", change, func() {})
}

// Sinks returns the names of the sinks that have been begun, and not forgotten.
func (s *Store) Sinks(ctx context.Context) ([]string, error) {
	return collect(ctx, s, scanOne[string], `SELECT sink FROM deedlog_sinks ORDER BY sink`)
}

func hasSink(query rowSource, sink string) (bool, error) {
	return scanOne[bool](query(`SELECT EXISTS (SELECT 1 FROM deedlog_sinks WHERE sink = ?)`, sink))
}

// BeginSink does nothing to a sink that has been begun. A new one gets the events from now on, or with history all of them.
// A crash leaves the sink begun for all tenants or for none.
func (s *Store) BeginSink(ctx context.Context, sink string, history bool) error {
	isBegun, err := hasSink(s.rows(ctx), sink)
	if err != nil || isBegun {
		return err
	}
	var cursors []Cursor
	if !history {
		cursors, err = s.cursorsAtHeads(ctx, sink)
		if err != nil {
			return err
		}
	}
	return s.changeSinks(ctx, func(w session) error {
		isBegun, err := hasSink(w.row, sink)
		if err != nil || isBegun {
			return err
		}
		for _, c := range cursors {
			if err := putCursor(w, c); err != nil {
				return err
			}
		}
		return w.exec(`INSERT INTO deedlog_sinks (sink, begun_at) VALUES (?, ?)`, sink, format.Timestamp(s.config.Now()))
	})
}

func (s *Store) cursorsAtHeads(ctx context.Context, sink string) (cursors []Cursor, err error) {
	tenants, err := s.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		head, err := s.Head(ctx, tenant)
		if err != nil {
			return nil, err
		}
		cursors = append(cursors, Cursor{Sink: sink, Tenant: tenant, UpTo: head.Seq})
	}
	return cursors, nil
}

// ForgetSink deletes a sink with its cursors. A crash leaves all of them or none.
func (s *Store) ForgetSink(ctx context.Context, sink string) error {
	return s.changeSinks(ctx, func(w session) error {
		if err := w.exec(`DELETE FROM deedlog_sink_cursors WHERE sink = ?`, sink); err != nil {
			return err
		}
		return w.exec(`DELETE FROM deedlog_sinks WHERE sink = ?`, sink)
	})
}

// Cursors returns a sink's cursor for each tenant.
func (s *Store) Cursors(ctx context.Context, sink string) (cursors []Cursor, err error) {
	tenants, err := s.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		c, err := readCursor(s.lookups(ctx), sink, tenant)
		if err != nil {
			return nil, err
		}
		cursors = append(cursors, c)
	}
	return cursors, nil
}

func readCursor(query rowSource, sink, tenant string) (Cursor, error) {
	c := Cursor{Sink: sink, Tenant: tenant}
	var busyUntil string
	err := query(`SELECT upto, window_end, sent, busy_until, turn FROM deedlog_sink_cursors WHERE sink = ? AND tenant = ?`, sink, tenant).
		Scan(&c.UpTo, &c.WindowEnd, &c.Sent, &busyUntil, &c.turn)
	if errors.Is(err, sql.ErrNoRows) {
		return c, nil
	}
	c.BusyUntil, _ = format.ParseTimestamp(busyUntil) // a time that cannot be read holds nobody up
	return c, err
}

// SaveCursor stores a cursor that was read. Of several servers that try at once, one succeeds. A crash leaves the old row or the new one.
func (s *Store) SaveCursor(ctx context.Context, c *Cursor) error {
	err := s.changeSinks(ctx, func(w session) error {
		isBegun, err := hasSink(w.row, c.Sink)
		if err != nil {
			return err
		}
		stored, err := readCursor(w.row, c.Sink, c.Tenant)
		if err != nil {
			return err
		}
		if !isBegun || stored.turn != c.turn {
			return ErrCursorChanged
		}
		return putCursor(w, *c)
	})
	if err == nil {
		c.turn++
	}
	return err
}

func putCursor(w session, c Cursor) error {
	return w.exec(`INSERT INTO deedlog_sink_cursors (sink, tenant, upto, window_end, sent, busy_until, turn) VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (sink, tenant) DO UPDATE SET upto = excluded.upto, window_end = excluded.window_end, sent = excluded.sent,
			busy_until = excluded.busy_until, turn = excluded.turn`,
		c.Sink, c.Tenant, c.UpTo, c.WindowEnd, c.Sent, format.Timestamp(c.BusyUntil), c.turn+1)
}

// LowestCursor returns the sink that is furthest behind with a tenant, and the last event of which it has all the changes.
// The sink is "" if nothing is forwarded.
func (s *Store) LowestCursor(ctx context.Context, tenant string) (sink string, upTo uint64, err error) {
	err = s.rows(ctx)(`SELECT s.sink, coalesce(c.upto, 0) FROM deedlog_sinks s
		LEFT JOIN deedlog_sink_cursors c ON c.sink = s.sink AND c.tenant = ? ORDER BY 2, 1 LIMIT 1`, tenant).Scan(&sink, &upTo)
	if errors.Is(err, sql.ErrNoRows) {
		return "", 0, nil
	}
	return sink, upTo, err
}

// A Backlog is the stored events that a cursor has not passed.
type Backlog struct {
	format.Span
	Events uint64
	// Since is when the first was recorded.
	Since time.Time
}

// BacklogOf is zero for a cursor that has passed every event.
func (s *Store) BacklogOf(ctx context.Context, c Cursor) (Backlog, error) {
	first, err := s.StampFrom(ctx, c.Tenant, c.UpTo+1)
	if err != nil || first.Seq == 0 {
		return Backlog{}, err
	}
	head, err := s.Head(ctx, c.Tenant)
	if err != nil {
		return Backlog{}, err
	}
	return Backlog{Span: format.Span{From: first.Seq, To: head.Seq}, Events: head.Seq - first.Seq + 1, Since: first.RecordedAt}, nil
}
