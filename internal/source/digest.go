package source

import (
	"regexp"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/format"
)

// IsInnerID reports whether Codex has made a call's id up, as it does for a call inside a script.
func IsInnerID(callID string) bool { return strings.HasPrefix(callID, "exec-") }

// IsUniqueID reports whether the id of a call or a reply looks random. Some providers number their calls, or give them none.
func IsUniqueID(id string) bool {
	const shortest = 12
	return len(id) >= shortest && !strings.ContainsAny(id, "#:")
}

// DigestCommand gives a step that has a command the digest by which a hook and the gateway are compared. That is
// bound to the call's id, so equal commands do not show as such. A script's commands share no id, and go by the session.
func (s *Step) DigestCommand(session string) {
	command, hasCommand := s.Content["command"]
	if !hasCommand {
		return
	}
	scope := "call " + s.CallID
	if s.CallID == "" || IsInnerID(s.CallID) {
		scope = "session " + session
	}
	s.CommandDigest = format.CommandDigest(scope, comparedForm(string(command)))
}

// comparedForm leaves out what Claude Code changes in a command before its hooks see it. It drops a cd into the
// current folder, and a backslash of two before a semicolon. The account compares folders by the shapes.
func comparedForm(command string) string {
	command = plainCd().ReplaceAllString(command, "$1")
	// However many there are, both forms of a command must come to the same.
	return strings.TrimSpace(escapedSemicolon().ReplaceAllString(command, `\;`))
}

var escapedSemicolon = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\{2,};`) })

// plainCd matches, where a command can start, each cd to an absolute path in which nothing can run.
var plainCd = sync.OnceValue(func() *regexp.Regexp {
	const mark = "^\\s*|[&|;(){\n\"'`][ \t]*"
	const keyword = `(?:if|then|elif|else|while|until|do|time|!)[ \t]+`
	const start = `((?:` + mark + `)(?:` + keyword + `)*)`
	const folder = "(?:/|[A-Za-z]:)[^&;|<>$`#'\"\r\n]*"
	return regexp.MustCompile(start + `(?:cd ` + folder + ` && )+`)
})
