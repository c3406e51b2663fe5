package usertoml

import (
	"errors"
	"slices"

	"github.com/BurntSushi/toml"
)

// Line returns the line of a key, given by its path, in a file that has been decoded. Of a key that several
// tables of a list have, that is the last. Of a table that has no header of its own, it is that of its first key.
func Line(text []byte, path ...string) int {
	var root toml.Primitive
	meta, err := toml.Decode(string(text), &root)
	if err != nil {
		return 0
	}
	for _, key := range meta.Keys() {
		if len(key) >= len(path) && slices.Equal(key[:len(path)], path) {
			return lineWithin(&meta, root, key)
		}
	}
	return 0
}

// lineWithin decodes the key's value into a [refuser], since the decoder tells a position only in an error.
func lineWithin(meta *toml.MetaData, value toml.Primitive, path []string) int {
	if len(path) == 0 {
		refusal, _ := errors.AsType[toml.ParseError](meta.PrimitiveDecode(value, new(refuser)))
		return refusal.Position.Line
	}
	var tables []map[string]toml.Primitive
	if meta.PrimitiveDecode(value, &tables) != nil {
		tables = make([]map[string]toml.Primitive, 1)
		_ = meta.PrimitiveDecode(value, &tables[0]) // what is no table has no keys
	}
	for _, table := range tables {
		if inner, exists := table[path[0]]; exists {
			return lineWithin(meta, inner, path[1:])
		}
	}
	return 0
}

type refuser struct{}

// UnmarshalTOML implements [toml.Unmarshaler].
func (*refuser) UnmarshalTOML(any) error { return errors.ErrUnsupported }
