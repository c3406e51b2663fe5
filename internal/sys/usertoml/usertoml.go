// Package usertoml reads a small TOML file that a user has written.
package usertoml

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// Decode fills v from a file's text. It refuses a key that v does not have.
func Decode(text []byte, v any) error {
	meta, err := decode(text, v)
	if err != nil {
		return err
	}
	return refuseUnknown(text, meta.Undecoded())
}

// DecodeTable is [Decode] for one table of the file. It leaves v as it is if there is no such table.
func DecodeTable(text []byte, table string, v any) error {
	var all map[string]toml.Primitive
	meta, err := decode(text, &all)
	if err != nil {
		return err
	}
	if value, exists := all[table]; exists {
		if err := meta.PrimitiveDecode(value, v); err != nil {
			return err
		}
	}
	isElsewhere := func(key toml.Key) bool { return key[0] != table }
	return refuseUnknown(text, slices.DeleteFunc(meta.Undecoded(), isElsewhere))
}

// DecodeAny returns the keys of a file's top level, in their order, and their values.
func DecodeAny(text []byte) (keys []string, values map[string]any, err error) {
	meta, err := decode(text, &values)
	if err != nil {
		return nil, nil, err
	}
	listed := map[string]bool{}
	for _, key := range meta.Keys() {
		if !listed[key[0]] {
			listed[key[0]] = true
			keys = append(keys, key[0])
		}
	}
	return keys, values, nil
}

func decode(text []byte, v any) (toml.MetaData, error) {
	if !utf8.Valid(text) {
		return toml.MetaData{}, errors.New("it is not UTF-8; save it as that")
	}
	if err := checkShape(text); err != nil {
		return toml.MetaData{}, err
	}
	return toml.Decode(string(text), v)
}

func refuseUnknown(text []byte, unknown []toml.Key) error {
	if len(unknown) == 0 {
		return nil
	}
	return fmt.Errorf("line %d: unknown key %.80q", Line(text, unknown[0]...), unknown[0].String())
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
	sinceBracket := len(text) // in tokens
	for _, token := range tomlToken().FindAll(text, -1) {
		sinceBracket++
		switch token[0] {
		case '[':
			depth++
			sinceBracket = 0
		case '{':
			depth++
		case ']', '}':
			depth--
		case '.':
			// Any number of headers may have one dot, as [[sign-in.role]] has.
			if sinceBracket != 2 {
				dots++
			}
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
