package deedlog

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/archive/forger"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/hint"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/verify"
)

var ctx = context.Background()

func TestMain(m *testing.M) { os.Exit(RunTests(m)) }

func TestTheSameTestsOnPostgreSQL(t *testing.T) {
	t.Parallel()
	RerunOnPostgres(t)
}

// A fixture is a ledger in a temporary folder, with a clock that tests move.
type fixture struct {
	*Ledger
	t        T
	root     string
	dir      string
	url      string // of its database, if that is PostgreSQL
	postgres *Postgres
	clock    atomic.Int64
	exports  atomic.Int64
}

func newFixture(t testing.TB) *fixture {
	f := fixtureIn(t, t, t.TempDir())
	t.Cleanup(func() { OK(t, f.Close()) })
	return f
}

func fixtureIn(tb testing.TB, t T, root string) *fixture {
	f := &fixture{t: t, root: root, dir: filepath.Join(root, "a ledger #1?")}
	f.setClock("2026-06-02")
	if OnPostgres() {
		f.postgres = SharedPostgres(tb)
		f.url = f.postgres.Empty()
		OK(t, InitPostgres(ctx, f.dir, "example", f.url))
	} else {
		OK(t, Init(ctx, f.dir, "example"))
	}
	f.Ledger = f.open()
	return f
}

func (f *fixture) setClock(day string) {
	f.clock.Store(Must(time.Parse(time.DateOnly, day)).UnixNano())
}

// open opens the ledger as another process would.
func (f *fixture) open() *Ledger {
	return Must(Open(ctx, f.dir, Options{Postgres: f.url, now: func() time.Time { return time.Unix(0, f.clock.Load()) }}))
}

// closed runs change while the ledger is closed.
func (f *fixture) closed(change func()) {
	OK(f.t, f.Close())
	change()
	f.Ledger = f.open()
}

func event(action string) Event {
	return Event{Actor: "agent-7", ActorKind: "agent", Action: action, Meta: map[string]any{"total": 12.5}}
}

func (f *fixture) append(tenant string, n int) {
	f.t.Helper()
	events := make([]Event, n)
	for i := range events {
		events[i] = event("invoice.approve")
	}
	_, err := f.Append(ctx, tenant, events...)
	OK(f.t, err)
}

func said(text string) Step {
	return Step{Kind: Prompt, Content: map[string][]byte{"input": []byte(text)}}
}

func (f *fixture) sealedRun(opts RunOptions, steps ...Step) *Run {
	run := Must(f.OpenRun(ctx, "acme", opts))
	Must(run.Add(ctx, steps...))
	Must(run.Seal(ctx, ""))
	return run
}

// vaultOn returns the file of the secret key.
func (f *fixture) vaultOn() []byte {
	key, recipient, err := vault.NewIdentity(false)
	OK(f.t, errors.Join(err, f.SetVault(ctx, recipient)))
	return key
}

func sizeOf(note []byte) uint64 { return Must(format.ParseNote(string(note))).Size }

func (f *fixture) checkpoint(tenant string) []byte {
	return Must(f.Checkpoint(ctx, tenant, CheckpointOptions{}))
}

// actions lists the actions of tenant acme.
func (f *fixture) actions() string {
	var actions []string
	for e, err := range f.Events(ctx, "acme", EventFilter{}) {
		OK(f.t, err)
		actions = append(actions, e.Action)
	}
	return strings.Join(actions, " ")
}

func (f *fixture) newPath() string {
	return filepath.Join(f.root, fmt.Sprint("export", f.exports.Add(1)))
}

// verified exports, and requires the archive to verify with the same options.
func (f *fixture) verified(opts ExportOptions) *verify.Report {
	f.t.Helper()
	path := f.newPath()
	_, err := f.Export(ctx, path, opts)
	OK(f.t, err)
	held := verify.Options{Trust: Must(f.Trust(ctx)), Checkpoints: opts.Checkpoints, Period: opts.Period}
	held.AsOf = f.engine.Now().UTC().Format(time.RFC3339Nano)
	r := Must(verify.Path(ctx, path, held))
	Equal(f.t, verdict(r), "verified", "the verdict")
	return r
}

// read verifies a capsule or a proof, by default under the present trust file.
func (f *fixture) read(file []byte, opts verify.Options) *verify.Report {
	if opts.Trust == nil {
		opts.Trust = Must(f.Trust(ctx))
	}
	return Must(verify.Reader(ctx, bytes.NewReader(file), opts))
}

// joined gives the auditor a checkpoint of tenant acme, and a proof to it.
func (f *fixture) joined(from uint64, note []byte) verify.Options {
	return verify.Options{Checkpoints: [][]byte{note}, Proofs: [][]byte{Must(f.ProveConsistency(ctx, "acme", from, sizeOf(note), note)).File}}
}

