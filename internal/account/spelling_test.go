package account

import "testing"

func TestWhatAClientRespellsIsNoDisagreement(t *testing.T) {
	check(t, []example{
		{"a file in the home folder", `
			ana gateway tool_call id=a name=Read paths=~/notes
			ana claude-hook tool_call id=a name=Read paths=/home/ana/notes cwd=/app`,
			"[1 2] Read ana /home/ana/notes unknown confirmed"},
		{"another file than the one in the home folder", `
			ana gateway tool_call id=a name=Read paths=~/key
			ana claude-hook tool_call id=a name=Read paths=/home/ana/notes cwd=/app`,
			"[1 2] Read ana /home/ana/notes ~/key unknown disputed"},
		{"a transcript's path with a slash too many", `
			ana claude-hook tool_call id=a name=Read paths=/app/a
			ana claude-transcript tool_call id=a name=Read paths=/app//a`,
			"[1 2] Read ana /app//a /app/a unknown"},
		{"a transcript's folder, from which an earlier call of the reply has moved", `
			ana claude-hook tool_call id=a name=Read paths=/app/sub/a cwd=/app/sub
			ana claude-transcript tool_call id=a name=Read paths=a cwd=/app`,
			"[1 2] Read ana /app/sub/a unknown"},
	})
}

func TestTheGatewayBesideAClientsLogEvents(t *testing.T) {
	check(t, []example{
		{"events with no id, in a session with no hooks", `
			ana gateway tool_call id=a name=Bash client=claude-code hooks_expected
			ana claude-otel approval name=Bash status=approved decided_by=config
			ana claude-otel tool_result name=Bash status=ok
			ana gateway tool_result id=a status=ok`,
			"[1 2 3 4] Bash ana ok allow config confirmed unhooked"},
		{"an allowed call that a person has stopped", `
			ana gateway tool_call id=a name=Bash
			ana claude-hook tool_call id=a name=Bash
			ana claude-otel approval id=a name=Bash status=approved decided_by=config
			ana gateway tool_result id=a status=denied decision=deny decided_by=user`,
			"[1 2 3 4] Bash ana interrupted allow config confirmed"},
	})
}

func TestARefusalDoesNotHideTheEarlierCommandsOfALoop(t *testing.T) {
	check(t, []example{
		{"one command", `
			ana gateway tool_call id=s name=exec wrapper straight client=codex hooks_expected
			ana gateway tool_call name=Bash script=s computed client=codex hooks_expected
			ana gateway tool_result id=s wrapper status=denied decision=deny tool=exec_command`,
			"[2 3] Bash ana denied deny"},
		{"a loop", `
			ana gateway tool_call id=s name=exec wrapper client=codex hooks_expected
			ana gateway tool_call name=Bash script=s computed client=codex hooks_expected
			ana gateway tool_result id=s wrapper status=denied decision=deny tool=exec_command`,
			"[2] Bash ana unknown unhooked"},
	})
}
