package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
)

// This file finds out what is at the other end of a connection: PostgreSQL or a pooler, and
// the same database as before or a restored one.

// adaptToPooler stops the use of named statements if a pooler is in between, since that gives
// each transaction to any of its own connections. It returns a pool with the settings that hold.
func adaptToPooler(ctx context.Context, config *pgx.ConnConfig) (db *sql.DB, pooled bool, err error) {
	db = pool(config)
	pooled, err = isPooled(ctx, db)
	if err != nil {
		return nil, false, errors.Join(err, db.Close())
	}
	if !pooled || config.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement {
		return db, pooled, nil
	}
	if err := db.Close(); err != nil {
		return nil, false, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return pool(config), true, nil
}

// isPooled relies on a pooler making up the process id that it tells its client.
func isPooled(ctx context.Context, db *sql.DB) (pooled bool, err error) {
	s, err := newSession(ctx, db)
	if err != nil {
		return false, err
	}
	defer s.end()
	err = s.raw(func(conn *pgx.Conn) error {
		var pid uint32
		err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid)
		pooled = pid != conn.PgConn().PID()
		return err
	})
	return pooled, err
}

// selectIdentity gives a text that every failover and restore changes: another server has another
// start time, another database or table has another file, and a row that was loaded again has
// another xmin. Harmless things change it too, such as a restart.
const selectIdentity = `SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath(tableoid), xmin)
	FROM deedlog_ledger`

var errOtherIdentity = errors.New("the database changes from one transaction to the next; connect to one primary only")

// requireIdentity fails the transaction, at its first read, unless the database is the one that was last checked.
func (p *postgres) requireIdentity(s *pgSession) {
	s.ask(func(r row) error {
		identity, err := scanOne[string](r)
		if err == nil && identity != p.checked.Load() {
			return errOtherIdentity
		}
		return err
	}, selectIdentity)
}

func (p *postgres) recheck(ctx context.Context) error {
	identity, err := scanOne[string](p.reader.QueryRowContext(ctx, selectIdentity))
	if err != nil {
		return unreadablePostgres(err)
	}
	last := p.checked.Load()
	isFirst := last == nil // and the caller checks a database that it has just opened
	if !isFirst && identity != last && p.replaced != nil {
		if err := p.replaced(ctx); err != nil {
			return err
		}
	}
	p.checked.Store(identity)
	return nil
}
