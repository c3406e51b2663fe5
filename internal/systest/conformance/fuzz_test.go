package conformance_test

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/verify"
)

// alike returns the forger's files, and a check that both verifiers say the same of evidence that is made from them.
func alike(f *testing.F, r forge.Recipe) (evidence files, check func(t *testing.T, path string)) {
	r.Files = func(built files) { evidence = built }
	_, all := forge.NewKeys().Build(r)
	node := startNode(f)
	return evidence, func(t *testing.T, path string) {
		args := []string{path, "--json", "--trust", fuzzing.Save(t, all["trust.json"])}
		Equal(t, differ(goVerify(args), node.verify(args)), "", "the difference between the verifiers")
	}
}

func FuzzBothReadAFolderAlike(f *testing.F) {
	evidence, check := alike(f, forge.Recipe{Kind: verify.Package})
	fuzzing.Text(f, fuzzing.Scripts, func(t *testing.T, script string) {
		if len(script) <= 1000 {
			dir := fuzzing.Arrange(t, evidence, script)
			zipped, _ := fuzzing.ZipFolder(t, dir)
			check(t, dir)
			check(t, zipped)
		}
	})
}

// The files are small, so that most changes are to the zip file's structure.
func FuzzBothReadAZipAlike(f *testing.F) {
	evidence, check := alike(f, forge.Recipe{To: 1})
	f.Add(forge.Zip(evidence))
	f.Add(forge.Zip(files{"a/seg-000000000001-000000000001.jsonl": []byte("\n"), "b.json": []byte("{}"), "c/": nil}))
	f.Fuzz(func(t *testing.T, file []byte) { check(t, fuzzing.Save(t, file)) })
}
