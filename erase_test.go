package deedlog

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

// secrets returns pieces of all that an erasure of a run takes: meta, blinds,
// salts and vault entries.
func (f *fixture) secrets(run *Run) (pieces [][]byte) {
	for e, err := range f.Events(ctx, "acme", EventFilter{Run: run.ID(), StepsOnly: true}) {
		OK(f.t, err)
		var step format.Step
		OK(f.t, format.Decode(e.Meta, &step))
		salts, entry, err := f.engine.Store.Secrets(ctx, "acme", e.Seq)
		OK(f.t, err)
		pieces = append(pieces, []byte(step.Nonce), []byte(step.Name), eventOf(e).MetaBlind[:], salts[:32], entry[len(entry)-16:], entry[len(entry)/2:][:16])
	}
	return pieces
}

// traces returns what must be in no file once a run is erased. In PostgreSQL its secrets are in none from
// the start, and what counts are the keys that open them.
func (f *fixture) traces(run *Run) (pieces [][]byte) {
	if f.url == "" {
		return f.secrets(run)
	}
	rows := Must(f.QueryContext(ctx, `SELECT secret FROM deedlog_cabinets WHERE tenant = 'acme'
		UNION SELECT secret FROM deedlog_account_lockers WHERE locker IN (
			SELECT locker FROM deedlog_account_cells
			UNION SELECT locker FROM deedlog_account_sessions JOIN deedlog_runs USING (tenant, session) WHERE run = $1)`, run.ID()))
	defer rows.Close()
	for rows.Next() {
		var key []byte
		OK(f.t, rows.Scan(&key))
		pieces = append(pieces, key)
	}
	OK(f.t, rows.Err())
	return pieces
}

// analyzeSchema leaves out the tables of other tests, which share the database.
const analyzeSchema = `DO $$ DECLARE t text; BEGIN
	FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() LOOP
		EXECUTE format('ANALYZE %I', t);
	END LOOP;
END $$`

// onDisk counts the pieces that are in some file of the ledger's folder, or of
// PostgreSQL's tables and indexes. Tests share those files, so one that calls it is not parallel.
func (f *fixture) onDisk(pieces [][]byte) (n int) {
	var all []byte
	dir := f.dir
	if f.url != "" {
		Must(Exec(f.url, analyzeSchema))
		Must(Exec(f.url, `CHECKPOINT`))
		dir = filepath.Join(f.postgres.Data, "base")
	}
	OK(f.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		held, err := os.ReadFile(path)
		all = append(all, held...)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a running PostgreSQL removes files, such as its caches
		}
		return err
	}))
	for _, piece := range pieces {
		if bytes.Contains(all, piece) {
			n++
		}
	}
	return n
}

// twoRuns records two runs in turns, with the vault on, so that they share pages.
func (f *fixture) twoRuns(steps int) (runs [2]*Run) {
	f.vaultOn()
	for i := range 2 * steps {
		step := said(strings.Repeat("x", i*i%9000))
		step.Name, step.Key = fmt.Sprintf("%04d-%s", i, rand.Text()), fmt.Sprint(i)
		step.Attrs = map[string]any{"note": noise(i * 37 % 5000)}
		runs[i%2], _, _ = f.Record(ctx, "acme", RunOptions{Session: fmt.Sprint("s", i%2)}, step)
	}
	return runs
}

func (f *fixture) erase(opts EraseOptions) string {
	f.t.Helper()
	erased, err := f.Erase(ctx, "acme", opts)
	OK(f.t, err)
	return format.Ranges(erased.Seqs).String()
}

