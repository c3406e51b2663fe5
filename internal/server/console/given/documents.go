package given

import (
	"io"
	"net/url"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/oscal"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// This file makes what `deedlog report` and `deedlog oscal` make from the same evidence.

func (c *Console) reportOptions(v *page.Visit) (opts audit.ReportOptions, err error) {
	asked, err := drawOf(v)
	if err != nil {
		return opts, err
	}
	if asked.Size > 0 && asked.Seed == "" {
		return opts, errkind.Invalid.Errorf("a sample needs a seed")
	}
	if asked.Size > 0 {
		opts.Timelines = audit.SampledRuns(asked.Size, asked.Seed)
	}
	opts.Progress = c.Progress
	opts.Framework, err = c.chosenFramework(v)
	return opts, err
}

// fileName keeps apart the documents of an archive's tenants.
func (c *Console) fileName(document string) string {
	if len(c.Records.Report.Ranges) > 1 {
		return "deedlog-" + c.Records.Tenant + "-" + document
	}
	return "deedlog-" + document
}

func (c *Console) saveReport(v *page.Visit) error {
	opts, err := c.reportOptions(v)
	if err != nil {
		return err
	}
	v.Download(c.fileName("report.html"), "text/html; charset=utf-8")
	_, err = audit.Report(v.Context(), c.Records, v, opts)
	return err
}

func (c *Console) saveTables(v *page.Visit) error {
	opts, err := c.reportOptions(v)
	if err != nil {
		return err
	}
	var tables bundle
	opts.Tables = &audit.Tables{
		Calls:    tables.create(audit.CallsFile),
		Findings: tables.create(audit.FindingsFile),
		Events:   tables.create(audit.EventsFile),
		Steps:    tables.create(audit.StepsFile),
		Coverage: tables.create(audit.CoverageFile),
	}
	if _, err := audit.Report(v.Context(), c.Records, io.Discard, opts); err != nil {
		return err
	}
	v.Download(c.fileName("tables.zip"), "application/zip")
	return tables.writeZip(v)
}

func (c *Console) saveOSCAL(v *page.Visit) error {
	framework, err := c.chosenFramework(v)
	if err != nil {
		return err
	}
	var models bundle
	var files []io.Writer
	for _, name := range oscal.Files("") {
		files = append(files, models.create(name))
	}
	// The link holds if the documents are unpacked into a folder beside the evidence.
	beside := url.URL{Path: "../" + c.Name}
	opts := audit.OSCALOptions{Framework: framework, Links: oscal.Links{Archive: beside.String()}, Progress: c.Progress}
	if _, err := audit.OSCAL(v.Context(), c.Records, files, opts); err != nil {
		return err
	}
	v.Download(c.fileName("oscal.zip"), "application/zip")
	return models.writeZip(v)
}
