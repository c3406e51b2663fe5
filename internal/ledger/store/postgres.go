package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/turns"
)

// poolSize bounds each of a process's pools of connections.
const poolSize = 8

// postgres writes through many connections, one for each tenant that is writing.
type postgres struct {
	writers *sql.DB
	// locks has connections of its own, for their holders go on to need a writer.
	// The holders of outerLocks go on to need one of those.
	locks, outerLocks *sql.DB
	tenants           *turns.Turns // keeps one tenant's writers from filling the pool

	reader *sql.DB
	quick  *sql.DB // for the lookups on which writes wait, so that long reads cannot hold those up
	pooled bool    // whether a pooler such as PgBouncer is in between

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
		return nil, errors.New("the database's URL cannot be used; " +
			"check its form, its options and the files that it names, and percent-encode the password")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "deedlog")
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, nil
}

// CheckPostgresURL returns the error for a URL that cannot be used. It does not connect.
func CheckPostgresURL(url string) error {
	_, err := parsePostgres(url)
	return err
}

func pool(config *pgx.ConnConfig) *sql.DB { return bounded(stdlib.OpenDB(*config)) }

func quickPool(config *pgx.ConnConfig) *sql.DB {
	db := pool(config)
	db.SetMaxOpenConns(poolSize / 2)
	return db
}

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
	return &postgres{
		writers: pool(config), locks: pool(config), outerLocks: pool(config), tenants: turns.New(1),
		reader: reader, quick: quickPool(config), pooled: pooled,
	}, nil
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
	if err := s.finishOpening(ctx); err != nil {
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
	}
	if encoding != "UTF8" {
		return fmt.Errorf("the database has the encoding %s; create one with ENCODING 'UTF8'", encoding)
	}
	// This comes before the upgrade, so that a ledger which is refused stays as it is.
	name, err := scanOne[string](p.writers.QueryRowContext(ctx, `SELECT name FROM deedlog_ledger`))
	if err == nil {
		return fmt.Errorf("%w, %s", ErrOccupied, name)
	}
	if err := p.upgrade(ctx, migrations()); err != nil {
		return err
	}
	return p.transact(ctx, allTenants, func(s session) error {
		occupied, err := scanOne[bool](s.row(`SELECT EXISTS (SELECT 1 FROM deedlog_ledger)`))
		if err != nil {
			return err
		}
		if occupied {
			return ErrOccupied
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
	err = migrate(ctx, p.writers, postgresDialect, steps)
	if hasState(err, insufficientPrivilege) {
		return fmt.Errorf("this role may not create or upgrade the ledger's tables; "+
			"run this once as the role that owns the schema: %w", err)
	}
	return err
}

func (p *postgres) close() error {
	return errors.Join(p.reader.Close(), p.quick.Close(), p.writers.Close(), p.locks.Close(), p.outerLocks.Close())
}
