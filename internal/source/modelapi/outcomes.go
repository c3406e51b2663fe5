package modelapi

import (
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/copilot"
	"github.com/deedlog/deedlog/internal/source/gemini"
	"github.com/deedlog/deedlog/internal/source/opencode"
)

// This file reads how a call ended from what Gemini CLI, Copilot CLI and OpenCode tell the model. Each
// function takes a step that has the status which the API itself gives the result, if it gives one.

// mayBeClientsOwn is for a result that the API does not mark as an error. A refusal is then all of one line, which a
// file's text or a command's output hardly is.
func mayBeClientsOwn(words string) bool { return !strings.Contains(words, "\n") }

func notRun(s *source.Step) {
	s.Status = "error"
	s.Attrs[source.NotRun] = true
}

func readGeminiCLIResult(s *source.Step, result *Result) {
	said := source.As[struct {
		Output *text `json:"output"`
		Error  text  `json:"error"`
	}](result.output)
	reason := said.Error.Plain()
	switch {
	case s.Status != "error" && said.Output != nil:
		gemini.Succeeded(s, said.Output.Plain(), "")
	case strings.HasPrefix(reason, "Tool execution denied by policy."):
		s.Denied("config")
	case strings.HasPrefix(reason, "Tool execution blocked: "):
		s.Denied("hook")
	case reason == "[Operation Cancelled] Reason: User denied execution.":
		s.Denied("user_reject")
	case strings.HasPrefix(reason, "[Operation Cancelled] "):
		s.Status = "interrupted"
	case source.StartsWithAny(reason, `Tool "`+s.Name+`" not found`, `Tool execution for "`, "params must ", "params/"):
		notRun(s)
	}
}

// copilotRefusals are how Copilot CLI's refusals start, with who has decided.
var copilotRefusals = []struct{ start, by string }{
	{"Permission to run this tool was denied ", "config"},
	{"Permission denied and could not request permission from user", "config"},
	{"Permission denied by hook.", "hook"},
	{"Denied by preToolUse hook", "hook"},
	{"The user rejected this tool call", "user_reject"},
	{"The tool execution was denied by the user.", "user_reject"},
}

// readCopilotResult drops the API's "ok", since Copilot CLI marks no result as an error.
func readCopilotResult(s *source.Step, words string) {
	if s.Status == "ok" {
		s.Status = ""
	}
	if mayBeClientsOwn(words) && readCopilotRefusal(s, words) {
		return
	}
	switch tool := source.UsualName(s.Name); {
	case s.Status != "":
	case tool == "Bash", tool == "PowerShell":
		copilot.Succeeded(s, words)
	case tool == "Write" && strings.HasPrefix(words, "Created file "):
		s.Status = "ok"
	case tool == "Edit" && strings.HasPrefix(words, "File ") && strings.HasSuffix(words, " updated with changes."):
		s.Status = "ok"
	case tool == "Edit" && strings.HasPrefix(words, "No match found: "):
		s.Status = "error"
	}
}

// readCopilotRefusal reports whether the words say that the call was not started.
func readCopilotRefusal(s *source.Step, words string) bool {
	for _, refusal := range copilotRefusals {
		if strings.HasPrefix(words, refusal.start) {
			s.Denied(refusal.by)
			return true
		}
	}
	isOwnTool := source.UsualName(s.Name) != s.Name // an MCP server may answer in the same words, and has then been called
	isInvalid := isOwnTool && strings.HasPrefix(words, "Invalid input: ")
	isUnknown := strings.HasPrefix(words, "Tool '"+s.Name+"' does not exist.")
	if isInvalid || isUnknown {
		notRun(s)
	}
	return isInvalid || isUnknown
}

func readOpenCodeResult(s *source.Step, words string) {
	switch {
	case s.Name == "invalid":
		// The history has this name in place of the one that the model gave, which the call's own step has.
		s.Name = ""
		notRun(s)
	case s.Status == "ok" && s.Name == "bash":
		s.Status = "" // the model is not told a command's exit code
	case s.Status == "error", s.Status == "" && mayBeClientsOwn(words):
		readOpenCodeFailure(s, words)
	}
}

// readOpenCodeFailure leaves the status as it is, unless the words say more than that the call has failed.
func readOpenCodeFailure(s *source.Step, words string) {
	stored := source.NewStep(s.Kind, text(s.Name))
	opencode.ToolState{Status: "error", Error: quoted(words)}.Describe(&stored)
	by, isDenied := stored.Attrs["decided_by"].(string)
	switch {
	case isDenied:
		s.Denied(by)
	case stored.Status == "interrupted", words == "[Tool execution was interrupted]":
		s.Status = "interrupted"
	case strings.HasPrefix(words, "The "+s.Name+" tool was called with invalid arguments: "):
		notRun(s)
	}
}
