package audit

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// A Stage is one pass over a package's events, as people are told of it.
type Stage string

// The stages, in order.
const (
	Exporting Stage = "Exporting"
	Verifying Stage = "Verifying"
	Reading   Stage = "Reading"
)

// PackageOptions says what goes into a package.
type PackageOptions struct {
	// Period and Framework are required.
	Period    string
	Framework *assess.Framework
	// WithholdMeta and Checkpoints are as in [record.ExportOptions].
	WithholdMeta bool
	Checkpoints  [][]byte
	Timelines    Selection
	// Rules, if set, are a team's own, and are applied beside the built-in ones. The package holds their file.
	Rules *rules.Engine
	// SSP is as in [oscal.Links].
	SSP string
	// Progress, if set, is called as each stage begins. What it returns is told how far that stage has come.
	Progress func(Stage) func(done, total int64)
}

func (opts PackageOptions) begin(stage Stage) func(done, total int64) {
	if opts.Progress == nil {
		return nil
	}
	return opts.Progress(stage)
}

// Package writes one zip file with a period's archive, its report, CSV, OSCAL and instructions, and records
// the event that seals it. If the archive does not verify, it returns an [UnverifiedError] and seals nothing.
func Package(ctx context.Context, t *ledger.Tenant, path string, opts PackageOptions) (record.Packaged, Assessed, error) {
	if opts.Framework == nil {
		return record.Packaged{}, Assessed{}, errkind.Invalid.Errorf("a package needs a framework")
	}
	if err := opts.Timelines.Check(); err != nil {
		return record.Packaged{}, Assessed{}, err
	}
	var assessed Assessed
	// The documents are made from the very archive that they go with.
	documents := func(archive string, interim bool, dir string) error {
		ev, err := verifyOwn(ctx, local{t}, archive, evidence.Options{
			Options: verify.Options{Period: opts.Period, Progress: opts.begin(Verifying)},
			Interim: interim,
		})
		if err != nil {
			return err
		}
		records := &Records{Evidence: ev, byOperator: true}
		defer records.Close()
		if err := records.Check("no package is sealed"); err != nil {
			return err
		}
		assessed, err = writeDocuments(ctx, records, dir, opts)
		return err
	}
	packaged, err := export.PackageVerifiedByDocuments(ctx, t, path, record.PackageOptions{
		Period:       opts.Period,
		WithholdMeta: opts.WithholdMeta,
		Checkpoints:  opts.Checkpoints,
		Progress:     opts.begin(Exporting),
		Framework:    opts.Framework.ID,
		Documents:    documents,
	})
	if err != nil {
		return record.Packaged{}, Assessed{}, err
	}
	return packaged, assessed, nil
}

func writeDocuments(ctx context.Context, records *Records, dir string, opts PackageOptions) (_ Assessed, err error) {
	const instructionsFile, frameworkFile, rulesFile = "README.txt", "framework.toml", "rules.toml"
	names := []string{instructionsFile, frameworkFile, format.PackageReport, CallsFile, FindingsFile, EventsFile, StepsFile}
	if opts.Rules != nil {
		names = append(names, rulesFile)
	}
	firstModel := len(names)
	for _, name := range oscal.Files(opts.SSP) {
		names = append(names, path.Join(format.PackageOSCAL, name))
	}
	files := folder{}
	defer func() { err = errors.Join(err, files.close()) }()
	for _, name := range names {
		if err := files.create(dir, name); err != nil {
			return Assessed{}, err
		}
	}

	s, err := writeReport(ctx, records, files[format.PackageReport], ReportOptions{
		Framework: opts.Framework,
		Timelines: opts.Timelines,
		Rules:     opts.Rules,
		Tables:    &Tables{Calls: files[CallsFile], Findings: files[FindingsFile], Events: files[EventsFile], Steps: files[StepsFile]},
		Progress:  opts.begin(Reading),
	})
	if err != nil {
		return Assessed{}, err
	}
	if _, err := files[frameworkFile].Write(opts.Framework.File); err != nil {
		return Assessed{}, err
	}
	if opts.Rules != nil {
		if _, err := files[rulesFile].Write(opts.Rules.File); err != nil {
			return Assessed{}, err
		}
	}
	if err := s.WriteInstructions(files[instructionsFile]); err != nil {
		return Assessed{}, err
	}
	var models []io.Writer
	for _, name := range names[firstModel:] {
		models = append(models, files[name])
	}
	links := oscal.Links{Archive: "../" + format.PackageArchive + "/" + records.ManifestName, SSP: opts.SSP}
	return assessedBy(s), oscal.Write(s.Assessment, links, models)
}

// A folder holds a package's open documents, by their names in it.
type folder map[string]*os.File

func (f folder) create(dir, name string) error {
	where := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(where), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(where, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	f[name] = file
	return nil
}

func (f folder) close() (err error) {
	for _, file := range f {
		err = errors.Join(err, file.Close())
	}
	return err
}
