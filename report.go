package deedlog

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// ReportOptions says what a report is about.
type ReportOptions = record.ReportOptions

// Reported says what a report states.
type Reported struct {
	// Verdict is the one on the records.
	Verdict verify.Verdict
	// Controls has each control's status by its id: "satisfied", "partial", "by-design", "gap" or "unmapped".
	Controls map[string]string
	// Warnings says, for people, where the report may not hold what they expect.
	Warnings []string
}

// StandardPackage is [Ledger.Package] with the documents that the command line makes: the report, CSV,
// OSCAL and instructions. opts.Framework is the id of a built-in framework, and opts.Documents must be nil.
// It seals no idle run, which [Ledger.SealIdle] does.
func (l *Ledger) StandardPackage(ctx context.Context, tenant, path string, opts PackageOptions) (Packaged, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Packaged{}, err
	}
	if opts.Documents != nil {
		return Packaged{}, errkind.Invalid.Errorf("a standard package has its own documents, and takes no others")
	}
	framework, err := audit.BuiltInFramework(opts.Framework)
	if err != nil {
		return Packaged{}, err
	}
	packaged, assessed, err := operator.Package(ctx, t, path, operator.PackageOptions{
		Period:       opts.Period,
		Framework:    framework,
		WithholdMeta: opts.WithholdMeta,
		Checkpoints:  opts.Checkpoints,
		Progress:     func(audit.Stage) func(done, total int64) { return opts.Progress },
	})
	if err != nil {
		return Packaged{}, err
	}
	packaged.Warnings = append(packaged.Warnings, assessed.Warnings...)
	return packaged, nil
}

// Report exports a tenant, verifies that against the ledger's own keys, and writes one HTML page about it.
// Records that do not verify are no error: the page says so and shows no activity, so look at the verdict.
func (l *Ledger) Report(ctx context.Context, tenant string, w io.Writer, opts ReportOptions) (Reported, error) {
	t, err := l.tenant(tenant)
	if err != nil {
		return Reported{}, err
	}
	return writeReport(ctx, w, opts, func() (*audit.Records, error) {
		return operator.OpenTenant(ctx, t, operator.OpenOptions{Period: opts.Period, Progress: opts.Progress})
	})
}

// ReportEvidence is [Ledger.Report] for the archive or package at path, which it verifies against what the
// auditor holds. tenant may be empty if the evidence has only one. A period or a progress callback in
// opts replaces the one in held.
func ReportEvidence(ctx context.Context, tenant, path string, held verify.Options, w io.Writer, opts ReportOptions) (Reported, error) {
	held.Period = cmp.Or(opts.Period, held.Period)
	if opts.Progress != nil {
		held.Progress = opts.Progress
	}
	return writeReport(ctx, w, opts, func() (*audit.Records, error) {
		return audit.OpenFile(ctx, path, evidence.Options{Options: held, Tenant: tenant})
	})
}

// writeReport refuses an unknown framework before it opens the records, which may take long.
func writeReport(ctx context.Context, w io.Writer, opts ReportOptions, open func() (*audit.Records, error)) (_ Reported, err error) {
	shown := audit.ReportOptions{Progress: opts.Progress}
	if opts.Framework != "" {
		shown.Framework, err = audit.BuiltInFramework(opts.Framework)
		if err != nil {
			return Reported{}, err
		}
	}
	records, err := open()
	if err != nil {
		return Reported{}, err
	}
	defer records.Close()
	assessed, err := audit.Report(ctx, records, w, shown)
	if err != nil {
		return Reported{}, err
	}
	return Reported{
		Verdict:  verify.Verdict(assessed.Verdict()),
		Controls: assessed.Controls(),
		Warnings: slices.Concat(records.Warnings, assessed.Warnings),
	}, nil
}
