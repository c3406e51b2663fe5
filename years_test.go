package deedlog

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// rowsOfAllTables counts them by name. It asks the database, so a table that is added later is counted too.
func (f *fixture) rowsOfAllTables() map[string]int {
	query := `SELECT name FROM sqlite_schema WHERE type = 'table' AND name LIKE 'deedlog%'`
	if f.url != "" {
		query = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'deedlog%'`
	}
	rows := Must(f.QueryContext(ctx, query))
	defer rows.Close()
	counts := map[string]int{}
	for rows.Next() {
		var table string
		OK(f.t, rows.Scan(&table))
		table = strings.TrimPrefix(table, "deedlog_")
		counts[table] = f.count(table)
	}
	OK(f.t, rows.Err())
	var hashes int // of which a row has up to 256
	OK(f.t, f.QueryRowContext(ctx, `SELECT sum(length(hashes)) / 32 FROM deedlog_pruned_hashes`).Scan(&hashes))
	counts["pruned_hashes"] = hashes
	return counts
}

// workAMonth records the same each time, under new names: a token that replaces the last, a hold, sessions, and a run that is left open.
func (f *fixture) workAMonth(month int, last TokenInfo) TokenInfo {
	_, token, err := f.CreateToken(ctx, "acme", fmt.Sprint("person-", month), ScopeWrite)
	OK(f.t, err)
	if last.ID != "" {
		Must(f.RevokeToken(ctx, "acme", last.ID))
	}
	for i := range 3 {
		steps := calls(8)
		for j := range steps {
			steps[j].Key = fmt.Sprint(j)
			steps[j].Content = said("ls").Content
		}
		seen := Observation{Steps: steps, Start: "startup", End: []string{"exit", "exit", ""}[i]}
		OK(f.t, f.as(token).Observe(ctx, RunOptions{Session: fmt.Sprint("s-", month, "-", i)}, seen))
	}
	Must(f.LiftHold(ctx, "acme", Must(f.PlaceHold(ctx, "acme", Scope{Session: fmt.Sprint("s-", month, "-0")}, "")), ""))
	Must(f.Summary(ctx, "acme", SummaryOptions{}))
	return token
}

func TestInThreeYearsOnlyHashesAndKeysGoOnGrowing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.vaultOn()
	f.append("acme", 1)
	Must(f.SetRetention(ctx, "acme", Policy{Content: "3mo", Events: "13mo", Archive: f.archive()}))
	Must(f.PlaceHold(ctx, "acme", Scope{Person: "nobody-yet"}, ""))
	var token TokenInfo
	var notes [][]byte
	var steady map[string]int
	for month := 1; month <= 36; month++ {
		f.applyOn(time.Date(2026, time.Month(6+month), 10, 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
		token = f.workAMonth(month, token)
		notes = append(notes, f.checkpoint("acme"))
		// By now every month that is kept has had a pruning of its own.
		if month == 28 {
			steady = f.rowsOfAllTables()
		}
	}

	var grown []string
	for table, rows := range f.rowsOfAllTables() {
		// Keys of lockers come in steps, and a hold's own events every 14 months.
		if rows > steady[table]+2 {
			grown = append(grown, table)
		}
	}
	Equal(t, asSet(grown), "pruned_hashes step_keys", "the tables that have grown since")
	Equal(t, Must(f.Summary(ctx, "acme", SummaryOptions{}))[0].ToolCalls, 14*3*8, "the calls of the 14 months that are kept")
	Equal(t, Must(f.Vault(ctx, "acme")).Steps, 4*3*8, "the steps that have their content")
	Equal(t, len(Must(f.Holds(ctx, "acme"))), 14+1, "the holds")
	Equal(t, f.check(), "verified", "the check")
	Equal(t, f.reindexed(), 0, "the rows that a reindex finds wrong")
	f.verified(ExportOptions{Checkpoints: notes})
	f.whole(notes...)
}

func asSet(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }
