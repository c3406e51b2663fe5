package store

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/record"
)

// Derived is what the tables should say of a span of a tenant's events, which have been verified.
type Derived struct {
	format.Span
	Misfiled []*Row   // the events whose nodes, run or step time is wrong, with the right ones
	Opened   []uint64 // the runs that the span opens
	Runs     []Run    // those that it seals, and in the last span those that are open
	History  []Transition
	// Tenant is set for the last span, which must have been read within [Store.Mend].
	Tenant *Tenant
}

// RebuildIndexes rebuilds the database's own indexes, and makes those that are gone. Writers wait meanwhile.
func (s *Store) RebuildIndexes(ctx context.Context) error {
	schema := s.dialect.schema(strings.Join(migrations(), "\n"))
	return s.exclusively(ctx, func(sql session) error {
		for _, table := range ownTables(schema) {
			if err := sql.exec(s.dialect.reindex + table); err != nil {
				return err
			}
		}
		for _, index := range ownIndexes(schema) {
			if err := sql.exec(`CREATE INDEX IF NOT EXISTS ` + index); err != nil {
				return err
			}
		}
		return sql.flush()
	})
}

func ownTables(schema string) []string { return matches(schema, `CREATE TABLE (\w+)`) }

func ownIndexes(schema string) []string { return matches(schema, `(?s)CREATE INDEX (\w+ ON .*?);`) }

func ownTrigger(schema, name string) string {
	versions := matches(schema+"\n", `(?s)(CREATE TRIGGER `+name+` .*?(?:END|\)));\n\n`)
	return versions[len(versions)-1]
}

// matches reads the migrations as if none dropped a table or an index. A test holds them to that.
func matches(schema, pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(schema, -1) {
		found = append(found, match[1])
	}
	return found
}

// Mend makes the tables agree with what derive returns, and counts the rows that were wrong.
// Writers wait meanwhile, derive included.
func (s *Store) Mend(ctx context.Context, tenant string, derive func() (*Derived, error)) (wrong uint64, err error) {
	err = s.exclusively(ctx, func(sql session) error {
		d, err := derive()
		if err != nil {
			return err
		}
		// A row that names no event at all goes with the first span or the last.
		m := &mending{Store: s, sql: sql, tenant: tenant, Derived: d, low: int64(d.From), high: int64(d.To)}
		if d.From == 1 {
			m.low = math.MinInt64
		}
		if d.Tenant != nil {
			m.high = math.MaxInt64
		}
		for _, mend := range []func() error{m.runs, m.history, m.events, m.key, m.account} {
			if err := mend(); err != nil {
				return err
			}
		}
		wrong = m.wrong
		return nil
	})
	return wrong, err
}

// A mending is one call of [Store.Mend]. It looks at the rows that name a seq from low to high.
type mending struct {
	*Store
	*Derived
	sql       session
	tenant    string
	low, high int64
	wrong     uint64
}

func (m *mending) ids(query string) (ids []int64, err error) {
	err = m.sql.each(func(r row) error {
		id, err := scanOne[int64](r)
		ids = append(ids, id)
		return err
	}, query, m.tenant, m.low, m.high)
	return ids, err
}

func (m *mending) runs() error {
	ids, err := m.ids(`SELECT run FROM deedlog_runs WHERE tenant = ? AND run BETWEEN ? AND ?`)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if _, opened := slices.BinarySearch(m.Opened, uint64(id)); opened {
			continue
		}
		if err := m.run(id, Run{}); err != nil {
			return err
		}
	}
	for _, want := range m.Derived.Runs {
		if err := m.run(int64(want.ID), want); err != nil {
			return err
		}
	}
	return nil
}

