package present

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

// A Row is one line of a session's timeline.
type Row struct {
	*record.Row
	// Deed is set for a prompt, a model call or a tool call, and Call for the last of these.
	Deed     *account.Deed
	Call     *record.Call
	Findings []record.Finding
	// IsSought is set for the row that a link names.
	IsSought bool
	// StartsDay is set for the first row of a day, and StartsAgent names the subagent whose rows begin or go on here.
	StartsDay   bool
	StartsAgent string

	// agentType is that of its agent, and startedBy is the agent that started its agent.
	agentType, startedBy string
}

// RowsOf returns the rows of a story.
func RowsOf(story timeline.Story) (rows []*Row) {
	deeds := make(map[uint64]*account.Deed, len(story.Account.Deeds))
	startedBy := map[uint64]string{} // by a row's first seq
	for _, d := range story.Account.Deeds {
		deeds[d.Steps[0].Seq] = d
		for _, s := range d.Steps {
			if s.Agent == d.Agent && s.StartedBy != "" {
				startedBy[d.Steps[0].Seq] = s.StartedBy
			}
		}
	}
	for _, s := range story.Account.Loose {
		if s.StartedBy != "" {
			startedBy[s.Seq] = s.StartedBy
		}
	}
	for i := range story.Rows {
		r := &Row{Row: &story.Rows[i]}
		r.startedBy = startedBy[r.Seqs[0]]
		// A step's row of unexplained changes has the seq of its deed.
		if d := deeds[r.Seqs[0]]; d != nil && string(d.Kind) == r.Kind {
			r.Deed = d
			r.Call = d.Call
		}
		rows = append(rows, r)
	}
	return rows
}

// IsDeed reports whether the row is a prompt, a model call or a tool call.
func (r *Row) IsDeed() bool { return r.Deed != nil }

// IsLedgersOwn reports whether the row is of something that was done about the session, such as a review.
func (r *Row) IsLedgersOwn() bool { return r.Kind == "event" }

