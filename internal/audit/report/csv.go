package report

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

// CSV writes a row for each tool call of the period, and one for each finding, each event and each step.
type CSV struct{ calls, findings, events, steps *table }

const (
	callColumns = "tenant time session call_id person person_proven unknown_owner_of on_behalf_of account host client agent " +
		"tool programs paths outcome exit_code decision decided_by decided_how decision_sent_by " +
		"sources seqs disputed others unsure erased " +
		"shape deleted modified created more_changed scanned not_scanned overlapped"
	findingColumns = "tenant time id rule severity session call_id person person_proven host client tool outcome decision decided_by " +
		"summary paths seqs reviewed_by reviewer_proven reviewed_at review_seq note"
	eventColumns = "tenant seq hash occurred_at actor actor_kind action target_kind target_id details meta"
	stepColumns  = "tenant seq hash occurred_at run session source kind details index time name call_id status agent user " +
		"host cwd program paths exit_code decision decided_by owner relay"
)

// NewCSV starts the files.
func NewCSV(calls, findings, events, steps io.Writer) (c *CSV, err error) {
	c = new(CSV)
	c.calls, err = startTable(calls, callColumns)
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
	return c, nil
}

func (c *CSV) addCall(tenant string, call *record.Call) error {
	var decision record.Decision
	if call.Approval != nil {
		decision = *call.Approval
	}
	t := c.calls
	t.own(tenant, call.Time.UTC().Format(time.RFC3339Nano))
	t.text(call.Session, call.CallID, call.Person, strconv.FormatBool(call.PersonProven), call.UnknownOwnerOf, call.OnBehalfOf)
	t.text(call.Account, call.Host, call.Client, call.Agent, call.Tool, joined(call.Programs), joined(call.Paths), call.Outcome)
	t.own(exitCode(call.ExitCode))
	t.text(decision.Decision, decision.By, decision.How, decision.SentBy, joined(call.Sources), numbers(call.Seqs))
	t.text(statements(call.Disputed), statements(call.Others), flag(call.Unsure), joined(call.Erased))
	t.text(shapeText(call.Shape), changed(call, record.Deleted), changed(call, record.Modified), changed(call, record.Created))
	t.text(strconv.Itoa(call.MoreChanged), call.Scanned, call.NotScanned, flag(call.Overlapped))
	return t.endRow()
}

// shapeText leaves out the files, which have their own column.
func shapeText(shape *record.Shape) string {
	if shape == nil {
		return ""
	}
	var commands []string
	for _, command := range shape.Commands {
		command.Paths = nil
		commands = append(commands, timeline.Command(command))
	}
	if shape.Unparsed {
		commands = append(commands, "(not parsed)")
	}
	if shape.Cut {
		commands = append(commands, "(cut)")
	}
	return joined(commands)
}

func changed(call *record.Call, how string) string {
	var paths []string
	for _, change := range call.Changed {
		if change.Change == how {
			paths = append(paths, change.Path)
		}
	}
	return joined(paths)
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

// statements words each, as in "bo@example.com through sdk: Bash, rm, ok".
func statements(all []record.Statement) string {
	var texts []string
	for _, said := range all {
		speaker := said.Source
		if said.Sender != "" {
			speaker = said.Sender + " through " + said.Source
		}
		words := slices.Concat([]string{said.Tool}, said.Programs, said.Paths, []string{said.Outcome})
		if said.Approval != nil {
			words = append(words, timeline.Decision(said.Approval))
		}
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		texts = append(texts, speaker+": "+strings.Join(words, ", "))
	}
	return joined(texts)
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
	t.text(s.StatedDecision, s.DecidedBy, s.Owner, flag(s.Relay))
	return t.endRow()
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
	return errors.Join(c.calls.flush(), c.findings.flush(), c.events.flush(), c.steps.flush())
}
