// This program uses each name that docs/library.md shows, as a user's module would.
// Add to it, and change no call that a release has documented.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

const tenant = "acme"

var ctx = context.Background()

var step = deedlog.Step{
	Kind:    deedlog.ToolCall,
	Time:    time.Now(),
	Name:    "Bash",
	Key:     "1",
	Content: map[string][]byte{"command": []byte("rm -r build")},
}

func main() {
	home := os.Args[1]
	dir := filepath.Join(home, "ledger")
	check(deedlog.Init(ctx, dir, "example"))
	ledger := must(deedlog.Open(ctx, dir, deedlog.Options{CheckpointInterval: time.Hour}))
	defer ledger.Close()

	run := recordEvents(ledger)
	sessions(ledger, home)
	mutate(ledger)
	evidence(ledger, run, home)
	reports(ledger, home)
	erase(ledger, run)
	tokens(ledger)
	keys(ledger)
	outside(ledger, home)
	restore(ledger, home)
	readAccount(ledger)
	throughAServer()
}

func recordEvents(ledger *deedlog.Ledger) *deedlog.Run {
	check(ledger.Probe(ctx, tenant))
	check(ledger.SetVault(ctx))
	check(ledger.KeepInVault(ctx, deedlog.KeepNothing))
	receipts := must(ledger.Append(ctx, tenant, deedlog.Event{Actor: "agent-7", ActorKind: "agent", Action: "invoice.read"}))
	run := must(ledger.OpenRun(ctx, tenant, deedlog.RunOptions{Session: "s1"}))
	must(run.Add(ctx, step))
	must(run.Seal(ctx, "closed"))
	_, err := run.Add(ctx, deedlog.Step{Kind: deedlog.Other})
	fmt.Println("first event:", receipts[0].Seq, "run:", run.ID(), "sealed:", errors.Is(err, deedlog.ErrSealed))
	return run
}

func sessions(ledger *deedlog.Ledger, home string) {
	_, _, err := ledger.Record(ctx, tenant, deedlog.RunOptions{Session: "s2"}, step)
	check(err)
	check(ledger.Observe(ctx, tenant, deedlog.RunOptions{Session: "s3"}, deedlog.Observation{Steps: []deedlog.Step{step}}))
	fmt.Println("idle runs:", len(must(ledger.SealIdle(ctx, tenant, "sdk", 0))))
	must(ledger.Transition(ctx, tenant, deedlog.Change{Session: "s4", Event: deedlog.SessionCreated}))
	fmt.Println("state:", must(ledger.Session(ctx, tenant, "s3")).State)
	fmt.Println("sessions:", count(ledger.Sessions(ctx, tenant, deedlog.SessionFilter{})))
	fmt.Println("transitions:", count(ledger.History(ctx, tenant, deedlog.HistoryFilter{})))
	fmt.Println("steps:", count(ledger.Events(ctx, tenant, deedlog.EventFilter{StepsOnly: true})))

	check(os.Mkdir(filepath.Join(home, "work"), 0o700))
	workspace := must(ledger.OpenWorkspace(tenant, filepath.Join(home, "work"), deedlog.WorkspaceOptions{}))
	defer workspace.Close()
	must(workspace.Write(ctx, "notes.txt", []byte("text")))
}

func readAccount(ledger *deedlog.Ledger) {
	run := must(ledger.OpenRun(ctx, "shop", deedlog.RunOptions{Session: "refunds"}))
	must(run.Add(ctx, deedlog.Step{Kind: deedlog.ToolCall, Name: "refund", CallID: "c1", User: "ana", Attrs: map[string]any{"program": "sudo"}}))
	must(run.Decide(ctx, deedlog.Ruling{CallID: "c1", Allowed: false, By: "lead"}))
	for call, err := range ledger.Calls(ctx, "shop", deedlog.CallFilter{Outcome: deedlog.OutcomeDenied}) {
		check(err)
		fmt.Println("denied:", call.Person, call.Tool, call.Approval.By)
	}
	fmt.Println("calls:", must(ledger.Summary(ctx, "shop", deedlog.SummaryOptions{}))[0].ToolCalls)
	for _, line := range must(ledger.Coverage(ctx, "shop", deedlog.Selection{})) {
		if line.Silent {
			fmt.Println("silent:", line.Host)
		}
	}
	for _, found := range must(ledger.Findings(ctx, "shop", deedlog.FindingFilter{Open: true})) {
		must(ledger.Review(ctx, "shop", found.ID, deedlog.ReviewOptions{Note: "it was refused"}))
		fmt.Println("reviewed:", found.Rule)
	}
	session := must(ledger.FindSession(ctx, "shop", "ref"))
	fmt.Println("rows:", len(must(ledger.Timeline(ctx, "shop", session, deedlog.TimelineOptions{}))))
}

