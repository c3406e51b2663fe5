// Package testkit holds what the tests of several packages need.
package testkit

import (
	"encoding/hex"
	"strings"
)

// Must panics on an error in a test's set-up.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Hex decodes hex.
func Hex(text string) []byte { return Must(hex.DecodeString(text)) }

// T is the part of [testing.T] that property tests also have.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// OK ends the test on an error.
func OK(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// Equal ends the test unless got is want.
func Equal[V comparable](t T, got, want V, what string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

// Refused ends the test unless err says want.
func Refused(t T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("the error is %v, want one that says %q", err, want)
	}
}

// Mentions reports whether a text has want, which may be broken across lines there.
func Mentions(text, want string) bool {
	return strings.Contains(text, want) || strings.Contains(strings.Join(strings.Fields(text), " "), want)
}

// Has ends the test unless the text [Mentions] want.
func Has(t T, text, want string) {
	t.Helper()
	if !Mentions(text, want) {
		t.Fatalf("want %q in:\n%s", want, text)
	}
}
