package operator

import (
	"context"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// PackageOptions says what goes into a package.
type PackageOptions struct {
	// Period and Framework are required.
	Period    string
	Framework *assess.Framework
	// WithholdMeta and Checkpoints are as in [record.ExportOptions].
	WithholdMeta bool
	Checkpoints  [][]byte
	Timelines    audit.Selection
	// Rules, if set, are a team's own, and are applied beside the built-in ones. The package holds their file.
	Rules *rules.Engine
	// SSP is as in [oscal.Links].
	SSP string
	// Progress, if set, is called as each stage begins. What it returns is told how far that stage has come.
	Progress func(audit.Stage) func(done, total int64)
}

func (opts PackageOptions) begin(stage audit.Stage) func(done, total int64) {
	if opts.Progress == nil {
		return nil
	}
	return opts.Progress(stage)
}

// Package writes one zip file with a period's archive, its report, CSV, OSCAL and instructions, and records
// the event that seals it. If the archive does not verify, it returns an [audit.UnverifiedError] and seals nothing.
func Package(ctx context.Context, t *ledger.Tenant, path string, opts PackageOptions) (record.Packaged, audit.Assessed, error) {
	if opts.Framework == nil {
		return record.Packaged{}, audit.Assessed{}, errkind.Invalid.Errorf("a package needs a framework")
	}
	if err := opts.Timelines.Check(); err != nil {
		return record.Packaged{}, audit.Assessed{}, err
	}
	var assessed audit.Assessed
	// The documents are made from the very archive that they go with.
	documents := func(archive string, interim bool, dir string) error {
		ev, err := verifyOwn(ctx, local{t}, archive, evidence.Options{
			Options: verify.Options{Period: opts.Period, Progress: opts.begin(audit.Verifying)},
			Interim: interim,
		})
		if err != nil {
			return err
		}
		records := &audit.Records{Evidence: ev, ByOperator: true}
		defer records.Close()
		if err := records.Check("no package is sealed"); err != nil {
			return err
		}
		shown := audit.ReportOptions{
			Framework: opts.Framework,
			Timelines: opts.Timelines,
			Rules:     opts.Rules,
			Progress:  opts.begin(audit.Reading),
		}
		assessed, err = audit.WriteDocuments(ctx, records, dir, shown, opts.SSP)
		return err
	}
	packaged, err := export.PackageVerifiedByDocuments(ctx, t, path, record.PackageOptions{
		Period:       opts.Period,
		WithholdMeta: opts.WithholdMeta,
		Checkpoints:  opts.Checkpoints,
		Progress:     opts.begin(audit.Exporting),
		Framework:    opts.Framework.ID,
		Documents:    documents,
	})
	if err != nil {
		return record.Packaged{}, audit.Assessed{}, err
	}
	return packaged, assessed, nil
}
