package report

import (
	"bufio"
	"embed"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/explain"
)

//go:embed report.html report.css instructions.txt
var files embed.FS

// A page is all that the template shows.
type page struct {
	*Survey
	Headline         string
	Verdict, Details []explain.Section
	Charts           []chart
	Incidents        incidents
	// Flagged is not named Findings, which are the controls'.
	Flagged     findings
	Losses      losses
	Unsealed    []evidence.Run
	UnsealedOf  uint64
	Checkpoints uint64
	Anchors     newest[AnchorRow]
	Timelines   []*sessionTimeline
	Picked      int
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
		Timelines:   s.timelines.newestFirst(),
		Picked:      s.timelines.picked,
		Unsealed:    s.unsealed.Runs(),
		UnsealedOf:  s.unsealed.Of,
		Checkpoints: s.checkpoints,
		Anchors:     newest[AnchorRow]{Items: s.LatestAnchors(), Of: s.anchors.Of},
		Statuses:    assess.Statuses,
		Disclaimer:  assess.Disclaimer,
	}
	p.outline()
	p.Charts = p.charts()
	t, err := template.New("report.html").Funcs(functions).ParseFS(files, "report.html", "report.css")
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

func moment(t time.Time) string { return t.UTC().Format(time.DateTime) }

// A listing is a list of incidents, for the template "incidents".
type listing struct {
	Heading string
	latest
}

// AtLeast writes a count that steps without their details may add to.
func (p page) AtLeast(n uint64) string {
	switch a := p.Activity; {
	case a.Bare() == 0:
		return usertext.Number(n)
	case a.Detailed == 0 && n == 0:
		return "unknown"
	}
	return "≥ " + usertext.Number(n)
}

var functions = template.FuncMap{
	"n":      usertext.Number[uint64],
	"moment": moment,
	// text is for whatever comes from the evidence: it shows what would be invisible, or would turn the line round.
	"text":    func(text string) string { return usertext.Printable(assess.Short(text)) },
	"line":    usertext.Printable,
	"seenBy":  seenBy,
	"count":   usertext.Count[uint64],
	"listing": func(heading string, l latest) listing { return listing{heading, l} },
	// code splits text at its backquotes, so that every second part is a command.
	"code": func(text string) []string { return strings.Split(text, "`") },
	"odd":  func(i int) bool { return i%2 == 1 },
}
