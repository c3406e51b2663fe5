package account

import (
	"testing"

	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/record"
)

func TestOneDeedIsOneEntry(t *testing.T) {
	check(t, []example{
		{"three sources", `
			ana claude-hook tool_call name=Bash id=c program=ls user=root
			ana claude-otel approval name=Bash id=c decision=allow decided_by=config
			ana claude-hook tool_result name=Bash id=c status=error exit_code=2
			host claude-transcript tool_call name=Bash id=c program=ls`,
			"[1 2 3 4] Bash ana ls error allow config"},
		{"decisions that a hook has read in a transcript, one of them copied", `
			host claude-hook tool_call name=Bash id=c user=root
			host claude-hook approval id=old decision=deny decided_by=config user=root from_transcript
			host claude-hook approval id=c decision=deny decided_by=user_reject user=root from_transcript`,
			"[1 3] Bash root denied deny root"},
		{"a hook that is installed twice", `
			host claude-hook tool_call name=Bash id=c user=root
			host claude-hook tool_call name=Bash id=c user=root`,
			"[1 2] Bash root unknown"},
		{"names that differ by source", `
			ana codex-hook tool_call name=Bash id=c
			ana codex-rollout tool_call name=exec_command id=c
			ana claude-hook tool_call name=mcp__db__drop id=d
			ana claude-otel tool_result name=mcp_tool id=d status=ok
			ana mcp tool_call name=drop.all id=d in=proxy`,
			"[1 2] Bash ana unknown; [3 4 5] mcp__db__drop ana ok"},
		{"a path that one source resolves", `
			ana codex-hook tool_call name=apply_patch id=c paths=a.go cwd=/srv
			ana codex-rollout tool_call name=apply_patch id=c paths=/srv/a.go`,
			"[1 2] apply_patch ana /srv/a.go unknown"},
		{"a fork that does not say so", `
			host claude-transcript prompt source_id=l1 at=0 in=b
			host claude-transcript tool_call name=Edit id=c source_id=l2 at=1 in=b
			host claude-transcript prompt source_id=l1 at=0 in=z
			host claude-transcript tool_call name=Edit id=c source_id=l2 at=1 in=z
			host claude-transcript prompt source_id=l3 in=b`,
			"[1 3] prompt in z; [2 4] Edit in z unknown; [5] prompt in b"},
		{"a fork whose parent only hooks saw", `
			ana claude-hook tool_call name=Edit id=c
			host claude-transcript tool_call name=Edit id=c source_id=l2 forked_from=s in=fork`,
			"[1 2] Edit ana unknown"},
		{"log events without ids", `
			ana claude-hook tool_call name=Bash id=c program=ls
			ana claude-otel approval name=Bash decision=allow decided_by=config
			ana claude-otel tool_result name=Bash status=ok
			ana claude-hook tool_result name=Bash id=c status=ok
			ana claude-hook tool_call name=Bash id=d program=rm
			collector claude-otel approval name=Bash decision=deny decided_by=config
			ana claude-otel approval name=Read decision=allow decided_by=config
			ana claude-otel tool_result name=Read status=error`,
			"[1 2 3 4] Bash ana ls ok allow config; [5 6] Bash ana rm denied deny config; [7 8] Read ana error allow config"},
		{"log events without ids, of two calls at once", `
			ana claude-hook tool_call name=Bash id=c
			ana claude-hook tool_call name=Bash id=d
			ana claude-otel approval name=Bash decision=allow
			ana claude-otel approval name=Bash decision=allow
			ana claude-otel tool_result name=Bash status=error
			ana claude-otel tool_result name=Bash status=ok
			ana claude-hook tool_result name=Bash id=c status=ok
			ana claude-hook tool_result name=Bash id=d status=error`,
			"[1 7] Bash ana ok unsure; [2 8] Bash ana error unsure"},
		{"a denial that is logged twice, without ids", `
			ana claude-otel approval name=Bash decision=deny decided_by=config
			ana claude-otel tool_result name=Bash status=denied`,
			"[1 2] Bash ana denied deny config"},
		{"a prompt whose hook has another clock", `
			ana codex-rollout prompt turn_id=t
			ana codex-otel prompt
			ana codex-hook prompt turn_id=t at=9000`,
			"[1 2 3] prompt ana"},
		{"another owner's log events without ids", `
			ana claude-hook tool_call name=Bash id=c
			bo claude-otel approval name=Bash decision=deny decided_by=config`,
			"[1] Bash ana unknown; [2] Bash bo denied deny config"},
		{"a refusal that a log event calls an error", `
			ana codex-rollout tool_call name=exec id=script
			ana codex-hook tool_call name=Bash id=c program=chmod
			ana codex-otel tool_result name=Bash id=c status=error
			ana codex-rollout tool_result name=exec id=script status=denied decided_by=config tool=exec_command`,
			"[2 3 4] Bash ana chmod denied deny config"},
		{"a fork of a fork, with new ids and a new time", `
			host claude-transcript tool_call name=Edit id=c source_id=l1 at=0
			host claude-transcript tool_call name=Edit id=c source_id=m1 copy_of=l1 forked_from=s in=fork at=50
			host claude-transcript tool_call name=Edit id=c source_id=n1 copy_of=m1 forked_from=fork in=next at=90`,
			"[1 2 3] Edit unknown"},
		{"a side file", `
			host claude-transcript tool_call name=Edit id=c source_id=l1 at=0
			host claude-transcript tool_call name=Edit id=c source_id=l9 at=0 agent=aside`,
			"[1 2] Edit unknown"},
		{"a progress line and the subagent's own file", `
			host claude-transcript tool_call name=Edit id=c source_id=l1 agent=g from_progress
			host claude-transcript tool_call name=Edit id=c source_id=l1 agent=g`,
			"[2] Edit agent g unknown"},
		{"a step that a later import has read better", `
			host codex-rollout tool_result name=shell id=c status=error source_id=l at=0
			host codex-rollout tool_result name=shell id=c status=ok source_id=l at=0 replaces=tool_result`,
			"[2] shell ok"},
		{"a subagent's log events", `
			ana codex-hook subagent agent=child status=started
			ana codex-hook tool_call name=Bash id=c agent=child
			ana codex-otel tool_result name=Bash id=c status=ok in=child`,
			"[2 3] Bash ana agent child ok"},
	})
}

