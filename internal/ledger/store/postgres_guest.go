package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// lend checks a guest's statements before they run, for one that commits cannot be
// taken back, and afterwards looks at what they have touched.
func (s *pgSession) lend(f func(Guest) error) error {
	var tables []uint32
	var transaction string
	s.queue(`SET LOCAL enable_seqscan TO DEFAULT`)
	err := s.row(`SELECT array_agg(oid), pg_current_xact_id()::text FROM pg_class
		WHERE relname LIKE 'deedlog\_%' AND relnamespace = current_schema()::regnamespace`).Scan(&tables, &transaction)
	if err != nil {
		return err
	}
	g := &pgGuest{conn: s.conn}
	if err := f(g); err != nil {
		return err
	}
	if g.refusal != nil { // even if f has ignored it
		return g.refusal
	}
	s.queue(`RESET ALL`) // a function may have changed a setting
	s.queue(`RESET ROLE`)
	s.configure()
	var same, wrote, temporary bool
	err = s.row(`SELECT pg_current_xact_id()::text = ?,
		EXISTS (SELECT 1 FROM pg_locks WHERE pid = pg_backend_pid() AND relation = ANY(?) AND mode <> 'AccessShareLock')
			OR EXISTS (SELECT 1 FROM (SELECT relname, xmin FROM pg_class UNION ALL SELECT proname, xmin FROM pg_proc) `+
		`AS objects (name, writer)
				WHERE name LIKE 'deedlog\_%' AND writer = pg_current_xact_id()::xid),
		EXISTS (SELECT 1 FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema())`,
		transaction, tables).Scan(&same, &wrote, &temporary)
	switch {
	case err != nil:
		return fmt.Errorf("a statement has failed the transaction: %w", err)
	case !same:
		return errors.New("a statement ended the transaction")
	case wrote:
		return errors.New("a statement made, changed or locked something whose name starts with deedlog_, which is not allowed")
	case temporary:
		return errors.New("a statement made a temporary object, which is not allowed")
	}
	return nil
}

type pgGuest struct {
	conn    *sql.Conn
	refusal error
}

var deniedStatements = strings.Fields(`ABORT BEGIN COMMIT DEALLOCATE DISCARD END PREPARE RELEASE RESET ROLLBACK SAVEPOINT SET START`)

func (g *pgGuest) check(query string) error {
	for _, word := range firstWords(query) {
		if slices.Contains(deniedStatements, word) {
			g.refusal = fmt.Errorf("%s is not allowed in the ledger's transaction", word)
			return g.refusal
		}
	}
	return nil
}

func (g *pgGuest) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := g.check(query); err != nil {
		return nil, err
	}
	return g.conn.ExecContext(ctx, query, args...)
}

func (g *pgGuest) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := g.check(query); err != nil {
		return nil, err
	}
	return g.conn.QueryContext(ctx, query, args...)
}

func (g *pgGuest) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if err := g.check(query); err != nil {
		// Only database/sql can make a Row that holds an error.
		return g.conn.QueryRowContext(ctx, `SELECT $1::text`, failingValue{err})
	}
	return g.conn.QueryRowContext(ctx, query, args...)
}

type failingValue struct{ err error }

func (v failingValue) Value() (driver.Value, error) { return nil, v.err }

var sqlToken = sync.OnceValue(func() *regexp.Regexp {
	const name = `A-Za-z_\x{80}-\x{10FFFF}`
	return regexp.MustCompile(`(?s)^(?:--[^\r\n]*|/\*|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|` +
		`\$(?:[` + name + `][\d` + name + `]*)?\$|[` + name + `][\d$` + name + `]*|.)`)
})

// firstWords returns the first word of each statement, in upper case.
func firstWords(query string) (words []string) {
	first := true
	for query != "" {
		token := sqlToken().FindString(query)
		query = query[len(token):]
		switch {
		case token == "/*":
			query = afterComment(query)
		case strings.HasPrefix(token, "--"), strings.TrimSpace(token) == "":
		// A line comment or a space changes nothing.
		case len(token) > 1 && token[0] == '$':
			// A dollar-quoted string ends with the token that began it.
			_, query, _ = strings.Cut(query, token)
		case first && token != ";":
			words = append(words, strings.ToUpper(token))
			first = false
		default:
			first = token == ";"
		}
	}
	return words
}

// afterComment skips the rest of a comment, in which others may nest.
func afterComment(text string) string {
	for depth := 1; depth > 0 && text != ""; {
		switch {
		case strings.HasPrefix(text, "/*"):
			depth++
			text = text[2:]
		case strings.HasPrefix(text, "*/"):
			depth--
			text = text[2:]
		default:
			text = text[1:]
		}
	}
	return text
}
