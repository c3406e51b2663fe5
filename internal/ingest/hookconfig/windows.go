package hookconfig

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// On Windows hooks run in PowerShell, and Claude Code's headers helper in cmd.exe.

// powerShellCommand returns the statement that runs a program with its arguments.
func powerShellCommand(argv []string) string {
	words := []string{"&"}
	for _, word := range argv {
		words = append(words, powerShellWord(word))
	}
	return strings.Join(words, " ")
}

func powerShellWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	for _, quote := range singleQuotes {
		word = strings.ReplaceAll(word, string(quote), string(quote)+string(quote))
	}
	return "'" + word + "'"
}

// A gate is the hook's statement between these two. It has no double quote, which a
// client might not pass on whole.
const (
	powerShellGateStart = "try { "
	powerShellGateEnd   = "; if ($LASTEXITCODE -in 0, 2) { exit $LASTEXITCODE } } catch {}; "
)

const nestedPowerShellDenial = "@{hookSpecificOutput = @{hookEventName = 'PreToolUse'; " +
	"permissionDecision = 'deny'; permissionDecisionReason = '%s'}}"

// powerShellGate is [Agent.gateScript] for Windows. It has no timer.
func (a Agent) powerShellGate(argv []string) string {
	readPayload := "$null = [Console]::In.ReadToEnd(); "
	deny := "ConvertTo-Json -Compress " + fmt.Sprintf(a.commands.powerShellDenial, wayOut(a.commands.where)) + "; exit 0"
	return powerShellGateStart + powerShellCommand(argv) + powerShellGateEnd + readPayload + deny
}

var powerShellWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`'(?:[^']|'')*'|[^ ']+`)
})

// splitPowerShell returns the words of what [powerShellCommand] or [Agent.powerShellGate] wrote,
// and nil for any other command.
func splitPowerShell(command string) (argv []string) {
	if inGate, isGate := strings.CutPrefix(command, powerShellGateStart); isGate {
		command, _, _ = strings.Cut(inGate, powerShellGateEnd)
	}
	for _, word := range powerShellWords().FindAllString(strings.TrimPrefix(command, "& "), -1) {
		if word[0] == '\'' {
			word = word[1 : len(word)-1]
			for _, quote := range singleQuotes {
				word = strings.ReplaceAll(word, string(quote)+string(quote), string(quote))
			}
		}
		argv = append(argv, word)
	}
	if powerShellCommand(argv) != command {
		return nil
	}
	return argv
}

// windowsCommand returns a command line that cmd.exe and PowerShell both run, as in
// C":\Program Files\deedlog.exe" token header. A path on Windows has no double quote.
func windowsCommand(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = word
		if !plainWord().MatchString(word) {
			start, rest := splitStart(word)
			words[i] = start + `"` + rest + `"`
		}
	}
	return strings.Join(words, " ")
}
