package account

import "testing"

func TestACommandsFilesAreResolvedFromWhereItStarted(t *testing.T) {
	check(t, []example{
		{"a result in the folder to which the command has moved", `
			ana claude-hook tool_call name=Bash id=c cwd=/p runs=cd>app;rm,app/x
			ana claude-hook tool_result name=Bash id=c cwd=/p/app runs=cd>app;rm,app/x status=ok`,
			"[1 2] Bash ana cd rm /p/app/x ok"},
		{"such a result alone", `
			ana claude-hook tool_result name=Bash id=c cwd=/p/app runs=cd>app;rm,app/x status=ok`,
			"[1] Bash ana cd rm app/x ok"},
		{"a folder that a log event gives as the model did", `
			ana codex-hook tool_call name=Bash id=c cwd=/p/app runs=rm,x
			ana codex-otel tool_result name=Bash id=c cwd=app runs=rm,x status=ok`,
			"[1 2] Bash ana rm /p/app/x ok"},
		{"a home, and a folder that is not known", `
			ana claude-hook tool_call name=Bash id=c cwd=/p runs=rm,~/x,…/y`,
			"[1] Bash ana rm ~/x …/y unknown"},
	})
}

func TestShapesDisagreeOnlyIfOneDoesNotJustSayLess(t *testing.T) {
	check(t, []example{
		{"a program that only the host can name", `
			ana codex-hook tool_call name=Bash id=c cwd=/p runs=mytool;ls
			ana codex-otel tool_result name=Bash id=c runs=;ls status=ok`,
			"[1 2] Bash ana mytool ls ok"},
		{"a step of the first release", `
			ana claude-hook tool_call name=Bash id=c program=sudo
			host claude-transcript tool_call name=Bash id=c cwd=/p program=sudo runs=sudo;rm,x`,
			"[1 2] Bash ana sudo rm /p/x unknown"},
		{"a cd that one source has dropped", `
			ana claude-hook tool_call name=Bash id=c cwd=/p runs=rm,x
			host claude-transcript tool_call name=Bash id=c cwd=/p runs=cd>/p;rm,/p/x`,
			"[1 2] Bash ana rm cd /p/x unknown"},
		{"a further program", `
			ana claude-hook tool_call name=Bash id=c cwd=/p runs=ls
			host claude-transcript tool_call name=Bash id=c cwd=/p runs=ls;rm`,
			"[1 2] Bash ana ls rm unknown disputed"},
		{"another file", `
			ana claude-hook tool_call name=Bash id=c cwd=/p runs=rm,x
			host claude-transcript tool_call name=Bash id=c cwd=/p runs=rm,y`,
			"[1 2] Bash ana rm /p/x /p/y unknown disputed"},
	})
}

func TestALineThatIsTypedIntoAShell(t *testing.T) {
	check(t, []example{
		{"follows the lines before it", `
			ana codex-hook tool_call name=Bash id=sh cwd=/p runs=bash
			ana codex-otel tool_result name=write_stdin id=a runs=cd>app status=ok
			ana codex-otel tool_result name=write_stdin id=b runs=rm,x status=ok`,
			"[1] Bash ana bash unknown; [2] write_stdin ana cd ok; [3] write_stdin ana rm /p/app/x ok"},
		{"is of no local file if the shell is elsewhere", `
			ana codex-hook tool_call name=Bash id=sh cwd=/p runs=ssh
			ana codex-otel tool_result name=write_stdin id=b runs=rm,x status=ok`,
			"[1] Bash ana ssh unknown; [2] write_stdin ana rm …/x ok"},
		{"has no folder if two shells are open", `
			ana codex-hook tool_call name=Bash id=one cwd=/p runs=bash
			ana codex-hook tool_call name=Bash id=two cwd=/q runs=bash
			ana codex-otel tool_result name=write_stdin id=b runs=rm,x status=ok`,
			"[1] Bash ana bash unknown; [2] Bash ana bash unknown; [3] write_stdin ana rm x ok"},
		{"is a call though only a script shows it", `
			ana codex-rollout tool_call name=exec id=open wrapper
			ana codex-hook tool_call name=Bash id=exec-1 cwd=/p runs=bash
			ana codex-rollout tool_result name=exec id=open wrapper
			ana codex-rollout tool_call name=exec id=type wrapper
			ana codex-rollout other name=script_command id=type tool=write_stdin runs=rm,x
			ana codex-rollout tool_result name=exec id=type wrapper`,
			"[2] Bash ana bash unknown; [5] write_stdin ana rm /p/x unknown"},
		{"is one call if a log event shows it too", `
			ana codex-hook tool_call name=Bash id=exec-1 cwd=/p runs=bash
			ana codex-rollout tool_call name=exec id=type wrapper
			ana codex-rollout other name=script_command id=type tool=write_stdin runs=rm,x
			ana codex-otel tool_result name=write_stdin id=exec-2 runs=rm,x status=ok
			ana codex-rollout tool_result name=exec id=type wrapper`,
			"[1] Bash ana bash unknown; [4] write_stdin ana rm /p/x ok"},
	})
}

func TestAShapeThatALaterImportAddsDoublesNoCall(t *testing.T) {
	for _, laterHasTime := range []bool{false, true} {
		steps := recorded(parseScript(`
			host claude-transcript tool_call name=Bash id=c source_id=l program=cd
			host claude-transcript tool_result name=Bash id=c status=ok at=500
			host claude-transcript tool_call name=Bash id=c source_id=l runs=cd;rm replaces=tool_call at=100`))
		steps[0].StatedTime = ""
		if !laterHasTime {
			steps[2].StatedTime, steps[2].Time = "", start.AddDate(1, 0, 0)
		}
		if got, want := outline(buildAll(steps)), "[2 3] Bash cd rm ok"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
