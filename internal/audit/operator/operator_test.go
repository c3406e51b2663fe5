package operator

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/ledger/rekey"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

const always = "2020-01-01..2999-01-01"

// withRun returns a tenant whose run 1 has one step, and is sealed.
func withRun(t *testing.T) *ledger.Tenant {
	host := scratch.NewTenant(t)
	run := Must(host.OpenRun(t.Context(), record.RunOptions{Session: "s1"}))
	Must(host.Add(t.Context(), run, record.Step{Kind: record.ToolCall, Name: "Bash"}))
	Must(host.Seal(t.Context(), run, "closed"))
	return host
}

func asToken(t *testing.T, host *ledger.Tenant) *ledger.Tenant {
	_, token, err := host.CreateToken(t.Context(), "ana@example.com", record.ScopeAdmin)
	OK(t, err)
	return Must(host.Log().Ledger.Tenant(host.Name(), ledger.Bearer(token)))
}

func opened(t *testing.T, tenant *ledger.Tenant) *audit.Records {
	records := Must(OpenTenant(t.Context(), tenant, OpenOptions{}))
	t.Cleanup(records.Close)
	return records
}

func TestAPackageThatATokenMakesVerifies(t *testing.T) {
	ctx, host := t.Context(), withRun(t)
	engine := host.Log().Ledger
	// After a rotation the whole ledger's trust file names every tenant, and so differs from a token's.
	Must(Must(engine.Tenant("other", ledger.Host())).Append(ctx, record.Event{Actor: "a", ActorKind: "agent", Action: "x.y"}))
	OK(t, rekey.Rotate(ctx, engine))
	tenant := asToken(t, host)

	var stages []audit.Stage
	path := filepath.Join(t.TempDir(), "package.zip")
	_, assessed, err := Package(ctx, tenant, path, PackageOptions{
		Period:    always,
		Framework: Must(audit.BuiltInFramework("soc2")),
		Progress: func(stage audit.Stage) func(done, total int64) {
			stages = append(stages, stage)
			return func(int64, int64) {}
		},
	})
	OK(t, err)
	Equal(t, fmt.Sprint(stages), "[Exporting Verifying Reading]", "the stages")
	Equal(t, assessed.Activity.ToolCalls, 1, "the calls")

	report := Must(verify.Path(ctx, path, verify.Options{Trust: Must(tenant.Trust(ctx))}))
	Equal(t, report.Verdict, verify.Verified, "the verdict")
	Equal(t, report.Package.Framework, "soc2", "the framework")
	Equal(t, assessed.Evidence.Report.TrustFingerprint, report.TrustFingerprint, "the fingerprint that the documents state")
	whole := Must(verify.Path(ctx, path, verify.Options{Trust: Must(engine.Trust(ctx))}))
	Equal(t, whole.Verdict, verify.Verified, "the verdict under the whole ledger's trust file")
	Equal(t, whole.TrustFingerprint == report.TrustFingerprint, false, "the two trust files are the same")

	zipped := Must(zip.OpenReader(path))
	defer zipped.Close()
	Equal(t, fmt.Sprint(Must(fs.Glob(zipped, "*"))),
		"[README.txt archive calls.csv coverage.csv deedlog-package.json events.csv findings.csv framework.toml oscal report.html steps.csv]", "the files")
	Equal(t, len(Must(fs.Glob(zipped, "oscal/*"))), len(oscal.Files("")), "the audit.OSCAL documents")
}

// A signature is in no hash, so only a check of that very signature shows the damage.
func TestNoPackageIsSealedOverADamagedSignature(t *testing.T) {
	ctx, dir, out := t.Context(), t.TempDir(), t.TempDir()
	OK(t, ledger.Init(ctx, dir, "example"))
	host := scratch.Tenant(t, dir, "", "default")
	for range 3 {
		Must(host.Append(ctx, record.Event{Actor: "a", ActorKind: "agent", Action: "x.y"}))
	}
	Must(anchoring.Checkpoint(ctx, host, record.CheckpointOptions{}))
	OK(t, ExecIn(dir, `DROP TRIGGER deedlog_events_are_fixed`))
	OK(t, ExecIn(dir, `UPDATE deedlog_events SET sig = zeroblob(64) WHERE seq = 2`))

	_, _, err := Package(ctx, host, filepath.Join(out, "p.zip"), PackageOptions{Period: always, Framework: Must(audit.BuiltInFramework("soc2"))})
	Refused(t, err, "so no package is sealed")
	_, err = export.Package(ctx, host, filepath.Join(out, "own.zip"), record.PackageOptions{
		Period:    always,
		Documents: func(string, bool, string) error { return nil },
	})
	Refused(t, err, "nothing is exported")
	Equal(t, len(Must(os.ReadDir(out))), 0, "the files that are left")
	for range host.Events(ctx, record.EventFilter{Action: "deedlog.package"}) {
		t.Error("a seal is recorded")
	}
}

