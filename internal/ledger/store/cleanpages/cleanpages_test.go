package cleanpages

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// leftBehind adds and deletes rows at random, and counts the deleted ones that are still in the file.
func leftBehind(t *testing.T, options string) (left int) {
	path := filepath.Join(t.TempDir(), "test.db")
	db := Must(sql.Open("sqlite", "file:"+path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(OFF)&_pragma=secure_delete(1)"+options))
	defer db.Close()
	db.SetMaxOpenConns(1)
	exec := func(statement string, args ...any) { Must(db.ExecContext(t.Context(), statement, args...)) }
	exec(`CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, body TEXT); CREATE INDEX names ON t (name); BEGIN`)
	random := rand.New(rand.NewPCG(1, 2))
	nameOf := func(id int) string { return fmt.Sprintf("<row %04d>", id) }
	bodies := map[int]string{}
	const rows = 2000
	for _, id := range random.Perm(rows) {
		bodies[id] = strings.Repeat(nameOf(id), 1+random.IntN(1+random.IntN(600)))
		exec(`INSERT INTO t VALUES (?, ?, ?)`, id, nameOf(id), bodies[id])
	}
	deleted := random.Perm(rows)[:rows/2]
	for _, id := range deleted {
		exec(`DELETE FROM t WHERE id = ?`, id)
		delete(bodies, id)
	}
	exec(`COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`)

	db.SetMaxIdleConns(0) // so that the rest is read from the file
	var integrity, all string
	OK(t, db.QueryRowContext(t.Context(), `PRAGMA integrity_check`).Scan(&integrity))
	Equal(t, integrity, "ok", "SQLite's own check")
	OK(t, db.QueryRowContext(t.Context(), `SELECT group_concat(body, '' ORDER BY id) FROM t`).Scan(&all))
	var want strings.Builder
	for id := range rows {
		want.WriteString(bodies[id])
	}
	Equal(t, all == want.String(), true, "the other rows are whole")
	file := Must(os.ReadFile(path))
	for _, id := range deleted {
		if bytes.Contains(file, []byte(nameOf(id))) {
			left++
		}
	}
	return left
}

func TestNoDeletedRowIsLeftInTheFile(t *testing.T) {
	Equal(t, leftBehind(t, "") > 0, true, "secure_delete alone leaves copies")
	Equal(t, leftBehind(t, "&vfs="+Must(VFS())), 0, "the deleted rows in the file")
}

func TestOnlyBTreePagesHaveAGap(t *testing.T) {
	pageOf := func(kind byte, cells, contentStart uint16) []byte {
		page := make([]byte, 4096)
		page[0] = kind
		binary.BigEndian.PutUint16(page[3:], cells)
		binary.BigEndian.PutUint16(page[5:], contentStart)
		return page
	}
	for what, c := range map[string]struct {
		page  []byte
		pages int64
		gap   int
	}{
		"a leaf":                            {pageOf(leafTable, 2, 1012), 10, 1000},
		"an index's leaf in the largest":    {pageOf(leafIndex, 2, 1012), MaxPages, 1000},
		"an index's interior":               {pageOf(interiorIndex, 2, 1016), 10, 1000},
		"an overflow page":                  {pageOf(0, 2, 1012), 10, 0},
		"what may be one in a file of 128G": {pageOf(interiorIndex, 2, 1016), 1 << 25, 0},
		"a pointer map":                     {pageOf(interiorIndex, 0, 512), 10, 0},
		"a damaged leaf":                    {pageOf(leafTable, 2, 5000), 10, 0},
	} {
		Equal(t, len(gapOf(c.page, c.pages)), c.gap, "the gap of "+what)
	}
}
