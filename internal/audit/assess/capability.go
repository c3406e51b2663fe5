package assess

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/verify"
)

// A Capability is one thing that evidence can show. Users' frameworks name its key.
type Capability struct {
	Key, Title string
	// Claim is what it means if it is satisfied.
	Claim string

	remedy string
	// judge is asked only about verified evidence with an action in its period.
	judge func(*Assessment) (Status, string)
}

func indexOf(key string) int {
	return slices.IndexFunc(Capabilities, func(c *Capability) bool { return c.Key == key })
}

// Capabilities lists them all.
var Capabilities = []*Capability{{
	Key: "hash-chain", Title: "Hash chain",
	Claim: "No event was changed, removed or reordered since it was signed, unless by someone who holds the keys.",
	judge: func(a *Assessment) (Status, string) {
		r := a.Evidence.Range
		return Satisfied, fmt.Sprintf("Every hash and link of events %d to %d was recomputed.", r.FromSeq, r.ToSeq)
	},
}, {
	Key: "event-signatures", Title: "Signed events",
	Claim: "Each event is signed by the ledger's key that was valid for it. That names the recorder, and no person.",
	judge: func(a *Assessment) (Status, string) {
		return Satisfied, fmt.Sprintf("The signatures of all %s verify under the trust file %.16s.",
			events(a.Activity.Events), a.Evidence.Report.TrustFingerprint)
	},
}, {
	Key: "signed-checkpoints", Title: "Signed checkpoints",
	Claim: "A signed checkpoint commits to all the events.",
	judge: func(a *Assessment) (Status, string) {
		size, keys, _ := a.Evidence.Cover()
		return Satisfied, fmt.Sprintf("They are under a checkpoint of %s, signed by %s.", events(size), strings.Join(keys, ", "))
	},
}, {
	Key: "required-keys", Title: "A further checkpoint key",
	Claim:  "That checkpoint is also signed by a key that the trust file requires. Evidence cannot show where a key is kept.",
	remedy: "Add a checkpoint key in a KMS or an HSM, with `deedlog keys add checkpoint`.",
	judge: func(a *Assessment) (Status, string) {
		if _, _, required := a.Evidence.Cover(); required != nil {
			return Satisfied, "It is signed by the required " + strings.Join(required, ", ") + "."
		}
		return Gap, "No required key has signed it."
	},
}, {
	Key: "off-host-checkpoints", Title: "Checkpoints held elsewhere",
	Claim: "A checkpoint that the auditor or witnesses hold shows that no event was since removed or rewritten, even with the keys.",
	remedy: "Have witnesses cosign, with `deedlog anchor --witness`; " +
		"or, as the auditor, check the evidence against a checkpoint that you got after the period.",
	judge: judgeOffHost,
}, {
	Key: "time-anchors", Title: "Outside timestamps",
	Claim:  "A time authority vouches that each event existed within 25 hours of its date.",
	remedy: "Get a timestamp at least daily, with `deedlog anchor --tsa` or in `deedlog serve`.",
	judge:  judgeTimestamps,
}, {
	Key: "ordered-time", Title: "Dated events",
	Claim:  "Each event has a date in UTC, and none is dated before the one ahead of it. The dates are the ledger's own word.",
	remedy: "Keep the ledger's clock in step with a time server.",
	judge: func(a *Assessment) (Status, string) {
		if doubt := a.Evidence.Range.TimeDoubt; doubt != "" {
			return Gap, "A timestamp contradicts the dates: " + doubt + "."
		}
		return Satisfied, fmt.Sprintf("The dates ascend from %s to %s.", moment(a.Activity.FirstActionAt), moment(a.Activity.LastActionAt))
	},
}, {
	Key: "whole-period", Title: "An unbroken period",
	Claim:  "The events run without a gap from before the period, or from the ledger's first, to after its end.",
	remedy: "Assess a period that has ended.",
	judge: func(a *Assessment) (Status, string) {
		e := a.Evidence
		switch {
		case e.Period == nil:
			return Partial, "The events have no gap, but no period was named."
		case e.ClosedAhead():
			return Partial, fmt.Sprintf("The events have no gap, but the one that closes the period is dated %s, "+
				"and this is as of %s. Events of the period may be left out.",
				momentOf(e.Range.ClosingEvent.OccurredAt), momentOf(e.Report.AsOf))
		case e.Interim:
			return Partial, "The events have no gap, but the period had not ended."
		}
		return Satisfied, fmt.Sprintf("Events %d to %d reach over the period %s.", e.Range.FromSeq, e.Range.ToSeq, e.Period)
	},
}, {
	Key: "retention", Title: "Retention",
	Claim: "The ledger still had all the events, with their details, when the newest was as old as the framework asks.",
	remedy: "Set a policy that keeps details for that long, with `deedlog retention set`, " +
		"and package the period again once it has passed.",
	judge: judgeRetention,
}, {
	Key: "step-records", Title: "Agents' steps",
	Claim:  "Agents' steps are recorded, each with what was done, when, and through which source.",
	remedy: "Record agents' steps, and hand them over without --withhold-meta.",
	judge: func(a *Assessment) (Status, string) {
		return share(a.Activity.Detailed, a.Activity.Steps, "step", "have their details")
	},
}, {
	Key: "live-recording", Title: "Recording as it happens",
	Claim: "Each step states its time, was recorded within an hour of that, and was not imported from a file.",
	remedy: "Record through hooks, the MCP proxy, OpenTelemetry or the library, with each step's time. " +
		"Imported history is protected only from the time of import.",
	judge: func(a *Assessment) (Status, string) {
		status, found := a.ofDetails(a.Activity.Timely, a.Activity.Steps, "step", "show that they were recorded as they happened")
		return status, found + " Imported: " + usertext.Number(a.Activity.Imported) + "."
	},
}, {
	Key: SecondWitness, Title: "A second, independent witness",
	Claim: "The server's gateway, which the agent does not control, saw the model ask for each tool call, and the client reported " +
		"it too. None ran unseen by hooks, and no host is silent. That does not show that every model call passed the gateway.",
	remedy: "Send the agents' model calls through `deedlog serve --gateway`, and look into what `deedlog coverage` shows.",
	judge:  judgeWitness,
}, {
	Key: "sealed-runs", Title: "Sealed runs",
	Claim:  "Each run ends with a signed seal, which fixes the number and order of its steps.",
	remedy: "Seal runs when they end. One that goes on past the evidence has its seal in the next.",
	judge: func(a *Assessment) (Status, string) {
		return share(a.Activity.SealedRuns, a.Activity.Runs, "run", "are sealed in this evidence")
	},
}, {
	Key: "step-identity", Title: "Identity on steps",
	Claim: "Each prompt, model call and tool call names a person. " +
		"That is the server's word for the owner of a token, and otherwise the source's own.",
	remedy: "Record through a server, hooks or the MCP proxy, import with --user, or set the step's user.",
	judge: func(a *Assessment) (Status, string) {
		deeds := a.Activity.Prompts + a.Activity.ModelCalls + a.Activity.ToolCalls
		status, found := a.ofDetails(a.Activity.Named, deeds, "request", "(prompts, model calls and tool calls) name a person")
		return status, found + " On the server's word: " + usertext.Number(a.Activity.Proven) + "."
	},
}, {
	Key: "tool-outcomes", Title: "Outcomes of tool calls",
	Claim:  "A source says of each tool call that it succeeded, failed, was denied or was interrupted.",
	remedy: "Record the result of each call, with its status.",
	judge: func(a *Assessment) (Status, string) {
		return a.ofDetails(a.Activity.WithOutcome, a.Activity.ToolCalls, "tool call", "show an outcome")
	},
}, {
	Key: "approvals", Title: "Approvals",
	Claim:  "Each tool call has the decision that allowed or denied it.",
	remedy: "Record a decision for each call. Claude Code and Codex send them as OpenTelemetry events.",
	judge: func(a *Assessment) (Status, string) {
		status, found := a.ofDetails(a.Activity.WithDecision, a.Activity.ToolCalls, "tool call", "show a decision")
		if a.Activity.OtherDecisions == 0 {
			return status, found
		}
		if status == Gap {
			status = Partial
		}
		return status, found + " Decisions that another sender states, or whose call is not known: " +
			usertext.Number(a.Activity.OtherDecisions) + "."
	},
}, {
	Key: "named-approvers", Title: "Named approvers",
	Claim:  "Each decision on a tool call names the person who made it, on the word of whoever sent it.",
	remedy: "Record who decides. A call that a setting or a hook decides names nobody.",
	judge: func(a *Assessment) (Status, string) {
		return a.ofDetails(a.Activity.WithApprover, a.Activity.WithDecision, "decided tool call", "name the person who decided")
	},
}, {
	Key: "model-usage", Title: "Models and tokens",
	Claim:  "Each model call names its model and, unless it failed or was stopped, counts its tokens in and out.",
	remedy: "Record model calls, from OpenTelemetry, a transcript or the library. Hooks do not see them.",
	judge: func(a *Assessment) (Status, string) {
		return a.ofDetails(a.Activity.WithUsage, a.Activity.ModelCalls, "model call", "show their model and their tokens")
	},
}, {
	Key: "subagent-records", Title: "Subagents",
	Claim:  "Each subagent has calls of its own in the record, and its start, its end or the agent that started it.",
	remedy: "Record agents that hand work to others through hooks, spans, or transcripts with those of their subagents.",
	judge: func(a *Assessment) (Status, string) {
		if a.Activity.Subagents == 0 && a.Activity.Bare() == 0 {
			return ByDesign, "The evidence shows no subagent."
		}
		return a.ofDetails(a.Activity.TracedSubagents, a.Activity.Subagents, "subagent", "show a call, and a start, an end or a starter")
	},
}, {
	Key: "guardrail-records", Title: "Guardrails",
	Claim:  "Each check by a guardrail has the guardrail's name and a status. A span's status may say only that the check ran.",
	remedy: "Record each check as a step of the kind `guardrail`, with its name and its status.",
	judge: func(a *Assessment) (Status, string) {
		return a.ofDetails(a.Activity.StatedGuardrails, a.Activity.Guardrails, "guardrail step", "have a name and a status")
	},
}, {
	Key: "findings-review", Title: "Review of findings",
	Claim:  "Each finding of medium or high severity has a signed review with a note, by someone other than the person concerned.",
	remedy: "Have someone review what `deedlog findings --open --severity medium` lists, before the evidence is exported.",
	judge:  judgeReviews,
}, {
	Key: "content-commitments", Title: "Commitments to content",
	Claim: "Each prompt and tool call commits to its content by a salted hash, so that the content can later be disclosed and checked.",
	remedy: "Have a source send the content. OpenTelemetry leaves it out by default. " +
		"A result whose call is in an earlier period counts as a call without it.",
	judge: func(a *Assessment) (Status, string) {
		requests := a.Activity.Prompts + a.Activity.ToolCalls
		return a.ofDetails(a.Activity.Committed, requests, "request", "(prompts and tool calls) show a commitment to their content")
	},
}, {
	Key: "recorded-erasure", Title: "Recorded erasure",
	Claim:  "Details that are gone were removed by a signed erasure that lists their events.",
	remedy: "Hand over an archive that holds both erased events and their erasure, and withholds nothing.",
	judge: func(a *Assessment) (Status, string) {
		if a.Activity.Erased == 0 {
			return ByDesign, "The evidence holds no erasure of an event of the period."
		}
		bare := a.Activity.Erased + a.Activity.Withheld
		return share(a.Activity.Erased, bare, "event", "that lack their details are listed by an erasure")
	},
}, {
	Key: "fail-closed", Title: "Failing closed",
	Claim:  "A tool call that hooks or the proxy cannot record is blocked, unless they were told otherwise.",
	remedy: "Show the hooks' settings, with `deedlog doctor`, and a test in which recording fails.",
	judge:  byDesign("A call that was not recorded leaves no evidence."),
}, {
	Key: "search-and-reports", Title: "Search and reports",
	Claim:  "Records can be searched, sampled and reported on, without a change to their content or order.",
	remedy: "Show it by searching the evidence and making a report from it, in the offline page or with `deedlog`.",
	judge:  byDesign("Reading the records leaves no evidence."),
}}