func TestErasedBytesAreInNoFile(t *testing.T) {
	f := newFixture(t)
	// Another process keeps the ledger open, and so its write-ahead log.
	other := f.open()
	defer other.Close()
	Must(other.Append(ctx, "beta", event("x")))
	runs := f.twoRuns(80)
	Must(runs[0].Seal(ctx, ""))
	Equal(t, Must(f.Summary(ctx, "acme", SummaryOptions{}))[0].Prompts, 160, "the prompts in the index")
	gone, kept := f.traces(runs[0]), f.secrets(runs[1])
	before, saved := f.newPath(), f.checkpoint("acme")
	Must(f.Export(ctx, before, ExportOptions{}))
	Equal(t, OnPostgres() || len(Must(os.ReadFile(ledger.DatabasePath(f.dir)+"-wal"))) > 100_000, true, "the log is in use")
	// A few pieces straddle two pages.
	Equal(t, f.onDisk(gone) > len(gone)*9/10, true, "the search finds them before")
	gone = append(gone, f.secrets(runs[0])...)

	erased := Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: runs[0].ID()}}))
	Equal(t, [2]uint64{erased.Events, erased.VaultSteps}, [2]uint64{80, 80}, "the erased events and vault entries")
	Equal(t, f.onDisk(gone), 0, "the erased pieces on the disk")
	Equal(t, slices.EqualFunc(f.secrets(runs[1]), kept, bytes.Equal), true, "the other run is whole")

	Must(other.Append(ctx, "acme", event("x")))
	Equal(t, verdict(Must(verify.Path(ctx, before, verify.Options{Trust: Must(f.Trust(ctx)), Checkpoints: [][]byte{saved}}))), "verified", "the old export")
	g := f.verified(ExportOptions{Tenants: []string{"acme"}, Checkpoints: [][]byte{saved}}).Ranges["acme"]
	Equal(t, [2]uint64{g.Erased, g.Withheld}, [2]uint64{80, 0}, "the new export's erased and withheld events")
	Equal(t, f.check(), "verified", "the live ledger")

	// Recording it all again brings back no step, and no content.
	f.twoRuns(80)
	Equal(t, f.onDisk(gone), 0, "the erased pieces on the disk after that")
	Equal(t, Must(f.Vault(ctx, "acme")).Steps, 80, "the vault's entries")
	Must(runs[1].Seal(ctx, ""))
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].SealedRuns, 2, "the runs")
}

// calls returns tool calls whose names are nowhere else.
func calls(n int) (steps []Step) {
	for i := range n {
		steps = append(steps, Step{Kind: ToolCall, Name: "tool-" + rand.Text(), CallID: fmt.Sprint(i), User: "user-" + rand.Text()})
	}
	return steps
}

func namesOf(steps []Step) (names [][]byte) {
	for _, step := range steps {
		names = append(names, []byte(step.Name), []byte(step.User))
	}
	return names
}

// rewritten measures what erasures write: the pages of SQLite's file that differ, or the rows of PostgreSQL's tables.
func (f *fixture) rewritten(erase func()) (n int) {
	if f.url != "" {
		var before uint64
		OK(f.t, f.QueryRowContext(ctx, `SELECT max(xmin::text::bigint) FROM deedlog_account_state`).Scan(&before))
		erase()
		OK(f.t, f.QueryRowContext(ctx, `SELECT count(*) FROM (SELECT xmin FROM deedlog_events UNION ALL
			SELECT xmin FROM deedlog_account_blocks) AS t WHERE xmin::text::bigint > $1`, before).Scan(&n))
		return n
	}
	read := func() (file []byte) {
		f.closed(func() { file = Must(os.ReadFile(ledger.DatabasePath(f.dir))) })
		return file
	}
	before := read()
	erase()
	after := read()
	const page = 4096
	for at := 0; at < len(after); at += page {
		if at >= len(before) || !bytes.Equal(before[at:at+page], after[at:at+page]) {
			n++
		}
	}
	return n
}

func TestASmallErasureRewritesLittle(t *testing.T) {
	f := newFixture(t)
	small := calls(3)
	f.sealedRun(RunOptions{Session: "small"}, small...)
	for i := range 8 {
		f.sealedRun(RunOptions{Session: fmt.Sprint("other", i)}, slices.Repeat([]Step{{Kind: ToolCall, Name: "Read"}}, 800)...)
	}
	Equal(t, Must(f.Summary(ctx, "acme", SummaryOptions{}))[0].ToolCalls, 6403, "the calls before")
	limit := 60 // of some 1,500 pages
	if OnPostgres() {
		limit = 1100 // one locker
	}
	rewritten := f.rewritten(func() { f.erase(EraseOptions{Scope: Scope{Session: "small"}}) })
	Equal(t, 0 < rewritten && rewritten < limit, true, fmt.Sprint(rewritten, " is under ", limit))
	Equal(t, f.accountRows("sessions"), 9, "the sessions that are still in the index")
	Equal(t, f.onDisk(namesOf(small)), 0, "the erased names on the disk")
	Equal(t, f.check(), "verified", "the live ledger")
}

