package assess

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/anchoring"
	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/ledger/export"
	"github.com/deedlog/deedlog/internal/ledger/rekey"
	"github.com/deedlog/deedlog/internal/ledger/retention"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

type fixture struct {
	*ledger.Tenant
	t *testing.T
}

// inTime gives a test a ledger, and a clock that starts with the year 2000 and moves by sleeping.
func inTime(t *testing.T, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(fixture{scratch.NewTenant(t), t})
	})
}

const day = 24 * time.Hour

func (f fixture) run(end string, steps ...record.Step) {
	f.runWith(record.RunOptions{}, end, steps...)
}

func (f fixture) runWith(opts record.RunOptions, end string, steps ...record.Step) {
	run := Must(f.OpenRun(f.t.Context(), opts))
	if Must(f.Add(f.t.Context(), run, steps...)); end != "" {
		Must(f.Seal(f.t.Context(), run, end))
	}
}

func (f fixture) assessed(opts record.ExportOptions) *Assessment { return f.assessedAsOf("", opts) }

func (f fixture) assessedAsOf(asOf string, opts record.ExportOptions) *Assessment {
	ctx, path := f.t.Context(), filepath.Join(f.t.TempDir(), "evidence")
	Must(export.Archive(ctx, f.Log().Ledger, ledger.Host(), path, opts))
	held := verify.Options{Trust: Must(f.Trust(ctx)), Period: opts.Period, Checkpoints: opts.Checkpoints, AsOf: asOf}
	e := Must(evidence.Open(ctx, path, evidence.Options{Options: held}))
	a := &Assessment{Evidence: e, Activity: new(Activity), Framework: Must(Parse(File("nist-800-53"))), At: time.Now(), ByOperator: true}
	if e.Verified() {
		steps := e.NewAccount()
		defer steps.Close()
		visit := func(r *evidence.Record, run *evidence.Run) error {
			a.Activity.Record(r, run, Must(steps.Take(r, run)))
			return nil
		}
		done := func(run *evidence.Run) {
			a.Activity.Run(run)
			steps.TakeRun(run)
		}
		OK(f.t, e.Walk(ctx, visit, done))
		for group, err := range steps.Accounts(ctx) {
			OK(f.t, err)
			a.Activity.Account(group)
		}
	}
	a.Judge()
	return a
}

// shows requires statuses, as in "retention=gap approvals=partial".
func (f fixture) shows(a *Assessment, want string) {
	f.t.Helper()
	for pair := range strings.FieldsSeq(want) {
		key, status, _ := strings.Cut(pair, "=")
		o := a.Observations[indexOf(key)]
		Equal(f.t, o.Status, Status(status), key+", which found: "+o.Found)
		Equal(f.t, o.Found != "" && (o.Remedy == "") == (o.Status == Satisfied), true, key+" says what it rests on, and what would close a gap")
	}
}

// exemplary is a call of which nothing more can be asked.
func exemplary() []record.Step {
	return []record.Step{
		{Kind: record.ToolCall, Name: "Bash", CallID: "1", User: "ana", Time: time.Now(), Content: map[string][]byte{"command": []byte("ls")}},
		{Kind: record.Approval, CallID: "1", User: "ana", Time: time.Now(), Attrs: map[string]any{"decision": "allow"}},
		{Kind: record.ToolResult, CallID: "1", User: "ana", Time: time.Now(), Status: "ok"},
	}
}

func all(status Status, keys string) string {
	return strings.Join(strings.Fields(keys), "="+string(status)+" ") + "=" + string(status) + " "
}

const ofSteps = "step-records live-recording step-identity tool-outcomes approvals content-commitments"