func byDesign(why string) func(*Assessment) (Status, string) {
	return func(*Assessment) (Status, string) { return ByDesign, why }
}

// share is satisfied only by all of at least one.
func share(part, whole uint64, thing, predicate string) (Status, string) {
	found := fmt.Sprintf("%s of %s %s.", usertext.Number(part), usertext.Count(whole, thing, thing+"s"), predicate)
	switch {
	case whole == 0:
		return Gap, "The evidence shows no " + thing + "."
	case part == 0:
		return Gap, found
	case part != whole:
		return Partial, found
	}
	return Satisfied, found
}

// ofDetails is share for what only a step's details can show.
func (a *Assessment) ofDetails(part, whole uint64, thing, predicate string) (Status, string) {
	status, found := share(part, whole, thing, predicate)
	if bare := a.Activity.Bare(); bare > 0 {
		steps := usertext.Count(bare, "step whose details are", "steps whose details are")
		found += " This is not known for the " + steps + " withheld or erased."
		if status == Satisfied {
			status = Partial // one of them may be all that shows another call
		}
	}
	return status, found
}

func events(n uint64) string { return usertext.Count(n, "event", "events") }

func days(n int) string { return usertext.Count(n, "day", "days") }

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func momentOf(timestamp string) string {
	t, _ := format.ParseTimestamp(timestamp) // the verifier wrote it
	return moment(t)
}

