package account

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestWhatConfirmsACall(t *testing.T) {
	check(t, []example{
		{"the same command", `
			ana gateway tool_call id=a name=Bash mac=x runs=ls
			ana claude-hook tool_call id=a name=Bash mac=x runs=ls
			ana gateway tool_result id=a status=ok`,
			"[1 2 3] Bash ana ls ok confirmed"},
		{"another command of the same shape", `
			ana gateway tool_call id=a name=Bash mac=x runs=ls
			ana claude-hook tool_call id=a name=Bash mac=y runs=ls`,
			"[1 2] Bash ana ls unknown disputed"},
		{"one that another hook has rewritten", `
			ana gateway tool_call id=a name=Bash mac=x runs=ls
			ana claude-hook tool_call id=a name=Bash mac=x runs=ls
			ana claude-hook tool_result id=a name=Bash mac=y runs=ls status=ok`,
			"[1 2 3] Bash ana ls ok disputed"},
		{"another tool", `
			ana gateway tool_call id=a name=Bash runs=rm
			ana claude-hook tool_call id=a name=Read`,
			"[1 2] Read ana rm unknown disputed"},
		{"another tool in a log event", `
			ana gateway tool_call id=a name=Bash runs=rm
			ana claude-otel tool_result id=a name=Read status=ok`,
			"[1 2] Read ana rm ok disputed"},
		{"another tool in a program's step", `
			ana gateway tool_call id=a name=refund
			ana app tool_call id=a name=lookup`,
			"[1 2] lookup ana unknown disputed"},
		{"a program's own spelling of the tool", `
			ana gateway tool_call id=a name=look_up
			ana app tool_call id=a name=Orders.lookUp`,
			"[1 2] Orders.lookUp ana unknown confirmed"},
		{"a step that names no tool", `
			ana gateway tool_call id=a name=refund
			ana app tool_result id=a status=ok`,
			"[1 2] refund ana ok"},
		{"a program's leave alone", `
			ana gateway tool_call id=a name=refund
			ana app approval id=a name=refund decision=allow`,
			"[1 2] refund ana unknown allow"},
		{"a hook that leaves the command out", `
			ana gateway tool_call id=a name=Bash mac=x runs=rm
			ana claude-hook tool_call id=a name=Bash`,
			"[1 2] Bash ana rm unknown disputed"},
		{"a hook that leaves the file out", `
			ana gateway tool_call id=a name=Read paths=/key
			ana claude-hook tool_result id=a name=Read status=ok`,
			"[1 2] Read ana /key ok disputed"},
		{"a log event has no command", `
			ana gateway tool_call id=a name=Bash mac=x runs=ls
			ana claude-otel tool_result id=a name=Bash status=ok`,
			"[1 2] Bash ana ls ok confirmed"},
		{"a hook that names any MCP tool", `
			ana gateway tool_call id=a name=mcp__db__drop
			ana claude-hook tool_call id=a name=mcp_tool`,
			"[1 2] mcp__db__drop ana unknown disputed"},
		{"a result from the folder to which its command has moved", `
			ana gateway tool_call id=a name=Bash mac=x cd_mac=app runs=ls
			ana claude-hook tool_call id=a name=Bash mac=y cd_mac=app runs=ls
			ana claude-hook tool_result id=a name=Bash mac=y cd_mac=sub runs=ls status=ok`,
			"[1 2 3] Bash ana ls ok confirmed"},
		{"a transcript with the same options", `
			ana gateway tool_call id=a name=Bash mac=x runs=cd;git,-f
			ana claude-transcript tool_call id=a name=Bash runs=git,-f`,
			"[1 2] Bash ana git cd unknown confirmed"},
		{"a transcript with other options", `
			ana gateway tool_call id=a name=Bash mac=x runs=git,-f
			ana claude-transcript tool_call id=a name=Bash runs=git`,
			"[1 2] Bash ana git unknown disputed"},
		{"a file of the project in place of one in the home folder", `
			ana gateway tool_call id=a name=Read paths=~/key
			ana claude-hook tool_call id=a name=Read paths=notes cwd=/app`,
			"[1 2] Read ana /app/notes ~/key unknown disputed"},
		{"calls that a provider has given one id", `
			ana gateway tool_call id=call_0 name=refund
			ana gateway tool_call id=call_0 name=refund`,
			"[1] refund ana unknown; [2] refund ana unknown"},
		{"another file", `
			ana gateway tool_call id=a name=Read paths=/key
			ana claude-hook tool_call id=a name=Read paths=/readme`,
			"[1 2] Read ana /key /readme unknown disputed"},
		{"a hook with no MAC goes by its shape", `
			ana gateway tool_call id=a name=Bash mac=x runs=rm
			ana claude-hook tool_call id=a name=Bash runs=ls`,
			"[1 2] Bash ana ls rm unknown disputed"},
		{"equal commands of which one release reads more", `
			ana gateway tool_call id=a name=Bash mac=x runs=tar,/a,/b
			ana claude-hook tool_call id=a name=Bash mac=x runs=tar,/a`,
			"[1 2] Bash ana tar /a /b unknown confirmed"},
		{"a name is no mark", `
			ana gateway tool_call id=a name=Bash unmarked
			ana claude-hook tool_call id=a name=Bash`,
			"[1 2] Bash ana unknown"},
		{"a result is the client's word", `
			ana claude-hook tool_call id=a name=Bash
			ana gateway tool_result id=a status=ok`,
			"[1 2] Bash ana ok"},
		{"another owner's gateway", `
			bo gateway tool_call id=a name=Bash
			ana claude-hook tool_call id=a name=Bash`,
			"[1] Bash bo unknown (ana [2]); [2] Bash ana unknown (bo [1])"},
		{"hooks on the ledger's own host", `
			ana gateway tool_call id=a name=Bash mac=x runs=ls hooks_expected
			host claude-hook tool_call id=a name=Bash runs=ls
			ana gateway tool_result id=a status=ok`,
			"[1 2 3] Bash ana ls ok confirmed"},
		{"a tool's text does not outrank a hook", `
			ana gateway tool_call id=a name=mcp__a__b
			ana claude-hook tool_result id=a name=mcp__a__b status=error
			ana gateway tool_result id=a status=denied decision=deny`,
			"[1 2 3] mcp__a__b ana error confirmed"},
		{"a search at the provider, which a rollout has without an id", `
			ana gateway tool_call id=w name=web_search at_provider status=ok hooks_expected
			ana codex-rollout tool_call name=web_search status=ok`,
			"[1 2] web_search ana ok confirmed"},
		{"one model call", `
			ana gateway llm_call name=m client=claude-code request_id=r input_tokens=9 output_tokens=1
			ana claude-otel llm_call name=m request_id=r input_tokens=9 output_tokens=1`,
			"[1 2] m ana 9/1"},
	})
}

