package audit

import (
	"context"
	"io"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// DefaultFramework is the one to judge where none is named.
const DefaultFramework = "nist-800-53"

// The names of a report's tables, as files.
const (
	CallsFile    = "calls.csv"
	FindingsFile = "findings.csv"
	EventsFile   = "events.csv"
	StepsFile    = "steps.csv"
	CoverageFile = "coverage.csv"
)

// Tables are where a report's CSV goes.
type Tables struct{ Calls, Findings, Events, Steps, Coverage io.Writer }

// ReportOptions says what a report shows. The zero value is valid.
type ReportOptions struct {
	// Framework has the controls to judge. By default it is a package's own, or else nist-800-53.
	Framework *assess.Framework
	Timelines Selection
	// Rules, if set, are a team's own, and are applied beside the built-in ones.
	Rules *rules.Engine
	// Tables, if set, get a row for each tool call, each finding, each event, each step, and each person and host.
	Tables *Tables
	// Progress, if set, is told how many events have been read.
	Progress func(done, total int64)
}

// Report writes one HTML page about the records.
func Report(ctx context.Context, records *Records, page io.Writer, opts ReportOptions) (Assessed, error) {
	s, err := writeReport(ctx, records, page, opts)
	if err != nil {
		return Assessed{}, err
	}
	return assessedBy(s), nil
}

// Survey reads the records and judges a framework on them, as [Report] does, and writes nothing. progress may be nil.
func Survey(ctx context.Context, records *Records, framework *assess.Framework, progress func(done, total int64)) (*report.Survey, error) {
	return records.survey(ctx, reading{framework: framework, pick: NewestRuns(0).newPicker(), progress: progress})
}

func writeReport(ctx context.Context, records *Records, page io.Writer, opts ReportOptions) (_ *report.Survey, err error) {
	timelines := opts.Timelines.orDefault()
	if err := timelines.Check(); err != nil {
		return nil, err
	}
	how := reading{framework: opts.Framework, pick: timelines.newPicker(), rules: opts.Rules, progress: opts.Progress}
	if how.framework == nil {
		how.framework, err = frameworkFor(records)
		if err != nil {
			return nil, err
		}
	}
	if t := opts.Tables; t != nil {
		how.tables, err = report.NewCSV(t.Calls, t.Findings, t.Events, t.Steps, t.Coverage)
		if err != nil {
			return nil, err
		}
	}
	s, err := records.survey(ctx, how)
	if err != nil {
		return nil, err
	}
	if how.tables != nil {
		if err := how.tables.Flush(); err != nil {
			return nil, err
		}
	}
	if records.Verified() {
		if err := timelines.checkFound(how.pick.Runs()); err != nil {
			return nil, err
		}
	}
	return s, s.WriteHTML(page, timelines.how)
}

// frameworkFor returns the framework for a report that names none.
func frameworkFor(records *Records) (*assess.Framework, error) {
	sealed := records.Report.Package
	if sealed == nil {
		return BuiltInFramework(DefaultFramework)
	}
	if assess.File(sealed.Framework) == nil {
		err := errkind.Invalid.Errorf("the package was assessed against the operator's own framework, %.80q", sealed.Framework)
		return nil, remedy.GiveFramework.For(err)
	}
	return BuiltInFramework(sealed.Framework)
}
