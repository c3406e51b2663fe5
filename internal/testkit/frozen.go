package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"
)

// KeepsItsForm ends the test unless a V reads every member of a file in testdata/releases/forms,
// and writes the same bytes again.
func KeepsItsForm[V any](t T, name string) {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	frozen := Must(os.ReadFile(filepath.Join(filepath.Dir(here), "../../testdata/releases/forms", name)))
	var v V
	OK(t, json.Unmarshal(frozen, &v, json.RejectUnknownMembers(true)))
	Equal(t, string(Must(json.Marshal(v, json.Deterministic(true)))), strings.TrimSpace(string(frozen)), name)
}