func TestAnErasureThatIsCutShortIsFinishedByAScrub(t *testing.T) {
	f := newFixture(t)
	steps := calls(900)
	f.sealedRun(RunOptions{Session: "s"}, steps...)
	Equal(t, len(all(f.Calls(ctx, "acme", CallFilter{}))), 900, "the calls before")
	OK(t, f.engine.Store.WriteAlone(ctx, "acme", func(tx *store.Tx) error {
		_, err := tx.Erase("acme", format.Ranges{{2, 901}}, "request")
		return err
	}))
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, 400, "the events that the first transaction has cleared")

	Equal(t, Must(f.Scrub(ctx)), true, "the scrub had work")
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, 900, "the erased events")
	Equal(t, f.onDisk(namesOf(steps)), 0, "the erased names on the disk")
}

func TestOnlyASignedErasureIsFinished(t *testing.T) {
	t.Parallel()
	f := people(t)
	f.erase(EraseOptions{Scope: Scope{Run: 6}})
	f.tamper(`UPDATE deedlog_events SET meta = '{"reason":"request","seqs":[[2,8]]}' WHERE action = 'audit.erasure'`)
	OK(t, f.sql(`INSERT INTO deedlog_erasing VALUES ('acme', 13, 'acme', 0)`))
	_, err := f.Scrub(ctx)
	Refused(t, err, "is not the erasure that is under way")
	Equal(t, Must(f.engine.Log("acme").Event(ctx, 2)).Meta != nil, true, "event 2 has its details")
}

func TestTheFirstScrubAfterAnUpgradeRewritesAll(t *testing.T) {
	f := newFixture(t)
	runs := f.twoRuns(20)
	gone, later := f.secrets(runs[0]), f.secrets(runs[1])
	f.tamper(`UPDATE deedlog_ledger SET needs_rewrite = 1`)
	Equal(t, f.onDisk(gone) > len(gone)/2, true, "the details are in clear")

	f.erase(EraseOptions{Scope: Scope{Run: runs[0].ID()}})
	Equal(t, f.onDisk(gone), 0, "the erased pieces on the disk")
	Equal(t, slices.EqualFunc(f.secrets(runs[1]), later, bytes.Equal), true, "the other run is whole")
	Equal(t, Must(erase.NeedsRewrite(ctx, f.engine)), false, "whether the next scrub rewrites all")
	later = append(later, f.traces(runs[1])...)
	f.erase(EraseOptions{Scope: Scope{Run: runs[1].ID()}})
	Equal(t, f.onDisk(later), 0, "the pieces of the second erasure on the disk")
	Equal(t, f.check(), "verified", "the live ledger")
}

// What is left of an erased row in PostgreSQL's files was encrypted under its locker's key, and that under its cabinet's.
func TestAScrubLeavesNoKeyToAnErasedRow(t *testing.T) {
	f := postgresFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, said("a"))
	f.append("acme", 2500)
	OK(t, f.sql(`CREATE TABLE remains AS SELECT locked, secret FROM deedlog_events JOIN deedlog_lockers USING (tenant, locker) WHERE seq = 2`))
	opens := func() bool {
		var locked, lockerKey, cabinetKey, newLockerKey []byte
		OK(t, f.QueryRowContext(ctx, `SELECT locked, r.secret, c.secret, k.secret FROM remains r, deedlog_cabinets c, deedlog_lockers k WHERE locker = 0`).
			Scan(&locked, &lockerKey, &cabinetKey, &newLockerKey))
		open := func(key, sealed []byte) []byte {
			if key == nil {
				return nil
			}
			plain, _ := Must(cipher.NewGCMWithRandomNonce(Must(aes.NewCipher(key)))).Open(nil, nil, sealed, nil)
			return plain
		}
		return open(open(cabinetKey, lockerKey), locked) != nil || open(open(cabinetKey, newLockerKey), locked) != nil
	}
	Equal(t, opens(), true, "whether the row can be opened before")
	f.erase(EraseOptions{Scope: Scope{Session: "s"}})
	Equal(t, opens(), false, "whether it can be opened with the keys that are left")
	Equal(t, f.check(), "verified", "the check of all other lockers")
}

