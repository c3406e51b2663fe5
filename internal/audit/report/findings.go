package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/present"
	"github.com/deedlog/deedlog/internal/audit/rules"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A finder applies the built-in rules and a team's own to one group of sessions after another.
type finder struct {
	list *finding.List
	team *rules.Engine // may be nil
	asOf time.Time
}

func (f finder) take(ctx context.Context, group *account.Account) error {
	f.list.AddAccount(group)
	for _, d := range group.Deeds {
		if d.Call == nil || f.team == nil {
			continue
		}
		if err := f.team.Add(ctx, d.Call); err != nil {
			return err
		}
	}
	return nil
}

func (f finder) finish(ctx context.Context) ([]record.Finding, error) {
	if f.team != nil {
		own, err := f.team.Findings(ctx)
		if err != nil {
			return nil, err
		}
		f.list.Add(finding.Found{Findings: own})
	}
	return f.list.Finish(f.asOf), nil
}

// findings is the report's section on them.
type findings struct {
	Rules []ruleRow
	// Lines has the open findings first, and among those the gravest and then the latest.
	Lines []findingLine
	Of    uint64
	// TeamRules names the team's own rules that were applied.
	TeamRules []string
}

type ruleRow struct {
	Rule                    string
	High, Medium, Low, Open uint64
}

type findingLine struct {
	line
	ID, Severity   string
	Reviewer, Note string
	IsReviewed     bool
}

func newFindings(all []record.Finding, team *rules.Engine) findings {
	section := findings{Rules: ruleRows(all), Of: uint64(len(all))}
	if team != nil {
		section.TeamRules = team.Names()
	}
	openness := func(f record.Finding) int {
		if f.Review == nil {
			return 1
		}
		return 0
	}
	ranked := slices.SortedStableFunc(slices.Values(all), func(a, b record.Finding) int {
		return cmp.Or(openness(b)-openness(a), finding.Rank(b.Severity)-finding.Rank(a.Severity), b.Time.Compare(a.Time))
	})
	for _, f := range ranked[:min(len(ranked), 2*listed)] {
		section.Lines = append(section.Lines, lineOfFinding(f))
	}
	return section
}

func ruleRows(all []record.Finding) (rows []ruleRow) {
	for _, f := range all {
		i := slices.IndexFunc(rows, func(row ruleRow) bool { return row.Rule == f.Rule })
		if i < 0 {
			i = len(rows)
			rows = append(rows, ruleRow{Rule: f.Rule})
		}
		switch f.Severity {
		case record.SeverityHigh:
			rows[i].High++
		case record.SeverityMedium:
			rows[i].Medium++
		default:
			rows[i].Low++
		}
		if f.Review == nil {
			rows[i].Open++
		}
	}
	slices.SortFunc(rows, func(a, b ruleRow) int {
		return cmp.Or(cmp.Compare(b.High, a.High), cmp.Compare(b.Medium, a.Medium), cmp.Compare(a.Rule, b.Rule))
	})
	return rows
}

func lineOfFinding(f record.Finding) findingLine {
	l := findingLine{ID: f.ID, Severity: f.Severity, IsReviewed: f.Review != nil}
	l.line = line{
		Time:    f.Time,
		Seq:     f.Seqs[0],
		Person:  assess.Short(present.Person(f.Who)),
		Client:  assess.Short(source.TitleOf(f.Client)),
		Title:   finding.TitleOf(f.Rule),
		Work:    assess.Short(f.Summary),
		Outcome: present.OutcomeOf(f.Outcome, nil),
		At:      &place{session: f.Session, seq: f.Seqs[0], isChange: f.Rule == finding.UnexplainedChange},
	}
	if f.Approval != nil && f.Rule != "ran-after-denial" { // whose summary names the decision that matters
		l.Approval = assess.Short(timeline.DecisionAsSent(f.Approval))
	}
	if f.Review != nil {
		l.Reviewer = assess.Short(f.Review.By)
		l.Note = assess.Short(f.Review.Note)
	}
	return l
}
