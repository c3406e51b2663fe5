package bench

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// The members of a payload that say what is called.
const (
	readCall  = `"tool_name":"Read","tool_input":{"file_path":"/srv/app/main.go"}`
	shellCall = `"tool_name":"Bash","tool_input":{"command":"go test ./..."}`
)

// hook returns the process that Claude Code would start for an event of a new call that is no shell command.
func (h home) hook(session, event, members string) *exec.Cmd {
	return h.hookWith(session, event, readCall+members)
}

func (h home) hookWith(session, event, members string) *exec.Cmd {
	cmd := h.command("deedlog hook claude")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":%q,"cwd":"/srv/app","hook_event_name":%q,"tool_use_id":%q,%s}`,
		session, event, rand.Text(), members))
	return cmd
}

// gateCommand returns the command that `hook install` writes for the hook before a tool call.
func (h home) gateCommand() string {
	path := filepath.Join(h.b.TempDir(), "settings.json")
	h.run("deedlog hook install --file " + path)
	var settings struct {
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	OK(h.b, json.Unmarshal(Must(os.ReadFile(path)), &settings))
	return settings.Hooks["PreToolUse"][0].Hooks[0].Command
}

// throughShell runs a command line with a hook's payload, as a client does.
func throughShell(line string, hook *exec.Cmd) *exec.Cmd {
	hook.Path, hook.Args = "/bin/sh", []string{"sh", "-c", line}
	hook.Env = append(hook.Env, "PATH=/usr/bin:/bin")
	return hook
}

func live(b *bench) {
	b.Method = "A hook is timed from the start of its process to its exit, on a ledger as `deedlog init` makes it. " +
		"Its call is a Read, unless the row says otherwise. Each sample is the median or 99th percentile of 200 hooks " +
		"(5 for the large result, 480 for those at once), in a new session, so each repeat adds about 1,800 events. PreToolUse and node take turns, process by process. A warm-up and 5 repeats."
	t, node := b.table("live"), Tool(b, "node")
	result := func(size int) string {
		return `,"tool_response":{"file":{"content":"` + strings.Repeat("x", size) + `"}}`
	}
	for _, n := range []int{pick(1000, small()), large()} {
		h, column, calls := b.sessions(n), counted(n, "events"), pick(200, 2)
		gate := h.gateCommand()
		add := func(row string, took float64) *figure { return t.add(row, column, ms, took) }
		b.repeat(func() {
			h.run("deedlog checkpoint")
			session := rand.Text()
			hook := func(event, members string) func() { return func() { b.run(h.hook(session, event, members)) } }
			var hooks, nodes []float64
			for range calls {
				hooks = append(hooks, millis(hook("PreToolUse", "")))
				empty := exec.CommandContext(b.Context(), node, "-e", "0")
				empty.Env = h.Environ() // the caller's may have Node load certificates or modules
				nodes = append(nodes, millis(func() { b.run(empty) }))
			}
			add("`PreToolUse`, median", median(hooks))
			add("`node -e 0`, median", median(nodes))
			ratio := t.add("ratio", column, times, median(hooks)/median(nodes))
			add("`PreToolUse`, 99th percentile", percentile(99, hooks))
			shell := func() { b.run(h.hookWith(session, "PreToolUse", shellCall)) }
			add("`PreToolUse` of a shell command, outside a work tree, median", median(latencies(calls, shell)))
			gated := func() { b.run(throughShell(gate, h.hook(session, "PreToolUse", ""))) }
			add("`PreToolUse` as installed, with the client's shell and the gate, median", median(latencies(calls, gated)))
			add("`PostToolUse` with a 4 KB result, median", median(latencies(calls, hook("PostToolUse", result(4<<10)))))
			add("`PostToolUse` with a 20 MB result, median", median(latencies(pick(5, 1), hook("PostToolUse", result(pick(20<<20, 1))))))
			add("`SessionEnd` after those steps, with seal and checkpoint", millis(hook("SessionEnd", "")))
			add("starting the program, which each hook includes", median(latencies(calls/2, func() { h.run("deedlog --version") })))
			add("that session's timeline", median(latencies(pick(5, 1), func() { h.run("deedlog sessions " + session) })))

			together := make([]float64, pick(480, 16))
			OK(b, spread(16, len(together), func(g, i int) (err error) {
				together[i] = millis(func() { err = attempt(h.hook(fmt.Sprint(session, g), "PreToolUse", "")) })
				return err
			}))
			add("`PreToolUse` with 16 at once, median", median(together))
			tail := add("their 99th percentile", percentile(99, together))
			if n == large() {
				ratio.atMost(0.5, "one hook process on a large ledger, to `node -e 0`")
				tail.atMost(250, "the 99th percentile of 16 hooks at once")
			}
			add("an MCP call through the stdio proxy to a shell loop, median", h.mcpCall())
			h.run("deedlog seal --all")
		})
	}
}

func (h home) mcpCall() float64 {
	proxy := h.command("deedlog mcp -- " + Tool(h.b, "sh") + " -c")
	proxy.Args = append(proxy.Args, `while read line; do echo '{"id":1,"result":{}}'; done`)
	in, out := Must(proxy.StdinPipe()), bufio.NewReader(Must(proxy.StdoutPipe()))
	OK(h.b, proxy.Start())
	took := latencies(pick(300, 2), func() {
		Must(fmt.Fprintln(in, `{"id":1,"method":"tools/call","params":{"name":"echo","arguments":{}}}`))
		Must(out.ReadString('\n'))
	})
	OK(h.b, in.Close())
	OK(h.b, proxy.Wait())
	return median(took)
}
