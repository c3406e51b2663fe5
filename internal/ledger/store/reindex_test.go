package store

import (
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// A migration that drops or replaces something fails here, and not in a user's backup or reindex.
func TestWhatIsReadFromTheMigrationsIsWhatTheyLeave(t *testing.T) {
	s, _ := newSQLiteStore(t)
	schema := s.dialect.schema(strings.Join(migrations(), "\n"))
	left := func(column, where string) string {
		return strings.Join(Must(collect(ctx, s, scanOne[string], `SELECT `+column+` FROM sqlite_schema WHERE `+where+` ORDER BY 1`)), "\n")
	}
	sorted := func(all []string) string { return strings.Join(slices.Sorted(slices.Values(all)), "\n") }
	Equal(t, sorted(ownTables(schema)), left("name", "type = 'table' AND name NOT IN ('sqlite_sequence', '"+versionTable+"')"), "the tables")
	Equal(t, sorted(ownIndexes(schema)), left("replace(sql, 'CREATE INDEX ', '')", "type = 'index' AND sql IS NOT NULL"), "the indexes")
	for _, trigger := range []string{"deedlog_events_are_fixed", "deedlog_history_is_kept"} {
		Equal(t, ownTrigger(schema, trigger), left("sql", "name = '"+trigger+"'"), "the trigger")
	}
}