func TestCapabilitiesAreJudgedInTheirPeriod(t *testing.T) {
	inTime(t, func(f fixture) {
		f.run("closed", exemplary()...)
		time.Sleep(31 * day)
		f.run("", record.Step{Kind: record.ToolCall, CallID: "1", Time: time.Now().Add(-2 * time.Hour), Content: map[string][]byte{"source": {1}}})
		time.Sleep(29 * day)
		f.run("imported", exemplary()...)
		time.Sleep(31 * day)
		Must(erase.PlaceHold(f.t.Context(), f.Tenant, record.Scope{}, ""))
		time.Sleep(30 * day)
		period := func(p string) *Assessment { return f.assessed(record.ExportOptions{Period: p}) }

		f.shows(period("2000-01"), all(Satisfied, ofSteps+" sealed-runs hash-chain event-signatures signed-checkpoints ordered-time whole-period")+
			all(Gap, "required-keys off-host-checkpoints time-anchors retention")+all(ByDesign, "recorded-erasure fail-closed search-and-reports"))
		f.shows(period("2000-02"), "step-records=satisfied "+all(Gap, "live-recording step-identity tool-outcomes approvals content-commitments sealed-runs"))
		f.shows(period("2000-03"), "live-recording=gap step-identity=satisfied")
		f.shows(period("2000-Q1"), all(Partial, "live-recording step-identity tool-outcomes approvals content-commitments sealed-runs"))
		f.shows(f.assessed(record.ExportOptions{}), "whole-period=partial")
		f.shows(f.assessed(record.ExportOptions{Period: "2000-01", WithholdMeta: true}), "hash-chain=satisfied "+all(Gap, ofSteps))
		for _, nothing := range []string{"2000-04", "1999", "2000"} { // only upkeep, no event, and no end
			for _, o := range period(nothing).Observations {
				Equal(f.t, o.Status, Gap, o.Key+" in "+nothing)
			}
		}
	})
}

func TestARetentionPolicyCounts(t *testing.T) {
	inTime(t, func(f fixture) {
		f.run("closed", exemplary()...)
		judged := func(details string) *Assessment {
			Must(retention.Set(f.t.Context(), f.Tenant, record.Policy{Details: details}))
			return f.assessed(record.ExportOptions{})
		}
		f.shows(judged("5mo"), "retention=gap")
		f.shows(judged("6mo"), "retention=partial")

		// It is stated again as it is applied, so a later period shows it too.
		time.Sleep(40 * day)
		f.run("closed", exemplary()...)
		Must(retention.Apply(f.t.Context(), f.Tenant, record.RetentionOptions{}))
		time.Sleep(30 * day)
		f.shows(f.assessed(record.ExportOptions{Period: "2000-02"}), "retention=partial")

		time.Sleep(200 * day)
		f.shows(judged("7y"), "retention=satisfied")
		short := judged("90d")
		f.shows(short, "retention=partial")
		Has(f.t, short.Observations[indexOf("retention")].Found, "erases details after 90 days, which is too soon")
	})
}

func TestWhatNeedsTimeOrKeysOrOthers(t *testing.T) {
	inTime(t, func(f fixture) {
		ctx, january := f.t.Context(), record.ExportOptions{Period: "2000-01"}
		f.run("closed", exemplary()...)
		early := Must(anchoring.Checkpoint(ctx, f.Tenant, record.CheckpointOptions{}))
		time.Sleep(10 * day)
		f.run("closed", exemplary()...)
		for _, step := range []struct {
			days time.Duration
			want string
		}{{173, "retention=gap"}, {1, "retention=partial"}, {10, "retention=satisfied"}} {
			time.Sleep(step.days * day)
			f.shows(f.assessed(january), step.want)
		}
		copied := f.assessed(january)
		copied.ByOperator, copied.Evidence.Range.LastAt, copied.Observations = false, "2000-02-01T00:00:00.000000000Z", nil
		copied.Judge()
		f.shows(copied, "retention=gap") // an auditor's own copy grows old whatever the ledger does

		held := func(note []byte) *Assessment {
			return f.assessed(record.ExportOptions{Period: "2000-01", Checkpoints: [][]byte{note}})
		}
		f.shows(held(early), "off-host-checkpoints=partial")
		f.shows(held(Must(anchoring.Checkpoint(ctx, f.Tenant, record.CheckpointOptions{}))), "off-host-checkpoints=satisfied")

		Must(rekey.Add(ctx, f.Log().Ledger, "checkpoint", "ml-dsa-44"))
		Must(erase.Erase(ctx, f.Tenant, record.EraseOptions{Scope: record.Scope{Run: 1}, DeferScrub: true}))
		f.shows(f.assessed(january), "required-keys=satisfied retention=partial step-records=partial recorded-erasure=by-design")
		f.shows(f.assessed(record.ExportOptions{}), "recorded-erasure=satisfied")
		a := f.assessed(january).Activity
		Equal(f.t, fmt.Sprint(a.Withheld, a.Erased), "3 0", "what is withheld and erased, if the erasure is not in the evidence")
	})
}

