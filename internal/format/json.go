package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// canonical returns the RFC 8785 form of a JSON text. It is the only
// canonicaliser. It rounds numbers to doubles, so input goes through
// [CanonicalMeta], which first refuses those that would change.
func canonical(text []byte) ([]byte, error) {
	v := jsontext.Value(bytes.Clone(text))
	if isKnownCanonical(v, nil) {
		return v, nil
	}
	err := v.Canonicalize()
	return v, err
}

// Encode returns the RFC 8785 form of one of this package's types. It panics if
// v holds invalid UTF-8: input is checked where it enters.
func Encode(v any) []byte {
	text, err := encode(v)
	if err != nil {
		panic(fmt.Sprintf("format: cannot encode %T: %v", v, err))
	}
	return text
}

func encode(v any) ([]byte, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return canonical(text)
}

// decodeExact parses text into v, and fails unless v encodes to the same bytes.
// That refuses missing, unknown and respelled members alike.
func decodeExact(text []byte, v any) error {
	if err := Decode(text, v); err != nil {
		return err
	}
	if !bytes.Equal(Encode(v), text) {
		return errors.New("a field is missing, or the JSON is not in canonical form")
	}
	return nil
}

// decodeFile is [decodeExact] for a file of one line, which must be of this format.
func decodeFile(file []byte, format string, v any) error {
	text, ok := bytes.CutSuffix(file, []byte("\n"))
	if !ok {
		return errors.New("it does not end with a line feed")
	}
	if err := checkVersion(text, format); err != nil {
		return err
	}
	return decodeExact(text, v)
}

// canonicalLayout returns the canonical form of JSON that a tool may have laid out anew.
// Numbers must be spelled as in that form: two that round to the same double are
// not the same to every reader.
func canonicalLayout(text []byte) ([]byte, error) {
	kept := jsontext.Value(bytes.Clone(text))
	if err := kept.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)); err != nil {
		return nil, Plain(err)
	}
	respelled, err := canonical(kept)
	if err != nil || !bytes.Equal(respelled, kept) {
		return nil, errors.New("a number is not spelled as it was written; a tool that reformatted the file may have changed it")
	}
	return kept, nil
}

// DecodeRelaid parses JSON in any layout, and refuses missing, unknown and
// respelled members. Any JSON text that v keeps is canonical.
func DecodeRelaid(text []byte, v any) error {
	text, err := canonicalLayout(text)
	if err != nil {
		return err
	}
	return decodeExact(text, v)
}

// DecodeMembers is [DecodeRelaid] for an object that was read member by member.
func DecodeMembers(members map[string]jsontext.Value, v any) error {
	text, err := json.Marshal(members)
	if err != nil {
		return Plain(err)
	}
	return DecodeRelaid(text, v)
}

// checkVersion refuses a file whose "format" is another.
func checkVersion(text []byte, want string) error {
	var version struct {
		Format string `json:"format"`
	}
	if err := DecodeMeta(text, &version); err != nil {
		return err
	}
	if version.Format != want {
		return fmt.Errorf("its format is %.40q, and this version reads %q", version.Format, want)
	}
	return nil
}

// Decode parses JSON into v, and refuses members that v does not have.
func Decode(text []byte, v any) error {
	return Plain(json.Unmarshal(text, v, json.RejectUnknownMembers(true)))
}

// Plain rewords the JSON library's errors, which name Go types and vary their
// wording on purpose.
func Plain(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("duplicate key %.80q", syntax.JSONPointer.LastToken())
		}
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := strings.TrimPrefix(string(semantic.JSONPointer), "/")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("unknown field %.80q", field)
	case field == "":
		return errors.New("not a JSON object")
	case semantic.Err != nil:
		return fmt.Errorf("field %.80q: %w", field, semantic.Err)
	}
	return fmt.Errorf("field %.80q has the wrong type", field)
}

// required returns a member, or sets *err if it is the first one that is missing.
func required[T any](member *T, name string, err *error) (value T) {
	if member != nil {
		return *member
	}
	if *err == nil {
		*err = fmt.Errorf("field %q is missing", name)
	}
	return value
}
