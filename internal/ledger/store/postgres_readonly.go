package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// readOnlyPool returns connections that run each query in a read-only transaction. A setting
// of the session would not do: a pooler refuses it, or drops it.
func readOnlyPool(config *pgx.ConnConfig) *sql.DB {
	return bounded(sql.OpenDB(readOnlyConnector{stdlib.GetConnector(*config)}))
}

type readOnlyConnector struct{ driver.Connector }

func (c readOnlyConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return readOnlyConn{conn.(*stdlib.Conn)}, nil
}

type readOnlyConn struct{ *stdlib.Conn }

func (c readOnlyConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if _, err := c.ExecContext(ctx, `BEGIN READ ONLY`, nil); err != nil {
		return nil, err
	}
	return c.Conn.QueryContext(ctx, query, args)
}

// IsValid ends the transaction. database/sql calls it as a connection goes back to the pool.
func (c readOnlyConn) IsValid() bool {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	_, err := c.ExecContext(ctx, `ROLLBACK`, nil)
	return err == nil
}
