package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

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
	text, err := json.Marshal(v, floatsWithExponent, json.Deterministic(true)) // in order, most meta is canonical already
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

// checkNumber refuses a number that the canonical form would turn into another.
func checkNumber(literal string) error {
	isInteger := !strings.ContainsAny(literal, ".eE")
	if isInteger {
		n, err := strconv.ParseInt(literal, 10, 64)
		if err != nil || n > MaxSeq || n < -MaxSeq {
			return fmt.Errorf("the integer %.40s is beyond 2^53 and would be rounded; write it as a string", literal)
		}
		return nil
	}
	f, err := strconv.ParseFloat(literal, 64)
	digits, _, _ := strings.Cut(strings.ToLower(literal), "e")
	roundsToZero := f == 0 && strings.ContainsAny(digits, "123456789")
	if err != nil || roundsToZero {
		return fmt.Errorf("the number %.40s is out of the range of a double; write it as a string", literal)
	}
	return nil
}