func mutate(ledger *deedlog.Ledger) {
	run := must(ledger.OpenRun(ctx, tenant, deedlog.RunOptions{Session: "s4"}))
	check(ledger.Mutate(ctx, tenant, func(ctx context.Context, tx *deedlog.Tx) error {
		must(tx.ExecContext(ctx, `CREATE TABLE payments (invoice TEXT)`))
		must(tx.ExecContext(ctx, `INSERT INTO payments VALUES ($1)`, "1001"))
		must(tx.Add(run, step))
		must(tx.Transition(deedlog.Change{Session: "s4", Event: deedlog.SessionLaunched}))
		_, err := tx.Append(deedlog.Event{Actor: "agent-7", ActorKind: "agent", Action: "invoice.pay"})
		return err
	}))
	rows := must(ledger.QueryContext(ctx, `SELECT invoice FROM payments`))
	defer rows.Close()
	fmt.Println("paid:", rows.Next())
}

func evidence(ledger *deedlog.Ledger, run *deedlog.Run, home string) {
	must(ledger.Checkpoint(ctx, tenant, deedlog.CheckpointOptions{}))
	must(ledger.Export(ctx, filepath.Join(home, "archive.zip"), deedlog.ExportOptions{}))
	must(ledger.Package(ctx, tenant, filepath.Join(home, "package.zip"), deedlog.PackageOptions{
		Period:    "2020-01-01..2999-01-01",
		Framework: "own",
		Documents: func(_ string, _ bool, dir string) error {
			return os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("notes"), 0o600)
		},
	}))
	capsule := must(run.Capsule(ctx, deedlog.CapsuleOptions{}))
	check(os.WriteFile(filepath.Join(home, "capsule.json"), capsule.File, 0o600))
	proof := must(ledger.ProveEvent(ctx, tenant, 1, deedlog.ProveOptions{}))
	check(os.WriteFile(filepath.Join(home, "proof.json"), proof.File, 0o600))
	must(ledger.ProveConsistency(ctx, tenant, 1, 2))
	originals := func(yield func(deedlog.Step, error) bool) { yield(step, nil) }
	must(run.Disclose(ctx, deedlog.DiscloseOptions{Originals: originals}))

	for _, name := range []string{"archive.zip", "package.zip", "capsule.json", "proof.json"} {
		report := must(verify.Path(ctx, filepath.Join(home, name), verify.Options{Trust: must(ledger.Trust(ctx))}))
		fmt.Println(report.Evidence+":", report.Verdict)
	}
}

func reports(ledger *deedlog.Ledger, home string) {
	path := filepath.Join(home, "standard.zip")
	opts := deedlog.PackageOptions{Period: "2020-01-01..2999-01-01", Framework: "soc2"}
	must(ledger.StandardPackage(ctx, tenant, path, opts))
	own := must(ledger.Report(ctx, tenant, io.Discard, deedlog.ReportOptions{}))
	held := verify.Options{Trust: must(ledger.Trust(ctx))}
	auditors := must(deedlog.ReportEvidence(ctx, tenant, path, held, io.Discard, record.ReportOptions{Framework: "nist-800-53"}))
	fmt.Println("reports:", own.Verdict, len(own.Controls), auditors.Verdict, len(auditors.Controls))
}

func erase(ledger *deedlog.Ledger, run *deedlog.Run) {
	opts := deedlog.EraseOptions{Scope: deedlog.Scope{Run: run.ID()}, DeferScrub: true}
	hold := must(ledger.PlaceHold(ctx, tenant, opts.Scope, "a dispute"))
	_, err := ledger.Erase(ctx, tenant, opts)
	must(ledger.LiftHold(ctx, tenant, hold, ""))
	erased := must(ledger.Erase(ctx, tenant, opts))
	fmt.Println("held:", errors.Is(err, deedlog.ErrHeld), "erased:", erased.Events, "scrubbed:", must(ledger.Scrub(ctx)))

	must(ledger.SetRetention(ctx, tenant, deedlog.Policy{Details: "13mo"}))
	applied := must(ledger.ApplyRetention(ctx, tenant, deedlog.RetentionOptions{}))
	fmt.Println("details are kept for:", must(ledger.Retention(ctx, tenant)).Policy.Details, "expired:", applied.Details)
}

