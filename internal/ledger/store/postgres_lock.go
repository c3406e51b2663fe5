package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// lockKey is the key of an advisory lock, apart from those of a ledger in another schema.
const lockKey = `(hashtextextended(concat(current_schema(), ' deedlog ', ?::text), 0))`

func (p *postgres) exclude(ctx context.Context, work string, outer bool) (unlock func(), err error) {
	db := p.locks
	if outer {
		db = p.outerLocks
	}
	// A statement that waits holds a snapshot, which would hold up a scrub. A transaction
	// that waits holds one of a pooler's connections, which the lock's holder may need.
	for {
		s, err := newSession(ctx, db)
		if err != nil {
			return nil, err
		}
		won, err := s.tryLock("work " + work)
		if won {
			return s.end, nil
		}
		s.end()
		if err != nil {
			return nil, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// tryLock begins a transaction, which holds the named lock if that is free.
func (s *pgSession) tryLock(name string) (won bool, err error) {
	s.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	s.queue(`SET LOCAL idle_in_transaction_session_timeout = '10min'`)
	if err := s.flush(); err != nil {
		return false, err
	}
	err = s.raw(func(conn *pgx.Conn) error {
		// A prepared statement would keep its snapshot after it has ended.
		query := numbered(`SELECT pg_try_advisory_xact_lock` + lockKey)
		return conn.QueryRow(s.ctx, query, pgx.QueryExecModeSimpleProtocol, name).Scan(&won)
	})
	return won && err == nil, err
}

// transact locks the tenant, and not its newest row: a writer that waited for that
// row would go on from a head that is no longer the head.
func (p *postgres) transact(ctx context.Context, tenant string, f func(session) error, committed func()) error {
	waiting, cancel := context.WithTimeoutCause(ctx, lockTimeout, errBusy)
	endTurn, err := p.tenants.Take(waiting, tenant)
	cancel()
	if err != nil {
		return err
	}
	defer endTurn()
	err = p.transactOnce(ctx, tenant, f, committed)
	for tries := 0; errors.Is(err, errOtherIdentity) && tries < 3; tries++ {
		if err := p.recheck(ctx); err != nil {
			return err
		}
		err = p.transactOnce(ctx, tenant, f, committed)
	}
	return err
}

func (p *postgres) transactOnce(ctx context.Context, tenant string, f func(session) error, committed func()) error {
	s, err := newSession(ctx, p.writers)
	if err != nil {
		return err
	}
	defer s.end()
	// At this level each statement sees all that was committed before the lock was won.
	s.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	s.configure()
	if tenant == allTenants {
		// Such work extends no chain, and some of it mends a database that is behind.
		s.queue(`SELECT pg_advisory_xact_lock`+lockKey, "ledger")
	} else {
		s.queue(`SELECT pg_advisory_xact_lock_shared`+lockKey, "ledger")
		s.queue(`SELECT pg_advisory_xact_lock`+lockKey, "tenant "+tenant)
		p.requireIdentity(s)
	}
	if err := f(s); err != nil {
		if errors.Is(err, errBusy) {
			p.evict(ctx, tenant, lockTimeout*2/3)
		}
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	// A crash before this line leaves no trace. A crash or an error within it
	// leaves all or nothing, and no receipt or signature has been given out.
	if err := s.commit(); err != nil {
		return commitFailed(err)
	}
	committed()
	return nil
}

// evict ends the session that holds a tenant's lock, if that has long been waiting for
// its own host. PostgreSQL's time limits miss a host that stalls in mid-statement. What
// it had not committed is rolled back, and was never acknowledged.
func (p *postgres) evict(ctx context.Context, tenant string, stalled time.Duration) {
	// This fails for a session of another role, and the caller has its error already.
	_, _ = p.locks.ExecContext(ctx, numbered(`SELECT pg_terminate_backend(pid) FROM pg_locks l JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND l.database = datid AND datname = current_database()
			AND (classid::bigint << 32 | objid::bigint) = `+lockKey+`
			AND wait_event_type = 'Client' AND state_change < now() - ?::text::interval`), "tenant "+tenant, fmt.Sprint(stalled.Seconds()))
}