func TestOnlyWhatIsCertainIsJoined(t *testing.T) {
	check(t, []example{
		{"one id for two tools", `
			ana sdk tool_call name=a id=c
			ana sdk tool_call name=b id=c
			ana sdk tool_result name=a id=c status=ok`,
			"[1 3] a ana ok; [2] b ana unknown"},
		{"an id that is used again", `
			ana sdk tool_call name=a id=c
			ana sdk tool_result id=c status=ok
			ana sdk tool_call name=a id=c
			ana sdk tool_result id=c status=error`,
			"[1 2] a ana ok; [3 4] a ana error"},
		{"a decision between two calls with its id", `
			ana claude-hook tool_call name=Bash id=c at=0
			ana claude-hook tool_call name=Bash id=c at=20
			ana claude-otel approval name=Bash id=c status=denied at=10`,
			"[1] Bash ana unknown; [2] Bash ana unknown"},
		{"no ids, one at a time", `
			ana sdk tool_call name=a
			ana sdk approval status=approved user=lead
			ana sdk tool_result name=a status=ok
			ana sdk approval status=approved user=boss
			ana sdk tool_call name=a`,
			"[1 2 3] a ana ok allow lead; [4 5] a ana unknown allow boss"},
		{"no ids, two at a time", `
			ana sdk tool_call name=a
			ana sdk tool_call name=a
			ana sdk tool_result name=a status=ok
			ana sdk tool_result name=a status=error`,
			"[1] a ana unknown unsure; [2] a ana unknown unsure"},
		{"a denial with no id, and then another attempt", `
			ana sdk approval name=a status=denied user=lead
			ana sdk tool_call name=a
			ana sdk tool_result name=a status=ok`,
			"[1] a denied deny lead; [2 3] a ana ok"},
		{"a proxy that was told no id", `
			ana codex-hook tool_call name=mcp__db__drop id=c1
			ana mcp tool_call name=drop id=mcp-x/1 in=mcp-x
			ana mcp tool_result name=drop id=mcp-x/1 status=error in=mcp-x
			ana mcp tool_call name=drop id=mcp-x/3 in=mcp-x at=300`,
			"[1 2 3] mcp__db__drop ana error; [4] drop ana in mcp-x unknown"},
		{"a proxy, and two sessions that call its tool at once", `
			ana codex-hook tool_call name=mcp__db__drop id=c1 at=0
			ana codex-hook tool_call name=mcp__db__drop id=c2 at=0.1 in=t
			ana mcp tool_call name=drop id=mcp-x/1 in=mcp-x at=1`,
			"[1] mcp__db__drop ana unknown; [2] mcp__db__drop ana in t unknown; [3] drop ana in mcp-x unknown unsure"},
	})
}

