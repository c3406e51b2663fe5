package assess

import (
	"errors"
	"regexp"
	"sync"
)

// tomlToken matches a comment, a string of any of the four sorts, a bare word or a mark.
var tomlToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)#[^\n]*|"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+|\S`)
})

// checkShape refuses TOML that no framework is, and that would take the decoder gigabytes:
// it recurses without a limit, and spells out the whole path of each key.
func checkShape(text []byte) error {
	const maxDepth, maxKey = 32, 256
	var depth, dots, before int
	for _, token := range tomlToken().FindAll(text, -1) {
		switch token[0] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case '.':
			dots++
		}
		endsKey := token[0] == '=' || token[0] == '.' || token[0] == ']'
		switch {
		case depth > maxDepth:
			return errors.New("its nesting is over the limit of 32")
		case dots > maxDepth:
			return errors.New("it has dotted keys or text without quotes, and a framework has neither")
		case endsKey && before > maxKey:
			return errors.New("a key or a capability is over the limit of 256 bytes")
		case token[0] != '#':
			before = len(token)
		}
	}
	return nil
}
