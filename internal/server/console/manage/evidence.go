package manage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/explain"
)

type evidenceScreen struct {
	screen
	Standing    []page.Status
	IsChecking  bool
	Checkpoints []*checkpointRow
	// Either Fingerprint or NoTrust is set.
	Fingerprint, NoTrust string

	Period, Framework string
	Periods           []string
	Frameworks        []*assess.Framework

	Jobs      []jobView
	IsWorking bool
	Controls  *verdict.Controls
}

type checkpointRow struct {
	Size    uint64
	At      time.Time
	Anchors []string
}

func (s *Screens) showEvidence(v visit) error { return s.renderEvidence(v, new(evidenceScreen)) }

func (s *Screens) renderEvidence(v visit, e *evidenceScreen) error {
	standing, latest, err := s.standing(v)
	if err != nil {
		return err
	}
	e.Standing = standing
	e.IsChecking = standing[0].Busy
	e.Checkpoints = checkpointRows(latest)
	e.Fingerprint, err = trustFingerprint(v)
	if err != nil {
		s.background.log.Error("the console has no trust file to give", "error", err)
		e.NoTrust = v.explain(err)
	}

	e.Periods = recentPeriods(time.Now().UTC())
	e.Period = cmp.Or(v.Value("period"), e.Periods[0])
	e.Framework = cmp.Or(v.Value("framework"), audit.DefaultFramework)
	e.Frameworks, err = audit.BuiltInFrameworks()
	if err != nil {
		return err
	}

	if err := s.discardOutdated(v); err != nil {
		return err
	}
	for _, j := range s.jobs.of(v.tenant.Name(), packageJob, assessmentJob) {
		view := j.viewFor(v)
		e.Jobs = append(e.Jobs, view)
		e.IsWorking = e.IsWorking || view.IsRunning
		if view.IsDone && e.Controls == nil {
			e.Controls = j.controls
		}
	}
	return v.Render(templates, page.Page{Template: "evidence", Title: "Evidence", Tab: "evidence", Status: e.status(), Data: e})
}

// checkpointRows puts each anchor beside its checkpoint, newest first.
func checkpointRows(latest []anchoring.Checked) []*checkpointRow {
	bySize := map[uint64]*checkpointRow{}
	for _, c := range latest {
		if bySize[c.Size] == nil {
			bySize[c.Size] = &checkpointRow{Size: c.Size, At: c.At}
		}
		if row := bySize[c.Size]; c.Type != "" {
			row.Anchors = append(row.Anchors, explain.Anchor(c.Attested, c.Signatures.Witnesses))
		}
	}
	return slices.SortedFunc(maps.Values(bySize), func(a, b *checkpointRow) int { return cmp.Compare(b.Size, a.Size) })
}

func trustFingerprint(v visit) (string, error) {
	file, err := v.tenant.Trust(v.Context())
	if err != nil {
		return "", err
	}
	_, fingerprint, err := format.ParseTrust(file)
	return fingerprint.String(), err
}

func downloadTrust(v visit) error {
	file, err := v.tenant.Trust(v.Context())
	if err != nil {
		return err
	}
	v.Download("trust.json", "application/json")
	_, err = v.Write(file)
	return err
}

// recentPeriods returns this month, quarter and year, each followed by the one before it.
func recentPeriods(now time.Time) []string {
	month := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	quarterOf := func(t time.Time) string { return fmt.Sprintf("%d-Q%d", t.Year(), (t.Month()+2)/3) }
	return []string{
		month.Format("2006-01"), month.AddDate(0, -1, 0).Format("2006-01"),
		quarterOf(month), quarterOf(month.AddDate(0, -3, 0)),
		month.Format("2006"), month.AddDate(-1, 0, 0).Format("2006"),
	}
}

func (s *Screens) startEvidence(v visit) error {
	err := s.startEvidenceJob(v)
	if err == nil {
		return v.Redirect(page.Link("evidence", "period", v.Value("period"), "framework", v.Value("framework"), "withhold", v.Value("withhold")))
	}
	e := new(evidenceScreen)
	if err := e.refuse(err); err != nil {
		return err
	}
	return s.renderEvidence(v, e)
}

func (s *Screens) startEvidenceJob(v visit) (err error) {
	opts := operator.PackageOptions{Period: v.Value("period"), WithholdMeta: v.Value("withhold") != ""}
	if _, err := format.ParsePeriod(opts.Period); err != nil {
		return errkind.Invalid.Mark(err)
	}
	if held := v.Value("checkpoint"); held != "" {
		opts.Checkpoints = [][]byte{[]byte(held)}
	}
	opts.Framework, err = audit.BuiltInFramework(v.Value("framework"))
	if err != nil {
		return err
	}
	j, work := &job{kind: packageJob, Title: "Package for " + opts.Period}, makePackage
	switch {
	case v.Value("make") == "assessment":
		j, work = &job{kind: assessmentJob, Title: "Assessment of " + opts.Period}, assessControls
	case opts.WithholdMeta:
		j.Title += ", without details"
	}
	return s.jobs.start(v, j, func(ctx context.Context) error { return work(ctx, v.tenant, j, opts) })
}

func (s *Screens) discardEvidence(v visit) error {
	j, err := s.jobs.named(v, packageJob, assessmentJob)
	if err != nil {
		return err
	}
	s.jobs.discard(j)
	return v.Redirect("evidence")
}
