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
	if strings.HasPrefix(ledger, "postgres://") {
		Must(Exec(ledger, `CREATE TRIGGER fault BEFORE INSERT ON `+table+` EXECUTE FUNCTION deedlog_refuse('the disk is full')`))
		return func() { Must(Exec(ledger, `DROP TRIGGER fault ON `+table)) }
	}
	OK(t, ExecIn(ledger, `CREATE TRIGGER fault BEFORE INSERT ON `+table+` BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`))
	return func() { OK(t, ExecIn(ledger, `DROP TRIGGER fault`)) }
}

// ExecIn runs a statement in such a ledger's database.
func ExecIn(ledger, statement string) error {
	if strings.HasPrefix(ledger, "postgres://") {
		_, err := Exec(ledger, statement)
		return err
	}
	uri := url.URL{Scheme: "file", Path: filepath.Join(ledger, "ledger.db"), RawQuery: "mode=rw&_pragma=busy_timeout(30000)"}
	db := Must(sql.Open("sqlite", uri.String()))
	_, err := db.Exec(statement)
	return errors.Join(err, db.Close())
}
