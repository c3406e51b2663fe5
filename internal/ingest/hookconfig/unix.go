package hookconfig

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Codex gives a hook's command to the account's login shell, which may be PowerShell even
// here. So these commands mean the same to that as to sh, bash and zsh.

// unixCommand returns the command line that runs a program with its arguments.
func unixCommand(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = unixWord(word)
	}
	return strings.Join(words, " ")
}

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w./:=+-]+$`) })

// PowerShell takes curly quotes for straight ones.
const singleQuotes = "'‘’‚‛"

// unixWord quotes a word, as in /'opt/my tools/deedlog'.
func unixWord(word string) string {
	if plainWord().MatchString(word) {
		return word
	}
	var quoted strings.Builder
	start, rest := splitStart(word)
	quoted.WriteString(start + "'")
	for _, r := range rest {
		if strings.ContainsRune(singleQuotes, r) {
			quoted.WriteString(`'"` + string(r) + `"'`)
		} else {
			quoted.WriteRune(r)
		}
	}
	return quoted.String() + "'"
}

// splitStart splits off the first character of a path or a URL, to stand before the quotes. To
// PowerShell, a word that starts with a quote is a string, which it prints and does not run.
func splitStart(word string) (start, rest string) {
	if word == "" || !plainWord().MatchString(word[:1]) {
		return "", word
	}
	return word[:1], word[1:]
}

const (
	// gateShell runs the script of a gate.
	gateShell = "/bin/sh"
	// gateName is that script's $0, by which a gate is known. It also tells the script which shell has
	// started it, since $? is a number in a POSIX shell and True in PowerShell.
	gateName = "deedlog-gate$?"
)

// unixScript returns a command that gives a hook's words to a script. That must have no single
// quote, for which the shells have no escape in common.
func unixScript(script string, argv []string) string {
	return fmt.Sprintf("%s -c '%s' %s %s", gateShell, script, gateName, unixCommand(argv))
}

// lenientScript runs a hook, and ends any failure with the code that blocks nothing.
const lenientScript = `"$@" || exit 1`

// gateScript runs a hook, and blocks the tool call unless the hook succeeds in time. A client alone would let the call go ahead.
func (a Agent) gateScript() string {
	// The timer takes its sleep with it. If it is ended before it has set its trap, the sleep runs out alone.
	timer := fmt.Sprintf(`(sleep %d & trap "kill $!; wait; exit" TERM; wait $! && kill -9 $hook)`, gateSeconds)
	denial := `echo "` + strings.ReplaceAll(string(a.Denial("$why")), `"`, `\"`) + `"`
	start, answer := a.commands.gate(denial)
	script := []string{
		start,
		// A command in the background gets no stdin unless it is given one.
		`exec 3<&0`,
		// A shell runs an empty file with success.
		`if test -s "$1"`,
		`then "$@" <&3 & hook=$!`,
		timer + ` >/dev/null 2>&1 3<&- & timer=$!`,
		`wait $hook`,
		`code=$?`,
		`kill $timer 2>/dev/null`,
		`wait`,
		`test $code = 0 && exit`,
		`fi`,
		// To a client, a payload that was not read is a failure that blocks nothing.
		`cat >/dev/null`,
		`why="` + wayOut(a.commands.where) + `"`,
		answer,
		`echo "$why" >&2`,
		`exit 2`,
	}
	return strings.Join(script, "; ")
}
