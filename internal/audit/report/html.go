package report

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/verify"
)

//go:embed *.html report.css instructions.txt
var files embed.FS

// A page is all that the template shows.
type page struct {
	*Survey
	Headline string
	// Warning is the verdict in a word or three, unless that is "verified". Level is its level.
	Warning, Level    string
	Verdict, Details  []explain.Section
	Charts            []chart
	People, Decisions ranking
	Coverage          coverage
	Incidents         incidents
	Readers           readers
	// Flagged is not named Findings, which are the controls'.
	Flagged     findings
	Losses      losses
	Unsealed    []evidence.Run
	UnsealedOf  uint64
	Checkpoints uint64
	Anchors     newest[AnchorRow]
	Timelines   *timelines
	Chosen      string
	Statuses    []assess.Status
	Disclaimer  string
}

// WriteHTML writes the report. chosen says, for people, which runs were picked.
func (s *Survey) WriteHTML(w io.Writer, chosen string) error {
	p := page{
		Survey:      s,
		Chosen:      chosen,
		Incidents:   s.incidents,
		Flagged:     s.findings,
		Losses:      s.losses,
		People:      s.people,
		Decisions:   s.decisions,
		Readers:     s.readers,
		Timelines:   s.timelines,
		Unsealed:    s.unsealed.Runs(),
		UnsealedOf:  s.unsealed.Of,
		Checkpoints: s.checkpoints,
		Anchors:     newest[AnchorRow]{Items: s.LatestAnchors(), Of: s.anchors.Of},
		Statuses:    assess.Statuses,
		Disclaimer:  assess.Disclaimer,
	}
	if s.Evidence.Verified() {
		p.Coverage = s.coverage()
	}
	for i, run := range p.Unsealed {
		p.Unsealed[i].Source = s.Activity.SourceOf(run)
	}
	p.outline()
	p.Warning, p.Level = p.warning()
	p.Charts = p.charts()
	t, err := template.New("report.html").Funcs(functions()).ParseFS(files, "*.html", "report.css")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if _, err := out.Write(s.Evidence.Anchor.ReportHead()); err != nil {
		return err
	}
	if err := t.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

func (p *page) warning() (words, level string) {
	switch integrity := p.Evidence.Anchor.Integrity; {
	case integrity == string(verify.Verified):
		return "", present.Good
	case integrity == string(verify.Failed):
		return "FAILED", present.Bad
	case p.Evidence.Pending != "":
		return "NOT YET CONFIRMED", present.Warn
	}
	return "NOT ESTABLISHED", present.Warn
}

// RestedOn returns what the evidence shows of those capabilities on which a control rests.
func (p page) RestedOn() []assess.Observation {
	isUsed := map[string]bool{}
	for _, control := range p.Framework.Controls {
		for _, key := range control.Capabilities {
			isUsed[key] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Observations), func(o assess.Observation) bool { return !isUsed[o.Key] })
}

// outline takes the verifier's own words. Of verified evidence, only what is and is not proven comes first.
func (p *page) outline() {
	e, r := p.Evidence, *p.Evidence.Report
	if r.Evidence == "" && r.TotalFindings == 0 {
		p.Headline = "NOT ESTABLISHED: the ledger has no events, so there is nothing to verify."
		return
	}
	r.Package = nil // this report is none of its documents
	headline, sections := explain.Outline(&r)
	p.Headline = headline
	if p.ByOperator {
		p.Headline = strings.Replace(headline, "the keys in your trust file", "the ledger's own keys", 1)
	}
	if e.Pending != "" {
		p.Headline = "NOT YET CONFIRMED: these records are unchanged, and are signed by the ledger's own keys. " + e.Pending
	}
	for _, s := range sections {
		if s.Title == explain.NotProven {
			s.Items = p.withLimitsOfPeriod(s.Items)
		}
		if e.Verified() && s.Title != explain.Proven && s.Title != explain.NotProven {
			p.Details = append(p.Details, s)
		} else {
			p.Verdict = append(p.Verdict, s)
		}
	}
}

// withLimitsOfPeriod adds to what the verifier says is not proven.
func (p *page) withLimitsOfPeriod(items [][]string) [][]string {
	const (
		datedAhead = "That these are the period's events so far: " +
			"the last is dated ahead of the clock, and so are all that followed it."
		recordedLater = "Anything about what happened in the period and was recorded or imported after it: " +
			"a period goes by when events were recorded."
	)
	e := p.Evidence
	if e.Interim {
		items = append([][]string{{explain.Interim}}, items...)
	}
	if e.Interim && e.EndsAhead() {
		items = append(items, []string{datedAhead})
	}
	if e.Period != nil {
		items = append(items, []string{recordedLater})
	}
	return items
}

func (p *page) charts() (charts []chart) {
	if p.recorded.bars == nil {
		return nil
	}
	if period := p.Evidence.Period; period != nil {
		p.recorded.reach(period.Start)
		p.recorded.reach(period.End.Add(-time.Nanosecond))
	}
	if p.stated.bars != nil {
		const title = "Tool calls in each %s, by the time that their sources state, which is not proven"
		charts = append(charts, p.stated.chart(title, "tool call", p.AtLeast))
	}
	return append(charts, p.recorded.chart("Events in each %s, by when the ledger recorded them", "event", p.AtLeast))
}