func TestWhichCallsAreUnhooked(t *testing.T) {
	check(t, []example{
		{"an agent with no hooks", `
			ana gateway tool_call id=a name=Bash
			ana gateway tool_result id=a status=ok`,
			"[1 2] Bash ana ok"},
		{"a session without them", `
			ana gateway tool_call id=a name=Bash hooks_expected
			ana gateway tool_result id=a status=error
			ana gateway tool_call id=b name=Bash hooks_expected
			ana gateway tool_result id=b status=denied
			ana gateway tool_call id=c name=Edit hooks_expected
			ana gateway tool_result id=c status=error not_run`,
			"[1 2] Bash ana error unhooked; [3 4] Bash ana denied deny; [5 6] Edit ana error"},
		{"hooks that stop half-way", `
			ana claude-hook other
			ana gateway tool_call id=a name=Read
			ana gateway tool_result id=a status=error
			ana gateway tool_call id=b name=Bash
			ana gateway tool_result id=b status=error exit_code=2`,
			"[2 3] Read ana error unhooked; [4 5] Bash ana error unhooked"},
		{"errors alone, which may be refusals", `
			ana claude-hook other
			ana gateway tool_call id=a name=Read
			ana gateway tool_result id=a status=error
			ana gateway tool_call id=b name=Read
			ana gateway tool_result id=b status=error`,
			"[2 3] Read ana error; [4 5] Read ana error"},
		{"hooks that are installed later", `
			ana gateway tool_call id=a name=Bash
			ana gateway tool_result id=a status=ok
			ana claude-hook other`,
			"[1 2] Bash ana ok"},
		{"retries, under another id and under the same", `
			ana gateway tool_call id=a name=Bash hooks_expected
			ana gateway tool_call id=b name=Bash mac=x hooks_expected
			ana gateway tool_call id=b name=Bash mac=x hooks_expected at=60
			ana claude-hook tool_call id=b name=Bash at=61`,
			"[1] Bash ana unknown; [2 3 4] Bash ana unknown confirmed"},
		{"at the provider", `
			ana gateway tool_call id=a name=web_search at_provider hooks_expected
			ana gateway tool_result id=a status=ok at_provider`,
			"[1 2] web_search ana ok"},
		{"a hook's step that is erased", `
			ana gateway tool_call id=a name=Bash hooks_expected
			ana claude-hook tool_call erased
			ana gateway tool_result id=a status=ok`,
			"[1 3] Bash ana ok erased [tool_call]"},
		{"another owner's hook hides nothing", `
			ana gateway tool_call id=a name=Bash hooks_expected
			bo claude-hook tool_call id=a name=Bash
			ana gateway tool_result id=a status=ok`,
			"[1 3] Bash ana ok unhooked (bo [2]); [2] Bash bo unknown (ana [1 3])"},
		{"a tool for which Codex runs no hook", `
			ana codex-hook other
			ana gateway tool_call id=a name=write_stdin client=codex
			ana gateway tool_result id=a status=ok`,
			"[2 3] write_stdin ana ok"},
	})
}

