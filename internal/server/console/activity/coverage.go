package activity

import (
	"slices"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/record"
)

type coverageScreen struct {
	Period period
	// IsBlank is set if there is nothing to count, at any time.
	IsBlank, IsEvidence bool
	Total               record.CallChecks
	// Silent counts the hosts that are silent as of the record's last event, whatever the period.
	Silent int
	// Rows has first those that need attention. More counts those that are left out.
	Rows []coverageRow
	More int
	// HasGateway is set if it saw any of the period's calls.
	HasGateway          bool
	Proves, CannotProve []string
}

// A coverageRow is one person on one host.
type coverageRow struct {
	record.Coverage
	period period
}

// filter selects the row's calls. A name that is not known needs a parameter of its own, since an empty one selects all.
func (r coverageRow) filter() []any {
	return []any{"person", r.Person, "own", r.Person != "", "no_person", r.Person == "", "host", r.Host, "no_host", r.Host == ""}
}

// Link returns the link to those of the row's calls that some parameters select.
func (r coverageRow) Link(pairs ...any) string {
	return r.period.Link("search", slices.Concat(pairs, r.filter())...)
}

// SilenceLink returns the link to the finding that the host is silent, whenever that began.
func (r coverageRow) SilenceLink() string {
	return page.Link("findings", "rule", finding.SilentHost, "show", "all", "person", r.Person, "own", r.Person != "", "host", r.Host)
}

// IsUnwatched reports whether nothing could have shown one of the row's calls to be unhooked.
func (r coverageRow) IsUnwatched() bool { return assess.IsUnwatched(r.CallChecks) }

func (v *visit) coverage() (err error) {
	s := coverageScreen{IsEvidence: v.ledger == nil, Proves: assess.WitnessProves, CannotProve: assess.WitnessCannotProve}
	s.Period, err = v.period()
	if err != nil {
		return err
	}
	lines, err := v.account.Coverage(v.ctx, v.narrowed(record.Selection{Since: s.Period.Since, Until: s.Period.Until}))
	if err != nil {
		return err
	}
	if len(lines) == 0 {
		s.IsBlank, err = v.isBlank()
		if err != nil {
			return err
		}
	}
	silences := record.FindingFilter{Selection: v.narrowed(record.Selection{}), Rule: finding.SilentHost}
	for _, err := range v.account.LatestFindings(v.ctx, silences, nil) {
		if err != nil {
			return err
		}
		s.Silent++
	}
	s.Total = assess.TotalOf(lines).CallChecks
	s.HasGateway = s.Total.Calls > 0 && !assess.IsUnwatched(s.Total)
	for _, line := range assess.AttentionFirst(lines) {
		s.Rows = append(s.Rows, coverageRow{line, s.Period})
	}
	const shown = 200
	if len(s.Rows) > shown && v.Value("all") == "" {
		s.More = len(s.Rows) - shown
		s.Rows = s.Rows[:shown]
	}
	return v.show("coverage", "Coverage", "coverage", s)
}

// witnessOf says what the gateway and the client's own sources show of a call together.
func witnessOf(c *record.Call) page.Status {
	switch {
	case c.Confirmation == record.Contradicted:
		return page.Status{Level: present.Warn, Headline: "Contradicted", Detail: "Its sources disagree. This page has each one's word."}
	case c.AtProvider:
		return page.Status{Headline: "It ran at the model's provider", Detail: "The gateway saw that. No hook runs for such a call."}
	case c.Confirmation == record.Confirmed:
		const detail = "The gateway saw the model ask for it, and the client reported it too. How it ended is the client's word."
		return page.Status{Level: present.Good, Headline: "Confirmed", Detail: detail}
	case c.Confirmation == record.GatewayOnly:
		const detail = "The gateway saw the model ask for it, and no source of the client's is known to have it."
		return page.Status{Headline: "Only the gateway saw it", Detail: detail}
	}
	const detail = "No gateway is known to have seen the model ask for it, so it rests on its sender's word."
	return page.Status{Headline: "Not confirmed", Detail: detail}
}