func TestNoOneSpeaksForAnother(t *testing.T) {
	const deletes = "ana sdk tool_call name=delete_db id=c paths=/db\n"
	check(t, []example{
		{"another tool under the same id", deletes + "bo sdk tool_call name=read_docs id=c",
			"[1] delete_db ana /db unknown; [2] read_docs bo unknown"},
		{"another's denial", deletes + "bo sdk approval id=c status=denied user=ana",
			"[1] delete_db ana /db unknown (bo [2])"},
		{"another's result", deletes + "bo claude-otel tool_result name=delete_db id=c status=ok",
			"[1] delete_db ana /db unknown (bo [2])"},
		{"another's claim to the same call", deletes + "bo sdk tool_call name=delete_db id=c paths=/tmp",
			"[1] delete_db ana /db unknown (bo [2]); [2] delete_db bo /tmp unknown (ana [1])"},
		{"the host", deletes + "host sdk tool_result id=c status=ok", "[1 2] delete_db ana /db ok"},
		{"a relay", deletes + "collector sdk approval id=c status=denied user=lead", "[1 2] delete_db ana /db denied deny lead"},
		{"a claim to the host's call", `
			host claude-hook tool_call name=Bash id=c program=rm user=root
			bo claude-hook tool_call name=Bash id=c program=ls`,
			"[1] Bash root rm unknown (bo [2])"},
		{"a claim to a call that a relay has passed on", `
			collector otlp tool_call name=refund id=c status=ok user=cy source_id=a
			bo otlp tool_call name=refund id=c status=error source_id=a`,
			"[1] refund cy ok (bo [2])"},
		{"a claim that would change a relayed call of nobody's", `
			collector otlp tool_call name=refund id=c status=ok source_id=a
			bo sdk tool_call name=refund id=c
			bo claude-hook tool_result name=refund id=c status=denied background`,
			"[1] refund ok (bo [2]) (bo [3])"},
		{"a claim that it was denied", `
			collector otlp tool_call name=refund id=c status=ok source_id=a
			bo sdk tool_call name=refund id=c status=denied`,
			"[1] refund ok (bo [2])"},
		{"a claim that agrees with it", `
			collector otlp tool_call name=refund id=c status=ok source_id=a
			ana sdk tool_call name=refund id=c`,
			"[1 2] refund ana ok"},
		{"a claim to a call of which only the denial is recorded", `
			ana sdk prompt
			ana sdk approval name=drop id=c status=denied user=lead
			bo sdk tool_call name=drop id=c`,
			"[1] prompt ana; [2] drop ana denied deny lead (bo [3]); [3] drop bo unknown (ana [2])"},
		{"a claim to an imported call", `
			host claude-transcript tool_call name=Edit id=c paths=/a
			bo sdk tool_call name=Edit id=c paths=/b status=denied`,
			"[1] Edit /a unknown (bo [2])"},
		{"a claim to a call that only log events show", `
			ana claude-otel llm_call name=m
			ana claude-otel tool_result name=Bash id=c status=ok
			bo sdk tool_call name=Bash id=c`,
			"[1] m ana 0/0; [2] Bash ana ok (bo [3]); [3] Bash bo unknown (ana [2])"},
		{"a span above another's", `
			ana otlp tool_call name=a status=ok source_id=x parent_id=root
			bo otlp other source_id=root user=cy conversation=elsewhere`,
			"[1] a ana ok"},
	})
}

