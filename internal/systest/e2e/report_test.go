package e2e

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func unzipped(t *testing.T, path string) string {
	zipped, dir := Must(zip.OpenReader(path)), t.TempDir()
	defer zipped.Close()
	OK(t, os.CopyFS(dir, zipped))
	return dir
}

// The auditor's host has no ledger, and gets only what the guide says.
func TestTheAuditorsGuide(t *testing.T) {
	t.Parallel()
	operator, auditor := imported(t), newHost(t)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(Must(os.ReadFile("../../../docs/guides/verify-as-an-auditor.md"))), -1)
	Equal(t, len(blocks), 2, "the examples")
	OK(t, os.WriteFile(operator.Path("trust.json"), []byte(operator.OK("trust")), 0o600))
	OK(t, os.WriteFile(operator.Path("end.checkpoint"), []byte(operator.OK("checkpoint")), 0o600))
	operator.Exits(0, operator.Command("sh", "-ec", strings.ReplaceAll(blocks[0][1], "2026-Q2", ongoing())))
	for _, name := range []string{"trust.json", "end.checkpoint", "q2.zip"} {
		OK(t, os.Link(operator.Path(name), auditor.Path(name)))
	}
	out := auditor.Exits(0, auditor.Command("sh", "-ec", strings.NewReplacer(" --period 2026-Q2", "", "RUN", "1").Replace(blocks[1][1]))).Stdout
	Has(t, out, "VERIFIED: these records and the documents about them")
	Equal(t, len(Must(filepath.Glob(auditor.Path("deedlog-evidence-*"))))+len(Must(filepath.Glob(auditor.Path(".local")))), 0, "what the auditor's host was left with")
	theirs := filepath.Join(unzipped(t, auditor.Path("q2.zip")), "oscal")
	Equal(t, states(auditor.Path("mine"))["au-9.3_obj"], states(theirs)["au-9.3_obj"], "the auditor's own finding")

	for name, edit := range map[string][2]string{"oscal/assessment-results.json": {`"not-satisfied"`, `"satisfied"`}, "report.html": {"Denials", "Praises"}} {
		dir := unzipped(t, auditor.Path("q2.zip"))
		file := filepath.Join(dir, name)
		auditor.verdict("verified", dir, "trust.json")
		OK(t, os.WriteFile(file, bytes.Replace(Must(os.ReadFile(file)), []byte(edit[0]), []byte(edit[1]), 1), 0o600))
		auditor.verdict("failed package-file-mismatch", dir, "trust.json")
		out := auditor.Exits(1, auditor.Deedlog("runs", "--evidence", dir, "--trust", "trust.json")).Stdout
		Equal(t, out, "", "what is listed from it")
	}
}