func judgeOffHost(a *Assessment) (Status, string) {
	e, r := a.Evidence, a.Evidence.Range
	complete := r.Complete && !e.Interim
	switch {
	case complete && r.CompleteBy == verify.ByWitnesses:
		return Satisfied, fmt.Sprintf("These are all the events that the witnesses (%s) had been shown on %s.",
			strings.Join(r.Witnessed.By, ", "), momentOf(r.Witnessed.NewestAt))
	case complete:
		return Satisfied, fmt.Sprintf("A checkpoint that was supplied apart from the evidence confirms the events up to %d.",
			r.CompleteToSeq)
	case r.Witnessed != nil:
		return Partial, fmt.Sprintf("The witnesses had seen these events by %s, but do not show that they are all.",
			momentOf(r.Witnessed.At))
	case r.HeldToSeq >= a.Activity.FirstAction:
		return Partial, fmt.Sprintf("A checkpoint that was supplied apart from the evidence confirms the events up to %d, "+
			"and does not show that there were no later ones.", r.HeldToSeq)
	case r.Unconfirmed != nil:
		return Gap, fmt.Sprintf("The ledger says that chain %d holds a checkpoint. Only a node of that chain can show that, which the program `deedlog confirm` asks.",
			r.Unconfirmed.ChainID)
	}
	return Gap, "No checkpoint from outside the ledger confirms these events."
}

func judgeTimestamps(a *Assessment) (Status, string) {
	// A daily timestamp may come a little late.
	const maxWait = 25 * time.Hour
	r := a.Evidence.Range
	if r.Timed == nil || r.TimedToSeq < a.Activity.FirstAction {
		return Gap, "No timestamp under a pinned root vouches for these events."
	}
	wait := time.Duration(r.Timed.LongestWaitSeconds) * time.Second
	found := fmt.Sprintf("The events up to %d existed by %s, and the last action is event %d. "+
		"The longest wait for a timestamp is %.1f hours.",
		r.TimedToSeq, momentOf(r.Timed.At), a.Activity.LastAction, wait.Hours())
	if r.TimedToSeq < a.Activity.LastAction || wait > maxWait {
		return Partial, found
	}
	return Satisfied, found
}
