package testkit

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A Pooler is a real PgBouncer on loopback, in transaction mode. It gives each transaction to
// another of its connections than the one before.
type Pooler struct {
	// URL is of the one database that it offers.
	URL    string
	server *Postgres
	config string
	port   string
}

// NewPooler starts a pooler in front of one of the server's databases. It ends with the test,
// which skips where PgBouncer is not installed.
func (p *Postgres) NewPooler(t testing.TB, database string) *Pooler {
	t.Helper()
	program := "/usr/sbin/pgbouncer" // where Debian keeps it
	if _, err := os.Stat(program); err != nil {
		program = Tool(t, "pgbouncer")
	}
	dir := Must(os.MkdirTemp("", "deedlog-pooler")) //nolint:usetesting // the account nobody cannot reach the test's own
	t.Cleanup(func() { os.RemoveAll(dir) })
	b := &Pooler{server: p, config: filepath.Join(dir, "pgbouncer.ini"), port: FreePorts(1)[0]}
	b.URL = b.urlOf("ledger")
	b.configure(t, database)

	cmd := exec.CommandContext(t.Context(), program, b.config)
	cmd.Dir = dir
	unprivileged(cmd)
	OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	Eventually(t, "PgBouncer answers", func() bool { return b.command("SHOW VERSION") == nil })
	return b
}

// FailOver sends later transactions to another database. The clients' connections stay open.
func (b *Pooler) FailOver(t testing.TB, database string) {
	t.Helper()
	b.configure(t, database)
	OK(t, b.command("RELOAD"))
	OK(t, b.command("WAIT_CLOSE"))
}

func (b *Pooler) urlOf(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%s/%s?sslmode=disable", b.port, database)
}

func (b *Pooler) configure(t testing.TB, database string) {
	text := fmt.Sprintf(`[databases]
ledger = host=127.0.0.1 port=%s dbname=%s user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
admin_users = postgres
pool_mode = transaction
default_pool_size = 6
server_round_robin = 1
`, b.server.port, database, b.port)
	OK(t, os.WriteFile(b.config, []byte(text), 0o644))
}

func (b *Pooler) command(text string) error {
	db := Must(sql.Open("pgx", b.urlOf("pgbouncer")+"&default_query_exec_mode=simple_protocol"))
	defer db.Close()
	_, err := db.Exec(text)
	return err
}
