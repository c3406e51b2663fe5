package codex

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/deedlog/deedlog/internal/source"
)

// MayType reports whether a rollout's line is a call that may write to an open shell. Codex also
// calls write_stdin with no characters, only to wait for a command, and that does not count.
func MayType(raw []byte) bool {
	if !bytes.Contains(raw, []byte("write_stdin")) {
		return false
	}
	l := parse(raw)
	if l == nil {
		return false
	}
	given := source.As[text](first(l.item.Arguments, l.item.Input)).Plain()
	switch l.item.toolName() {
	case "write_stdin":
		return source.As[map[string]text]([]byte(given))["chars"] != ""
	case "exec":
		return strings.Contains(given, "write_stdin") && strings.Contains(noChars().ReplaceAllString(given, ""), "chars")
	}
	return false
}

var noChars = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`chars["']?\s*:\s*(?:""|'')\s*[,}]`) })
