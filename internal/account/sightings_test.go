package account

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestHooksThatNameNoCall(t *testing.T) {
	check(t, []example{
		{"parallel calls of one shape, told apart by their input", `
			ana gemini-hook tool_call name=run_shell_command runs=sh input_tag=a
			ana gemini-hook tool_call name=run_shell_command runs=sh input_tag=b
			ana gemini-hook tool_result name=run_shell_command runs=sh input_tag=b status=ok
			ana gemini-hook tool_result name=run_shell_command runs=sh input_tag=a status=error`,
			"[1 4] run_shell_command ana sh error; [2 3] run_shell_command ana sh ok"},
		{"the same with no tags", `
			ana gemini-hook tool_call name=run_shell_command runs=sh
			ana gemini-hook tool_call name=run_shell_command runs=sh
			ana gemini-hook tool_result name=run_shell_command runs=sh status=ok`,
			"[1] run_shell_command ana sh unknown unsure; [2] run_shell_command ana sh unknown unsure"},
		{"a call that is refused, and then allowed", `
			ana copilot-hook tool_call name=bash runs=rm input_tag=a
			ana copilot-hook tool_call name=bash runs=rm input_tag=a at=60
			ana copilot-hook tool_result name=bash runs=rm input_tag=a status=ok at=61`,
			"[1] bash ana rm unknown; [2 3] bash ana rm ok"},
		{"two hooks that both record it", `
			ana copilot-hook tool_call name=bash runs=rm input_tag=a installation=own at=0
			ana copilot-hook tool_call name=Bash runs=rm input_tag=a installation=claudes at=0.1
			ana copilot-hook tool_result name=bash runs=rm input_tag=a installation=own status=ok
			ana copilot-hook tool_result name=Bash runs=rm input_tag=a installation=claudes status=ok`,
			"[1 2 3 4] bash ana rm ok"},
	})
}

func TestSightingsJoinTheCallsOfOtherSources(t *testing.T) {
	check(t, []example{
		{"a refusal that the hook has read at the end of the turn", `
			ana copilot-hook tool_call name=bash runs=rm input_tag=a
			ana copilot-hook tool_result name=bash runs=rm input_tag=a id=c status=denied decided_by=config from_transcript duration_ms=1500`,
			"[1 2] bash ana rm denied deny config"},
		{"hooks that ran in another order than the model asked", `
			host copilot-transcript tool_call name=bash runs=sh id=a at=0
			host copilot-transcript tool_call name=bash runs=sh id=b at=0
			ana copilot-hook tool_call name=bash runs=sh input_tag=b
			ana copilot-hook tool_call name=bash runs=sh input_tag=a
			ana copilot-hook tool_result name=bash runs=sh input_tag=b status=ok
			ana copilot-hook tool_result name=bash runs=sh input_tag=a status=error
			host copilot-transcript tool_result name=bash id=b status=ok
			host copilot-transcript tool_result name=bash id=a status=error`,
			"[2 3 5 7] bash ana sh ok; [1 4 6 8] bash ana sh error"},
		{"equal calls that end differently", `
			ana gemini-hook tool_call name=run_shell_command runs=mkdir input_tag=a
			ana gemini-hook tool_call name=run_shell_command runs=mkdir input_tag=a
			ana gemini-hook tool_result name=run_shell_command input_tag=a status=ok
			ana gemini-hook tool_result name=run_shell_command input_tag=a status=error
			ana gemini-hook tool_result name=run_shell_command input_tag=a id=x status=ok from_transcript duration_ms=5000
			ana gemini-hook tool_result name=run_shell_command input_tag=a id=y status=error from_transcript duration_ms=5000`,
			"[1 4 6] run_shell_command ana mkdir error; [2 3 5] run_shell_command ana mkdir ok"},
		{"the same command at another time", `
			ana gemini-transcript tool_call name=run_shell_command runs=rm id=a input_tag=a
			ana gemini-transcript tool_result name=run_shell_command id=a status=ok
			ana gemini-hook tool_call name=run_shell_command runs=rm input_tag=a at=600`,
			"[1 2] run_shell_command ana rm ok; [3] run_shell_command ana rm unknown"},
		{"another command at the same time", `
			ana gemini-transcript tool_call name=run_shell_command runs=ls id=a
			ana gemini-hook tool_call name=run_shell_command runs=rm`,
			"[1] run_shell_command ana ls unknown; [2] run_shell_command ana rm unknown"},
		{"another owner's word", `
			ana gemini-hook tool_call name=run_shell_command runs=rm input_tag=a
			bo gemini-transcript tool_call name=run_shell_command runs=rm id=a input_tag=a
			bo gemini-transcript tool_result name=run_shell_command id=a status=denied`,
			"[1] run_shell_command ana rm unknown; [2 3] run_shell_command bo rm denied deny"},
		{"a log event, which comes at the end", `
			ana gemini-hook tool_call name=read_file paths=/a
			ana gemini-otel tool_result name=read_file status=ok duration_ms=30000 at=30`,
			"[1 2] read_file ana /a ok"},
		{"a transcript of Cursor's, whose hooks have the ids", `
			ana cursor-hook tool_call name=Shell runs=ls id=a at=600
			ana cursor-hook tool_call name=Write paths=/a id=b at=900
			ana cursor-transcript tool_call name=Shell runs=ls
			ana cursor-transcript tool_call name=StrReplace paths=/a`,
			"[1 3] Shell ana ls unknown; [2 4] Write ana /a unknown"},
		{"a subagent's own subagent", `
			ana copilot-hook subagent agent=child status=started
			ana copilot-hook subagent agent=grandchild status=started in=child
			ana copilot-hook tool_call name=bash agent=grandchild in=child`,
			"[3] bash ana agent grandchild unknown"},
	})
}

