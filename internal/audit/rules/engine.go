package rules

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/sidecar"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// Protocol is the one argument of deedlog-rules. It changes with the types below.
const Protocol = "deedlog.rules.v1"

// A Request has the Rules if it is the first, and else Calls.
type Request struct {
	Rules []Rule         `json:",omitempty"`
	Calls []*record.Call `json:",omitempty"`
}

// A Reply has an Error if a rule does not compile.
type Reply struct {
	Error   string  `json:",omitzero"`
	Matches []Match `json:",omitempty"`
}

// A Match says that a rule is true of a call, or could not be evaluated. Both are given by their places.
type Match struct {
	Rule, Call int
	Error      string `json:",omitzero"`
}

// An Engine applies rules to calls. It must be closed.
type Engine struct {
	// File is the text of the rules.
	File []byte

	rules   []Rule
	process *sidecar.Process
	waiting []*record.Call
	found   []record.Finding
}

// Start compiles the rules in a file. A mistake in that is [record.ErrInvalid].
func Start(ctx context.Context, file []byte) (*Engine, error) {
	rules, err := parse(file)
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	process, err := sidecar.Start(ctx, "deedlog-rules", Protocol)
	if err != nil {
		return nil, err
	}
	var reply Reply
	err = process.Call(ctx, Request{Rules: rules}, &reply)
	if err == nil && reply.Error != "" {
		err = errkind.Invalid.Mark(errors.New(reply.Error))
	}
	if err != nil {
		process.Stop()
		return nil, err
	}
	return &Engine{File: usertext.Decode(file), rules: rules, process: process}, nil
}

// Names returns the names of the rules.
func (e *Engine) Names() (names []string) {
	for _, rule := range e.rules {
		names = append(names, rule.Name)
	}
	return names
}

// Add takes a call, and keeps it until its batch is full.
func (e *Engine) Add(ctx context.Context, c *record.Call) error {
	const batch = 500
	e.waiting = append(e.waiting, c)
	if len(e.waiting) < batch {
		return nil
	}
	return e.evaluate(ctx)
}

// Findings returns those about the calls that were added since it was last called.
func (e *Engine) Findings(ctx context.Context) ([]record.Finding, error) {
	if err := e.evaluate(ctx); err != nil {
		return nil, err
	}
	found := e.found
	e.found = nil
	return found, nil
}

func (e *Engine) evaluate(ctx context.Context) error {
	if len(e.waiting) == 0 {
		return nil
	}
	var reply Reply
	if err := e.process.Call(ctx, Request{Calls: e.waiting}, &reply); err != nil {
		return err
	}
	for _, m := range reply.Matches {
		e.found = append(e.found, findingOf(e.rules[m.Rule], e.waiting[m.Call], m.Error))
	}
	e.waiting = nil
	return nil
}

// findingOf also makes a finding of a call on which a rule has failed, so that no call gets past a rule by breaking it.
func findingOf(rule Rule, c *record.Call, failure string) record.Finding {
	summary := rule.Summary
	if failure != "" {
		summary = "the rule could not be evaluated (" + failure + ")"
	}
	parts := slices.DeleteFunc([]string{summary, timeline.Work(c)}, func(part string) bool { return part == "" })
	f := finding.OfCall(c, rule.Name, rule.Severity, strings.Join(parts, ": "))
	f.Paths = c.Paths
	return f
}

// Close ends the program.
func (e *Engine) Close() { e.process.Stop() }
