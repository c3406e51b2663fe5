package manage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/report"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

// Given is the Evidence screen of an archive or a package. It changes nothing, and keeps nothing open.
type Given struct{ view givenView }

type givenView struct {
	Origin, Fingerprint string
	Standing            []page.Status
	Sections            []explain.Section
	IsVerified          bool

	// Cover is the size of the checkpoint over the evidence, which CoverKeys have signed.
	Cover, Checkpoints uint64
	CoverKeys          []string
	Anchors            []report.AnchorRow
	Controls           *controls
	// OwnFramework is the id of a package's framework if that is the operator's own, which is not judged here.
	OwnFramework string
}

// OfEvidence reads the records once, and needs them no longer. They need not have verified. progress may be nil.
func OfEvidence(ctx context.Context, records *audit.Records, progress func(done, total int64)) (*Given, error) {
	view := givenView{Fingerprint: records.Report.TrustFingerprint, IsVerified: records.Verified()}
	id := audit.DefaultFramework
	if sealed := records.Report.Package; sealed != nil {
		id = sealed.Framework
	}
	if assess.File(id) == nil {
		view.OwnFramework, id = id, audit.DefaultFramework
	}
	framework, err := audit.BuiltInFramework(id)
	if err != nil {
		return nil, err
	}
	survey, err := audit.Survey(ctx, records, framework, progress)
	if err != nil {
		return nil, err
	}
	headline, sections := explain.Outline(records.Report)
	view.Origin = survey.Origin()
	view.Sections = sections
	view.Standing = []page.Status{verdictOn(records, headline)}
	if view.IsVerified {
		view.Standing = append(view.Standing, protectionOfRange(records.Range))
		view.Cover, view.CoverKeys, _ = records.Cover()
		view.Checkpoints = survey.Checkpoints()
		view.Anchors = survey.LatestAnchors()
		slices.Reverse(view.Anchors)
		view.Controls = controlsOf(survey.Assessment)
	}
	return &Given{view}, nil
}

// Routes returns the route of the screen.
func (g *Given) Routes() []page.Route {
	return []page.Route{{Pattern: "GET /evidence", Role: page.Reviewer, Handle: func(v *page.Visit) error {
		return v.Render(templates, page.Page{Template: "given", Title: "Evidence", Tab: "evidence", Data: g.view})
	}}}
}

// Standing gives the verdict on the evidence, and says up to when that was protected from its operator.
func (g *Given) Standing(v *page.Visit) ([]page.Status, error) {
	return withLinks(v, g.view.Standing, "What is proven"), nil
}

// verdictOn takes the verifier's headline, which is a verdict in capitals and a sentence.
func verdictOn(records *audit.Records, headline string) page.Status {
	_, sentence, _ := strings.Cut(headline, ": ")
	status := page.Status{Level: warn, Headline: "Not established", Detail: page.Sentence(sentence)}
	switch {
	case records.Report.Verdict == verify.Failed:
		status.Level, status.Headline = bad, "Failed"
	case records.Verified() && slices.Contains(records.Report.OnlyRetiredKeys, records.Tenant):
		status.Headline = "Verified, by retired keys only"
		status.Detail += " Whoever kept a copy of those keys could have made it."
	case records.Verified():
		status.Level = good
		status.Headline = fmt.Sprintf("Verified: events %s to %s", number(records.Range.FromSeq), number(records.Range.ToSeq))
	}
	return status
}

func protectionOfRange(r verify.Range) page.Status {
	var status page.Status
	upTo := r.ToSeq
	switch {
	case r.Witnessed != nil:
		status = witnessedStatus(upTo, ledger.StoredTime(r.Witnessed.At), r.Witnessed.By)
	case r.CompleteBy == verify.ByCheckpoint && r.CompleteToSeq >= r.FromSeq:
		upTo = r.CompleteToSeq
		status = page.Status{
			Level:    good,
			Headline: "Protected by your checkpoint up to event " + number(upTo),
			Detail:   "None of those events was removed or rewritten after you received the checkpoint.",
		}
	case r.Timed != nil:
		upTo = r.TimedToSeq
		status = timedStatus(upTo, ledger.StoredTime(r.Timed.At), strings.Join(r.Timed.Authorities, " and "))
	default:
		return page.Status{
			Level:    warn,
			Headline: "Not shown to be protected from its operator",
			Detail: "Whoever holds the ledger's keys could have rewritten it before this evidence was made. " +
				"Ask for a checkpoint from time to time, keep it, and give it here with --checkpoint.",
		}
	}
	if upTo < r.ToSeq {
		status.Detail += " That does not cover the later events."
	}
	return status
}
