package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A team's sessions are spread over the first half of 2026, however many there are.
var (
	teamStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	teamSpan  = teamStart.AddDate(0, 6, 0).Sub(teamStart)
)

// A turn is a prompt, three model calls, and tool calls of four steps each.
const (
	turnCalls    = 4
	turnSteps    = 4 + 4*turnCalls
	sessionTurns = sessionSteps / turnSteps
)

// A product records the calls in one source, and its model calls and decisions in another.
type product struct {
	calls, logs string
	models      []string
}

var products = []product{
	{"claude-hook", "claude-otel", []string{"claude-sonnet-4-5", "claude-haiku-4-5"}},
	{"codex-hook", "codex-otel", []string{"gpt-5", "gpt-5-mini"}},
	{"review-bot", "review-bot", []string{"gemini-2.5-pro"}},
}

// Of these, the commoner ones are listed more often.
var (
	teamTools    = []string{"Bash", "Bash", "Bash", "Bash", "Read", "Read", "Read", "Edit", "Edit", "Write", "Grep", "mcp__tracker__search"}
	teamPrograms = []string{"git", "git", "git", "go", "go", "ls", "make", "npm", "rm", "docker"}
	teamFolders  = []string{"api", "cmd", "docs", "store", "web"}
	teamStatuses = append(slices.Repeat([]string{"ok"}, 45), "error", "error", "error", "error", "denied")
)

// A sitting makes up the steps of one session. They depend only on its number and its start.
type sitting struct {
	id, person, host, project string
	product                   product
	now                       time.Time
	random                    *rand.Rand
	calls, logs               []deedlog.Step
}

func newSitting(i int, start time.Time) *sitting {
	return &sitting{
		id:      sessionID(i),
		person:  fmt.Sprintf("person-%d@example.com", i%20),
		host:    fmt.Sprint("host-", i%25),
		project: fmt.Sprint("/srv/project-", i%8),
		product: products[i%len(products)],
		now:     start,
		random:  rand.New(rand.NewPCG(uint64(i), 0)),
	}
}

func (s *sitting) oneOf(choices []string) string { return choices[s.random.IntN(len(choices))] }

func (s *sitting) step(kind deedlog.Kind, name, callID, status string) deedlog.Step {
	s.now = s.now.Add(2 * time.Second)
	attrs := map[string]any{"cwd": s.project, "host": s.host}
	return deedlog.Step{Kind: kind, Time: s.now, Name: name, CallID: callID, Status: status, User: s.person, Attrs: attrs}
}

func (s *sitting) addTurn() {
	prompt := s.step(deedlog.Prompt, "", "", "")
	prompt.Content = map[string][]byte{"input": []byte(note)}
	s.calls = append(s.calls, prompt)
	for range 3 {
		reply := s.step(deedlog.LLMCall, s.oneOf(s.product.models), "", "ok")
		reply.Attrs["request_id"] = fmt.Sprintf("req_%x", s.random.Uint64())
		reply.Attrs["input_tokens"] = 20_000 + s.random.IntN(50_000)
		reply.Attrs["cache_read_tokens"] = s.random.IntN(20_000)
		reply.Attrs["output_tokens"] = s.random.IntN(2000)
		s.logs = append(s.logs, reply)
	}
	for range turnCalls {
		s.addCall()
	}
}

func (s *sitting) addCall() {
	tool, status := s.oneOf(teamTools), s.oneOf(teamStatuses)
	id := fmt.Sprintf("call_%x", s.random.Uint64())
	call := s.step(deedlog.ToolCall, tool, id, "")
	call.Content = map[string][]byte{"input": []byte(note)}
	switch tool {
	case "Bash":
		call.Attrs["program"] = s.oneOf(teamPrograms)
	case "Read", "Edit", "Write":
		call.Attrs["paths"] = []string{fmt.Sprintf("%s/%s/file%d.go", s.project, s.oneOf(teamFolders), s.random.IntN(40))}
	}
	decision := deedlog.Ruling{CallID: id, Tool: tool, Allowed: status != "denied", How: "config"}.Step()
	decision.Time, decision.User = s.now, s.person
	result := s.step(deedlog.ToolResult, tool, id, status)
	result.Content = map[string][]byte{"output": []byte(note)}
	s.calls = append(s.calls, call, result)
	s.logs = append(s.logs, decision, s.step(deedlog.ToolResult, tool, id, status))
}

// record makes up a whole session, and records it.
func (s *sitting) record(b *bench, ledger *deedlog.Ledger, turns int) error {
	for range turns {
		s.addTurn()
	}
	for i, steps := range [][]deedlog.Step{s.calls, s.logs} {
		run := deedlog.RunOptions{Session: s.id, Source: []string{s.product.calls, s.product.logs}[i]}
		for batch := range slices.Chunk(steps, 1000) {
			if _, _, err := ledger.Record(b.Context(), tenant, run, batch...); err != nil {
				return err
			}
		}
	}
	return nil
}

// longSession has a page of calls. It is the one in the middle of a team's n steps.
func longSession(n int) int { return n / sessionSteps / 2 }

// team returns a new ledger with about n steps and no index, and the seconds that it took to record them.
func (b *bench) team(n int) (h home, took float64) {
	h = b.home(b.TempDir()).init()
	ledger := h.open()
	defer ledger.Close()
	took = seconds(func() { b.recordTeam(ledger, n) })
	Must(ledger.Checkpoint(b.Context(), tenant, deedlog.CheckpointOptions{}))
	return h, took
}

func (b *bench) recordTeam(ledger *deedlog.Ledger, n int) {
	OK(b, spread(pick(16, 1), n/sessionSteps, func(_, i int) error {
		turns := sessionTurns
		if i == longSession(n) {
			turns = max(turns, callsPage()/turnCalls)
		}
		return newSitting(i, startInTeam(i, n)).record(b, ledger, turns)
	}))
}

// startInTeam returns when session i of a team's n steps starts.
func startInTeam(i, n int) time.Time {
	return teamStart.Add(teamSpan / time.Duration(n/sessionSteps) * time.Duration(i))
}
