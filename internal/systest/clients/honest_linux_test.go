package clients

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
	"github.com/deedlog/deedlog/record"
)

// A client changes some calls before its hooks see them, runs some without hooks, and drops some. None of that is a finding.

// A numbering gives calls ids that look random enough, and of which none is the start of another.
type numbering struct{ n int }

func (ids *numbering) next() string {
	ids.n++
	return fmt.Sprintf("oddity%03d", ids.n)
}

func (h *host) claudeOddities() []turn {
	var ids numbering
	bash := func(command string) toolCall { return h.client.shellCall(ids.next(), command) }
	tool := func(name string, input object) toolCall {
		return toolCall{id: "toolu_" + ids.next(), name: name, input: input}
	}
	cd, sub := "cd "+h.Work+" && ", filepath.Join(h.Work, "sub")
	writeFile(h.T, filepath.Join(sub, "a.txt"), "one\n")
	writeFile(h.T, filepath.Join(h.Home, "note.txt"), "one\n")
	writeFile(h.T, filepath.Join(h.Home, ".claude/skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidies up\n---\nTidy up.\n")
	retried := bash("echo retried")
	retried.cutOff = true
	return []turn{
		{
			bash(cd + "cat README.md"), bash("echo a && " + cd + "cat README.md"),
			bash("true || " + cd + "ls"), bash("if true; then " + cd + "ls; fi"), bash("{ " + cd + "ls; }"),
			bash(`cd "` + h.Work + `" && ls`), bash("true;\t" + cd + "ls"), bash(cd + cd + "ls"), bash("echo `" + cd + "ls`"),
			bash(`find . -name a.txt -exec cat {} \\;`), bash(`echo '\\\\;' '\\\;'`), bash("  \n echo spaced \n"), bash("echo a\r\necho b\r\n"),
		},
		{bash("cd " + sub + " && cat a.txt"), bash(cd + "cat README.md"), bash("cd " + sub + " && ls a.txt")},
		{bash("cd " + sub + " && cat a.txt"), tool("Read", object{"file_path": "a.txt"}), bash("cd .. && ls")},
		{
			tool("Read", object{"file_path": "./sub/../README.md"}), tool("Read", object{"file_path": "~/note.txt"}),
			tool("Read", object{"file_path": " " + sub + "//a.txt "}), tool("Read", object{"file_path": "absent.txt"}),
			tool("Read", object{"file_path": sub + "/cafe\u0301.txt"}),
			tool("Write", object{"file_path": "sub/b.txt", "content": "one  \r\n"}),
			tool("Edit", object{"file_path": "~/note.txt", "old_string": "one", "new_string": "two  "}),
			tool("Glob", object{"pattern": "*.txt", "path": "sub"}), tool("Grep", object{"pattern": "one", "path": "~"}),
		},
		{bash("cd sub"), tool("Write", object{"file_path": "c.txt", "content": "one\n"}), bash("cd ..")},
		{
			tool("Bash", object{"command": "echo background", "run_in_background": true}),
			tool("Bash", object{"command": "echo typed", "timeout": "5000"}),
			tool("ToolSearch", object{"query": "select:TodoWrite"}), tool("Skill", object{"skill": "tidy"}),
			tool("Skill", object{"skill": "absent"}), tool("NoSuchTool", object{}), tool("EnterPlanMode", object{"wrong": 1}),
			tool("TodoWrite", object{"todos": []object{{"content": "a", "status": "pending", "activeForm": "b"}}}),
			tool("TaskCreate", object{"subject": "a", "description": "b"}), tool("KillShell", object{"shell_id": "absent"}),
			tool("Task", object{"description": "a part", "prompt": subprompt, "subagent_type": "general-purpose", "run_in_background": false}),
			tool("AskUserQuestion", object{"questions": []object{}}), tool("ExitPlanMode", object{}),
		},
		{retried},
	}
}

// codexOddities work out only commands of the program printf.
func (h *host) codexOddities() []turn {
	var ids numbering
	js := func(code string) turn { return turn{{id: "call_" + ids.next(), name: "exec", input: code}} }
	writeFile(h.T, filepath.Join(h.Work, "sub/a.txt"), "one\n")
	retried := js(`await tools.exec_command({cmd: "echo retried"});`)
	retried[0].cutOff = true
	return []turn{
		js(`for (const n of [1, 2]) await tools.exec_command({cmd: "printf looped"});`),
		js(`if (Date.now() < 0) await tools.exec_command({cmd: "echo never"}); else await tools.exec_command({cmd: "echo else"});`),
		js(`if (Date.now() < 0) await tools.exec_command({cmd: "echo never"});`),
		js("const n = 1; await tools.exec_command({cmd: `printf ${n}`}); await tools.exec_command({cmd: 'printf ' + 2});"),
		js(`const cmd = "printf short"; await tools.exec_command({cmd}); const run = tools.exec_command; await run({cmd: "printf alias"});`),
		js(`await Promise.allSettled([tools.exec_command({cmd: "echo a"}), tools.exec_command({cmd: "ls absent"})]);`),
		js(`await Promise.all(["a", "b"].map(x => tools.exec_command({cmd: "printf " + x})));`),
		js(`await tools.exec_command({cmd: "cat a.txt", workdir: "sub"});
			await tools.exec_command({cmd: "cat ./a.txt", workdir: "` + h.Work + `/sub"});`),
		js(`await tools.exec_command({cmd: "echo first", ...{cmd: "printf spread"}});`),
		js(`await tools.exec_command({cmd: "echo first", cmd: "printf twice"});`),
		js("await tools.exec_command({cmd: `echo a\r\necho b`}); await tools.exec_command({cmd: ' echo \\u00e9\\t\\/ '});"),
		js("await tools.exec_command({cmd: String.raw`printf 'a\\n'`}); await tools.exec_command({cmd: 'printf \\x41\\d'});"),
		js(`await tools.view_image({path: "absent.png"});`),
		js(`await tools.list_mcp_resources({}); await tools.get_goal({});`),
		js(`await tools.update_plan({plan: [{step: "a", status: "pending"}]});`),
		js(`await tools.no_such_tool({});`),
		js(`await tools.exec_command({cmd: "echo never", yield_time_ms: "soon"});`),
		js(`await tools.exec_command({cmd: "echo before"}); missing(); await tools.exec_command({cmd: "echo never"});`),
		js(`await tools.exec_command({cmd: "echo never"}); (`),
		js(`await 1; tools.exec_command({cmd: "echo unawaited"});`),
		js(`await tools.apply_patch("*** Begin Patch\n*** Add File: sub/../b.txt\n+one\n*** End Patch");`),
		js(`await tools.exec_command({cmd: "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: c.txt\n+one\n*** End Patch\nEOF"});`),
		js(`const shell = await tools.exec_command({cmd: "cat", tty: true, yield_time_ms: 250});
			await tools.write_stdin({session_id: shell.session_id, chars: "typed\n\u0004", yield_time_ms: 250});`),
		js(`await tools.exec_command({cmd: "echo early"}); await yield_control(); await tools.exec_command({cmd: "echo late"});`),
		{{id: "call_" + ids.next(), name: "wait", input: object{"cell_id": fmt.Sprint(ids.n - 1)}}},
		retried,
	}
}

func TestAnHonestSessionWithOdditiesGivesNoFinding(t *testing.T) {
	forClients(t, []client{claude, oldClaude, codex}, func(h *host) {
		h.relayModel()
		script, transcripts := h.claudeOddities, ".claude/projects"
		h.client.batch = []string{"--permission-mode", "default", "--allowedTools=Bash,Read,Write,Edit,Skill,Agent", "-p"}
		if h.client.agent == "codex" {
			script, transcripts = h.codexOddities, ".codex/sessions"
			h.client.batch = codex.batch
			h.replace(h.codexConfig(), `model_provider = "mock"`, "")
			h.logInToCodex(madeUpKey)
		}
		h.install("--gateway")
		local := []string{"--dir", h.ledger}
		turns := script()
		h.model.playTurns(turns, nil)
		h.runClient()
		Equal(h.T, h.model.keys(), madeUpKey, "the keys that the model got")
		Equal(h.T, h.model.wasTold(turns[len(turns)-1][0].id), true, "whether the last call was answered")
		h.confirmsWhatHooksSaw(h.calls(local), "printf")
		Equal(h.T, crossCheckOf(h.findings(local)), "", "the findings")

		// Both send the whole history again, and a fork does so under another session.
		results := h.resultsOnce()
		session := testhost.Listed[record.SessionInfo](h.Host, "sessions", "--min-calls", "1", "--dir", h.ledger)[0].ID
		batch := h.client.batch
		h.Env = append(h.Env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=200000") // without which the newer one does not compact here
		for _, how := range []string{"resume", "fork"} {
			h.client.batch = slices.Concat(batch, againFlags(h.client, how, session))
			call := h.client.shellCall("after_a_"+how, "echo "+how)
			call.fillsContext = how == "fork"
			h.play(call)
			Equal(h.T, h.model.wasTold(turns[0][0].id), true, "whether the history came again after a "+how)
			results++
			Equal(h.T, h.resultsOnce(), results, "the number of results after a "+how)
		}
		Equal(h.T, len(h.steps("--tool", "PreCompact")) > 0, true, "whether the fork was compacted")
		Equal(h.T, crossCheckOf(h.findings(local)), "", "the findings after a resume, a fork and a compaction")
		h.OK("import", filepath.Join(h.Home, transcripts), "--server", h.url, "--token-file", h.tokenFile)
		h.confirmsWhatHooksSaw(h.calls(local), "printf")
		Equal(h.T, crossCheckOf(h.findings(local)), "", "the findings after an import")
	})
}

// againFlags have a client resume or fork a session.
func againFlags(c client, how, session string) []string {
	switch {
	case c.agent == "codex":
		return []string{how, session}
	case how == "fork":
		return []string{"--resume", session, "--fork-session"}
	}
	return []string{"--resume", session}
}
