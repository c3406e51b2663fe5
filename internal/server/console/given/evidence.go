package given

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/server/console/verdict"
	"github.com/deedlog/deedlog/internal/verifier/explain"
)

type evidenceView struct {
	*judged
	Fingerprint string
	Standing    []page.Status
	// Sections is empty in the offline page.
	Sections []explain.Section
	// Cover is the size of the checkpoint over the evidence, which CoverKeys have signed.
	Cover     uint64
	CoverKeys []string
	// OwnFramework is the id of a package's framework if that is the operator's own, which is not judged here.
	OwnFramework string
}

// judged is what the screen keeps of a reading of the records.
type judged struct {
	Origin      string
	Checkpoints uint64
	Anchors     []report.AnchorRow
	Controls    *verdict.Controls
}

func (c *Console) showEvidence(v *page.Visit) (err error) {
	view := evidenceView{Fingerprint: c.Records.Report.TrustFingerprint, Standing: c.standing(), OwnFramework: c.ownFramework()}
	view.judged, err = c.judge(v.Context())
	if err != nil {
		return err
	}
	view.Cover, view.CoverKeys, _ = c.Records.Cover()
	if !c.IsInPage {
		_, view.Sections = explain.Outline(c.Records.Report)
	}
	return v.Render(templates, page.Page{Template: "evidence", Title: "Evidence", Tab: "evidence", Data: view})
}

// judge reads the records the first time that it is asked.
func (c *Console) judge(ctx context.Context) (*judged, error) {
	c.judging.Lock()
	defer c.judging.Unlock()
	if c.judged != nil {
		return c.judged, nil
	}
	framework, err := audit.BuiltInFramework(c.defaultFramework())
	if err != nil {
		return nil, err
	}
	survey, err := audit.Survey(ctx, c.Records, framework, c.Progress)
	if err != nil {
		return nil, err
	}
	anchors := survey.LatestAnchors()
	slices.Reverse(anchors)
	c.judged = &judged{
		Origin:      survey.Origin(),
		Checkpoints: survey.Checkpoints(),
		Anchors:     anchors,
		Controls:    verdict.ControlsOf(survey.Assessment),
	}
	return c.judged, nil
}