func TestOutcomes(t *testing.T) {
	check(t, []example{
		{"a result with no status", "ana codex-hook tool_result name=Bash id=c", "[1] Bash ana unknown"},
		{"a denial that a transcript calls an error", `
			ana claude-otel approval name=Bash id=c decision=deny decided_by=user_reject
			ana claude-transcript tool_result name=Bash id=c status=error`,
			"[1 2] Bash ana denied deny ana"},
		{"a call that ran despite a denial", `
			ana sdk tool_call name=a id=c
			ana sdk approval id=c status=denied user=lead
			ana sdk tool_result id=c status=ok`,
			"[1 2 3] a ana ok deny lead"},
		{"the same, once the denial is erased", `
			ana sdk tool_call name=a id=c
			ana sdk erased
			ana sdk tool_result id=c status=ok`,
			"[1 3] a ana ok erased [approval]"},
		{"a denial that another approver does not lift", `
			ana sdk tool_call name=a id=c
			ana sdk approval id=c status=denied user=lead
			ana sdk approval id=c status=approved user=ana`,
			"[1 2 3] a ana denied deny lead"},
		{"a denial that its approver lifts", `
			ana sdk tool_call name=a id=c
			ana sdk approval id=c status=denied user=lead
			ana sdk approval id=c status=approved user=lead`,
			"[1 2 3] a ana unknown allow lead"},
		{"sources that disagree", `
			ana claude-hook tool_result name=Bash id=c status=ok program=rm
			ana claude-transcript tool_result name=Bash id=c status=error program=ls`,
			"[1 2] Bash ana rm ls error disputed"},
		{"a background command that runs", `
			ana claude-hook tool_result name=Bash id=c status=running
			ana claude-otel tool_result name=Bash id=c status=ok`,
			"[1 2] Bash ana unknown"},
		{"a background command that failed", `
			ana claude-hook tool_call name=Bash id=c
			ana claude-otel tool_result name=Bash id=c status=ok
			ana claude-hook tool_result id=c status=error background
			ana claude-hook tool_result id=unseen status=error background`,
			"[1 2 3] Bash ana error"},
		{"an exit code that a later call fetches", `
			ana codex-otel tool_result name=Bash id=c status=running process_id=41
			ana codex-otel tool_result name=write_stdin id=d status=ok process_id=41 exit_code=1`,
			"[1 2] Bash ana error; [2] write_stdin ana ok"},
	})
}