func TestACallIsJudgedByAllOfItsRuns(t *testing.T) {
	inTime(t, func(f fixture) {
		steps := exemplary()
		steps[0].User = ""
		for i, source := range []string{"caller", "approver", "worker"} {
			f.runWith(record.RunOptions{Session: "s", Source: source}, "closed", steps[i])
		}
		a := f.assessed(record.ExportOptions{})
		Equal(f.t, a.Activity.ToolCalls, 1, "the calls")
		f.shows(a, all(Satisfied, ofSteps))
	})
}

func TestWhatCountsAsACallsOutcomeAndDecision(t *testing.T) {
	steps := map[string]record.Step{
		"call":     {Kind: record.ToolCall, Name: "Bash", CallID: "1"},
		"allow":    {Kind: record.Approval, CallID: "1", Status: "approved"},
		"deny":     {Kind: record.Approval, CallID: "1", Status: "denied"},
		"asked":    {Kind: record.Approval, CallID: "1", Status: "asked"},
		"stray":    {Kind: record.Approval, Status: "approved"},
		"ok":       {Kind: record.ToolResult, CallID: "1", Status: "ok"},
		"running":  {Kind: record.ToolResult, CallID: "1", Status: "running"},
		"returned": {Kind: record.ToolResult, CallID: "1"},
	}
	for run, want := range map[string]string{
		"call allow ok": "tool-outcomes=satisfied approvals=satisfied",
		"call deny":     "tool-outcomes=satisfied approvals=satisfied",
		"call asked ok": "tool-outcomes=satisfied approvals=gap",
		"call running":  "tool-outcomes=gap",
		"call returned": "tool-outcomes=gap",
		"stray":         "tool-outcomes=gap approvals=partial",
	} {
		inTime(t, func(f fixture) {
			var list []record.Step
			for name := range strings.FieldsSeq(run) {
				list = append(list, steps[name])
			}
			f.run("closed", list...)
			f.shows(f.assessed(record.ExportOptions{}), want+" live-recording=gap") // they state no time
		})
	}
}

// Claude Code's log events have results, and no calls.
func TestACallThatOnlyItsResultShows(t *testing.T) {
	inTime(t, func(f fixture) {
		f.run("closed", record.Step{Kind: record.ToolResult, Name: "Write", CallID: "2", Status: "ok"})
		f.run("closed", exemplary()...)
		a := f.assessed(record.ExportOptions{})
		f.shows(a, "approvals=partial content-commitments=partial tool-outcomes=satisfied")
		Equal(f.t, a.Activity.Tools.rows[rowKey{name: "Write"}].ToolCalls, 1, "the tool's calls")

		Must(erase.Erase(f.t.Context(), f.Tenant, record.EraseOptions{Scope: record.Scope{Run: 1}, DeferScrub: true}))
		f.shows(f.assessed(record.ExportOptions{}), "approvals=partial content-commitments=partial tool-outcomes=partial")
	})
}

func TestACallBelongsToWhoeverMadeIt(t *testing.T) {
	inTime(t, func(f fixture) {
		steps := exemplary()
		steps[1].User = "approver"
		f.run("closed", steps[1], steps[0], steps[2])
		a := f.assessed(record.ExportOptions{}).Activity
		people, _ := a.People.Top(5)
		Equal(f.t, fmt.Sprintf("%d %s %d", len(people), people[0].Name, people[0].ToolCalls), "1 ana 1", "the people")
		decisions, _ := a.Decisions.Top(5)
		Equal(f.t, decisions[0].Name, "allowed by approver", "the decision")
	})
}

func TestACheckpointWithinALaterPeriod(t *testing.T) {
	inTime(t, func(f fixture) {
		var notes [][]byte
		for _, days := range []time.Duration{31, 1, 30} {
			f.run("closed", exemplary()...)
			notes = append(notes, Must(anchoring.Checkpoint(f.t.Context(), f.Tenant, record.CheckpointOptions{})))
			time.Sleep(days * day)
		}
		for i, want := range []string{"gap", "partial", "partial"} {
			f.shows(f.assessed(record.ExportOptions{Period: "2000-02", Checkpoints: notes[i : i+1]}), "off-host-checkpoints="+want)
		}
	})
}