// run makes a run's row what is wanted. If that is the zero Run, there should be no row.
func (m *mending) run(id int64, want Run) error {
	// A row that cannot be scanned would fail the transaction, so it counts as missing.
	const scannable = ` AND run > 0 AND previous >= 0 AND steps >= 0 AND seal_seq >= 0`
	stored, err := scanRun(m.sql.row(selectRuns+scannable+` AND run = ?`, m.tenant, id))
	authentic := err == nil && m.HasValidMAC(m.tenant, stored)
	if authentic {
		// Such a row is the only trace of events that were cut off after the last checkpoint.
		aheadOfEvents := stored.Steps > want.Steps || stored.SealSeq > want.SealSeq || want.ID == 0
		if aheadOfEvents {
			err := fmt.Errorf("%w: run %d of tenant %s once had events that are gone; restore the database from a backup",
				record.ErrDamaged, id, m.tenant)
			return remedy.RetireTenant.For(err)
		}
		if want.IsOpen() && stored.IsOpen() {
			want.End = stored.End // no event says that a source has finished
		}
		if stored.mac == m.runMAC(m.tenant, want) && stored.Filed() {
			return nil
		}
	}
	m.wrong++
	if err := m.sql.exec(`DELETE FROM deedlog_runs WHERE tenant = ? AND run = ?`, m.tenant, id); err != nil {
		return err
	}
	if want.ID == 0 {
		return nil
	}
	return m.saveRun(m.sql, m.tenant, want)
}

func (m *mending) history() error {
	ids, err := m.ids(`SELECT audit_seq FROM deedlog_session_history WHERE tenant = ? AND audit_seq BETWEEN ? AND ?`)
	if err != nil {
		return err
	}
	wrong := map[int64]bool{}
	for _, id := range ids {
		wrong[id] = true
	}
	var missing []Transition
	for _, want := range m.Derived.History {
		stored, err := scanTransition(m.sql.row(m.dialect.selectHistory()+` AND h.seq > 0 AND audit_seq = ?`, m.tenant, want.AuditSeq))
		if err == nil && stored.Transition == want.Transition {
			delete(wrong, int64(want.AuditSeq))
			continue
		}
		wrong[int64(want.AuditSeq)] = true
		missing = append(missing, want)
	}
	if len(wrong) == 0 {
		return nil
	}
	m.wrong += uint64(len(wrong))
	return m.withoutTrigger("deedlog_session_history", "deedlog_history_is_kept", func() error {
		return m.replaceHistory(wrong, missing)
	})
}

func (m *mending) replaceHistory(wrong map[int64]bool, missing []Transition) error {
	const remove = `DELETE FROM deedlog_session_history WHERE tenant = ? AND `
	for id := range wrong {
		if err := m.sql.exec(remove+`audit_seq = ?`, m.tenant, id); err != nil {
			return err
		}
	}
	for _, t := range missing {
		// A wrong row in a later span may have taken its place.
		if err := m.sql.exec(remove+`session = ? AND seq = ?`, m.tenant, t.Session, t.Seq); err != nil {
			return err
		}
	}
	return saveHistory(m.sql, m.tenant, missing)
}

func (m *mending) events() error {
	if len(m.Misfiled) == 0 {
		return nil
	}
	m.wrong += uint64(len(m.Misfiled))
	// The CASE is for a step that has been erased since it was read.
	const refile = `UPDATE deedlog_events SET nodes = ?, run = ?, step_time = CASE WHEN erased_by IS NULL THEN ? END ` +
		`WHERE tenant = ? AND seq = ?`
	return m.withoutTrigger("deedlog_events", "deedlog_events_are_fixed", func() error {
		for _, r := range m.Misfiled {
			run := int64(RunOf(&r.Event))
			if err := m.sql.exec(refile, joinHashes(r.Nodes), orNull(run), orNull(r.StepTime), m.tenant, r.Seq); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *mending) key() error {
	want := m.Derived.Tenant
	if want == nil || want.Key.IsZero() {
		return nil
	}
	stored, err := readTenant(m.sql.row, m.tenant)
	isRight := err == nil && stored.Exists && stored.Key == want.Key && stored.RotatedAt == want.RotatedAt
	if isRight {
		return nil
	}
	m.wrong++
	return m.sql.exec(upsertTenant, m.tenant, want.Key.String(), want.RotatedAt)
}

// account empties the index of the account once the tables that it is built from are right.
func (m *mending) account() error {
	if m.Derived.Tenant == nil {
		return nil
	}
	return wipeAccount(m.sql, m.tenant)
}

// withoutTrigger drops a trigger, runs f and creates the trigger again. No other transaction ever sees it missing.
func (m *mending) withoutTrigger(table, trigger string, f func() error) error {
	create := ownTrigger(m.dialect.schema(strings.Join(migrations(), "\n")), trigger)
	drop := `DROP TRIGGER IF EXISTS ` + trigger
	if m.dialect == postgresDialect {
		drop += ` ON ` + table
	}
	if err := m.sql.exec(drop); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err // the rollback brings the trigger back
	}
	return m.sql.exec(create)
}
