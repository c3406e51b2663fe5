package assess

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/record"
)

// SecondWitness is the key of the capability that rests on the gateway.
const SecondWitness = "second-witness"

// Witness is the part of an [Activity] that says what the gateway saw.
type Witness struct {
	// GatewaySteps counts the steps that show the server's mark, and UnreadReplies those of them that stand for a
	// reply which the gateway could not read. SelfNamed counts the steps whose sender only called itself the gateway.
	GatewaySteps, UnreadReplies, SelfNamed uint64

	coverage *account.Coverage
	lastAt   string // when the period's last event was recorded
	// unmarked has the source to show for each run that is named after the gateway, and is not shown to be its own.
	unmarked map[uint64]string
}

// MarkNotShown stands for a source that is named after the gateway, where no step shows the server's mark.
const MarkNotShown = "gateway (mark not shown)"

// stepOfGateway counts a step with its details, if it has the gateway's mark or its run has the gateway's name.
func (w *Witness) stepOfGateway(s *account.Step, r *evidence.Run, run *runActivity) {
	switch {
	case s.Source == source.ModelGateway:
		w.GatewaySteps++
		w.UnreadReplies += one(s.Kind == record.Other && s.Name == source.UnreadReply)
		run.isMarked = true
	case r.Source == source.ModelGateway:
		w.SelfNamed++
		run.selfNamed = s.Source
	}
}

func (w *Witness) runOfGateway(r *evidence.Run, run *runActivity) {
	isGateways := run.isMarked && run.selfNamed == ""
	if r.Source != source.ModelGateway || isGateways {
		return
	}
	if w.unmarked == nil {
		w.unmarked = map[uint64]string{}
	}
	w.unmarked[r.ID] = cmp.Or(run.selfNamed, MarkNotShown)
}

// SourceOf returns the source to show for a run that has been counted. Any sender can name its run after the gateway.
func (w *Witness) SourceOf(r evidence.Run) string { return cmp.Or(w.unmarked[r.ID], r.Source) }

func (w *Witness) cover(group *account.Account) {
	if w.coverage == nil {
		w.coverage = account.NewCoverage(record.Selection{})
	}
	w.coverage.AddAccount(group)
}

// Coverage returns a line for each person and host, as of the period's last event.
func (w *Witness) Coverage() []record.Coverage {
	if w.coverage == nil {
		return nil
	}
	asOf, _ := format.ParseTimestamp(w.lastAt) // the verifier has read it
	return w.coverage.Lines(asOf)
}

// CoverageTotal sums up lines of coverage.
type CoverageTotal struct {
	record.CallChecks
	Silent uint64
}

// TotalOf returns the sum of the lines.
func TotalOf(lines []record.Coverage) (total CoverageTotal) {
	for _, line := range lines {
		account.AddChecks(&total.CallChecks, line.CallChecks)
		total.Silent += one(line.Silent)
	}
	return total
}

// IsUnwatched reports whether none of some calls is known to have passed the gateway, so that nothing could show one to be unhooked.
func IsUnwatched(c record.CallChecks) bool {
	return c.Calls > 0 && c.Confirmed+c.GatewayOnly+c.Unhooked == 0
}

// AttentionFirst returns the lines with a silent host, or an unhooked or contradicted call, and then the others.
func AttentionFirst(lines []record.Coverage) []record.Coverage {
	rank := func(line record.Coverage) uint64 { return one(!line.Silent && line.Unhooked+line.Contradicted == 0) }
	return slices.SortedStableFunc(slices.Values(lines), func(a, b record.Coverage) int { return cmp.Compare(rank(a), rank(b)) })
}

