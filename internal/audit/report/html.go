package report

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/explain"
)

//go:embed report.html report.css instructions.txt
var files embed.FS

// A page is all that the template shows.
type page struct {
	*Survey
	Headline          string
	Verdict, Details  []explain.Section
	Charts            []chart
	Failures, Denials newest[incident]
	Unsealed          []evidence.Run
	UnsealedOf        uint64
	Checkpoints       uint64
	Anchors           newest[anchorRow]
	Timelines         []*runTimeline
	Chosen            string
	Statuses          []assess.Status
	Disclaimer        string
}

type anchorRow struct {
	Type      string
	Seq, Size uint64
	Shows     string
}

// WriteHTML writes the report. chosen says, for people, which runs were picked.
func (s *Survey) WriteHTML(ctx context.Context, w io.Writer, chosen string) (err error) {
	p := page{
		Survey:      s,
		Chosen:      chosen,
		Failures:    s.failures,
		Denials:     s.denials,
		Unsealed:    s.unsealed.Runs(),
		UnsealedOf:  s.unsealed.Of,
		Checkpoints: s.checkpoints,
		Anchors:     newest[anchorRow]{Of: s.anchors.Of},
		Statuses:    assess.Statuses,
		Disclaimer:  assess.Disclaimer,
	}
	p.outline()
	for _, a := range s.anchors.Items {
		p.Anchors.Items = append(p.Anchors.Items, s.anchorRow(a))
	}
	p.Timelines, err = s.timelines(ctx)
	if err != nil {
		return err
	}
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
	charts = append(charts, p.recorded.chart("Events in each %s, by when the ledger recorded them", "event", p.AtLeast))
	if p.stated.bars != nil && p.Activity.Timely < p.Activity.Detailed {
		const title = "Steps in each %s, by the time that their sources state, which is not proven"
		charts = append(charts, p.stated.chart(title, "step", p.AtLeast))
	}
	return charts
}

func (s *Survey) anchorRow(a anchor) anchorRow {
	size, attested, witnesses := s.Evidence.Attested(a.Anchor)
	row := anchorRow{Type: a.Type, Seq: a.seq, Size: size, Shows: "Nothing: the trust file does not have its authority or witness."}
	switch {
	case !attested.At.IsZero():
		row.Shows = fmt.Sprintf("They existed by %s, on the word of %s.", moment(attested.At), attested.Authority)
	case attested.Cosigned:
		var seen []string
		for _, w := range witnesses {
			seen = append(seen, w.Witness.Name()+" on "+moment(w.At))
		}
		row.Shows = "Cosigned by " + strings.Join(seen, ", ") + "."
	case attested.Claimed != nil:
		row.Shows = fmt.Sprintf("Unconfirmed: said to be in block %d of chain %d.", attested.Claimed.Block, attested.Claimed.ChainID)
	}
	return row
}

func moment(t time.Time) string { return t.UTC().Format(time.DateTime) }

// A ranking is the top of a table, for the template "counts".
type ranking struct {
	Heading string
	Columns []string
	Rows    []rankedRow
	// Partial is set if some steps lack their details.
	Partial bool
}

type rankedRow struct {
	Name string
	// Aside is set if the name is ours, and not the evidence's.
	Aside bool
	Cells []string
}

// Top ranks a table, with the columns that are named.
func (p page) Top(t assess.Table, heading string, columns ...string) ranking {
	r := ranking{Heading: heading, Columns: columns, Partial: p.Activity.Bare() > 0}
	add := func(name string, aside bool, c assess.Counts) {
		cells := map[string]string{
			"Runs":       usertext.Number(c.Runs),
			"Events":     usertext.Number(c.Steps),
			"Steps":      usertext.Number(c.Steps),
			"Tool calls": p.AtLeast(c.Calls),
			"Failed":     p.AtLeast(c.Failed),
			"Denied":     p.AtLeast(c.Denied),
		}
		row := rankedRow{Name: name, Aside: aside}
		for _, column := range columns {
			row.Cells = append(row.Cells, cells[column])
		}
		r.Rows = append(r.Rows, row)
	}
	rows, others := t.Top(2 * listed)
	for _, row := range rows {
		add(cmp.Or(row.Name, "(not named)"), row.Name == "", row.Counts)
	}
	if others != (assess.Counts{}) {
		add("(all others)", true, others)
	}
	return r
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
	"text":   func(text string) string { return usertext.Printable(assess.Short(text)) },
	"line":   usertext.Printable,
	"detail": format.WithAgent,
	// code splits text at its backquotes, so that every second part is a command.
	"code": func(text string) []string { return strings.Split(text, "`") },
	"odd":  func(i int) bool { return i%2 == 1 },
}
