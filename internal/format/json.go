// Package format defines the bytes of deedlog's evidence: events, steps, seals,
// checkpoints, manifests, keys and the trust file. It does no I/O.
//
// Each preimage has one function, which the writer and the verifier share, and
// each value has one accepted spelling. docs/spec/format.md is the specification.
package format

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/merkle"
)

// A Hash is 32 bytes, written as lowercase hex.
type Hash = merkle.Hash

// MaxSeq is the largest integer that every JSON implementation keeps exact.
const MaxSeq = 1 << 53

// canonical returns the RFC 8785 form of a JSON text. It is the only
// canonicaliser. It rounds numbers to doubles, so input goes through
// [CanonicalMeta], which first refuses those that would change.
func canonical(text []byte) ([]byte, error) {
	v := jsontext.Value(bytes.Clone(text))
	if usual(v, nil) {
		return v, nil
	}
	err := v.Canonicalize()
	return v, err
}

// Encode returns the RFC 8785 form of one of this package's types. It panics if
// v holds invalid UTF-8: input is checked where it enters.
func Encode(v any) []byte {
	text, err := json.Marshal(v)
	if err == nil {
		text, err = canonical(text)
	}
	if err != nil {
		panic(fmt.Sprintf("format: cannot encode %T: %v", v, err))
	}
	return text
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

// relaid returns the canonical form of JSON that a tool may have laid out anew.
// Numbers must be spelled as in that form: two that round to the same double are
// not the same to every reader.
func relaid(text []byte) ([]byte, error) {
	kept := jsontext.Value(bytes.Clone(text))
	if err := kept.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)); err != nil {
		return nil, Plain(err)
	}
	if want, err := canonical(kept); err != nil || !bytes.Equal(want, kept) {
		return nil, errors.New("a number is not spelled as it was written; a tool that reformatted the file may have changed it")
	}
	return kept, nil
}

// DecodeRelaid parses JSON in any layout, and refuses missing, unknown and
// respelled members. Any JSON text that v keeps is canonical.
func DecodeRelaid(text []byte, v any) error {
	text, err := relaid(text)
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
	err := DecodeMeta(text, &version)
	if err == nil && version.Format != want {
		err = fmt.Errorf("its format is %.40q, and this version reads %q", version.Format, want)
	}
	return err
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

// Limits on what is recorded.
const (
	MaxField   = 1 << 10  // bytes in a clear field
	MaxMeta    = 64 << 10 // bytes of canonical meta
	MaxNesting = 32       // levels of meta, the outer object included
)

// floatsWithExponent keeps a float such as 1e20 from being written as an
// integer literal, which would then be refused.
var floatsWithExponent = json.WithMarshalers(json.MarshalFunc(func(f float64) ([]byte, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, fmt.Errorf("JSON has no number %v", f)
	}
	return strconv.AppendFloat(nil, f, 'e', -1, 64), nil
}))

// MarshalMeta is [CanonicalMeta] for a Go value. Nil is the empty object.
func MarshalMeta(v any) ([]byte, error) {
	if checked, ok := v.(CheckedMeta); ok {
		return checked.canonical, nil
	}
	text, err := metaText(v)
	if err != nil {
		return nil, err
	}
	return CanonicalMeta(text)
}

// MarshalInput checks a value as [MarshalMeta] does, and returns JSON that
// [CanonicalMeta] takes. Canonical JSON may not be: it writes 1e20 as an integer.
func MarshalInput(v any) ([]byte, error) {
	text, err := metaText(v)
	if err != nil {
		return nil, err
	}
	if _, err := CanonicalMeta(text); err != nil {
		return nil, err
	}
	return text, nil
}

func metaText(v any) ([]byte, error) {
	switch v := v.(type) {
	case jsontext.Value:
		return v, nil
	case CheckedMeta:
		return v.text, nil
	}
	text, err := json.Marshal(v, floatsWithExponent)
	if err != nil {
		return nil, fmt.Errorf("meta cannot be written as JSON: %w", err)
	}
	return text, nil
}

// CheckedMeta is JSON text that [CanonicalMeta] has taken, and need not read again.
type CheckedMeta struct{ text, canonical []byte }

// CheckMeta is [CanonicalMeta] for text that is then to be recorded.
func CheckMeta(text []byte) (CheckedMeta, error) {
	meta, err := CanonicalMeta(text)
	return CheckedMeta{text, meta}, err
}

// Len returns the size of the text.
func (m CheckedMeta) Len() int { return len(m.text) }

// CanonicalMeta returns the canonical form of a caller's JSON object. It
// refuses whatever that form would alter, and whatever is past a limit.
func CanonicalMeta(text []byte) ([]byte, error) {
	if len(text) == 0 || string(text) == "null" {
		return []byte("{}"), nil
	}
	if jsontext.Value(text).Kind() != '{' {
		return nil, errors.New("meta must be a JSON object")
	}
	if err := checkTokens(text); err != nil {
		return nil, fmt.Errorf("meta: %w", err)
	}
	meta, err := canonical(text)
	if err != nil {
		return nil, fmt.Errorf("meta: %w", Plain(err))
	}
	return meta, CheckMetaSize(meta)
}

// CheckMetaSize refuses canonical meta that is past [MaxMeta].
func CheckMetaSize(meta []byte) error {
	if len(meta) > MaxMeta {
		return fmt.Errorf("meta is %d bytes, over the limit of 64 KiB; record a hash of large data instead", len(meta))
	}
	return nil
}

func checkTokens(text []byte) error {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		token, err := dec.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return Plain(err)
		case dec.StackDepth() > MaxNesting:
			return fmt.Errorf("nesting is over the limit of %d", MaxNesting)
		case token.Kind() == '0':
			if err := checkNumber(token.String()); err != nil {
				return err
			}
		}
	}
}

func checkNumber(literal string) error {
	if !strings.ContainsAny(literal, ".eE") {
		if n, err := strconv.ParseInt(literal, 10, 64); err != nil || n > MaxSeq || n < -MaxSeq {
			return fmt.Errorf("the integer %.40s is beyond 2^53 and would be rounded; write it as a string", literal)
		}
		return nil
	}
	f, err := strconv.ParseFloat(literal, 64)
	digits, _, _ := strings.Cut(strings.ToLower(literal), "e")
	if err != nil || f == 0 && strings.ContainsAny(digits, "123456789") {
		return fmt.Errorf("the number %.40s is out of the range of a double; write it as a string", literal)
	}
	return nil
}

// Base64 is bytes that are written as padded standard base64 and nothing else.
type Base64 []byte

// MarshalText implements [encoding.TextMarshaler].
func (b Base64) MarshalText() ([]byte, error) { return base64.StdEncoding.AppendEncode(nil, b), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Base64) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.Strict().AppendDecode(Base64{}, text)
	if err != nil || bytes.ContainsAny(text, "\r\n") {
		return errors.New("want padded standard base64")
	}
	*b = raw
	return nil
}

// hashes is a list in which null does not pass for the zero hash.
type hashes []Hash

func (hs *hashes) UnmarshalJSON(text []byte) error {
	var list []*Hash
	if err := json.Unmarshal(text, &list); err != nil || list == nil {
		return err
	}
	*hs = make(hashes, len(list))
	for i, h := range list {
		if h == nil {
			return errors.New("null is not a hash")
		}
		(*hs)[i] = *h
	}
	return nil
}

// lp appends x behind its length.
func lp[T string | []byte](b []byte, x T) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(x))), x...)
}
