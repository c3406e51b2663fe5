package report

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// CSV writes a row for each tool call of the period, one for each finding, each event and each step, and one
// for each person and host.
type CSV struct {
	calls                             *Calls
	findings, events, steps, coverage *table
}

const (
	findingColumns = "tenant time id rule severity session call_id person person_proven host client tool outcome decision decided_by " +
		"summary paths seqs reviewed_by reviewer_proven reviewed_at review_seq note"
	eventColumns = "tenant seq hash occurred_at actor actor_kind action target_kind target_id details meta"
	stepColumns  = "tenant seq hash occurred_at run session source kind details index time name call_id status agent user " +
		"host cwd program paths exit_code decision decided_by owner relay gateway"
)

// NewCSV starts the files.
func NewCSV(calls, findings, events, steps, coverage io.Writer) (c *CSV, err error) {
	c = new(CSV)
	c.calls, err = NewCalls(calls)
	if err != nil {
		return nil, err
	}
	c.findings, err = startTable(findings, findingColumns)
	if err != nil {
		return nil, err
	}
	c.events, err = startTable(events, eventColumns)
	if err != nil {
		return nil, err
	}
	c.steps, err = startTable(steps, stepColumns)
	if err != nil {
		return nil, err
	}
	c.coverage, err = startTable(coverage, coverageColumns)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *CSV) addFinding(tenant string, f record.Finding) error {
	var decision record.Decision
	if f.Approval != nil {
		decision = *f.Approval
	}
	t := c.findings
	t.own(tenant, f.Time.UTC().Format(time.RFC3339Nano))
	t.text(f.ID, f.Rule, f.Severity, f.Session, f.CallID, f.Person, strconv.FormatBool(f.PersonProven), f.Host, f.Client)
	t.text(f.Tool, f.Outcome, decision.Decision, decision.By, f.Summary, joined(f.Paths), numbers(f.Seqs))
	if r := f.Review; r != nil {
		t.text(r.By, strconv.FormatBool(r.ByProven), r.Time.UTC().Format(time.RFC3339Nano), number(r.Seq), r.Note)
	} else {
		t.text("", "", "", "", "")
	}
	return t.endRow()
}

func (c *CSV) addEvent(r *evidence.Record, run *evidence.Run, s *account.Step) error {
	details, meta := "shown", ""
	switch {
	case r.ErasedBy != 0:
		details = "erased"
	case r.Meta == nil:
		details = "withheld"
	case !r.IsStep() && !format.KeepsMeta(r.Action): // steps have their own file, and proofs are no use in a cell
		meta = string(r.Meta)
	}
	place := []string{r.Tenant, number(r.Seq), r.Hash.String(), r.OccurredAt}
	c.events.own(place...)
	c.events.text(r.Actor, r.ActorKind, r.Action, r.TargetKind, r.TargetID, details, meta)
	if err := c.events.endRow(); err != nil {
		return err
	}
	if !r.IsStep() {
		return nil
	}

	var index string
	if r.Meta != nil {
		index = number(run.Steps - 1)
	}
	t := c.steps
	t.own(place...)
	t.text(r.TargetID, run.Session, run.Source, strings.TrimPrefix(r.Action, format.RunPrefix), details, index)
	t.text(s.StatedTime, s.Name, s.CallID, s.Status, s.Agent, s.User, s.Host, s.Cwd, s.Program, joined(s.Paths))
	t.own(exitCode(s.ExitCode))
	t.text(s.StatedDecision, s.DecidedBy, s.Owner, flag(s.Relay), gatewayOf(r, s))
	return t.endRow()
}

// gatewayOf returns the server's mark on a step, which is the name of a provider. It is "" for any other step.
func gatewayOf(r *evidence.Record, s *account.Step) string {
	if s.Bare || s.Source != source.ModelGateway {
		return ""
	}
	return string(source.As[struct {
		Gateway source.Text `json:"gateway"`
	}](r.Meta).Gateway)
}

func number(n uint64) string { return strconv.FormatUint(n, 10) }

func numbers(all []uint64) string {
	var texts []string
	for _, n := range all {
		texts = append(texts, number(n))
	}
	return joined(texts)
}

func joined(items []string) string { return strings.Join(items, " | ") }

func flag(isSet bool) string {
	if isSet {
		return "true"
	}
	return ""
}

func exitCode(code *int) string {
	if code == nil {
		return ""
	}
	return strconv.Itoa(*code)
}

// Flush ends the files.
func (c *CSV) Flush() error {
	return errors.Join(c.calls.Flush(), c.findings.flush(), c.events.flush(), c.steps.flush(), c.coverage.flush())
}
