package team

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// An object is JSON, or the attributes of a log event.
type object = map[string]any

// A payload is what a client gives its hook, with what the hook would find in the work tree.
type payload struct {
	at      time.Time
	members object
	scan    *source.Scan
}

// A logEvent is a record of a client's telemetry.
type logEvent struct {
	at    time.Time
	name  string
	attrs object
}

// A client words what happens in a session as one product does.
type client interface {
	service() string
	prompt(text string)
	modelCall(took time.Duration, fresh, output int)
	read(file string)
	search(pattern string)
	edit(file, before, after string)
	// askFor puts a call into the model's latest reply.
	askFor(c call)
	call(c call)
}

// A session is played by a script, and collects what its client sends.
type session struct {
	client
	id     string
	person *person
	repo   *repo
	model  string
	random *rand.Rand
	now    time.Time

	// turn is the id of the latest prompt, and agent that of the subagent which is at work, if any.
	turn, agent string
	// context is how many tokens the model is sent.
	context int
	// lastScan is when a hook last looked at the work tree, and edited is what file tools have changed since.
	lastScan time.Time
	edited   []string
	// hasNoHooks is set once they are switched off, and hasNoLogs if the client sends no telemetry.
	hasNoHooks, hasNoLogs bool
	// history has, by agent, the last call and its result, which the next request brings to the model.
	history map[string][]object

	payloads  []payload
	logEvents []logEvent
	exchanges []*exchange
	// rulings are decisions that others send with their own tokens.
	rulings []record.Step
}

func newSession(random *rand.Rand, p *person, r *repo, start time.Time) *session {
	s := &session{person: p, repo: r, model: pick(random, p.models...), random: random, now: start, history: map[string][]object{}}
	s.id = s.uuid()
	s.context = s.between(14_000, 22_000)
	s.client = claudeCode{s}
	if p.hook == source.CodexHook {
		s.client = codex{s}
	}
	s.hook("SessionStart", object{"source": "startup", "model": s.model})
	return s
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *session) between(least, most int) int { return least + s.random.IntN(most-least+1) }

func (s *session) chance(percent int) bool { return s.random.IntN(100) < percent }

func (s *session) seconds(least, most int) time.Duration {
	return time.Duration(s.between(least*1000, most*1000)) * time.Millisecond
}

func (s *session) pass(d time.Duration) { s.now = s.now.Add(d) }

func (s *session) uuid() string {
	bits := func(n int) uint64 { return s.random.Uint64() >> (64 - n) }
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", bits(32), bits(16), bits(12), bits(12), bits(48))
}

func (s *session) newID(prefix string) string {
	const letters = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz123456789"
	id := []byte(prefix)
	for range 22 {
		id = append(id, letters[s.random.IntN(len(letters))])
	}
	return string(id)
}

func (s *session) folder() string { return path.Join(s.person.home, "src", s.repo.name) }

// absolute returns the path of a file in the repository, or of one that is named from the root.
func (s *session) absolute(file string) string {
	if path.IsAbs(file) {
		return file
	}
	return path.Join(s.folder(), file)
}

func (s *session) hook(event string, members object) { s.hookWithScan(event, members, nil) }

func (s *session) hookWithScan(event string, members object, scan *source.Scan) {
	s.pass(time.Duration(s.between(8, 30)) * time.Millisecond)
	if s.hasNoHooks {
		return
	}
	all := object{"hook_event_name": event, "session_id": s.id, "cwd": s.folder(), "permission_mode": "default"}
	switch {
	case s.turn == "":
	case s.person.hook == source.CodexHook:
		all["turn_id"], all["model"] = s.turn, s.model
	default:
		all["prompt_id"] = s.turn
	}
	if s.agent != "" {
		all["agent_id"], all["agent_type"] = s.agent, explorer
	}
	maps.Copy(all, members)
	s.payloads = append(s.payloads, payload{s.now, all, scan})
}

