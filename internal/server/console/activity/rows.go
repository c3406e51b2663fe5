package activity

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

// A row is one line of a session's page.
type row struct {
	*record.Row
	// Call is set for a tool call.
	Call     *record.Call
	Findings []record.Finding
	Content  content
	// IsSought is set for the row that the URL names.
	IsSought bool
	// StartsDay is set for the first row of a day, and StartsAgent names the subagent whose rows begin or go on here.
	StartsDay   bool
	StartsAgent string

	deed *account.Deed
	// agentType is that of its agent, and startedBy is the agent that started its agent.
	agentType, startedBy string
}

func rowsOf(story timeline.Story) (rows []*row) {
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
		r := &row{Row: &story.Rows[i]}
		r.startedBy = startedBy[r.Seqs[0]]
		// A step's row of unexplained changes has the seq of its deed.
		if d := deeds[r.Seqs[0]]; d != nil && string(d.Kind) == r.Kind {
			r.deed = d
			r.Call = d.Call
		}
		rows = append(rows, r)
	}
	return rows
}

// IsDeed reports whether the row is a prompt, a model call or a tool call.
func (r *row) IsDeed() bool { return r.deed != nil }

// isLedgersOwn reports whether the row is of something that was done about the session, such as a review.
func (r *row) isLedgersOwn() bool { return r.Kind == "event" }

// timeOfDeeds leaves out the other rows, since a review or an import may come months later.
func timeOfDeeds(rows []*row) (first, last time.Time) {
	var times []time.Time
	for _, r := range rows {
		if r.IsDeed() {
			start, end := r.deed.Span()
			times = append(times, start, end)
		}
	}
	if times == nil {
		return first, last
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

// nameAgents gives each row the type of its agent, which only the agent's start or end names.
func nameAgents(rows []*row) {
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

func markFindings(rows []*row, findings []record.Finding) {
	bySeq := map[uint64][]record.Finding{}
	for _, f := range findings {
		bySeq[f.Seqs[0]] = append(bySeq[f.Seqs[0]], f)
	}
	for _, r := range rows {
		for _, f := range bySeq[r.Seqs[0]] {
			if isAboutCall(f) == (r.Call != nil) {
				r.Findings = append(r.Findings, f)
			}
		}
	}
}

func markStarts(rows []*row) {
	before := &row{Row: new(record.Row)}
	for _, r := range rows {
		r.StartsDay = account.DayOf(r.Time) != account.DayOf(before.Time)
		isAnotherAgent := r.Agent != before.Agent || r.startedBy != before.startedBy || before.Depth == 0
		if r.Depth > 0 && isAnotherAgent && r.Kind != string(record.Subagent) {
			r.StartsAgent = strings.Join(strings.Fields("Subagent "+r.agentType+" "+timeline.ShortID(r.Agent)), " ") + r.Origin()
		}
		before = r
	}
}

// Origin says which subagent started the row's own, as in ", started by a31559a0". The rows above it may be another's.
func (r *row) Origin() string {
	if r.Depth < 2 || r.startedBy == "" {
		return ""
	}
	return ", started by " + timeline.ShortID(r.startedBy)
}

func (r *row) isMain() bool {
	isQuietModelCall := r.Kind == string(record.LLMCall) && r.IsDeed() && r.Outcome != record.OutcomeError
	isFormality := r.Kind == "session" && (r.Name == string(record.SessionCreated) || r.Name == string(record.SessionStopping))
	return !r.Chatter && !isQuietModelCall && !isFormality
}

func (r *row) changesFiles() bool {
	return r.Kind == "change" || r.Call != nil && (changesOf(r.Call) != nil || r.Call.MoreChanged > 0)
}

func (r *row) needsAttention() bool {
	return r.Findings != nil || levelOf(r.Outcome) != "" && !r.Chatter
}

// Title names what the row is, as in "Bash" or "Model call".
func (r *row) Title() string {
	switch {
	case r.Call != nil:
		return toolTitle(r.Name)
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
	return capital(timeline.What(flat))
}

// Indent is how far the row is set in. A narrow screen has no room for more.
func (r *row) Indent() int { return min(r.Depth, 4) }

// nested brings together each subagent's rows, where several worked at once, and puts them within those of the subagent that started it.
// The rows of the main agent stay where they are.
func nested(rows []*row) []*row {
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
func sortByAgent(rows []*row, startedBy map[string]string) {
	if len(rows) < 2 {
		return
	}
	const deepest = 16 // a trace can nest thousands
	first := map[string]int{}
	keys := map[*row][]int{}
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
	slices.SortStableFunc(rows, func(x, y *row) int { return slices.Compare(keys[x], keys[y]) })
}
