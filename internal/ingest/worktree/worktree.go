// Package worktree tells a hook's steps what has changed in the Git work tree of their session.
//
// All sessions in a tree share one snapshot of it. Whichever of them scans finds the changes since the last
// scan by any, and hands them to the sessions that had a call open. Each session puts what it was handed on its
// own next step. So if A runs `rm x` while B only starts a call, B's scan finds that x is gone, and A's result says so.
//
// docs/reference/hooks.md says when a hook scans.
package worktree

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/ingest/worktree/snapshot"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// A Scanner scans for the hooks that record to one ledger.
type Scanner struct {
	// Folder holds the state. It is made when it is first needed.
	Folder string
	// Ledger tells the ledger or server from others. Each must hear of every change, so they share no state.
	Ledger string
	// LeaveOut lists deedlog's own files and folders, other than Folder.
	LeaveOut []string
	// IsOff is set if nothing is to be scanned. State from before is still cleared away.
	IsOff bool

	maxNames int // if it is not the default
}

// A hook is the work for one observation.
type hook struct {
	store
	observation *source.Observation
	session     string // its key in the store
	task        string
	options     snapshot.Options

	// These wait until the observation is recorded.
	scans   []*scan
	started []call
	ended   []call
}

// Around adds the attr "scan" to those of a hook's steps that are due one, and has them recorded. It returns
// only the error of write: whatever goes wrong with a scan is said in the attr.
//
// task is the id of the task in the background that the step's call has started or stopped, if any.
func (s Scanner) Around(ctx context.Context, o source.Observation, task string, write func(source.Observation) error) error {
	h := &hook{store: s.store(), observation: &o, task: task}
	h.options = snapshot.Options{MaxNames: cmp.Or(s.maxNames, maxNames), LeaveOut: append(slices.Clip(s.LeaveOut), s.Folder)}
	h.session = h.key(o.Source, o.Session)

	patience := scanPatience
	if o.End != "" {
		patience = endPatience
	}
	if deadline, limited := ctx.Deadline(); limited {
		patience = min(patience, time.Until(deadline)/3)
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !s.IsOff {
		h.prepare(limited)
	}

	err := write(o)
	if h.scans == nil && h.started == nil && h.ended == nil && o.End == "" {
		return err
	}
	chore, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	// If this fails, or the process ends here, the next scan finds the same changes again.
	_ = attempt(chore, func() { h.finish(chore, err == nil) })
	return err
}

// HasShellOpenSince reports whether the session has started a shell call since then that has had no result.
func (s Scanner) HasShellOpenSince(o source.Observation, since time.Time) bool {
	st := s.store()
	isSuch := func(c call) bool { return c.GoesOn && c.Started.After(since) }
	return slices.ContainsFunc(st.calls(st.key(o.Source, o.Session)), isSuch)
}

func isShell(tool string) bool {
	return slices.Contains([]string{"Bash", "PowerShell", "Monitor", source.TypingTool}, source.UsualName(tool))
}

func (h *hook) isScanned(tool string) bool {
	client, found := source.ClientOf(h.observation.Source)
	return isShell(tool) || found && client.MayBeMCPTool(tool)
}

func (h *hook) prepare(ctx context.Context) {
	step := &h.observation.Steps[0]
	isCall := step.Kind == record.ToolCall || step.Kind == record.ToolResult
	isTurnEnd := step.Kind == record.Other && (step.Name == "Stop" || step.Name == "StopFailure")
	tellsOfTaskEnds := len(h.observation.Steps) > 1
	switch {
	case isCall && h.isScanned(step.Name):
		h.scanAtCall(ctx, step)
	case isCall && source.WritesItsPaths(step.Name):
		h.noteFileTool(ctx, step)
	case isTurnEnd:
		h.scanOpenCalls(ctx, func(c call) bool { return c.endsWithTurnOf(step.Agent) })
	case h.observation.End != "":
		h.scanOpenCalls(ctx, func(call) bool { return true })
	case tellsOfTaskEnds:
		h.scanOpenCalls(ctx, func(c call) bool { return h.resultOf(c) != nil })
	case step.Kind == record.Approval && step.Status == "denied":
		h.ended = []call{{ID: idOf(step)}}
	case step.Kind == record.Subagent && step.Status == "ended":
		h.leaveToTurnEnd(ctx, func(c call) bool { return c.Agent == step.Agent && !c.GoesOn })
	case step.Name == "TaskStop" && h.task != "":
		h.leaveToTurnEnd(ctx, func(c call) bool { return c.Task == h.task })
	}
}

// idOf lets the tool and its input stand for the call where the client gives no id.
func idOf(step *source.Step) string {
	if step.CallID == "" {
		tag, _ := step.Attrs[source.InputTag].(string)
		return step.Name + tag
	}
	return step.CallID
}

func cwdOf(step *source.Step) string {
	cwd, _ := step.Attrs["cwd"].(string)
	return cwd
}

// scanAtCall scans before or after a call, both times in the tree in which the call has started.
func (h *hook) scanAtCall(ctx context.Context, step *source.Step) {
	isResult := step.Kind == record.ToolResult
	fresh := call{ID: idOf(step), Agent: step.Agent, Started: time.Now()}
	// Codex says nothing when a command outlives its call.
	fresh.GoesOn = h.observation.Source == source.CodexHook && isShell(step.Name)
	cwd := cwdOf(step)
	c, err := within(ctx, func() (call, error) {
		if known, err := h.call(h.session, fresh.ID); err == nil && isResult {
			return known, nil
		}
		fresh.Tree = treeAround(cwd)
		return fresh, nil
	})
	if err != nil {
		step.Scanned(source.Scan{Skipped: reasonFor(err)})
		return
	}
	step.Scanned(h.scan(ctx, c.Tree, isResult))
	switch {
	case !isResult:
		h.started = []call{c}
	case step.Status == source.Running, h.task != "":
		c.GoesOn, c.Task = true, h.task
		h.started = []call{c}
	default:
		h.ended = []call{c}
	}
}

// scanOpenCalls scans each tree in which the session has a call with no final result.
func (h *hook) scanOpenCalls(ctx context.Context, ends func(call) bool) {
	calls, _ := within(ctx, func() ([]call, error) { return h.calls(h.session), nil })
	for _, c := range calls {
		if ends(c) || c.isExpired() {
			h.ended = append(h.ended, c)
		}
	}
	// Hooks that lock trees in the same order cannot wait for each other.
	slices.SortFunc(calls, func(a, b call) int { return strings.Compare(string(a.Tree.Real), string(b.Tree.Real)) })
	for len(calls) > 0 {
		t := calls[0].Tree
		next := slices.IndexFunc(calls, func(c call) bool { return c.Tree.Real != t.Real })
		if next < 0 {
			next = len(calls)
		}
		if t.exists() {
			h.stepFor(calls[:next]).Scanned(h.scan(ctx, t, true))
		}
		calls = calls[next:]
	}
}

// stepFor returns the step that takes the scan of the tree of these calls. A step has room for one tree.
func (h *hook) stepFor(calls []call) *source.Step {
	for _, c := range calls {
		if result := h.resultOf(c); result != nil {
			return result
		}
	}
	o := h.observation
	if o.Steps[0].Attrs["scan"] == nil {
		return &o.Steps[0]
	}
	further := source.NewStep(record.Other, "scan")
	further.Attrs["event"] = o.Steps[0].Attrs["event"]
	o.Steps = append(o.Steps, further)
	return &o.Steps[len(o.Steps)-1]
}

// resultOf returns the step that tells of the call's end, or nil.
func (h *hook) resultOf(c call) *source.Step {
	steps := h.observation.Steps
	i := slices.IndexFunc(steps, func(s source.Step) bool { return s.Kind == record.ToolResult && s.CallID == c.ID })
	if i < 0 {
		return nil
	}
	return &steps[i]
}

// leaveToTurnEnd is for calls that will get no result. The scan at the end of the turn is their last.
func (h *hook) leaveToTurnEnd(ctx context.Context, isOver func(call) bool) {
	calls, _ := within(ctx, func() ([]call, error) { return h.calls(h.session), nil })
	for _, c := range calls {
		if isOver(c) {
			c.GoesOn, c.Agent = false, ""
			h.started = append(h.started, c)
		}
	}
}

func (h *hook) noteFileTool(ctx context.Context, step *source.Step) {
	paths, _ := step.Attrs["paths"].([]string)
	paths, cwd := slices.Clone(paths), cwdOf(step)
	ctx, cancel := context.WithTimeout(ctx, notePatience)
	defer cancel()
	_ = attempt(ctx, func() { h.noteNamed(h.session, cwd, paths) })
}

// scan returns the attr for a tree. isAtWork is set if the session is known to have had a call open there.
func (h *hook) scan(ctx context.Context, t tree, isAtWork bool) source.Scan {
	if !t.exists() {
		return source.Scan{Skipped: source.NoRepository}
	}
	s := &scan{store: h.store, tree: t, session: h.session, isAtWork: isAtWork, options: h.options}
	found, err := within(ctx, func() (source.Scan, error) { return s.run(ctx) })
	if err != nil {
		return source.Scan{Tree: string(t.Spelled), Skipped: reasonFor(err)}
	}
	h.scans = append(h.scans, s)
	return found
}

// finish moves the state on if the steps are recorded, and lets other hooks at it.
func (h *hook) finish(ctx context.Context, isRecorded bool) {
	if isRecorded {
		for _, c := range h.started {
			_ = h.saveCall(h.session, c) // without it, the result is scanned where it ends
		}
		for _, c := range h.ended {
			h.removeCall(h.session, c.ID)
		}
	}
	isNew := false
	for _, s := range h.scans {
		if isRecorded {
			_ = s.save() // the next scan finds the same changes again
		}
		s.unlock()
		isNew = isNew || s.isFirst
	}
	if h.observation.End != "" {
		h.endSession(ctx, h.session)
	}
	if isNew || h.observation.End != "" {
		h.sweep(ctx)
	}
}
