package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"iter"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// A pgSession sends statements in batches, since the tenant's lock is held for
// every round trip.
type pgSession struct {
	ctx     context.Context
	conn    *sql.Conn
	pending *pgx.Batch
	failure error // of a batch, whose later statements have not run
}

func newSession(ctx context.Context, db *sql.DB) (*pgSession, error) {
	conn, err := db.Conn(ctx)
	return &pgSession{ctx: ctx, conn: conn, pending: new(pgx.Batch)}, err
}

const lockNotAvailable, insufficientPrivilege = "55P03", "42501"

func (s *pgSession) raw(f func(*pgx.Conn) error) error {
	err := s.conn.Raw(func(conn any) error { return f(conn.(*stdlib.Conn).Conn()) })
	if hasState(err, lockNotAvailable) {
		return errBusy
	}
	return err
}

// configure makes the commit durable whatever the server's default is, and keeps a
// process that has stalled from holding a tenant's lock for good. Every query here
// has an index, and a plan that was cached while its table was small must use it too.
func (s *pgSession) configure() {
	s.queue(`SELECT set_config('lock_timeout', ?1, true), set_config('idle_in_transaction_session_timeout', ?1, true),
		set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`, lockTimeout.String())
}

func (s *pgSession) queue(query string, args ...any) *pgx.QueuedQuery {
	return s.pending.Queue(numbered(query), args...)
}

func (s *pgSession) flush() error {
	batch := s.pending
	if batch.Len() > 0 && s.failure == nil {
		s.pending = new(pgx.Batch)
		s.failure = s.raw(func(conn *pgx.Conn) error { return conn.SendBatch(s.ctx, batch).Close() })
	}
	return s.failure
}

func (s *pgSession) exec(query string, args ...any) error {
	s.queue(query, args...)
	return nil
}

func (s *pgSession) ask(visit func(row) error, query string, args ...any) {
	s.queue(query, args...).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			if err := visit(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

func (s *pgSession) each(visit func(row) error, query string, args ...any) error {
	s.ask(visit, query, args...)
	return s.flush()
}

type scanFunc func(dest ...any) error

func (f scanFunc) Scan(dest ...any) error { return f(dest...) }

func (s *pgSession) row(query string, args ...any) row {
	return scanFunc(func(dest ...any) error {
		// Not through the batch's own error, after which pgx forgets its prepared statements.
		result := sql.ErrNoRows
		err := s.each(func(r row) error {
			result = r.Scan(dest...)
			return nil
		}, query, args...)
		if err != nil {
			return err
		}
		return result
	})
}

func (s *pgSession) byMAC(visit func(row) error, query string, macs [][]byte) error {
	if len(macs) == 0 {
		return nil
	}
	return s.each(visit, query+` WHERE mac = ANY(?)`, macs)
}

// insert sends a few rows with what is pending, and more than a few by COPY.
func (s *pgSession) insert(table string, columns []string, rows iter.Seq[[]any]) error {
	const few = 8
	next, stop := iter.Pull(rows)
	defer stop()
	var first [][]any
	for len(first) <= few {
		values, ok := next()
		if !ok {
			break
		}
		first = append(first, values)
	}
	if len(first) <= few {
		for _, values := range first {
			s.queue(insertInto(table, columns), values...)
		}
		return s.flush()
	}
	if err := s.flush(); err != nil {
		return err
	}
	source := pgx.CopyFromFunc(func() ([]any, error) {
		if len(first) == 0 {
			values, _ := next() // nil ends the copy
			return values, nil
		}
		values := first[0]
		first = first[1:]
		return values, nil
	})
	return s.raw(func(conn *pgx.Conn) error {
		_, err := conn.CopyFrom(s.ctx, pgx.Identifier{table}, columns, source)
		return err
	})
}

// finish runs a statement that ends the transaction, even if the caller has left.
func (s *pgSession) finish(conn *pgx.Conn, statement string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), lockTimeout)
	defer cancel()
	tag, err := conn.Exec(ctx, statement)
	if err == nil && tag.String() != statement {
		err = errors.New("a failed statement has rolled the transaction back")
	}
	return err
}

func (s *pgSession) commit() error {
	return s.raw(func(conn *pgx.Conn) error { return s.finish(conn, "COMMIT") })
}

// end rolls back what is not committed, and gives up the connection if it cannot.
func (s *pgSession) end() {
	_ = s.raw(func(conn *pgx.Conn) error {
		if conn.IsClosed() {
			return driver.ErrBadConn
		}
		inTransaction := conn.PgConn().TxStatus() != 'I'
		if inTransaction && s.finish(conn, "ROLLBACK") != nil {
			return driver.ErrBadConn
		}
		return nil
	})
	_ = s.conn.Close()
}
