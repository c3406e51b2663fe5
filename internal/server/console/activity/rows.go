package activity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/record"
)

// A row is one line of a session's page.
type row struct {
	*record.Row
	// Call is set for a tool call.
	Call     *record.Call
	IsDeed   bool
	Findings []record.Finding
	Content  content
	// IsSought is set for the row that the URL names.
	IsSought bool
	// StartsDay is set for the first row of a day, and StartsAgent names the subagent whose rows begin or go on here.
	StartsDay   bool
	StartsAgent string

	agentType string
}

// rowsOf returns those of a story's rows that are wanted.
func rowsOf(story timeline.Story, wanted func(*record.Row) bool) (rows []*row) {
	deeds := make(map[uint64]*account.Deed, len(story.Account.Deeds))
	for _, d := range story.Account.Deeds {
		deeds[d.Steps[0].Seq] = d
	}
	agentTypes := map[string]string{}
	for i := range story.Rows {
		r := &row{Row: &story.Rows[i]}
		if !wanted(r.Row) {
			continue
		}
		// A step's row of unexplained changes has the seq of its deed.
		if d := deeds[r.Seqs[0]]; d != nil && string(d.Kind) == r.Kind {
			r.Call = d.Call
			r.IsDeed = true
		}
		if r.Kind == string(record.Subagent) {
			agentTypes[r.Agent] = cmp.Or(agentTypes[r.Agent], r.Name)
		}
		rows = append(rows, r)
	}
	for _, r := range rows {
		r.agentType = agentTypes[r.Agent]
	}
	return rows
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
		isAnotherAgent := r.Agent != before.Agent || before.Depth == 0
		if r.Depth > 0 && isAnotherAgent && r.Kind != string(record.Subagent) {
			r.StartsAgent = strings.Join(strings.Fields("Subagent "+r.agentType+" "+timeline.ShortID(r.Agent)), " ")
		}
		before = r
	}
}

func (r *row) isMain() bool {
	isQuietModelCall := r.Kind == string(record.LLMCall) && r.IsDeed && r.Outcome != record.OutcomeError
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
	return capital(timeline.What(flat))
}

// Indent is how far the row is set in. A narrow screen has no room for more.
func (r *row) Indent() int { return min(r.Depth, 4) }

// nested brings together each subagent's rows, where several worked at once, and puts them within those of the subagent that started it.
// The rows of the main agent stay where they are.
func nested(rows []*row, a *account.Account) []*row {
	startedBy := map[string]string{}
	for _, d := range a.Deeds {
		for _, s := range d.Steps {
			if s.StartedBy != "" {
				startedBy[s.Agent] = s.StartedBy
			}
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
	first := map[string]int{}
	keys := map[*row][]int{}
	for i, r := range rows {
		key := []int{i}
		for agent := r.Agent; agent != "" && len(key) <= r.Depth; agent = startedBy[agent] {
			if _, known := first[agent]; !known {
				first[agent] = i
			}
			key = slices.Insert(key, 0, first[agent])
		}
		keys[r] = key
	}
	slices.SortStableFunc(rows, func(x, y *row) int { return slices.Compare(keys[x], keys[y]) })
}
