package testkit

import (
	"os"
	"strings"

	"github.com/go-json-experiment/json"
)

// KeepsItsForm ends the test unless a V reads every member of a file in testdata/releases/forms,
// and writes the same bytes again.
func KeepsItsForm[V any](t T, name string) {
	t.Helper()
	frozen := Must(os.ReadFile(InCheckout("testdata/releases/forms/" + name)))
	var v V
	OK(t, json.Unmarshal(frozen, &v, json.RejectUnknownMembers(true)))
	written := Must(json.Marshal(v, json.Deterministic(true)))
	Equal(t, string(written), strings.TrimSpace(string(frozen)), name)
}