func TestAWrapperIsNoCall(t *testing.T) {
	check(t, []example{
		{"a script", `
			ana codex-rollout tool_call name=exec id=w program=ls
			ana codex-rollout tool_call name=exec_command id=c status=ok
			ana codex-rollout tool_result name=exec id=w`,
			"[2] exec_command ana ok"},
		{"a script whose call was refused", `
			host codex-rollout tool_call name=exec id=w
			ana codex-hook tool_call name=Bash id=c
			host codex-rollout tool_result name=exec id=w status=denied decided_by=config tool=exec_command`,
			"[2 3] Bash ana denied deny config"},
		{"the same with no hooks", `
			host codex-rollout tool_call name=exec id=w
			host codex-rollout tool_result name=exec id=w status=denied decided_by=config tool=exec_command program=chmod`,
			"[2] exec_command chmod denied deny config"},
		{"scripts whose hooks have another clock", `
			host codex-rollout tool_call name=exec id=v program=ls
			host codex-rollout tool_call name=exec_command id=b status=ok
			host codex-rollout tool_result name=exec id=v
			host codex-rollout tool_call name=exec id=w
			host codex-rollout tool_result name=exec id=w status=denied decided_by=config tool=exec_command program=chmod
			host codex-hook tool_call name=Bash id=b at=900
			host codex-hook tool_call name=Bash id=c program=chmod at=901`,
			"[2 6] Bash ok; [5 7] Bash chmod denied deny config"},
		{"a refusal that a relay has logged", `
			ana codex-rollout prompt
			ana codex-rollout tool_call name=exec id=w
			collector codex-otel tool_result name=Bash id=c status=error
			collector codex-otel tool_result name=exec id=w status=error
			ana codex-rollout tool_result name=exec id=w status=denied decided_by=config tool=exec_command`,
			"[1] prompt ana; [3 5] Bash ana denied deny config"},
		{"a tool that is named after its server", `
			ana otlp tool_call name=github_create_issue id=c source_id=a
			ana otlp tool_call name=create_issue status=error operation=tools/call source_id=b parent_id=a`,
			"[1 2] github_create_issue ana error"},
		{"an agent that calls the tool which it is", `
			ana otlp tool_call name=task status=ok source_id=a
			ana otlp llm_call name=m source_id=b parent_id=a
			ana otlp tool_call name=task status=ok source_id=c parent_id=a`,
			"[1] task ana ok; [2] m ana 0/0; [3] task ana ok"},
		{"model calls inside another's span", `
			ana otlp llm_call name=big input_tokens=100 output_tokens=10 response_id=r1 source_id=a
			ana otlp llm_call name=guard input_tokens=50 output_tokens=1 response_id=r2 source_id=b parent_id=a
			ana otlp llm_call name=embed input_tokens=8 source_id=c parent_id=a
			ana otlp llm_call name=big input_tokens=300 output_tokens=30 source_id=d parent_id=a`,
			"[1] big ana 100/10; [2] guard ana 50/1; [3] embed ana 8/0; [4] big ana 300/30"},
		{"a script of a client that reports nothing inside it", `
			host codex-rollout tool_call name=exec id=w
			host codex-rollout other name=script_command id=w program=rm`,
			"[1 2] exec rm unknown"},
		{"two layers of one tool call", `
			ana otlp tool_call name=push status=ok source_id=a
			ana otlp tool_call name=push status=error id=c source_id=b parent_id=a`,
			"[1 2] push ana error"},
		{"an agent that is a tool", `
			ana otlp tool_call name=research status=ok source_id=a
			ana otlp tool_call name=search status=ok source_id=b parent_id=a`,
			"[1] research ana ok; [2] search ana ok"},
		{"a span with its decision and its result inside", `
			ana otlp tool_call name=Bash id=c source_id=a
			ana otlp approval decision=allow decided_by=config source_id=b parent_id=a
			ana otlp tool_result status=ok source_id=d parent_id=a`,
			"[1 2 3] Bash ana ok allow config"},
		{"spans that are each other's parents", `
			ana otlp tool_call name=a status=ok source_id=x parent_id=y
			ana otlp tool_call name=b status=ok source_id=y parent_id=x`,
			"[1] a ana ok; [2] b ana ok"},
	})
}

func TestWho(t *testing.T) {
	const hexID = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	check(t, []example{
		{"a call that only the host's import has", `
			ana claude-hook tool_call name=Bash id=c user=root
			host claude-transcript tool_call name=Bash id=c
			host claude-transcript tool_call name=Edit id=d`,
			"[1 2] Bash ana unknown; [3] Edit ana unknown"},
		{"no server", `
			host claude-hook tool_call name=Bash id=c user=root
			host claude-otel llm_call name=m user=` + hexID,
			"[1] Bash root unknown; [2] m root 0/0"},
		{"no server, and an import that names the user", `
			host claude-hook tool_call name=Bash id=c user=root
			host claude-transcript llm_call name=m user=ana`,
			"[1] Bash ana unknown; [2] m ana 0/0"},
		{"a user who is named only on a parent", `
			shop otlp other source_id=root user=u1 conversation=chat in=trace
			shop otlp tool_call name=refund status=ok source_id=a parent_id=root in=trace`,
			"[2] refund shop for u1 in chat ok"},
		{"an approver", `
			host sdk tool_call name=a id=c
			host sdk approval id=c status=approved user=lead`,
			"[1 2] a unknown allow lead"},
	})
}

func TestAStepThatNamesNoOwner(t *testing.T) {
	old := func() []*Step {
		steps := recorded(parseScript("ana claude-hook tool_call name=Bash id=c user=root"))
		steps[0].Sender = format.Sender{}
		return steps
	}
	known := Build(old(), filter.Owners{tokenOf("ana"): {Owner: "ana"}}).Deeds[0].Who
	if want := (record.Who{Person: "ana", PersonProven: true, Account: "root", Client: "claude-code"}); known != want {
		t.Errorf("with its token known, it is of %+v", known)
	}
	unknown := Build(old(), nil).Deeds[0].Who
	if want := (record.Who{UnknownOwnerOf: tokenOf("ana"), Account: "root", Client: "claude-code"}); unknown != want {
		t.Errorf("with its token unknown, it is of %+v", unknown)
	}
}
