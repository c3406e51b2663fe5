package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/deedlog/deedlog/internal/format"
)

// poolSize bounds each of a process's pools of connections.
const poolSize = 8

// postgres writes through many connections, one for each tenant that is writing.
type postgres struct {
	writers *sql.DB
	// locks has connections of its own, for their holders go on to need a writer.
	// The holders of outerLocks go on to need one of those.
	locks, outerLocks *sql.DB
	turns             sync.Map // by tenant, a channel that keeps its writers from filling the pool

	reader *sql.DB
	pooled bool // whether a pooler such as PgBouncer is in between

	replaced func(context.Context) error // as in [Memory]
	checked  atomic.Value                // the identity of the database that has passed that
}

func parsePostgres(url string) (*pgx.ConnConfig, error) {
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, errors.New("the database is not given as a URL such as postgres://user@host/name")
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser cannot always tell which part of a bad URL is its password.
		return nil, errors.New("the database's URL cannot be used; check its form, its options and the files that it names, and percent-encode the password")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "deedlog")
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}

func pool(config *pgx.ConnConfig) *sql.DB { return bounded(stdlib.OpenDB(*config)) }

func bounded(db *sql.DB) *sql.DB {
	db.SetMaxOpenConns(poolSize)
	db.SetMaxIdleConns(poolSize)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return db
}

// connectPostgres changes config to suit the server.
func connectPostgres(ctx context.Context, config *pgx.ConnConfig) (*postgres, error) {
	reader, pooled, err := adaptToPooler(ctx, config)
	if err != nil {
		return nil, err
	}
	return &postgres{writers: pool(config), locks: pool(config), outerLocks: pool(config), reader: reader, pooled: pooled}, nil
}

// OpenPostgres is [Open] for the database at a URL.
func OpenPostgres(ctx context.Context, url string, config Config) (*Store, error) {
	server, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	p, err := connectPostgres(ctx, server)
	if err != nil {
		return nil, err
	}
	p.replaced = config.Memory.Replaced
	s := &Store{config: config, backend: p, dialect: postgresDialect, reader: p.reader, guest: readOnlyPool(server)}
	if _, err := s.opened(ctx); err != nil {
		return nil, err
	}
	if err := p.recheck(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ErrOccupied means that a PostgreSQL database holds a ledger already.
var ErrOccupied = errors.New("the database already holds a ledger")

// CreatePostgres is [Create] for the database at a URL, which must exist.
func CreatePostgres(ctx context.Context, url, name string, eventKey format.PublicKey) error {
	return fillPostgres(ctx, url, func(s *pgSession) error { return s.exec(insertLedger, name, eventKey.String()) })
}

// fillPostgres gives a database the schema, and then its ledger in one transaction.
// Until that commits the database counts as empty.
func fillPostgres(ctx context.Context, url string, fill func(*pgSession) error) error {
	config, err := parsePostgres(url)
	if err != nil {
		return err
	}
	p, err := connectPostgres(ctx, config)
	if err != nil {
		return err
	}
	defer p.close()
	var encoding string
	if err := p.writers.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return err
	} else if encoding != "UTF8" {
		return fmt.Errorf("the database has the encoding %s; create one with ENCODING 'UTF8'", encoding)
	}
	// Looked at first, so that a ledger which is refused is not upgraded.
	if name, err := scanOne[string](p.writers.QueryRowContext(ctx, `SELECT name FROM deedlog_ledger`)); err == nil {
		return fmt.Errorf("%w, %s", ErrOccupied, name)
	}
	if err := p.upgrade(ctx, migrations()); err != nil {
		return err
	}
	return p.transact(ctx, allTenants, func(s session) error {
		if occupied, err := scanOne[bool](s.row(`SELECT EXISTS (SELECT 1 FROM deedlog_ledger)`)); err != nil || occupied {
			return cmp.Or(err, ErrOccupied)
		}
		return fill(s.(*pgSession))
	}, func() {})
}

func hasState(err error, state string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == state
}

func unreadablePostgres(err error) error {
	const undefinedTable = "42P01"
	if hasState(err, undefinedTable) {
		return errors.New("it holds no ledger, or none in a schema that this role may use; check its URL")
	}
	return err
}

func (p *postgres) upgrade(ctx context.Context, steps []string) error {
	unlock, err := p.exclude(ctx, "upgrade", false)
	if err != nil {
		return err
	}
	defer unlock()
	if err = migrate(ctx, p.writers, postgresDialect, steps); hasState(err, insufficientPrivilege) {
		return fmt.Errorf("this role may not create or upgrade the ledger's tables; run this once as the role that owns the schema: %w", err)
	}
	return err
}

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
		return conn.QueryRow(s.ctx, numbered(`SELECT pg_try_advisory_xact_lock`+lockKey), pgx.QueryExecModeSimpleProtocol, name).Scan(&won)
	})
	return won && err == nil, err
}

// transact locks the tenant, and not its newest row: a writer that waited for that
// row would go on from a head that is no longer the head.
func (p *postgres) transact(ctx context.Context, tenant string, f func(session) error, committed func()) error {
	turn, _ := p.turns.LoadOrStore(tenant, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-time.After(lockTimeout):
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	err := p.transactOnce(ctx, tenant, f, committed)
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

func (p *postgres) close() error {
	return errors.Join(p.reader.Close(), p.writers.Close(), p.locks.Close(), p.outerLocks.Close())
}