func TestTheProxyJoinsAToolWhoseNameStartsWithItsServers(t *testing.T) {
	check(t, []example{
		{"a server with the mark in its name", `
			ana copilot-hook tool_call name=my-git-get_issue
			ana mcp tool_call name=get_issue id=mcp-p/1 in=p
			ana mcp tool_result name=get_issue id=mcp-p/1 in=p status=ok
			ana copilot-hook tool_result name=my-git-get_issue status=ok`,
			"[1 2 3 4] my-git-get_issue ana ok"},
		{"a tool of the client's own", `
			ana opencode-hook tool_call name=apply_patch id=a
			ana mcp tool_call name=patch id=mcp-p/1 in=p`,
			"[1] apply_patch ana unknown; [2] patch ana in p unknown"},
	})
}

func TestTheGatewayFindsTheSessionOfHooksThatNameNoCall(t *testing.T) {
	const ask = "ana gateway tool_call name=run_shell_command id=run_shell_command#1 runs=rm client=gemini in=gateway-1"
	check(t, []example{
		{"one session that made the call", ask + `
			ana gemini-hook tool_call name=run_shell_command runs=rm
			ana gemini-hook tool_call name=run_shell_command runs=ls in=t`,
			"[1 2] run_shell_command ana rm unknown confirmed; [3] run_shell_command ana in t ls unknown"},
		{"the same again in another session", ask + `
			ana gemini-hook tool_call name=run_shell_command runs=rm
			` + ask + `
			ana gemini-hook tool_call name=run_shell_command runs=rm in=t`,
			"[1 2] run_shell_command ana rm unknown confirmed; [3 4] run_shell_command ana in t rm unknown confirmed"},
		{"a session with no hooks that has one call in common", ask + `
			ana gateway tool_call name=read_file id=read_file#1 client=gemini in=gateway-1
			ana gemini-hook tool_call name=run_shell_command runs=rm`,
			"[1] run_shell_command ana in gateway-1 rm unknown; [2] read_file ana in gateway-1 unknown; [3] run_shell_command ana rm unknown"},
		{"the id that a hook has passed on", `
			ana gateway tool_call name=bash id=toolu_0123456789 runs=rm client=copilot in=gateway-1
			ana copilot-hook tool_result name=bash id=toolu_0123456789 runs=rm status=ok from_transcript at=900`,
			"[1 2] bash ana rm ok confirmed"},
		{"another owner's", ask + `
			bo gemini-hook tool_call name=run_shell_command runs=rm`,
			"[1] run_shell_command ana in gateway-1 rm unknown; [2] run_shell_command bo rm unknown"},
	})
}

func TestOpenCodesRequestForATitleIsNoOtherRequest(t *testing.T) {
	check(t, []example{
		{"one that was interrupted, and has no counts either", `
			ana opencode-hook llm_call name=small source_id=title
			ana opencode-history llm_call name=big source_id=msg_1`,
			"[1] small ana 0/0; [2] big ana 0/0"},
	})
}

func TestASenderCannotMakeLanesWithoutEnd(t *testing.T) {
	var script []string
	for i := range 100 {
		script = append(script, fmt.Sprintf("ana copilot-hook tool_call name=bash installation=hook%d at=%d", i, 10*i))
	}
	steps := recorded(parseScript(strings.Join(script, "\n")))
	Equal(t, len(buildAll(steps).Deeds), 100, "the number of calls")
	Equal(t, len(groupBy(steps, (*Step).lane)), lookBack+1, "the number of lanes")
}
