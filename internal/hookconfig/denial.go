package hookconfig

import (
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Where one of these variables is set, an exit code and stderr do not do for blocking a call.
const (
	// PowerShell turns the exit code 2 into 1, at which Codex lets the call go ahead. It sets
	// this for whatever it starts, and Windows sets it for everything.
	underPowerShell = "PSModulePath"
	// Copilot CLI, which runs Claude Code's hooks, does not show the reason on stderr.
	underCopilot = "COPILOT_CLI"
)

// NeedsDenial reports whether the running hook must block a call by printing a [Denial] and
// exiting with 0. Every client takes that answer, so a variable that is only inherited does no harm.
func (a Agent) NeedsDenial() bool { return os.Getenv(a.denialVariable) != "" }

// Denial returns the answer by which a hook blocks a tool call.
func Denial(reason string) []byte {
	answer := map[string]any{"hookSpecificOutput": map[string]string{
		"hookEventName":            GateEvent,
		"permissionDecision":       "deny",
		"permissionDecisionReason": reason,
	}}
	text, _ := json.Marshal(answer, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // strings cannot fail
	return text
}

// wayOut is what a gate says when it blocks a call. It has nothing that a shell would act on.
func (a Agent) wayOut() string {
	return "deedlog did not record this tool call, so it is blocked. If deedlog itself is missing or hangs, the user can install it again, " +
		"or remove the hooks that name it from ~/." + a.Name + "/" + a.file + " or from the file that /hooks shows"
}
