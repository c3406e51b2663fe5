package store

import (
	"fmt"
	"strings"
)

// This file reads and writes the rows of a whole group with one statement for each table. For
// PostgreSQL, starting a statement costs more than finding a row. SQLite gains too little from that.

// manyRows is the number from which that pays, since a statement with arrays may be planned anew each time.
const manyRows = 8

// joinsStatements reports whether so many rows should share a statement.
func (tx *Tx) joinsStatements(rows int) bool { return !tx.store.dialect.inProcess && rows >= manyRows }

// askNewestRuns is [Tx.askRun] for the newest run of each session that the group needs.
func (tx *Tx) askNewestRuns(group []*request) {
	var sessions, sources, tokens []string
	for _, r := range group {
		key := r.needs.newestRun()
		if _, asked := tx.storedRuns[key]; asked || key.source == "" {
			continue
		}
		tx.storedRuns[key] = Run{}
		sessions = append(sessions, key.session)
		sources = append(sources, key.source)
		tokens = append(tokens, key.token)
	}
	if len(sessions) == 0 {
		return
	}
	const query = `SELECT found.* FROM unnest(?2::text[], ?3::text[], ?4::text[]) AS wanted (its_session, its_source, its_token),
		LATERAL (` + selectRuns + ` AND session = its_session AND source = its_source AND token = its_token ORDER BY run DESC LIMIT 1) AS found`
	tx.sql.ask(func(source row) error {
		r, err := scanRun(source)
		tx.storedRuns[runKey{source: r.Source, session: r.Session, token: r.token}] = r
		return err
	}, query, tx.tenant, sessions, sources, tokens)
}

// askTransitions is [Tx.askTransition] for each session whose state the group needs.
func (tx *Tx) askTransitions(group []*request) {
	var sessions []string
	for _, r := range group {
		if _, asked := tx.storedStates[r.needs.Session]; asked || !r.needs.State {
			continue
		}
		tx.storedStates[r.needs.Session] = Transition{}
		sessions = append(sessions, r.needs.Session)
	}
	if len(sessions) == 0 {
		return
	}
	query := `SELECT found.* FROM unnest(?2::text[]) AS wanted,
		LATERAL (` + tx.store.dialect.selectHistory() + ` AND session = wanted ORDER BY h.seq DESC LIMIT 1) AS found`
	tx.sql.ask(func(source row) error {
		t, err := scanTransition(source)
		tx.storedStates[t.Session] = t
		return err
	}, query, tx.tenant, sessions)
}

// saveRunsTogether is [Store.saveRun] for each staged run.
func (tx *Tx) saveRunsTogether() error {
	var rows [][]any
	for _, r := range tx.runs {
		rows = append(rows, tx.store.runValues(tx.tenant, r))
	}
	source, arrays := unnested(rows)
	return tx.sql.exec(insertRun+` SELECT * FROM `+source+orUpdateRun, arrays...)
}

// unnested returns SQL for a table that has these rows, and its parameters: an array for each column.
func unnested(rows [][]any) (table string, arrays []any) {
	var parameters []string
	for i, first := range rows[0] {
		switch first.(type) {
		case string:
			parameters = append(parameters, "?::text[]")
			arrays = append(arrays, columnOf[string](rows, i))
		case uint64:
			parameters = append(parameters, "?::bigint[]")
			arrays = append(arrays, columnOf[uint64](rows, i))
		case []byte:
			parameters = append(parameters, "?::bytea[]")
			arrays = append(arrays, columnOf[[]byte](rows, i))
		default:
			panic(fmt.Sprintf("store: there is no array of %T", first))
		}
	}
	return "unnest(" + strings.Join(parameters, ", ") + ")", arrays
}

func columnOf[T any](rows [][]any, column int) []T {
	values := make([]T, len(rows))
	for i, r := range rows {
		values[i] = r[column].(T)
	}
	return values
}