func TestAPeriodThatIsClosedAheadIsNotWhole(t *testing.T) {
	inTime(t, func(f fixture) {
		f.run("closed", exemplary()...)
		time.Sleep(730 * day) // to an auditor in the year 2000, the ledger's clock is two years ahead
		f.run("closed", exemplary()...)
		note := Must(anchoring.Checkpoint(f.t.Context(), f.Tenant, record.CheckpointOptions{}))
		opts := record.ExportOptions{Period: "2000", Checkpoints: [][]byte{note}}
		f.shows(f.assessed(opts), "whole-period=satisfied off-host-checkpoints=satisfied")
		for asOf, interim := range map[string]bool{"2000-06-01": true, "2001-01-02": false} {
			a := f.assessedAsOf(asOf, opts)
			f.shows(a, "whole-period=partial off-host-checkpoints=partial hash-chain=satisfied")
			Equal(f.t, strings.Contains(a.Scope(), "had not ended"), interim, "whether the period is open on "+asOf)
		}
	})
}

func TestTimestampsMustBePromptAndReachTheLastAction(t *testing.T) {
	for _, c := range []struct {
		to   uint64
		wait time.Duration
		want Status
	}{{9, day, Satisfied}, {9, 2 * day, Partial}, {8, time.Second, Partial}, {4, time.Second, Gap}} {
		r := verify.Range{TimedToSeq: c.to, Timed: &verify.Timed{LongestWaitSeconds: int64(c.wait.Seconds())}}
		status, found := judgeTimestamps(&Assessment{Evidence: &evidence.Evidence{Range: r}, Activity: &Activity{FirstAction: 5, LastAction: 9}})
		Equal(t, status, c.want, found)
	}
}

func TestOnlyLiveEvidenceSatisfies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		statuses := rapid.SliceOfN(rapid.SampledFrom([]Status{Satisfied, Satisfied, Partial, ByDesign, Gap}), 0, 5).Draw(t, "capabilities")
		var observed []Observation
		for _, s := range statuses {
			observed = append(observed, Observation{Status: s})
		}
		needsMore := rapid.Bool().Draw(t, "needs")
		live := len(statuses) > 0 && !needsMore && !slices.ContainsFunc(statuses, func(s Status) bool { return s != Satisfied })
		Equal(t, statusOf(observed, needsMore) == Satisfied, live, "satisfied")
		Equal(t, statusOf(observed, needsMore) == Gap, len(statuses) > 0 && statuses[0] == Gap, "a gap")
	})
}

func TestATableIsBounded(t *testing.T) {
	var table Table
	for i := range maxNames + 10 {
		table.add(fmt.Sprint("tool", i), Counts{Steps: 1})
	}
	rows, others := table.Top(3)
	Equal(t, fmt.Sprint(len(table.rows), len(rows), others.Steps), fmt.Sprint(maxNames, 3, maxNames+7), "what is kept and counted")
}

func TestWhatTheFrameworksForAgentsRestOn(t *testing.T) {
	inTime(t, func(f fixture) {
		judged := func(want string, steps ...record.Step) {
			f.t.Helper()
			f.run("closed", steps...)
			f.shows(f.assessed(record.ExportOptions{}), want)
		}
		call := func(id, agent string) record.Step {
			return record.Step{Kind: record.ToolCall, Name: "Read", CallID: id, Agent: agent}
		}
		bySetting := record.Step{Kind: record.Approval, CallID: "2", Attrs: map[string]any{"decision": "allow", "decided_by": "config"}}
		tokens := map[string]any{"input_tokens": 10, "output_tokens": 2}

		judged("subagent-records=by-design "+all(Gap, "named-approvers model-usage guardrail-records"), call("1", ""))
		judged(all(Satisfied, "named-approvers model-usage subagent-records guardrail-records"), append(exemplary(),
			record.Step{Kind: record.LLMCall, Name: "opus", Attrs: tokens},
			record.Step{Kind: record.LLMCall, Name: "opus", Status: "error"},
			record.Step{Kind: record.Subagent, Name: "Explore", Agent: "a1", Status: "started"}, call("2", "a1"),
			record.Step{Kind: record.Guardrail, Name: "pii", Status: "ok"})...)
		judged(all(Partial, "named-approvers model-usage subagent-records guardrail-records"),
			call("2", "a2"), bySetting, record.Step{Kind: record.LLMCall, Name: "opus"}, record.Step{Kind: record.Guardrail, Name: "pii"})
		f.shows(f.assessed(record.ExportOptions{WithholdMeta: true}), all(Gap, "named-approvers model-usage subagent-records guardrail-records"))
	})
}

