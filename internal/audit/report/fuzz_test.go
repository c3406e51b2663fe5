package report

import (
	"bytes"
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/verify"
)

// Whoever holds the keys can sign any meta. If it verifies, the auditor must get a report of it.
func FuzzWhatVerifiesIsReported(f *testing.F) {
	keys, framework := forge.NewKeys(), Must(assess.Parse(assess.File("soc2")))
	parts := []string{"meta 1", "open 2", "step 3", "step 5", "step 7", "step 12", "meta 14", "meta 19", "meta 20"}
	const details = `{"attrs":{"paths":["<script>"],"cwd":"/","exit_code":1,"program":"=1","decision":"deny","decided_by":"user","duration_ms":1},"agent":"g","time":"2026-06-02T10:00:00Z","user":"ana",`
	for i := range parts {
		f.Add(uint8(i), details, uint16(i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, which uint8, start string, at uint16, how uint8) {
		in, files := keys.Build(forge.Recipe{Zip: true, Authority: "p256", Edit: func(part string, text []byte) []byte {
			if part != parts[int(which)%len(parts)] {
				return text
			}
			return withMembers(fuzzing.Change(text, at, how), fuzzing.Change([]byte(start+`"z":0}`), at, how))
		}})
		path := filepath.Join(t.TempDir(), in.Evidence)
		OK(t, os.WriteFile(path, files[in.Evidence], 0o600))
		e := Must(evidence.Open(t.Context(), path, evidence.Options{Options: verify.Options{Trust: files[in.Trust]}}))
		defer e.Close()
		var events, page bytes.Buffer
		tables := Must(NewCSV(io.Discard, io.Discard, &events, io.Discard, io.Discard))
		survey, err := Read(t.Context(), &assess.Assessment{Evidence: e, Framework: framework}, evidence.Newest(5), tables, nil)
		OK(t, err)
		OK(t, survey.WriteHTML(&page, "the newest"))
		checkLinks(t, page.String())
		Equal(t, strings.Contains(page.String(), "<script>"), false, "the report has a script")
		if OK(t, tables.Flush()); e.Verified() {
			Equal(t, len(Must(csv.NewReader(&events).ReadAll())), 1+forge.Last, "the rows")
		}
	})
}

// withMembers adds those of another object that an object lacks, in canonical form if both are JSON.
func withMembers(object, other []byte) []byte {
	var members map[string]any
	if format.DecodeMeta(other, &members) != nil || format.DecodeMeta(object, &members) != nil {
		return object
	}
	return format.Encode(members)
}
