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
	inProcess  bool
	replicated bool
	hasLockers bool
	reindex    string // the statement, up to a table's name
	// spell rewrites a query's parameters, which are ? or ?1.
	spell      func(query string) string
	unreadable func(error) error
}

var sqliteDialect = &dialect{
	name:       goose.DialectSQLite3,
	text:       "TEXT",
	inProcess:  true,
	reindex:    "REINDEX ",
	spell:      func(query string) string { return query },
	unreadable: unreadableSQLite,
}

var postgresDialect = &dialect{
	name:       goose.DialectPostgres,
	text:       `TEXT COLLATE "C"`, // sorts by bytes, as in SQLite, whatever the server's locale is
	replicated: true,
	hasLockers: true,
	reindex:    "REINDEX TABLE ",
	spell:      numbered,
	unreadable: unreadablePostgres,
}

// schema keeps a migration's lines for this database. Those after "-- only NAME" are
// for that one, up to the next such line or "-- both".
func (d *dialect) schema(step string) string {
	var kept strings.Builder
	keep := true
	for line := range strings.Lines(step) {
		trimmed := strings.TrimSpace(line)
		name, isOnly := strings.CutPrefix(trimmed, "-- only ")
		switch {
		case isOnly:
			keep = name == string(d.name)
		case trimmed == "-- both":
			keep = true
		case keep:
			kept.WriteString(strings.ReplaceAll(line, " TEXT", " "+d.text))
		}
	}
	return kept.String()
}

var (
	parameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?\d*`) })
	respelled sync.Map // queries are constants, so there are few
)

// numbered rewrites a query's parameters as PostgreSQL's $1, $2 and so on.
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
