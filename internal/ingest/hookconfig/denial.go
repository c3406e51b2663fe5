package hookconfig

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Blocking is a way in which a hook blocks a tool call.
type Blocking int

const (
	// ByExitCode is the code 2, with the reason on stderr.
	ByExitCode Blocking = iota
	// ByBoth adds a [Agent.Denial] on stdout, for a client that does not show stderr.
	ByBoth
	// ByDenial is a [Agent.Denial] and the code 0. PowerShell turns 2 into 1, at which Codex lets the call go
	// ahead. It is for no other shell: a line that its start-up files print would spoil the answer.
	ByDenial
)

// Blocking says how the running hook must block a call.
func (a Agent) Blocking() Blocking {
	if a.commands == nil {
		return ByExitCode
	}
	return a.commands.blocking(a.Windows)
}

func permissionDenial(reason string) table {
	return table{"permissionDecision": "deny", "permissionDecisionReason": reason}
}

// answeringGate is for a client that shows only the reason in a JSON answer.
func answeringGate(deny string) (start, answer string) {
	// The hook has printed its own denial if its code is 2.
	return "code=1", `test $code != 2 && ` + deny
}

// Denial returns the JSON answer by which a hook blocks a tool call.
func (a Agent) Denial(reason string) []byte {
	text, _ := json.Marshal(a.commands.denial(reason), json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // strings cannot fail
	return text
}

// wayOut is what a gate says when it blocks a call. It has nothing that a shell would act on.
func wayOut(where string) string {
	return "deedlog did not record this tool call, so it is blocked. " +
		"If deedlog itself is missing or hangs, the user can install it again, " +
		"or remove the hooks that name it from " + where
}