func TestAScrubThatWaits(t *testing.T) {
	f := newFixture(t)
	run := f.twoRuns(5)[0]
	gone := f.traces(run)

	// A reader in the middle of a query holds on to the old pages.
	reader := f.open()
	defer reader.Close()
	query := `SELECT seq FROM deedlog_events`
	if OnPostgres() {
		query = `SELECT generate_series(1, 3000000)` // too long to be sent ahead
	}
	rows := Must(reader.QueryContext(ctx, query))
	rows.Next()
	f.erase(EraseOptions{Scope: Scope{Run: run.ID()}, DeferScrub: true})
	_, err := f.Scrub(ctx)
	Equal(t, errors.Is(err, ErrUnscrubbed), true, fmt.Sprint("the error ", err, " is ErrUnscrubbed"))
	OK(t, rows.Close())
	Equal(t, f.onDisk(gone) > 0, true, "bytes are left")

	Equal(t, [2]bool{Must(f.Scrub(ctx)), Must(f.Scrub(ctx))}, [2]bool{true, false}, "whether two more scrubs had work")
	Equal(t, f.onDisk(gone), 0, "the erased pieces on the disk")

	// The run was open, and goes on.
	Must(run.Add(ctx, said("later")))
	Must(run.Seal(ctx, ""))
	Equal(t, format.Ranges(f.read(Must(run.Capsule(ctx, CapsuleOptions{})).File, verify.Options{}).Run.Withheld).String(), "0-4", "its capsule's withheld steps")
}

// people has these events, the first five on 2 June and the rest on 2 July:
//
//	1 run.open, s1   4 by Bo           7 in /home/ana     10 to ana
//	2 by Ana         5 run.seal        8 in /home/banana  11 run.open, s1 again
//	3 by nobody      6 run.open, s2    9 run.seal         12 by nobody
func people(t *testing.T) *fixture {
	f := newFixture(t)
	in := func(dir string) Step { return Step{Kind: ToolCall, Attrs: map[string]any{"cwd": dir}} }
	f.sealedRun(RunOptions{Session: "s1"}, Step{Kind: Prompt, User: "Ana"}, said("a"), Step{Kind: Prompt, User: "Bo"})
	f.setClock("2026-07-02")
	f.sealedRun(RunOptions{Session: "s2"}, in("/home/ana"), in("/home/banana"))
	Must(f.Append(ctx, "acme", Event{Actor: "mailer", ActorKind: "system", Action: "mail", Meta: map[string]any{"to": []string{"ana"}}}))
	Must(Must(f.OpenRun(ctx, "acme", RunOptions{Session: "s1"})).Add(ctx, said("b")))
	return f
}

var july = time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)

func TestWhatAnErasureSelects(t *testing.T) {
	for _, c := range []struct {
		opts          EraseOptions
		seqs, warning string
	}{
		{EraseOptions{Scope: Scope{Run: 6}}, "7-8", ""},
		{EraseOptions{Scope: Scope{Session: "s1"}}, "2-4,12", "Still open: run 11"},
		{EraseOptions{Scope: Scope{Person: " ANA "}}, "2-3,10,12", "only occurs, as in a path (event 7; run 6)"},
		{EraseOptions{Scope: Scope{Person: "ana"}, Mentions: true}, "2-3,7,10,12", "No person is named in run 6,"},
		{EraseOptions{Scope: Scope{Person: "mailer"}}, "10", "those fields are permanent"},
		{EraseOptions{Scope: Scope{Person: "kind"}, Mentions: true}, "", "No person is named in runs 6,11,"},
		{EraseOptions{Before: july}, "2-4", ""},
		{EraseOptions{Before: july.AddDate(0, -1, 0)}, "", ""},
		{EraseOptions{Before: july.AddDate(1, 0, 0)}, "2-4,7-8,10,12", "Still open"},
		{EraseOptions{Before: july, Scope: Scope{Person: "bo", Session: "s1"}}, "3-4", ""},
	} {
		f, name := people(t), fmt.Sprintf("%+v", c.opts)
		actions, dry := f.actions(), c.opts
		dry.DryRun = true
		plan := Must(f.Erase(ctx, "acme", dry))
		warnings := strings.Join(plan.Warnings, " ")
		Equal(t, format.Ranges(plan.Seqs).String(), c.seqs, "the plan for "+name)
		Equal(t, strings.Contains(warnings, c.warning) && (warnings == "") == (c.warning == ""), true, "the warnings "+warnings)
		Equal(t, f.actions(), actions, "the events after a dry run")

		Equal(t, f.erase(c.opts), c.seqs, "what is erased for "+name)
		Equal(t, f.erase(c.opts), "", "what is erased a second time")
		Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, plan.Events, "the erased events in an export")
		Equal(t, strings.Count(f.actions(), "audit.erasure"), min(len(c.seqs), 1), "the erasures on record")
	}
}

