package conformance_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/systest/conformance"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

var (
	suite = Must(filepath.Abs("../../../conformance"))
	add   = flag.Bool("add", false, "write the planned cases that the suite lacks")
)

var plan = map[string][]planned{
	"archive": archiveCases, "line": lineCases, "keys": keyCases, "manifest": manifestCases, "run": runCases, "zip": zipCases,
	"retired": retiredCases, "revoked": revokedCases, "mismatch": mismatchCases,
	"completeness": completenessCases, "anchor": anchorCases,
	"capsule": capsuleCases, "proof": proofCases, "disclosure": disclosureCases, "package": packageCases,
}

func write(t *testing.T, dir string, files files) {
	for name, text := range files {
		name = filepath.Join(dir, filepath.FromSlash(name))
		OK(t, os.MkdirAll(filepath.Dir(name), 0o755))
		OK(t, os.WriteFile(name, text, 0o644))
	}
}

// sums returns the lines of SHA256SUMS for a case.
func sums(t *testing.T, c conformance.Case) (lines []string) {
	OK(t, fs.WalkDir(os.DirFS(suite), path.Join("cases", c.Name), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			lines = append(lines, fmt.Sprintf("%x  %s\n", sha256.Sum256(Must(os.ReadFile(filepath.Join(suite, name)))), name))
		}
		return err
	}))
	return lines
}

// With -add this writes the cases that are missing. It never touches one that is there.
func TestTheSuiteHasEveryPlannedCase(t *testing.T) {
	cases, keys := Must(conformance.Load(suite)), forge.NewKeys()
	frozen, before := Must(os.ReadFile(filepath.Join(suite, "SHA256SUMS"))), len(cases)
	for _, group := range slices.Sorted(maps.Keys(plan)) {
		for _, p := range plan[group] {
			c := conformance.Case{Name: group + "/" + p.name, Expect: p.outcome()}
			if i := slices.IndexFunc(cases, func(have conformance.Case) bool { return have.Name == c.Name }); i >= 0 {
				Equal(t, cases[i].Expect.String(), c.Expect.String(), "what is expected of "+c.Name)
				continue
			}
			Equal(t, *add, true, c.Name+" is missing, and -add")
			in, files := p.build(keys)
			write(t, c.Folder(suite), files)
			if c.Inputs = in; c.Expect.Exit == 0 {
				frozen = append(frozen, strings.Join(sums(t, c), "")...)
			}
			cases = append(cases, c)
		}
	}
	if len(cases) > before {
		var lines []string
		for _, c := range cases {
			lines = append(lines, string(Must(json.Marshal(c))))
		}
		write(t, suite, files{"cases.json": []byte("[\n" + strings.Join(lines, ",\n") + "\n]\n"), "SHA256SUMS": frozen})
	}
}

// Evidence that once verified must verify in every later release, so these files never change.
func TestGoodCasesAreFrozen(t *testing.T) {
	var now []string
	for _, c := range Must(conformance.Load(suite)) {
		if c.Expect.Exit == 0 {
			now = append(now, sums(t, c)...)
		}
	}
	frozen := slices.Collect(strings.Lines(string(Must(os.ReadFile(filepath.Join(suite, "SHA256SUMS"))))))
	for _, line := range frozen {
		Equal(t, slices.Contains(now, line), true, "whether a good case still has "+line)
	}
	Equal(t, len(now), len(frozen), "the files of good cases")
	Equal(t, len(now) > 100, true, "there are enough")
}

func TestEveryDocumentedReasonHasACase(t *testing.T) {
	_, checks, _ := strings.Cut(string(Must(os.ReadFile("../../../docs/spec/verification.md"))), "\n## The checks")
	cases := Must(conformance.Load(suite))
	reasons := regexp.MustCompile("`(bad-[a-z]+|no-events|[a-z0-9-]+-(?:mismatch|missing|invalid|inconsistent|un[a-z]+|truncated|incomplete|regressed|gap|break|canonical|pinned|revoked))`").FindAllStringSubmatch(checks, -1)
	Equal(t, len(reasons) > 40, true, "reasons were found in the docs")
	for _, reason := range reasons {
		Equal(t, slices.ContainsFunc(cases, func(c conformance.Case) bool { return c.Expect.Reason == reason[1] }), true, "a case for "+reason[1])
	}
}

func passSuite(t *testing.T, verifier func(args []string) answer) {
	for _, c := range Must(conformance.Load(suite)) {
		a := verifier(c.Args(c.Folder(suite)))
		if err := c.Judge(a.Exit, []byte(a.Stdout)); err != nil {
			t.Errorf("%s: %v %s", c.Name, err, a.Stderr)
		}
	}
}

func TestGoPassesTheSuite(t *testing.T) { passSuite(t, goVerify) }

func TestTypeScriptPassesTheSuite(t *testing.T) {
	node := startNode(t)
	passSuite(t, func(args []string) answer {
		got := node.verify(args)
		if difference := differ(goVerify(args), got); difference != "" {
			t.Errorf("%s: %s", strings.Join(args, " "), difference)
		}
		return got
	})
}

func TestTheRunnerPassesOnlyAVerifier(t *testing.T) {
	h := testhost.New(t)
	run := func(program string) string {
		r := h.Finish(h.Command("conformance", "-suite", Must(filepath.Abs(suite)), program))
		lines := strings.Split(strings.TrimSpace(r.Stdout), "\n")
		return fmt.Sprint(r.Code, ": ", lines[len(lines)-1])
	}
	n := len(Must(conformance.Load(suite)))
	Equal(t, run(testhost.Program(t, "deedlog-verify")), fmt.Sprintf("0: %d passed, 0 failed", n), "the verifier's result")
	Equal(t, run(Must(exec.LookPath("true"))), fmt.Sprintf("1: 0 passed, %d failed", n), "that of a program which only exits with 0")
}

func TestBothWordTheClaimsAlike(t *testing.T) {
	node := startNode(t)
	for _, c := range Must(conformance.Load(suite)) {
		if report := goVerify(c.Args(c.Folder(suite))).Stdout; report != "" {
			Equal(t, strings.Join(ask[[]string](node, "claims", report), "\n"), strings.Join(claims(report), "\n"), "the claims of "+c.Name)
		}
	}
}
