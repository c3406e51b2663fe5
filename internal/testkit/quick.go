package testkit

import (
	"regexp"
	"strings"
	"testing"
)

// LeftForCI starts the message with which [NotQuick] skips a test.
const LeftForCI = "left for .ci/run: "

// NotQuick skips the test under -short, as in `make test`, and .ci/run then runs it. It is for a
// test that is slow, or needs more than Go. what names the tool or the kind of test in a few words.
// [Tool] and the functions that start a server call it themselves.
func NotQuick(t testing.TB, what string) {
	t.Helper()
	if testing.Short() {
		t.Skip(LeftForCI + what)
	}
}

// RunPattern returns the value of -run that selects one test or subtest by its full name.
func RunPattern(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}