func TestErasingAnApproverLeavesTheCalls(t *testing.T) {
	f := newFixture(t)
	denial := Step{Kind: Approval, CallID: "1", Status: "denied", User: "cy"}
	f.sealedRun(RunOptions{}, Step{Kind: ToolCall, CallID: "1", Name: "delete_db"}, denial, Step{Kind: ToolResult, CallID: "1", Status: "ok"})
	Equal(t, f.erase(EraseOptions{Scope: Scope{Person: "cy"}}), "3", "what is erased")
}

func TestAMentionIsNotANamesake(t *testing.T) {
	f := newFixture(t)
	by := func(user, note string) Step {
		return Step{Kind: LLMCall, Name: "ana-model", User: user, Attrs: map[string]any{"note": note}}
	}
	f.sealedRun(RunOptions{}, by("mari.ana@example.com", ""), by("ana@example.com.au", ""), by("bo", "to mari.ana@example.com"),
		by("bo", "to ana@example.com.au"), by("bo", "Write to Ana@example.com."), by("bo", "<ana@example.com>"))
	Equal(t, f.erase(EraseOptions{Scope: Scope{Person: "ana"}, Mentions: true, DryRun: true}), "4-7", "the mentions of a word")
	Equal(t, f.erase(EraseOptions{Scope: Scope{Person: "ana@example.com"}, Mentions: true}), "6-7", "the mentions of an address")
}

func TestErasuresThatAreRefused(t *testing.T) {
	f := people(t)
	for want, opts := range map[string]EraseOptions{
		"say what to erase":        {},
		"has no run 2":             {Scope: Scope{Run: 2}},
		`no session "s3"`:          {Scope: Scope{Session: "s3"}},
		"blank":                    {Scope: Scope{Person: " "}},
		"not a reason code":        {Before: july, Reason: "Ana asked"},
		"must not name the person": {Scope: Scope{Person: "Ana.Silva@example.com"}, Reason: "dsar-silva"},
	} {
		_, err := f.Erase(ctx, "acme", opts)
		Refused(t, err, want)
	}
	Refused(t, f.Mutate(ctx, "acme", func(ctx context.Context, _ *Tx) error {
		_, err := f.Erase(ctx, "acme", EraseOptions{Before: july})
		return err
	}), "Mutate")
	Equal(t, strings.Contains(f.actions(), "audit.erasure"), false, "an erasure is on record")
}

func TestAnErasureHidesNoDamage(t *testing.T) {
	f := people(t)
	f.tamper(`UPDATE deedlog_events SET meta = NULL, meta_blind = NULL WHERE seq = 3`)
	Equal(t, f.erase(EraseOptions{Scope: Scope{Run: 1}}), "2,4", "what is erased")
	Equal(t, f.check(), "failed meta-missing@3", "the live ledger")

	f.tamper(`UPDATE deedlog_events SET meta = CAST('{}' AS BLOB) WHERE seq = 7`)
	_, err := f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: 6}})
	Refused(t, err, "nothing is erased")
}

func TestAnErasureOfManyRanges(t *testing.T) {
	f := newFixture(t)
	var events []Event
	for i := range 2*format.MaxErasureRanges + 2 {
		events = append(events, Event{Actor: "app", ActorKind: "system", Action: "mail", Meta: map[string]any{"to": []string{"ana", "bo"}[i%2]}})
	}
	Must(f.Append(ctx, "acme", events...))
	Equal(t, len(Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}})).Erasures), 2, "the erasure's events")
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, format.MaxErasureRanges+1, "the erased events")
}

func TestErasingWhileOthersRecordAndExport(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	var wg sync.WaitGroup
	for i := range 3 {
		other := f.open()
		defer other.Close()
		wg.Go(func() {
			for n := range 5 {
				run, _, err := other.Record(ctx, "acme", RunOptions{Session: fmt.Sprint(i, n)}, said("a"), said("b"))
				if err == nil {
					_, err = other.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: run.ID()}})
				}
				path := f.newPath()
				if err == nil {
					_, err = other.Export(ctx, path, ExportOptions{})
				}
				if err != nil {
					t.Error(err)
				} else if r := Must(verify.Path(ctx, path, verify.Options{Trust: Must(other.Trust(ctx))})); r.Verdict != verify.Verified {
					t.Error(verdict(r))
				}
			}
		})
	}
	wg.Wait()
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].Erased, 30, "the erased events")
}

// noise is text that PostgreSQL does not compress, which would hide it from a search.
func noise(size int) (text string) {
	for len(text) < size {
		text += rand.Text()
	}
	return text[:size]
}
