// Package usertoml reads a small TOML file that a user has written.
package usertoml

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// Decode fills v from a file's text. It refuses a key that v does not have.
func Decode(text []byte, v any) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8; save it as that")
	}
	if err := checkShape(text); err != nil {
		return err
	}
	meta, err := toml.Decode(string(text), v)
	if err != nil {
		return err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("unknown key %.80q", unknown[0].String())
	}
	return nil
}

// tomlToken matches a comment, a string of any of the four sorts, a bare word or a mark.
var tomlToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)#[^\n]*|"""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+|\S`)
})

// checkShape refuses TOML that none of those files is, and that would take the decoder gigabytes:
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
			return errors.New("it has dotted keys or text without quotes, and may have neither")
		case endsKey && before > maxKey:
			return errors.New("a key or an item of a list is over the limit of 256 bytes")
		case token[0] != '#':
			before = len(token)
		}
	}
	return nil
}
