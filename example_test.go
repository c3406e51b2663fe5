package deedlog_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/verify"
)

// Record a run, export it, and verify the export as an auditor would.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)

	check(deedlog.Init(ctx, dir, "example"))
	ledger, err := deedlog.Open(ctx, dir, deedlog.Options{})
	check(err)
	defer ledger.Close()

	run, err := ledger.OpenRun(ctx, "acme", deedlog.RunOptions{Session: "s1"})
	check(err)
	_, err = run.Add(ctx, deedlog.Step{
		Kind:    deedlog.ToolCall,
		Time:    time.Now(),
		Name:    "Bash",
		Content: map[string][]byte{"command": []byte("rm -r build")},
	})
	check(err)
	_, err = run.Seal(ctx, "closed")
	check(err)

	evidence := filepath.Join(dir, "evidence.zip")
	_, err = ledger.Export(ctx, evidence, deedlog.ExportOptions{})
	check(err)
	trust, err := ledger.Trust(ctx)
	check(err)
	report, err := verify.Path(ctx, evidence, verify.Options{Trust: trust})
	check(err)
	fmt.Println(report.Verdict, report.Ranges["acme"].SealedRuns)
	// Output: verified 1
}

// A payment and its record commit together. The second payment cannot be
// recorded, so it does not happen, although the code ignores the error.
func ExampleLedger_Mutate() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	check(deedlog.Init(ctx, dir, "example"))
	ledger, err := deedlog.Open(ctx, dir, deedlog.Options{})
	check(err)
	defer ledger.Close()

	pay := func(invoice, actor string) error {
		return ledger.Mutate(ctx, "acme", func(ctx context.Context, tx *deedlog.Tx) error {
			_, _ = tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS payments (invoice TEXT)`)
			_, _ = tx.ExecContext(ctx, `INSERT INTO payments VALUES ($1)`, invoice)
			_, _ = tx.Append(deedlog.Event{
				Actor: actor, ActorKind: "agent", Action: "invoice.pay", TargetKind: "invoice", TargetID: invoice,
			})
			return nil
		})
	}
	fmt.Println(pay("17", "agent-7"))
	fmt.Println(pay("18", ""))

	var payments int
	check(ledger.QueryRowContext(ctx, `SELECT count(*) FROM payments`).Scan(&payments))
	fmt.Println("payments:", payments)
	// Output:
	// <nil>
	// the transaction was rolled back: actor is missing
	// payments: 1
}

// The operator makes the package that `deedlog package` does, and the auditor makes a report of their own from it.
func ExampleLedger_StandardPackage() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	check(deedlog.Init(ctx, dir, "example"))
	ledger, err := deedlog.Open(ctx, dir, deedlog.Options{})
	check(err)
	defer ledger.Close()
	_, err = ledger.Append(ctx, "acme", deedlog.Event{Actor: "agent-7", ActorKind: "agent", Action: "invoice.pay"})
	check(err)

	path := filepath.Join(dir, "package.zip")
	opts := deedlog.PackageOptions{Period: "2020-01-01..2999-01-01", Framework: "nist-800-53"}
	packaged, err := ledger.StandardPackage(ctx, "acme", path, opts)
	check(err)
	fmt.Println("the period goes on:", packaged.Interim)

	trust, err := ledger.Trust(ctx)
	check(err)
	reported, err := deedlog.ReportEvidence(ctx, "acme", path, verify.Options{Trust: trust}, io.Discard, deedlog.ReportOptions{})
	check(err)
	fmt.Println("verdict:", reported.Verdict)
	fmt.Println("AU-11, retention:", reported.Controls["au-11"])
	// Output:
	// the period goes on: true
	// verdict: verified
	// AU-11, retention: gap
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
