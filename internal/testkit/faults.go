package testkit

import (
	"database/sql"
	"net/url"
	"path/filepath"
)

// FailInserts makes every insert into a table of the ledger in dir fail, as on a
// full disk, until the returned function is called. The caller links the driver.
func FailInserts(t T, dir, table string) (mend func()) {
	exec := func(statement string) {
		t.Helper()
		uri := url.URL{Scheme: "file", Path: filepath.Join(dir, "ledger.db"), RawQuery: "mode=rw&_pragma=busy_timeout(30000)"}
		db := Must(sql.Open("sqlite", uri.String()))
		_, err := db.Exec(statement)
		OK(t, err)
		OK(t, db.Close())
	}
	exec(`CREATE TRIGGER fault BEFORE INSERT ON ` + table + ` BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
	return func() { exec(`DROP TRIGGER fault`) }
}