// TimeOfDeeds leaves out the other rows, since a review or an import may come months later.
func TimeOfDeeds(rows []*Row) (first, last time.Time) {
	var times []time.Time
	for _, r := range rows {
		if r.IsDeed() {
			start, end := r.Deed.Span()
			times = append(times, start, end)
		}
	}
	if times == nil {
		return first, last
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

// NameAgents gives each row the type of its agent, which only the agent's start or end names.
func NameAgents(rows []*Row) {
	types := map[string]string{}
	for _, r := range rows {
		if r.Kind == string(record.Subagent) {
			types[r.Agent] = cmp.Or(types[r.Agent], r.Name)
		}
	}
	for _, r := range rows {
		r.agentType = types[r.Agent]
	}
}

// IsAboutCall is false for a finding about changes between calls, an MCP server's tools or a silent host.
func IsAboutCall(f record.Finding) bool { return f.Outcome != "" }

// MarkFindings gives each row the findings that are about it.
func MarkFindings(rows []*Row, findings []record.Finding) {
	bySeq := map[uint64][]record.Finding{}
	for _, f := range findings {
		bySeq[f.Seqs[0]] = append(bySeq[f.Seqs[0]], f)
	}
	for _, r := range rows {
		for _, f := range bySeq[r.Seqs[0]] {
			if IsAboutCall(f) == (r.Call != nil) {
				r.Findings = append(r.Findings, f)
			}
		}
	}
}

// MarkStarts marks, among the rows that are shown, those that start a day or a subagent's work.
func MarkStarts(rows []*Row) {
	before := &Row{Row: new(record.Row)}
	for _, r := range rows {
		r.StartsDay = account.DayOf(r.Time) != account.DayOf(before.Time)
		isAnotherAgent := r.Agent != before.Agent || r.startedBy != before.startedBy || before.Depth == 0
		if r.Depth > 0 && isAnotherAgent && r.Kind != string(record.Subagent) {
			r.StartsAgent = strings.Join(strings.Fields("Subagent "+r.agentType+" "+timeline.ShortID(r.Agent)), " ") + r.origin()
		}
		before = r
	}
}

// origin says which subagent started the row's own, as in ", started by a31559a0". The rows above it may be another's.
func (r *Row) origin() string {
	if r.Depth < 2 || r.startedBy == "" {
		return ""
	}
	return ", started by " + timeline.ShortID(r.startedBy)
}

// IsMain is false for what a timeline leaves out at first: chatter, formalities, and model calls that went well.
func (r *Row) IsMain() bool {
	isQuietModelCall := r.Kind == string(record.LLMCall) && r.IsDeed() && !r.NeedsAttention()
	isFormality := r.Kind == "session" && (r.Name == string(record.SessionCreated) || r.Name == string(record.SessionStopping))
	return !r.Chatter && !isQuietModelCall && !isFormality
}

// NeedsAttention reports whether the row was denied, failed or has a finding.
func (r *Row) NeedsAttention() bool {
	return r.Findings != nil || levelOfOutcome(r.Outcome) != "" && !r.Chatter
}

// Title names what the row is, as in "Bash" or "Model call".
func (r *Row) Title() string {
	switch {
	case r.Call != nil:
		return ToolTitle(r.Name)
	case r.Kind == string(record.Subagent):
		return "Subagent"
	case r.Kind == string(record.Other) && r.Name == "tools/list":
		return "MCP tools listed"
	}
	flat := *r.Row
	flat.Depth = 0
	if r.Kind == string(record.Other) {
		flat.Name = strings.ReplaceAll(r.Name, "_", " ")
	}
	return Capital(timeline.What(flat))
}

// Remark says more about a row that is no tool call.
func (r *Row) Remark() string {
	switch {
	case r.Call != nil, r.Detail == "other":
		return ""
	case r.Kind == string(record.Subagent):
		return strings.TrimSpace(r.Name + " " + timeline.ShortID(r.Agent) + r.origin() + " " + r.Detail)
	}
	return r.Detail
}

// Decision says who allowed or denied what the row shows. It is empty if no source saw that.
func (r *Row) Decision() string {
	if r.Call != nil {
		return timeline.ObservedApproval(r.Call)
	}
	return r.Approval
}

// Look returns the row's class in the [Style].
func (r *Row) Look() string {
	switch {
	case r.Kind == string(record.Prompt):
		return "prompt"
	case r.Call == nil:
		return "aside"
	}
	return ""
}

// Indent is how far the row is set in. A narrow screen has no room for more.
func (r *Row) Indent() int { return min(r.Depth, 4) }

// Nested brings together each subagent's rows, where several worked at once, and puts them within those of the subagent that started it.
// The rows of the main agent stay where they are.
func Nested(rows []*Row) []*Row {
	startedBy := map[string]string{}
	for _, r := range rows {
		if r.startedBy != "" {
			startedBy[r.Agent] = r.startedBy
		}
	}
	start := 0
	for i := 0; i <= len(rows); i++ {
		if i == len(rows) || rows[i].Depth == 0 {
			sortByAgent(rows[start:i], startedBy)
			start = i + 1
		}
	}
	return rows
}

// sortByAgent gives each row a key: where each agent above it first appears, and then its own place.
func sortByAgent(rows []*Row, startedBy map[string]string) {
	if len(rows) < 2 {
		return
	}
	const deepest = 16 // a trace can nest thousands
	first := map[string]int{}
	keys := map[*Row][]int{}
	for i, r := range rows {
		key := []int{i}
		startedBy[r.Agent] = r.startedBy // in a trace, several agents may start one of the same name
		for agent := r.Agent; agent != "" && len(key) <= min(r.Depth, deepest); agent = startedBy[agent] {
			if _, known := first[agent]; !known {
				first[agent] = i
			}
			key = slices.Insert(key, 0, first[agent])
		}
		keys[r] = key
	}
	slices.SortStableFunc(rows, func(x, y *Row) int { return slices.Compare(keys[x], keys[y]) })
}