// toolHook is the hook of a call. Around a shell command or an MCP call it looks at the work tree.
func (s *session) toolHook(event string, c call, more object) {
	members := object{"tool_name": c.tool, "tool_input": c.input, "tool_use_id": c.id}
	maps.Copy(members, more)
	if c.tool != shell && !c.isMCP() {
		s.hook(event, members)
		return
	}
	var scan source.Scan
	switch {
	case event != "PreToolUse":
		scan = c.changes
	case !s.lastScan.IsZero():
		scan.Modified = s.edited
	}
	scan.Tree, scan.Since, scan.At = s.folder(), s.lastScan, s.now.UTC()
	s.lastScan, s.edited = scan.At, nil
	s.hookWithScan(event, members, &scan)
}

// begin plays a call up to the decision on it.
func (s *session) begin(c call) {
	s.askFor(c)
	s.toolHook("PreToolUse", c, nil)
	if c.decision == approved || c.decision == refused {
		s.hook("PermissionRequest", object{"tool_name": c.tool, "tool_input": c.input})
		s.pass(s.seconds(3, 40))
	}
}

func (s *session) noteEdit(file string) {
	if !path.IsAbs(file) && !slices.Contains(s.edited, file) {
		s.edited = append(s.edited, file)
	}
}

func (s *session) log(name string, attrs object) {
	s.pass(time.Millisecond)
	if s.hasNoLogs {
		return
	}
	attrs["user.email"] = s.person.email()
	s.logEvents = append(s.logEvents, logEvent{s.now, name, attrs})
}

// ask begins a turn.
func (s *session) ask(format string, args ...any) {
	if s.turn == "" {
		s.pass(s.seconds(5, 50))
	} else {
		s.pass(s.seconds(60, 600))
	}
	s.turn = s.uuid()
	text := fmt.Sprintf(format, args...)
	s.hook("UserPromptSubmit", object{"prompt": text})
	s.prompt(text)
}

// think is the request to the model that comes before each call and each answer.
func (s *session) think() {
	took, fresh := s.seconds(2, 14), s.between(300, 3500)
	s.pass(took)
	s.modelCall(took, fresh, s.between(60, 900))
	s.context += fresh
}

// answer ends a turn.
func (s *session) answer(format string, args ...any) {
	s.think()
	s.hook("Stop", object{"last_assistant_message": fmt.Sprintf(format, args...)})
}

func (s *session) end() {
	s.pass(s.seconds(10, 240))
	reason := "prompt_input_exit"
	if s.person.hook == source.CodexHook || s.person.isJob {
		reason = "other"
	}
	s.hook("SessionEnd", object{"reason": reason})
}

// A decision says who let a call run, or did not.
type decision int

const (
	allowed   decision = iota // by the client's settings
	approved                  // by the person
	refused                   // by the person
	forbidden                 // by the client's settings
)

const shell = "Bash"

// A call is one use of a tool, and what came of it.
type call struct {
	id, tool string
	input    object
	decision decision
	took     time.Duration
	output   string
	exitCode int
	changes  source.Scan
}

func command(text, output string) call {
	return call{tool: shell, input: object{"command": text}, output: output}
}

func mcp(server, tool string, input object, output string) call {
	return call{tool: "mcp__" + server + "__" + tool, input: input, output: output}
}

func (c call) with(d decision) call {
	c.decision = d
	return c
}

func (c call) taking(d time.Duration) call {
	c.took = d
	return c
}

func (c call) failing() call {
	c.exitCode = 1
	return c
}

func (c call) changing(changes source.Scan) call {
	c.changes = changes
	return c
}

func (c call) isDenied() bool { return c.decision == refused || c.decision == forbidden }

func (c call) isMCP() bool { return strings.HasPrefix(c.tool, "mcp__") }

func (c call) serverAndTool() (server, tool string) {
	server, tool, _ = strings.Cut(strings.TrimPrefix(c.tool, "mcp__"), "__")
	return server, tool
}

// do has the model ask for a call, and plays it.
func (s *session) do(c call) {
	s.think()
	if c.took == 0 {
		c.took = time.Duration(s.between(20, 700)) * time.Millisecond
	}
	s.call(c)
}
