package testkit

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
)

// A Postgres is a real server on loopback, with its files in a temporary folder.
type Postgres struct {
	// Data is the folder of its files.
	Data    string
	bin     string
	port    string
	options []string
	process *exec.Cmd
}

func postgresBin(t testing.TB) string {
	t.Helper()
	NotQuick(t, "PostgreSQL")
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // where Debian keeps it
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		t.Skip("this test needs PostgreSQL's server, as from `apt install postgresql`, and initdb is not on the PATH")
	}
	return filepath.Dir(found[len(found)-1])
}

// NewPostgres starts a server that ends with the test, with settings such as
// "fsync=off". It skips the test where PostgreSQL is not installed.
func NewPostgres(t testing.TB, settings ...string) *Postgres {
	p := startPostgres(t, postgresBin(t), settings...)
	t.Cleanup(p.remove)
	return p
}

func startPostgres(t testing.TB, bin string, settings ...string) *Postgres {
	p := &Postgres{Data: Must(os.MkdirTemp("", "deedlog-postgres")), bin: bin} //nolint:usetesting // it may outlive the test
	initdb := p.command("initdb", "--no-sync", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C")
	out, err := initdb.CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	p.port = FreePorts(1)[0]
	for _, setting := range append(settings, "listen_addresses=127.0.0.1", "unix_socket_directories=", "port="+p.port) {
		p.options = append(p.options, "-c", setting)
	}
	p.Start(t)
	return p
}

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), slices.Concat(args, []string{"-D", p.Data})...)
	cmd.Dir = p.Data
	unprivileged(cmd)
	return cmd
}

// Start starts the server, and waits until it answers.
func (p *Postgres) Start(t testing.TB) {
	p.process = p.command("postgres", p.options...)
	OK(t, p.process.Start())
	db := Must(sql.Open("pgx", p.URL("postgres", "postgres")))
	defer db.Close()
	Eventually(t, "PostgreSQL answers", func() bool { return db.Ping() == nil })
}

// Crash stops the server at once, so that its next start has to recover.
func (p *Postgres) Crash() {
	if p.process != nil {
		_ = p.command("pg_ctl", "stop", "--no-wait", "-m", "immediate").Run()
		_ = p.process.Wait()
		p.process = nil
	}
}

func (p *Postgres) remove() {
	p.Crash()
	os.RemoveAll(p.Data)
}

// URL returns the URL of a database for a role.
func (p *Postgres) URL(role, database string) string {
	return fmt.Sprintf("postgres://%s@127.0.0.1:%s/%s?sslmode=disable", role, p.port, database)
}

// Empty returns the URL of a new, empty schema.
func (p *Postgres) Empty() string {
	schema := "s" + strings.ToLower(rand.Text())
	url := p.URL("postgres", "postgres")
	Must(Exec(url, `CREATE SCHEMA `+schema))
	return url + "&search_path=" + schema
}

// Copy returns the name of a new database that is a copy of another, which nothing may be using.
func (p *Postgres) Copy(database string) (name string) {
	name = "d" + strings.ToLower(rand.Text())
	Must(Exec(p.URL("postgres", "template1"), `CREATE DATABASE `+name+` TEMPLATE `+database))
	return name
}

// Dump returns SQL that makes a database again, for [Exec].
func Dump(t testing.TB, url string) string {
	dump := Must(exec.Command(Tool(t, "pg_dump"), "--inserts", "--no-owner", url).Output())
	notSQL := regexp.MustCompile(`(?m)^(\\|--).*\n|^\n`) // psql's commands, comments and empty lines
	return notSQL.ReplaceAllString(string(dump), "")
}

// Exec runs SQL in the PostgreSQL database at a URL, and returns the rows that it changed.
func Exec(url, statement string, args ...any) (int64, error) {
	db := Must(sql.Open("pgx", url))
	defer db.Close()
	result, err := db.Exec(statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

var shared struct {
	sync.Mutex
	*Postgres
}

// SharedPostgres returns one server for all of a package's tests, which does not sync
// to the disk. The package's TestMain runs them through [RunTests].
func SharedPostgres(t testing.TB) *Postgres {
	bin := postgresBin(t)
	shared.Lock()
	defer shared.Unlock()
	if shared.Postgres == nil {
		shared.Postgres = startPostgres(t, bin, "fsync=off", "max_connections=200")
	}
	return shared.Postgres
}

// RunTests runs a package's tests, and then stops the server that they shared.
func RunTests(m interface{ Run() int }) int {
	defer func() {
		if shared.Postgres != nil {
			shared.remove()
		}
	}()
	return m.Run()
}

const storeVariable = "DEEDLOG_TEST_STORE"

// OnPostgres reports whether the tests that serve both stores are to use PostgreSQL.
func OnPostgres() bool { return os.Getenv(storeVariable) == "postgres" }

// RerunOnPostgres runs all of the package's tests again, with [OnPostgres] true.
func RerunOnPostgres(t *testing.T) {
	postgresBin(t)
	cmd := exec.CommandContext(t.Context(), Must(os.Executable()), "-test.v", "-test.skip", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), storeVariable+"=postgres", "RAPID_CHECKS=20")
	out, err := cmd.CombinedOutput()
	passed := strings.Count(string(out), "\n--- PASS")
	if err != nil || passed == 0 {
		t.Fatalf("on PostgreSQL: %v\n%s", err, out)
	}
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("on PostgreSQL some tests skipped:\n%s", out)
	}
	t.Logf("%d tests passed on PostgreSQL", passed)
}