func tokens(ledger *deedlog.Ledger) {
	_, info, err := ledger.CreateToken(ctx, tenant, "ana@example.com", deedlog.ScopeWrite)
	check(err)
	must(ledger.MarkRelay(ctx, tenant, info.ID))
	must(ledger.RevokeToken(ctx, tenant, info.ID))
	fmt.Println("scope:", must(ledger.Tokens(ctx, tenant))[0].Scope)
}

func keys(ledger *deedlog.Ledger) {
	check(ledger.RotateKey(ctx))
	must(ledger.AddKey(ctx, "seal", "ecdsa-p256"))
	must(ledger.ReplaceKey(ctx, "seal", "ecdsa-p256"))
	must(ledger.RetireKey(ctx, "seal", "ecdsa-p256"))
	must(ledger.LogKey(ctx, tenant))
}

// outside names no service that exists, so each is refused before any request.
func outside(ledger *deedlog.Ledger, home string) {
	witnesses := deedlog.Witnesses{Add: []deedlog.Witness{{}}}
	for _, service := range []deedlog.Service{deedlog.TSA{}, witnesses, deedlog.Chain{}} {
		_, err := ledger.Anchor(ctx, tenant, service, deedlog.AnchorOptions{})
		fmt.Println(service.Type()+":", err != nil, must(ledger.AnchorState(ctx, tenant, service.Type())).Size)
	}
	fmt.Println("pins:", len(must(ledger.Pins(ctx))), ledger.Unpin(ctx, "none") != nil)
	published := must(ledger.Publish(ctx, tenant, filepath.Join(home, "tiles"), deedlog.PublishOptions{}))
	fmt.Println("published:", published.Files > 0)
}

func restore(ledger *deedlog.Ledger, home string) {
	fmt.Println("wrong rows:", must(ledger.Reindex(ctx, deedlog.ReindexOptions{}))[tenant])
	must(ledger.Backup(ctx, filepath.Join(home, "backup"), deedlog.BackupOptions{}))
	backup := must(deedlog.Open(ctx, filepath.Join(home, "backup"), deedlog.Options{Postgres: ""}))
	defer backup.Close()
	fmt.Println("recording:", must(backup.Recover(ctx, deedlog.RecoverOptions{NothingLater: true})).Recording)

	_, migrateErr := backup.Migrate(ctx, "postgres://%", deedlog.MigrateOptions{})
	initErr := deedlog.InitPostgres(ctx, filepath.Join(home, "other"), "other", "postgres://%")
	fmt.Println("a malformed URL is refused:", migrateErr != nil, initErr != nil)
}

// throughAServer has ended its context, so it makes no request.
func throughAServer() {
	ended, end := context.WithCancel(ctx)
	end()
	c := must(client.New("http://127.0.0.1", "deedlog_token", client.Options{AllowHTTP: true}))
	_, openErr := c.OpenRun(ended, deedlog.RunOptions{Session: "s1"})
	_, addErr := c.Run(1).Add(ended, step)
	fmt.Println("client:", errors.Is(openErr, context.Canceled), addErr != nil, client.ErrUnavailable != nil)

	_, openErr = c.OpenRun(ended, record.RunOptions{Session: "s1"})
	_, addErr = c.Run(1).Add(ended, record.Step{Kind: record.ToolCall})
	fmt.Println("with the plain types:", errors.Is(openErr, context.Canceled), addErr != nil)
	fmt.Println("the root has the same errors:", slices.Equal([]error{
		record.ErrNotFound, record.ErrInvalid, record.ErrForbidden, record.ErrConflict,
		record.ErrNoLedger, record.ErrStale, record.ErrDamaged, record.ErrSealed,
		record.ErrIllegalTransition, record.ErrBadToken, record.ErrHeld, record.ErrUnscrubbed, record.ErrPruned,
	}, []error{
		deedlog.ErrNotFound, deedlog.ErrInvalid, deedlog.ErrForbidden, deedlog.ErrConflict,
		deedlog.ErrNoLedger, deedlog.ErrStale, deedlog.ErrDamaged, deedlog.ErrSealed,
		deedlog.ErrIllegalTransition, deedlog.ErrBadToken, deedlog.ErrHeld, deedlog.ErrUnscrubbed, deedlog.ErrPruned,
	}))
}

func count[T any](items iter.Seq2[T, error]) (n int) {
	for _, err := range items {
		check(err)
		n++
	}
	return n
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