func TestWhatOnlyLooksLikeAnApproverOrASubagentsWork(t *testing.T) {
	inTime(t, func(f fixture) {
		f.run("closed",
			record.Step{Kind: record.ToolCall, Name: "Read", CallID: "1"},
			record.Step{Kind: record.Approval, CallID: "1", Status: "approved", User: "ben", Attrs: map[string]any{"decided_by": "config"}},
			record.Step{Kind: record.Subagent, Name: "Explore", Agent: "busy", Status: "started"},
			record.Step{Kind: record.LLMCall, Name: "text-embedding-3", Agent: "busy", Attrs: map[string]any{"input_tokens": 10}},
			record.Step{Kind: record.Subagent, Name: "Explore", Agent: "unseen", Status: "started"})
		f.shows(f.assessed(record.ExportOptions{}), "named-approvers=gap subagent-records=partial model-usage=satisfied")
	})
}

func TestASecondWitnessNeedsTheServersMarkAndAShareOfTheCalls(t *testing.T) {
	calls := func(prefix string, n int) (steps []record.Step) {
		for i := range n {
			id, attrs := fmt.Sprint(prefix, i), map[string]any{"host": "laptop"}
			steps = append(steps, record.Step{Kind: record.ToolCall, Name: "Read", CallID: id, Attrs: attrs},
				record.Step{Kind: record.ToolResult, Name: "Read", CallID: id, Status: "ok"})
		}
		return steps
	}
	unread := record.Step{Kind: record.Other, Name: source.UnreadReply}
	otherTool := record.Step{Kind: record.ToolCall, Name: "Write", CallID: "b0"}
	for _, c := range []struct {
		hooks, gateway, selfNamed []record.Step
		wait                      time.Duration
		withhold                  bool
		want                      Status
		found                     string
	}{
		{hooks: calls("a", 2), gateway: calls("a", 2), want: Satisfied, found: "2 of 2 tool calls are confirmed"},
		{hooks: calls("a", 2), want: Gap, found: "No step shows the mark of a gateway"},
		{hooks: calls("a", 2), selfNamed: calls("a", 2), want: Gap, found: "only named itself the gateway: 4"},
		{gateway: calls("a", 2), want: Gap, found: "0 of 2"},
		{hooks: calls("a", 11), gateway: calls("a", 1), want: Gap, found: "less than a tenth"},
		{hooks: calls("a", 10), gateway: calls("a", 1), want: Partial, found: "1 of 10"},
		{hooks: calls("a", 1), gateway: calls("a", 2), want: Partial, found: "no hook saw: 1"},
		{hooks: append(calls("a", 1), otherTool), gateway: append(calls("a", 1), calls("b", 1)...), want: Partial, found: "each other: 1"},
		{hooks: calls("a", 1), gateway: append(calls("a", 1), unread), want: Partial, found: "could not read: 1"},
		{hooks: calls("a", 1), gateway: calls("a", 1), wait: 8 * day, want: Partial, found: "Silent hosts: 1"},
		{hooks: calls("a", 1), gateway: calls("a", 1), withhold: true, want: Gap, found: "withheld or erased"},
	} {
		inTime(t, func(f fixture) {
			ctx := f.t.Context()
			if c.hooks != nil {
				f.runWith(record.RunOptions{Session: "s", Source: "claude-hook"}, "closed", c.hooks...)
			}
			if c.selfNamed != nil {
				f.runWith(record.RunOptions{Session: "s", Source: "gateway"}, "closed", c.selfNamed...)
			}
			if c.gateway != nil {
				OK(f.t, f.Gateway("anthropic").Record(ctx, "s", c.gateway))
			}
			time.Sleep(c.wait)
			Must(erase.PlaceHold(ctx, f.Tenant, record.Scope{}, ""))
			a := f.assessed(record.ExportOptions{WithholdMeta: c.withhold})
			f.shows(a, "second-witness="+string(c.want))
			Has(f.t, a.Observations[indexOf("second-witness")].Found, c.found)
		})
	}
}
