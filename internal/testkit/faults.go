package testkit

import (
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// FailInserts makes every insert into a table of the ledger fail, as on a full disk, until
// the returned function is called. The ledger is in a folder, whose driver the caller
// links, or at a PostgreSQL URL.
func FailInserts(t T, ledger, table string) (mend func()) {
	create := `CREATE TRIGGER fault BEFORE INSERT ON ` + table
	drop := `DROP TRIGGER fault`
	if isPostgres(ledger) {
		create += ` EXECUTE FUNCTION deedlog_refuse('the disk is full')`
		drop += ` ON ` + table
	} else {
		create += ` BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`
	}
	OK(t, ExecIn(ledger, create))
	return func() { OK(t, ExecIn(ledger, drop)) }
}

func isPostgres(ledger string) bool { return strings.HasPrefix(ledger, "postgres://") }

// ExecIn runs a statement in such a ledger's database.
func ExecIn(ledger, statement string) error {
	if isPostgres(ledger) {
		_, err := Exec(ledger, statement)
		return err
	}
	uri := url.URL{Scheme: "file", Path: filepath.Join(ledger, "ledger.db"), RawQuery: "mode=rw&_pragma=busy_timeout(30000)"}
	db := Must(sql.Open("sqlite", uri.String()))
	_, err := db.Exec(statement)
	return errors.Join(err, db.Close())
}
