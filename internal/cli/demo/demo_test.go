package demo

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// refusedAs is spelled out apart from the forgeries, so that none can leave the
// demo or change its reason unseen.
var refusedAs = map[string]string{
	"rewrite a model's output":               "leaf-hash-mismatch",
	"downgrade the hash suite":               "leaf-hash-mismatch",
	"delete a step":                          "event-count-mismatch",
	"insert a step":                          "event-count-mismatch",
	"reorder steps":                          "chain-break",
	"cut the end off the run":                "chain-head-mismatch",
	"present it under another key":           "signature-invalid",
	"rebuild the run and its root":           "signature-invalid",
	"attach another run's log proof":         "inclusion-invalid",
	"rebuild the log with the run dropped":   "log-inconsistent",
	"rebuild the log with the run backdated": "log-inconsistent",
}

func testStage(t *testing.T) *stage {
	s := Must(newStage(t.Context(), t.TempDir()))
	t.Cleanup(func() { OK(t, s.ledger.Close()) })
	return s
}

func TestEveryForgeryOfEveryRealRun(t *testing.T) {
	transcripts := Shared(t, "agents/claude-transcripts")
	Equal(t, len(forgeries), len(refusedAs), "the number of forgeries")
	for _, suite := range merkle.Suites {
		t.Run(suite.Name, func(t *testing.T) {
			t.Parallel()
			s := testStage(t)
			Must(importer.Import(t.Context(), scratch.Tenant(t, s.ledgerDir(), "", tenant), []string{transcripts}, importer.Options{Suite: suite.Name}))
			OK(t, s.briefAuditor())
			var runs []uint64
			for run, err := range s.ledger.Runs(t.Context(), tenant, record.RunFilter{}) {
				OK(t, err)
				runs = append(runs, run.ID)
			}
			Equal(t, len(runs), 7, "the number of runs")

			for i := range runs {
				s.run, s.otherRun = runs[i], runs[(i+1)%len(runs)]
				honest := Must(s.try(forgery{ofCapsule: func(*forgedCapsule) {}}, s.auditor()))
				Equal(t, outcome(honest)+" "+honest.Run.Suite, "verified "+suite.Name, "the true capsule")
				for _, f := range forgeries {
					Equal(t, outcome(Must(s.try(f, s.auditor()))), "failed: "+refusedAs[f.name], f.name)
					// Only a rebuilt log needs the saved checkpoint. Without it, that is flawless.
					alone := map[bool]string{true: "verified", false: "failed: " + refusedAs[f.name]}[f.ofLog != nil]
					Equal(t, outcome(Must(s.try(f, verify.Options{Trust: s.trust}))), alone, f.name+", with no saved checkpoint")
				}
			}
		})
	}
}

func TestTheDemoShowsEachForgeryAndThenTheUncaughtOne(t *testing.T) {
	var out strings.Builder
	OK(t, Run(t.Context(), &out))
	refused, rest, found := strings.Cut(strings.Join(strings.Fields(out.String()), " "),
		"NOT caught: the holder of every key rewrites what no outside checkpoint covers")
	Equal(t, found, true, "the presence of the uncaught case")
	for name, reason := range refusedAs {
		Equal(t, strings.Contains(refused, name+" failed: "+reason), true, "the presence of "+name)
	}
	for _, missed := range []string{"4 confirmed, 2 unhooked", "ben@example.com Bash kubectl rollout", "hiro@example.com Bash git commit"} {
		Has(t, rest, missed)
	}
	uncaught, _, _ := strings.Cut(rest, "==")
	Equal(t, strings.Contains(uncaught, "VERIFIED") && strings.Contains(uncaught, "What is not proven"), true, uncaught)
}

func TestTheUncaughtRewriteIsARewrite(t *testing.T) {
	d := &demo{stage: testStage(t), out: new(bytes.Buffer)}
	for _, scene := range []func() error{d.record, d.export, d.rewriteTheEnd} {
		OK(t, scene())
	}
	hasShred := func(e *format.Event) bool { return bytes.Contains(e.Meta, []byte("shred")) }
	Equal(t, slices.ContainsFunc(Must(d.events()), hasShred), true, "shred in the true history")
	Equal(t, slices.ContainsFunc(shredBecomesLs(Must(d.events())), hasShred), false, "shred in the false one")
	Equal(t, Must(d.rewrite(shredBecomesLs, d.auditor())).Claims.Completeness, verify.Unproven, "its completeness")

	OK(t, d.briefAuditor())
	Equal(t, outcome(Must(d.rewrite(shredBecomesLs, d.auditor()))), "failed: log-inconsistent", "the verdict under a later checkpoint")
}
