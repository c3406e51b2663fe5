package opencode

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// copyOf copies those of the database's files that have these suffixes.
func (f *fixture) copyOf(suffixes ...string) (path string) {
	path = filepath.Join(f.t.TempDir(), "a copy #1%.db")
	for _, suffix := range suffixes {
		OK(f.t, os.WriteFile(path+suffix, Must(os.ReadFile(f.path+suffix)), 0o600))
	}
	return path
}

func hashesIn(dir string) (list string) {
	for _, entry := range Must(os.ReadDir(dir)) {
		list += fmt.Sprintf("%s %x\n", entry.Name(), sha256.Sum256(Must(os.ReadFile(filepath.Join(dir, entry.Name())))))
	}
	return list
}

func TestACopyIsReadWholeAndNotChanged(t *testing.T) {
	f := newFixture(t)
	f.turn()
	copies := map[string]string{"with its log and index": f.copyOf("", "-wal", "-shm"), "with its log": f.copyOf("", "-wal")}
	f.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	copies["alone"] = f.copyOf("")
	copies["with an empty log"] = f.copyOf("", "-wal")
	copies["with an empty log and an index"] = f.copyOf("", "-wal", "-shm")
	copies["with a damaged log"] = f.copyOf("")
	OK(t, os.WriteFile(copies["with a damaged log"]+"-wal", bytes.Repeat([]byte("x"), 5000), 0o600))
	for name, path := range copies {
		before := hashesIn(filepath.Dir(path))
		steps, _, err := readDatabase(t, path)
		OK(t, err)
		Equal(t, sourcetest.Outline(steps), "other session_start, "+aTurn, "the steps of a copy "+name)
		Equal(t, hashesIn(filepath.Dir(path)), before, "the files of a copy "+name)
	}
}

func TestASessionIsReadAsItWasAtOneMoment(t *testing.T) {
	f := newFixture(t)
	f.turn()
	var steps []source.Step
	_, err := ReadDatabase(t.Context(), f.path, func(s source.Step) error {
		f.exec(`DELETE FROM part`)
		steps = append(steps, s)
		return nil
	})
	OK(t, err)
	Equal(t, sourcetest.Outline(steps), "other session_start, "+aTurn, "the steps")
}

func TestAChangeToAnUnlockedDatabaseIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.turn()
	f.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	path := f.copyOf("")
	_, err := ReadDatabase(t.Context(), path, func(source.Step) error { return os.Truncate(path, 1<<20) })
	Refused(t, err, "changed while it was read")
}

func TestOnlyPlainTablesAreRead(t *testing.T) {
	for _, replacement := range []string{
		`CREATE VIEW message AS SELECT id, 'ses_a' AS session_id, data FROM credential`,
		`CREATE VIEW message AS WITH RECURSIVE n(id, session_id, data) AS (SELECT 1, 1, 1 UNION ALL SELECT * FROM n) SELECT * FROM n`,
		`CREATE VIRTUAL TABLE message USING fts5(id, session_id, data, content=credential)`,
		`CREATE TABLE message (id, session_id, data AS (zeroblob(200000000)))`,
		`SELECT 1`,
	} {
		f := newFixture(t)
		f.exec(`DROP TABLE message; ` + replacement)
		_, _, err := readDatabase(t, f.path)
		Equal(t, errors.Is(err, ErrOtherDatabase), true, fmt.Sprintf("whether it is refused after %s, with %v", replacement, err))
	}
}

func TestADamagedDatabase(t *testing.T) {
	f := newFixture(t)
	f.turn()
	f.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	path := f.copyOf("")
	whole := Must(os.ReadFile(path))
	const page = 4096
	for _, damaged := range [][]byte{whole[:50], whole[:2*page], append(whole[:page:page], make([]byte, len(whole)-page)...)} {
		OK(t, os.WriteFile(path, damaged, 0o600))
		_, _, err := readDatabase(t, path)
		Refused(t, err, path+" cannot be read as OpenCode's database")
	}
	f.exec(`ALTER TABLE part DROP COLUMN data`)
	_, _, err := readDatabase(t, f.path)
	Refused(t, err, "no such column: data")
}

func FuzzPart(f *testing.F) {
	f.Add(replied(20), bash(exited))
	f.Add(user(10), typed)
	f.Fuzz(func(t *testing.T, info, content string) {
		m := parseMessage("msg_a", []byte(info))
		m.parts = []*part{parsePart("prt_a", []byte(content))}
		steps, _, err := collect(func(emit func(source.Step) error) (source.Report, error) {
			r := new(reader)
			r.steps.Emit = emit
			return source.Report{}, r.message(m)
		})
		OK(t, err)
		Equal(t, len(sourcetest.Recorded(steps)), len(steps), "the number of keys")
	})
}