func TestAReportOfATenant(t *testing.T) {
	temporary := t.TempDir()
	tenant := asToken(t, withRun(t))
	t.Setenv("TMPDIR", temporary)
	records := opened(t, tenant)
	var page, calls, events, steps bytes.Buffer
	tables := &audit.Tables{Calls: &calls, Findings: io.Discard, Events: &events, Steps: &steps, Coverage: io.Discard}
	assessed := Must(audit.Report(t.Context(), records, &page, audit.ReportOptions{Tables: tables}))
	Equal(t, assessed.Verdict()+" "+assessed.Framework.ID, "verified nist-800-53", "the verdict and the framework")
	Equal(t, strings.Contains(page.String(), "Bash"), true, "the page shows the call")
	Equal(t, strings.Count(steps.String(), "\n"), 2, "the lines of steps.csv")
	Equal(t, strings.Count(calls.String(), "\n"), 2, "the lines of calls.csv")

	_, err := audit.Report(t.Context(), records, io.Discard, audit.ReportOptions{Timelines: audit.NamedRuns([]uint64{1, 7})})
	Refused(t, err, "run 7 is not among these records")
	Equal(t, errors.Is(err, record.ErrNotFound), true, "the error is ErrNotFound")
	_, err = audit.Report(t.Context(), records, io.Discard, audit.ReportOptions{Timelines: audit.NewestRuns(1001)})
	Equal(t, errors.Is(err, record.ErrInvalid), true, "too many timelines are ErrInvalid")

	Equal(t, len(Must(os.ReadDir(temporary))), 1, "the temporary folders while the records are open")
	records.Close()
	Equal(t, len(Must(os.ReadDir(temporary))), 0, "the temporary folders afterwards")
}

func TestAnEmptyLedgerHasAVerdictAndNoFinding(t *testing.T) {
	records := opened(t, scratch.NewTenant(t))
	OK(t, records.Check("nothing is listed"))
	assessed := Must(audit.Report(t.Context(), records, io.Discard, audit.ReportOptions{}))
	Equal(t, assessed.Verdict(), "not-established", "the verdict")
	Equal(t, fmt.Sprint(assessed.Warnings), "[there is no record of any action, so no control is satisfied.]", "the warnings")
}

func TestEvidenceUnderAnotherLedgersKeysSatisfiesNothing(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "archive.zip")
	Must(OpenTenant(ctx, withRun(t), OpenOptions{Keep: path})).Close()
	for what, trust := range map[string][]byte{"another ledger's keys": Must(withRun(t).Trust(ctx)), "no keys": nil} {
		records := Must(audit.OpenFile(ctx, path, evidence.Options{Options: verify.Options{Trust: trust}}))
		defer records.Close()
		var page strings.Builder
		assessed := Must(audit.Report(ctx, records, &page, audit.ReportOptions{}))
		Equal(t, assessed.Verdict() == "verified", false, "it verifies under "+what)
		Equal(t, assessed.Count(assess.Satisfied), 0, "the controls that are satisfied under "+what)
		Equal(t, strings.Contains(page.String(), "Bash"), false, "the page shows the call under "+what)
		Equal(t, fmt.Sprint(assessed.Warnings), "[]", "the warnings under "+what)
		if trust != nil {
			_, isTyped := errors.AsType[*audit.UnverifiedError](records.Check("nothing is listed"))
			Equal(t, isTyped, true, "the check gives an audit.UnverifiedError")
		}
	}
	_, err := audit.OpenFile(ctx, path+".missing", evidence.Options{})
	Equal(t, errors.Is(err, record.ErrNotFound), true, "a missing file is ErrNotFound")
}

func TestAPackageOfTheOperatorsOwnFramework(t *testing.T) {
	ctx, host, path := t.Context(), withRun(t), filepath.Join(t.TempDir(), "package.zip")
	own := Must(assess.Parse(bytes.Replace(assess.File("soc2"), []byte(`"soc2"`), []byte(`"own"`), 1)))
	_, _, err := Package(ctx, host, path, PackageOptions{Period: always, Framework: own})
	OK(t, err)
	records := Must(audit.OpenFile(ctx, path, evidence.Options{Options: verify.Options{Trust: Must(host.Trust(ctx))}}))
	defer records.Close()
	_, err = audit.Report(ctx, records, io.Discard, audit.ReportOptions{})
	Refused(t, err, `the operator's own framework, "own"`)
	Equal(t, Must(audit.Report(ctx, records, io.Discard, audit.ReportOptions{Framework: own})).Verdict(), "verified", "the verdict")
}
