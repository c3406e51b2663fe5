package faults

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// unsigned returns the events after the last checkpoint.
func (tr truth) unsigned() []event {
	return tr.events[slices.IndexFunc(tr.events, func(e event) bool { return e.Action == "audit.checkpoint" })+1:]
}

func TestFlippedBitInSQLite(t *testing.T) {
	tr := truthOf(sampleHost(t))
	const name = "ledger/ledger.db"
	file := Must(os.ReadFile(sample.Path(name)))
	pageSize := int(binary.BigEndian.Uint16(file[16:]))
	for region, offset := range map[string]func(*rand.Rand) int{
		// A row's hash lies about in its middle.
		"new-event": func(r *rand.Rand) int {
			events := tr.unsigned()
			return min(bytes.LastIndex(file, Hex(events[r.IntN(len(events))].Hash))-200+r.IntN(400), len(file)-1)
		},
		// These bytes say what a page is, how many rows it has, and where the first are.
		"page-header": func(r *rand.Rand) int { return r.IntN(len(file)/pageSize)*pageSize + r.IntN(24) },
		// Much of a small database is empty.
		"any-content": func(r *rand.Rand) int {
			for {
				if at := r.IntN(len(file)); file[at] != 0 {
					return at
				}
			}
		},
	} {
		for i := range byForm(10, 200) {
			t.Run(fmt.Sprint(region, "-", i), func(t *testing.T) {
				t.Parallel()
				random, damaged := randomFor(t), bytes.Clone(file)
				at, bit := offset(random), random.IntN(8)
				damaged[at] ^= 1 << bit
				t.Logf("bit %d of byte %d of page %d is flipped, in %q", bit, at%pageSize, at/pageSize+1, file[max(0, at-20):min(at+20, len(file))])
				tr.flips(t, func() *host {
					h := sampleHost(t)
					OK(t, os.WriteFile(h.Path(name), damaged, 0o600))
					return h
				})
			})
		}
	}
}

type column struct{ table, name, kind string }

// flipped is the SQL for a column's value with bit $1 flipped. Text stays ASCII, since PostgreSQL takes no other byte alone.
func (c column) flipped() string {
	flip := func(value, bit string) string {
		return fmt.Sprintf("set_bit(%s, %s, 1 - get_bit(%[1]s, %[2]s))", value, bit)
	}
	switch c.kind {
	case "bytea":
		return flip(c.name, "$1::int % (8 * length("+c.name+"))")
	case "text":
		return "convert_from(" + flip("convert_to("+c.name+", 'UTF8')", "$1::int / 7 % octet_length("+c.name+") * 8 + $1::int % 7") + ", 'UTF8')"
	}
	return c.name + " # (1::" + c.kind + " << ($1::int % 64 >> $1::int / 64 % 4))"
}

func TestFlippedBitInPostgreSQL(t *testing.T) {
	url := SharedPostgres(t).Empty()
	original := newHost(t, "DEEDLOG_DB="+url)
	original.fill()
	// This role's changes pass the triggers that guard events.
	db := Must(sql.Open("pgx", url+"&session_replication_role=replica"))
	defer db.Close()
	var columns []column
	var restore string
	rows := Must(db.Query(`SELECT table_name, column_name, data_type FROM information_schema.columns
		WHERE table_schema = current_schema() AND data_type IN ('bytea', 'text', 'bigint', 'integer') ORDER BY 1, 2`))
	for rows.Next() {
		var c column
		OK(t, rows.Scan(&c.table, &c.name, &c.kind))
		if len(columns) == 0 || columns[len(columns)-1].table != c.table {
			Must(db.Exec(fmt.Sprintf(`CREATE TABLE kept_%s AS TABLE %[1]s`, c.table)))
			restore += fmt.Sprintf(`DELETE FROM %s; INSERT INTO %[1]s OVERRIDING SYSTEM VALUE TABLE kept_%[1]s;`, c.table)
		}
		columns = append(columns, c)
	}
	OK(t, rows.Err())
	tr := truthOf(original.clone(t))
	ofEvents := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.table != "deedlog_events" })

	for i := range byForm(16, 200) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			random := randomFor(t)
			var statement string
			var bit int
			flip := func() bool {
				Must(db.Exec(restore))
				result, err := db.Exec(statement, bit)
				return err == nil && Must(result.RowsAffected()) == 1
			}
			// A draw may meet an empty table or value, or break a constraint.
			for tries := 0; statement == "" || !flip(); tries++ {
				Equal(t, tries < 100, true, "whether a bit can be flipped")
				c, where := columns[random.IntN(len(columns))], "true"
				if i%2 == 0 {
					c, where = ofEvents[random.IntN(len(ofEvents))], fmt.Sprint("tenant = 'default' AND seq >= ", tr.unsigned()[0].Seq)
				}
				from := fmt.Sprintf("FROM %s r WHERE %s AND %s IS NOT NULL", c.table, where, c.name)
				bit, statement = random.IntN(1<<20), fmt.Sprintf("UPDATE %s SET %s = %s WHERE ctid = (SELECT ctid %s ORDER BY r LIMIT 1 OFFSET %d %% (SELECT count(*) %[4]s))",
					c.table, c.name, c.flipped(), from, random.IntN(1<<20))
			}
			t.Logf("with $1 = %d: %s", bit, statement)
			tr.flips(t, func() *host {
				Equal(t, flip(), true, "whether the bit is flipped again")
				return original.clone(t)
			})
		})
	}
}