func TestTheCallsThatAScriptAsksFor(t *testing.T) {
	const straight = `
		ana codex-hook other
		ana gateway tool_call id=s name=exec wrapper straight`
	const forking = `
		ana codex-hook other
		ana gateway tool_call id=s name=exec wrapper`
	const lsAndRm = `
		ana gateway tool_call script=s name=Bash mac=x runs=ls
		ana gateway tool_call script=s name=Bash mac=y runs=rm program=rm`
	const completed = `
		ana gateway tool_result id=s wrapper status=ok`
	check(t, []example{
		{"in any order, and by another clock", straight + lsAndRm + `
			ana codex-hook tool_call id=exec-1 name=Bash mac=y runs=rm at=-90
			ana codex-hook tool_call id=exec-2 name=Bash mac=x runs=ls at=-80` + completed,
			"[4 5] Bash ana rm unknown confirmed; [3 6] Bash ana ls unknown confirmed"},
		{"one that no hook saw", straight + lsAndRm + `
			ana codex-hook tool_call id=exec-1 name=Bash mac=x runs=ls` + completed,
			"[4] Bash ana rm unknown unhooked; [3 5] Bash ana ls unknown confirmed"},
		{"one that the script may have skipped", forking + lsAndRm + `
			ana codex-hook tool_call id=exec-1 name=Bash mac=x runs=ls` + completed,
			"[3 5] Bash ana ls unknown confirmed"},
		{"one that the hook reports otherwise", straight + `
			ana gateway tool_call script=s name=Bash mac=x runs=rm
			ana codex-hook tool_call id=exec-1 name=Bash mac=y runs=ls` + completed,
			"[3 4] Bash ana ls rm unknown disputed"},
		{"a computed command", straight + `
			ana gateway tool_call script=s name=Bash computed
			ana codex-hook tool_call id=exec-1 name=Bash mac=y runs=ls` + completed,
			"[3 4] Bash ana ls unknown"},
		{"one that a rule has refused", straight + lsAndRm + `
			ana codex-hook tool_call id=exec-1 name=Bash mac=x runs=ls program=ls
			ana gateway tool_result id=s wrapper status=denied tool=exec_command program=ls`,
			"[3 5 6] Bash ana ls denied deny confirmed"},
		{"one that does not parse", `
			ana gateway tool_call id=s name=exec wrapper straight
			ana gateway tool_call script=s name=Bash mac=x runs=ls hooks_expected
			ana gateway tool_result id=s wrapper status=error not_run`,
			"[2] Bash ana ls unknown"},
		{"any script, where there are no hooks", `
			ana gateway tool_call id=s name=exec wrapper
			ana gateway tool_call script=s name=Bash computed hooks_expected` + completed,
			"[2] Bash ana unknown unhooked"},
	})
}

func TestCoverageAndSilence(t *testing.T) {
	const week = 7 * 24 * 3600
	a := buildAll(recorded(parseScript(fmt.Sprintf(`
		ana gateway tool_call id=a name=Bash client=claude-code client_version=2.0.9 host=laptop
		ana claude-hook tool_call id=a name=Bash host=laptop
		ana gateway tool_call in=t id=b name=Bash client=claude-code client_version=2.1.9 host=Laptop hooks_expected at=%d
		ana gateway tool_result in=t id=b status=ok at=%[1]d
		bo codex-hook other in=u host=desk at=%[1]d
		job codex-hook other in=v host=runner ci
		cy codex-hook other in=w host=0123456789ab`, week))))
	lines := func(s record.Selection, asOf time.Duration) string {
		coverage := NewCoverage(s)
		coverage.AddAccount(a)
		var texts []string
		for _, c := range coverage.Lines(start.Add(asOf)) {
			texts = append(texts, fmt.Sprint(c.Person, c.Clients, c.Versions["claude-code"], c.CallChecks, c.Silent))
		}
		return strings.Join(texts, "; ")
	}
	const others = "; bo[codex] [] {0 0 0 0 0 0} false; cy[codex] [] {0 0 0 0 0 0} false; job[codex] [] {0 0 0 0 0 0} false"
	Equal(t, lines(record.Selection{}, SilentAfter), "ana[claude-code] [2.1.9 2.0.9] {2 1 0 1 0 1} false"+others, "the lines")
	Equal(t, lines(record.Selection{}, 8*day), "ana[claude-code] [2.1.9 2.0.9] {2 1 0 1 0 1} true"+others, "the lines a day later")
	Equal(t, lines(record.Selection{Since: start.Add(8 * day)}, 9*day), "ana[claude-code] [2.1.9] {0 0 0 0 0 0} true", "the lines of that day")
	Equal(t, lines(record.Selection{Session: "s"}, 0), "ana[claude-code] [2.1.9 2.0.9] {1 1 0 0 0 0} false", "the lines of a session")
}
