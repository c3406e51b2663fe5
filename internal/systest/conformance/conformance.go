// Package conformance reads the suite in the folder conformance, and judges a verifier's answers.
// Its tests also hold the Go and the TypeScript verifier against each other.
package conformance

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// A Case is one folder of the suite, and what a verifier must say about it.
type Case struct {
	Name   string `json:"name"`
	Inputs `json:",inline"`
	Expect Outcome `json:"expect"`
}

// Inputs names what a verifier is given.
type Inputs struct {
	Evidence    string   `json:"evidence"`
	Trust       string   `json:"trust,omitzero"`
	Checkpoints []string `json:"checkpoints,omitempty"`
	Proofs      []string `json:"proofs,omitempty"`
	Disclosure  string   `json:"disclosure,omitzero"`
	Period      string   `json:"period,omitzero"`
	AsOf        string   `json:"as_of,omitzero"`
}

// Args returns the arguments of deedlog-verify for files in dir.
func (in Inputs) Args(dir string) (args []string) {
	if in.Disclosure != "" {
		args = []string{"match", filepath.Join(dir, in.Disclosure)}
	}
	args = append(args, filepath.Join(dir, in.Evidence), "--json")
	if in.Trust != "" {
		args = append(args, "--trust", filepath.Join(dir, in.Trust))
	}
	for _, name := range in.Checkpoints {
		args = append(args, "--checkpoint", filepath.Join(dir, name))
	}
	for _, name := range in.Proofs {
		args = append(args, "--proof", filepath.Join(dir, name))
	}
	if in.Period != "" {
		args = append(args, "--period", in.Period)
	}
	if in.AsOf != "" {
		args = append(args, "--as-of", in.AsOf)
	}
	return args
}

// An Outcome is as much of an answer as the suite fixes.
type Outcome struct {
	Exit    int    `json:"exit"`
	Verdict string `json:"verdict,omitzero"`
	// Reason and Seq are the first finding's.
	Reason string   `json:"reason,omitzero"`
	Seq    uint64   `json:"seq,omitzero"`
	Proven []string `json:"proven,omitempty"` // the claims, sorted
}

func (o Outcome) String() string { return string(format.Encode(o)) }

// Load reads the suite in dir.
func Load(dir string) (cases []Case, err error) {
	text, err := os.ReadFile(filepath.Join(dir, "cases.json"))
	if err == nil {
		err = format.Decode(text, &cases)
	}
	if err == nil && len(cases) == 0 {
		err = errors.New("the suite has no case")
	}
	return cases, err
}

// Folder returns where the case's files are, in the suite in dir.
func (c Case) Folder(dir string) string {
	return filepath.Join(dir, "cases", filepath.FromSlash(c.Name))
}

// Judge returns an error unless a verifier's exit code and output are as expected.
func (c Case) Judge(exit int, stdout []byte) error {
	var report struct {
		Verdict  string `json:"verdict"`
		Findings []struct {
			Reason string `json:"reason"`
			Seq    uint64 `json:"seq"`
		} `json:"findings"`
		Claims map[string]string `json:"claims"`
	}
	if strings.TrimSpace(string(stdout)) != "" {
		if err := format.DecodeMeta(stdout, &report); err != nil {
			return fmt.Errorf("its output is no JSON report: %w", err)
		}
	}
	got := Outcome{Exit: exit, Verdict: report.Verdict}
	if len(report.Findings) > 0 {
		got.Reason, got.Seq = report.Findings[0].Reason, report.Findings[0].Seq
	}
	got.Proven = slices.DeleteFunc(slices.Sorted(maps.Keys(report.Claims)), func(claim string) bool { return report.Claims[claim] != "proven" })
	if got.String() != c.Expect.String() {
		return fmt.Errorf("got %s, and expected %s", got, c.Expect)
	}
	return nil
}