func verdict(r *verify.Report) string {
	text := string(r.Verdict)
	for _, f := range r.Findings {
		text += fmt.Sprintf(" %s@%d", f.Reason, f.Seq)
	}
	return text
}

func (f *fixture) check() string { return verdict(Must(f.Check(ctx, CheckOptions{}))) }

var inPostgres = strings.NewReplacer("AS BLOB", "AS TEXT", "x'ff'", "chr(255)",
	"zeroblob(32)", "decode(repeat('00', 32), 'hex')", "zeroblob(64)", "decode(repeat('00', 64), 'hex')")

func (f *fixture) failInserts(table string) (mend func()) {
	return FailInserts(f.t, cmp.Or(f.url, f.dir), table)
}

func (f *fixture) sql(statement string) error { return ExecIn(cmp.Or(f.url, f.dir), statement) }

// tamper does what someone with the database can: drop the triggers and edit.
func (f *fixture) tamper(statement string, args ...any) {
	if f.url != "" {
		f.openLockers()
	}
	f.closed(func() {
		if f.url != "" {
			statement = inPostgres.Replace(statement)
			Equal(f.t, Must(Exec(f.url+"&session_replication_role=replica", statement, args...)) > 0, true, "rows were changed")
			return
		}
		copied := filepath.Join(f.root, "tampered.db")
		OK(f.t, os.Rename(ledger.DatabasePath(f.dir), copied))
		db := Must(sql.Open("sqlite", copied))
		for _, trigger := range []string{"events_are_kept", "events_are_fixed", "meta_is_only_erased", "history_is_kept", "history_is_fixed"} {
			Must(db.ExecContext(ctx, "DROP TRIGGER IF EXISTS deedlog_"+trigger))
		}
		Equal(f.t, Must(Must(db.ExecContext(ctx, statement, args...)).RowsAffected()) > 0, true, "rows were changed")
		OK(f.t, db.Close())
		OK(f.t, os.Rename(copied, ledger.DatabasePath(f.dir)))
	})
}

// openLockers puts details and content back in clear, as an earlier release stored them in PostgreSQL.
func (f *fixture) openLockers() {
	db := Must(sql.Open("pgx", f.url+"&session_replication_role=replica"))
	defer db.Close()
	for _, tenant := range Must(f.Tenants(ctx)) {
		for row, err := range f.engine.Log(tenant).Events(ctx, store.Query{Span: format.Span{From: 1, To: format.MaxSeq}}) {
			OK(f.t, err)
			_, entry, err := f.engine.Store.Secrets(ctx, tenant, row.Seq)
			OK(f.t, err)
			const ofLocked = ` WHERE tenant = $1 AND seq = $2 AND locker IS NOT NULL`
			Must(db.ExecContext(ctx, `UPDATE deedlog_events SET meta = $3, meta_blind = $4, salts = $5, locked = NULL, locker = NULL`+ofLocked,
				tenant, row.Seq, string(row.Meta), row.MetaBlind[:], row.Salts))
			Must(db.ExecContext(ctx, `UPDATE deedlog_vault SET entry = $3, locker = NULL`+ofLocked, tenant, row.Seq, entry))
		}
	}
}

// eventOf returns an entry with the members that only its JSON shows.
func eventOf(e Entry) *format.Event {
	event, _, err := format.ParseLine(Must(e.MarshalJSON()))
	return Must(event, err)
}

// host stands for the ledger's own host, where a test names a sender by its token.
var host TokenInfo

// as returns tenant acme as the server would use it for a sender.
func as(l *Ledger, sender TokenInfo) *ledger.Tenant {
	if sender == host {
		return Must(l.tenant("acme"))
	}
	return Must(l.engine.Tenant("acme", ledger.Bearer(sender)))
}

func (f *fixture) as(sender TokenInfo) *ledger.Tenant { return as(f.Ledger, sender) }

// hinted returns an error as the command line words it.
func hinted(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(hint.Text(err))
}

// writeUnder writes a range of tenant acme under any cover, as whoever holds the keys could.
func (f *fixture) writeUnder(out archive.Output, span format.Span, cover string) {
	log := f.engine.Log("acme")
	_, key, err := log.EvidenceHead(ctx)
	OK(f.t, err)
	copied := forger.NewLog(f.Name(), "acme")
	for row, err := range log.Events(ctx, store.Query{Span: format.Span{From: 1, To: sizeOf([]byte(cover))}}) {
		OK(f.t, err)
		copied.AppendSigned(new(row.Event))
	}
	OK(f.t, copied.Export(out, span, key, cover))
}