// What the comparison of the gateway with a client's own sources proves, and what it cannot.
var (
	WitnessProves = []string{
		"A confirmed call was asked for by the model, as the server itself saw, and the client reported a call of that tool. " +
			"If a hook reported it, the hook named the same file or command. " +
			"Commands are compared whole where both sides have a keyed hash of them, and otherwise only by programs, options, hosts and files. " +
			"A source other than a hook may name no more than the tool.",
		"An unhooked call was asked for by the model and ran, as far as the client's answers show, and no hook reported it, " +
			"though hooks were expected.",
		"Both rest on the server, and on its being out of the agent's reach. " +
			"The gateway is independent of the agent, and not of the ledger's operator.",
	}
	WitnessCannotProve = []string{
		"That every model call passed the gateway. An agent with a key of its own can reach the provider directly.",
		"That a confirmed call ran as reported, or how it ended. Hooks and results are both the client's word.",
		"That a call which shows as denied or unanswered did not run.",
		"What a command did inside, or that other arguments agree, such as a file's new text or a URL to fetch.",
		"That a client or a host is the one it says. A client that hides its name, or passes for Codex's own reviewer, " +
			"has no unhooked calls, only ones that the gateway alone saw.",
		"Anything about a host that sent nothing.",
	}
)

// WitnessLimits returns what this evidence cannot show of its coverage, beyond [WitnessCannotProve].
func (a *Assessment) WitnessLimits() (limits []string) {
	w := a.Activity
	if w.GatewaySteps == 0 {
		limits = append(limits, "The evidence shows no step of a gateway. So no call is confirmed, each rests on the word of the "+
			"side that made it, and a call that every source missed has left no trace.")
	}
	if w.SelfNamed > 0 {
		limits = append(limits, fmt.Sprintf("Steps whose sender only named itself the gateway: %s. "+
			"They lack the server's mark, and are no second witness.", usertext.Number(w.SelfNamed)))
	}
	if w.UnreadReplies > 0 {
		limits = append(limits, fmt.Sprintf("Replies that the gateway passed on and could not read: %s. "+
			"Each may have asked for tool calls that it did not record.", usertext.Number(w.UnreadReplies)))
	}
	if w.Bare() > 0 {
		limits = append(limits, fmt.Sprintf("Steps whose details are withheld or erased: %s. Any of them may be the gateway's or a hook's. "+
			"So more calls may be confirmed, contradicted or unhooked than is shown, and a host may only seem silent.", usertext.Number(w.Bare())))
	}
	if w.GatewaySteps > 0 {
		limits = append(limits, "Only the steps of these records are compared. If a hook's step was recorded after them, "+
			"because it had to wait for the server, its call may show as unhooked.")
	}
	return limits
}

// judgeWitness takes a share below a tenth for none, since one trial session would else show the capability for a whole team.
func judgeWitness(a *Assessment) (Status, string) {
	w := a.Activity
	total := TotalOf(w.Coverage())
	status, found := a.ofDetails(total.Confirmed, total.Calls, "tool call", "are confirmed")
	sentences := []string{found}
	isTrivial := 10*total.Confirmed < total.Calls
	switch {
	case w.GatewaySteps == 0:
		sentences = append(sentences, "No step shows the mark of a gateway, so nothing could show a call that hooks missed.")
	case isTrivial:
		sentences = append(sentences, "That is less than a tenth.")
	}
	for _, doubt := range []struct {
		name    string
		n       uint64
		isNamed bool // even if there is none
	}{
		{"Calls that ran and that no hook saw", total.Unhooked, w.GatewaySteps > 0},
		{"Calls on which sources contradict each other", total.Contradicted, true},
		{"Silent hosts", total.Silent, true},
		{"Replies that the gateway could not read", w.UnreadReplies, false},
		{"Steps whose sender only named itself the gateway", w.SelfNamed, false},
	} {
		if doubt.n > 0 || doubt.isNamed {
			sentences = append(sentences, doubt.name+": "+usertext.Number(doubt.n)+".")
		}
		if doubt.n > 0 && status == Satisfied {
			status = Partial
		}
	}
	if isTrivial {
		status = Gap
	}
	return status, strings.Join(sentences, " ")
}
