package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/ledger/store/cleanpages"
)

// scrubPatience is how long a scrub waits for a reader that is in its way.
const scrubPatience = 3 * time.Second

var errLogInUse = errors.New("a program is in the middle of a query on the database, which keeps the old pages in use")

// scrub empties the write-ahead log. Package cleanpages has seen to the database's own file.
func (w *writer) scrub(ctx context.Context) error {
	pages, err := scanOne[int64](w.db.QueryRowContext(ctx, `PRAGMA page_count`))
	if err != nil {
		return err
	}
	if pages > cleanpages.MaxPages {
		return w.rewrite(ctx)
	}
	deadline := time.Now().Add(scrubPatience)
	for {
		// Most of the work needs no lock.
		if _, err := w.db.ExecContext(ctx, `PRAGMA wal_checkpoint(PASSIVE)`); err != nil {
			return err
		}
		err := w.alone(ctx, 40*time.Millisecond, func(conn *sql.Conn) error { return emptyLog(ctx, conn) })
		if !errors.Is(err, errLogInUse) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(40 * time.Millisecond)
	}
}

func (w *writer) rewrite(ctx context.Context) error {
	return w.alone(ctx, scrubPatience, func(conn *sql.Conn) error {
		// If a reader is in the way, that shows before the long part.
		if err := emptyLog(ctx, conn); err != nil {
			return err
		}
		if _, err := conn.ExecContext(ctx, `VACUUM`); err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return fmt.Errorf("the database could not be rewritten, which needs free space of twice its size: %w", err)
		}
		return emptyLog(ctx, conn)
	})
}

// alone runs f while writers wait, on a connection that waits for readers only so long.
//
// Other connections may still have a page in memory as it was before it was cleaned. They drop
// those when they see that the log has been emptied.
func (w *writer) alone(ctx context.Context, patience time.Duration, f func(*sql.Conn) error) error {
	conn, err := w.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, fmt.Sprintf(`PRAGMA busy_timeout = %d`, patience.Milliseconds())); err != nil {
		return err
	}
	unlock, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return f(conn)
}

func emptyLog(ctx context.Context, conn *sql.Conn) error {
	var blocked bool
	var frames, moved int
	err := conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, &frames, &moved)
	if err == nil && blocked {
		return errLogInUse
	}
	return err
}
