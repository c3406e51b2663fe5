package oscal

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// internal/systest/e2e checks the documents against NIST's schemas.
func TestNoOtherStatusBecomesSatisfied(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		framework := Must(assess.Parse(assess.File(rapid.SampledFrom(assess.BuiltIn()).Draw(t, "framework"))))
		a := &assess.Assessment{Evidence: Must(evidence.None(&verify.Report{Verdict: verify.Failed}, "acme", "")), Framework: framework}
		statuses := rapid.OneOf(rapid.SampledFrom(assess.Statuses), rapid.SampledFrom([]assess.Status{"Satisfied", "pass", "new"}))
		for _, c := range framework.Controls {
			a.Findings = append(a.Findings, assess.Finding{Control: c, Status: statuses.Draw(t, c.ID)})
		}
		var definition, results bytes.Buffer
		OK(t, Write(a, Links{}, []io.Writer{io.Discard, &definition, io.Discard, &results, io.Discard, io.Discard}))
		var d, r map[string]document
		OK(t, format.Decode(definition.Bytes(), &d))
		OK(t, format.Decode(results.Bytes(), &r))
		findings := r["assessment-results"].Results[0].Findings
		Equal(t, len(findings), len(a.Findings), "the findings")
		for i, f := range a.Findings {
			want := status{"not-satisfied", string(f.Status)}
			if f.Status == assess.Satisfied {
				want = status{"satisfied", "pass"}
			}
			Equal(t, findings[i].Target.Status, want, f.ID)
			for _, props := range [][]prop{findings[i].Props, d["component-definition"].Components[0].Implementations[0].Requirements[i].Props} {
				Equal(t, slices.Contains(props, own("status", string(f.Status))) && len(props) > len(f.Capabilities), true, "the real status is a property")
			}
		}
	})
}

func TestProseIsNoMarkup(t *testing.T) {
	Equal(t, prose("", `![x](http://x) <img> {{ insert: param, x }} *a*`, "b"), strings.Join([]string{`!\[x\](http://x) \<img> \{\{ insert: param, x }} \*a\*`, "b"}, "\n\n"), "the text")
}

func TestAControlMayHaveTheIDOfACapability(t *testing.T) {
	const file = "id = 'own'\ntitle = 'Own'\n[[control]]\nid = 'model-usage'\ntitle = 'Models'\ncapabilities = ['model-usage', 'retention']"
	nothing := Must(evidence.None(&verify.Report{Verdict: verify.Failed}, "acme", ""))
	a := &assess.Assessment{Evidence: nothing, Framework: Must(assess.Parse([]byte(file)))}
	files := map[string]*bytes.Buffer{}
	var writers []io.Writer
	for _, name := range Files("") {
		files[name] = new(bytes.Buffer)
		writers = append(writers, files[name])
	}
	OK(t, Write(a, Links{}, writers))

	for _, id := range []string{"model-usage", "_model-usage", "retention"} {
		Equal(t, strings.Count(files[catalogFile].String(), `"id": "`+id+`"`), 1, "the controls with the id "+id)
		Equal(t, strings.Count(files["mapping-collection.json"].String(), `"id-ref": "`+id+`"`), 1, "the references to "+id)
	}
}

func TestANameStaysInItsCell(t *testing.T) {
	table := coverageTable([]record.Coverage{{Person: "a|b\n# `c`", CallChecks: record.CallChecks{Calls: 2, ClientOnly: 2}}})
	rows := strings.Split(table, "\n")
	Equal(t, len(rows), 3, "the lines of the table")
	Has(t, rows[2], `| a\|b`)
	Has(t, rows[2], "\\`c\\` | (unknown) |")
	Has(t, rows[2], "| 2 | 0 (0%) | 2 | 0 | 0 | not known |")
}
