package opencode

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/deedlog/deedlog/internal/source"
)

// A connection reads a database that is someone else's, and that may be hostile. Even to read, SQLite makes a
// write-ahead log and an index of that beside the file, and writes to the index. The ways in which it is opened here do neither.
type connection struct {
	*sql.Conn
	pool *sql.DB
	// unlocked lists the files that are read without a lock, as they were at the start.
	unlocked map[string]fs.FileInfo
}

func connect(ctx context.Context, path string) (*connection, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	log, logErr := os.Stat(path + "-wal")
	_, indexErr := os.Stat(path + "-shm")

	c := new(connection)
	options := "mode=ro&_pragma=busy_timeout(5000)"
	switch {
	case logErr == nil && indexErr == nil: // OpenCode may be running
		options += "&readonly_shm=1"
	case logErr == nil && log.Size() > 0: // a copy without the index, which SQLite then keeps in memory
		options += "&vfs=" + locklessVFS() + "&_pragma=locking_mode(exclusive)"
		c.unlocked = map[string]fs.FileInfo{path: file, path + "-wal": log}
	default:
		options += "&immutable=1"
		c.unlocked = map[string]fs.FileInfo{path: file}
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	c.pool, err = sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	c.Conn, err = c.pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, c.pool.Close())
	}
	if err := c.restrict(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func locklessVFS() string {
	if runtime.GOOS == "windows" {
		return "win32-none"
	}
	return "unix-none"
}

func (c *connection) restrict(ctx context.Context) error {
	err := c.Raw(func(driverConn any) error {
		control, ok := driverConn.(sqlite.FileControl)
		if !ok {
			return errors.New("the SQLite driver cannot keep a log")
		}
		_, err := control.FileControlPersistWAL("main", 1) // or it may delete the log at the end
		return err
	})
	if err != nil {
		return err
	}
	if _, err := sqlite.Limit(c.Conn, sqlite3.SQLITE_LIMIT_LENGTH, source.MaxLine); err != nil {
		return err
	}
	_, err = c.ExecContext(ctx, `PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA query_only = ON`)
	return err
}

func (c *connection) close() {
	_ = c.Close() // nothing was written
	_ = c.pool.Close()
}

var errChanged = errors.New("it changed while it was read; import it again")

// checkUnchanged fails if OpenCode has been started meanwhile, and what was read may so be torn.
func (c *connection) checkUnchanged() error {
	for path, before := range c.unlocked {
		now, err := os.Stat(path)
		if err != nil || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime()) {
			return errChanged
		}
	}
	return nil
}

// hasTable reports whether there is a plain table with this name. A view, a virtual table or
// a computed column could run for ever, or show what another table holds.
func (c *connection) hasTable(ctx context.Context, name string) (has bool, err error) {
	const findTable = `SELECT count(*) > 0 FROM sqlite_schema WHERE name = ? AND type = 'table' AND rootpage > 0`
	var isPlain bool
	err = c.QueryRowContext(ctx, findTable, name).Scan(&isPlain)
	if err != nil || !isPlain {
		return false, err
	}
	err = c.QueryRowContext(ctx, `SELECT count(*) = 0 FROM pragma_table_xinfo(?) WHERE hidden`, name).Scan(&has)
	return has, err
}

// each calls visit after each row has been scanned into the columns.
func (c *connection) each(ctx context.Context, query string, args, columns []any, visit func()) error {
	rows, err := c.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}
