// Package testkit holds what the tests of several packages need.
package testkit

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// Shared returns the path of a file or folder in ../shared/data, beside the
// checkout. It skips the test where that data is absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	data := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "data")
	if _, err := os.Stat(data); err != nil {
		t.Skipf("this test reads %s from ../shared/data, which is absent", name)
	}
	return filepath.Join(data, name)
}

// SharedJSON parses a file of the shared data.
func SharedJSON[T any](t testing.TB, name string) (v T) {
	t.Helper()
	OK(t, json.Unmarshal(Must(os.ReadFile(Shared(t, name))), &v, json.MatchCaseInsensitiveNames(true)))
	return v
}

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
