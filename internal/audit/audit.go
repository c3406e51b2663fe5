// Package audit makes reports and OSCAL documents, for the command line, the server, the library and the offline page.
//
// Documents are made from evidence that has been through the verifier, and never from the database. So a caller
// first opens [Records], with [OpenFile] or with package operator, and then writes documents about them:
//
//	records, err := audit.OpenFile(ctx, "q2.zip", opts)
//	...
//	defer records.Close()
//	assessed, err := audit.Report(ctx, records, page, audit.ReportOptions{})
//
// Records that do not verify are no error: their documents say so, show no activity and satisfy no control.
//
// It links no ledger, so that it runs in a browser.
package audit

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/verify"
)

// Assessed is the judgement that documents state.
type Assessed struct {
	*assess.Assessment
	// Warnings says, for people, where the documents may not hold what they expect.
	Warnings []string
}

// Verdict returns the verdict on the records. It is "not-established" while a required signature is pending.
func (a Assessed) Verdict() string { return a.Evidence.Anchor.Integrity }

// Controls returns the status of each control, by its id.
func (a Assessed) Controls() map[string]string {
	controls := map[string]string{}
	for _, f := range a.Findings {
		controls[f.ID] = string(f.Status)
	}
	return controls
}

func assessedBy(s *report.Survey) Assessed {
	assessed := Assessed{Assessment: s.Assessment}
	checked := s.Evidence.Report
	// Records that did not verify have not been read, and may hold any action.
	wasRead := checked.Verdict == verify.Verified
	isEmpty := len(checked.Ranges) == 0 && checked.TotalFindings == 0
	if s.Activity.Actions == 0 && (wasRead || isEmpty) {
		assessed.Warnings = []string{"there is no record of any action, so no control is satisfied."}
	}
	return assessed
}

// BuiltInFramework returns a framework that comes with deedlog.
func BuiltInFramework(id string) (*assess.Framework, error) {
	file := assess.File(id)
	if file == nil {
		return nil, errkind.Invalid.Errorf("%q is none of the frameworks %s", id, strings.Join(assess.BuiltIn(), ", "))
	}
	return assess.Parse(file)
}

// BuiltInFrameworks returns all that come with deedlog. They are shared, and must not be changed.
var BuiltInFrameworks = sync.OnceValues(func() (all []*assess.Framework, err error) {
	for _, id := range assess.BuiltIn() {
		framework, err := BuiltInFramework(id)
		if err != nil {
			return nil, err
		}
		all = append(all, framework)
	}
	return all, nil
})

// A reading is one pass over the records.
type reading struct {
	framework *assess.Framework
	pick      *evidence.Picker
	tables    *report.CSV   // may be nil
	rules     *rules.Engine // may be nil
	progress  func(done, total int64)
}

// survey reads the records, and judges a framework on them.
func (r *Records) survey(ctx context.Context, how reading) (*report.Survey, error) {
	watched := *r.Evidence // a copy, so that several readings can be under way
	watched.Progress = how.progress
	assessment := &assess.Assessment{
		Evidence:   &watched,
		Framework:  how.framework,
		At:         time.Now(),
		ByOperator: r.ByOperator,
	}
	return report.Read(ctx, assessment, how.pick, how.tables, how.rules)
}

// A Stage is one pass over the records, as people are told of it.
type Stage string

// The stages, in order.
const (
	Exporting Stage = "Exporting"
	Verifying Stage = "Verifying"
	Reading   Stage = "Reading"
)
