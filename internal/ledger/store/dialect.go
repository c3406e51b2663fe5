package store

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
)

// A dialect adapts the one schema and the one set of queries to a database.
type dialect struct {
	name       goose.Dialect
	text       string // the type of a text column
	replicated bool
	reindex    string // the statement, up to a table's name
	// spell rewrites a query's parameters, which are ? or ?1.
	spell      func(query string) string
	unreadable func(error) error
}

var sqliteDialect = &dialect{
	name: goose.DialectSQLite3, text: "TEXT", reindex: "REINDEX ", spell: func(query string) string { return query },
	unreadable: unreadableSQLite,
}

// Text sorts by its bytes, as in SQLite, whatever the server's locale is.
var postgresDialect = &dialect{name: goose.DialectPostgres, text: `TEXT COLLATE "C"`, replicated: true, reindex: "REINDEX TABLE ", spell: numbered, unreadable: unreadablePostgres}

// schema keeps a migration's lines for this database. Those after "-- only NAME" are
// for that one, up to the next such line or "-- both".
func (d *dialect) schema(step string) string {
	var kept strings.Builder
	keep := true
	for line := range strings.Lines(step) {
		if name, only := strings.CutPrefix(strings.TrimSpace(line), "-- only "); only || name == "-- both" {
			keep = !only || name == string(d.name)
		} else if keep {
			kept.WriteString(strings.ReplaceAll(line, " TEXT", " "+d.text))
		}
	}
	return kept.String()
}

var (
	parameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?\d*`) })
	respelled sync.Map // queries are constants, so there are few
)

func numbered(query string) string {
	if known, ok := respelled.Load(query); ok {
		return known.(string)
	}
	n := 0
	spelled := parameter().ReplaceAllStringFunc(query, func(p string) string {
		if p != "?" {
			return "$" + p[1:]
		}
		n++
		return "$" + strconv.Itoa(n)
	})
	respelled.Store(query, spelled)
	return spelled
}
