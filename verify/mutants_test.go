package verify_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ingest/importer"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/verify"
)

// mutants yields a JSON file with one thing changed, for every value in it, under
// a name such as "/steps/3/leaf: dropped".
func mutants(t *testing.T, file []byte) iter.Seq2[string, []byte] {
	var root any
	OK(t, json.Unmarshal(file, &root))
	return func(yield func(string, []byte) bool) {
		for name, mutant := range mutantsOf(root) {
			if !yield(name, Must(json.Marshal(mutant))) {
				return
			}
		}
	}
}

func mutantsOf(value any) map[string]any {
	all := map[string]any{": null": nil}
	switch v := value.(type) {
	case map[string]any:
		with := func(key string, member any) map[string]any { c := maps.Clone(v); c[key] = member; return c }
		all[": a member added"] = with("approved", true)
		for key, member := range v {
			dropped := maps.Clone(v)
			delete(dropped, key)
			all["/"+key+": dropped"] = dropped
			for name, mutant := range mutantsOf(member) {
				all["/"+key+name] = with(key, mutant)
			}
		}
	case []any:
		for i, element := range v {
			all[fmt.Sprintf("/%d: dropped", i)] = slices.Delete(slices.Clone(v), i, i+1)
			all[fmt.Sprintf("/%d: doubled", i)] = slices.Insert(slices.Clone(v), i, element)
			for name, mutant := range mutantsOf(element) {
				all[fmt.Sprintf("/%d%s", i, name)] = slices.Replace(slices.Clone(v), i, i+1, mutant)
			}
		}
	case string:
		all[": extended"], all[": recased"], all[": emptied"] = v+"0", strings.ToUpper(v), ""
		lines := strings.Split(v, "\n")
		for i, line := range lines {
			with := func(lines2 ...string) string {
				return strings.Join(slices.Replace(slices.Clone(lines), i, i+1, lines2...), "\n")
			}
			all[fmt.Sprintf(": line %d dropped", i)] = with()
			for _, at := range []int{0, len(line) / 2, len(line) - 3, len(line) - 1} {
				if at >= 0 && at < len(line) {
					all[fmt.Sprintf(": line %d changed at %d", i, at)] = with(line[:at] + map[bool]string{true: "b", false: "a"}[line[at] == 'a'] + line[at+1:])
				}
			}
		}
		maps.DeleteFunc(all, func(_ string, mutant any) bool { return mutant == value })
	case float64:
		all[": one more"], all[": one less"], all[": quoted"] = v+1, v-1, fmt.Sprint(v)
	case bool:
		all[": flipped"] = !v
	}
	return all
}

// realLedger has the real transcripts, and keys of every family for seals and
// checkpoints. Its ML-DSA checkpoint key is required.
func realLedger(t *testing.T, suite string) (*deedlog.Ledger, verify.Options) {
	transcripts, dir := Shared(t, "agents/claude-transcripts"), filepath.Join(t.TempDir(), "ledger")
	OK(t, deedlog.Init(t.Context(), dir, "example"))
	ledger := Must(deedlog.Open(t.Context(), dir, deedlog.Options{}))
	t.Cleanup(func() { OK(t, ledger.Close()) })
	for _, algorithm := range []string{"ecdsa-p256", "ml-dsa-44"} {
		Must(ledger.AddKey(t.Context(), "seal", algorithm))
		Must(ledger.AddKey(t.Context(), "checkpoint", algorithm))
	}
	Must(importer.Import(t.Context(), scratch.Tenant(t, dir, "", "acme"), []string{transcripts}, importer.Options{Suite: suite}))
	return ledger, verify.Options{Trust: Must(ledger.Trust(t.Context()))}
}

// Lines 4 to 6 of these notes are the signatures that are not required. Line 7 is.
var optionalSignature = regexp.MustCompile(`^/log/checkpoint: line [456] (dropped|changed at \d+)$`)

// stillSigned reports whether a mutant has only dropped or relabelled a signature
// that is not required: every line that still has its label is as it was.
func stillSigned(t *testing.T, name string, original, mutant []byte) bool {
	if !optionalSignature.MatchString(name) {
		return false
	}
	var notes [2]format.Inclusion
	OK(t, format.DecodeMeta(original, &notes[0]))
	OK(t, format.DecodeMeta(mutant, &notes[1]))
	const label = len("— example/acme ") + 5
	for line := range strings.Lines(notes[1].Log.Checkpoint) {
		if len(line) > label && strings.Contains(notes[0].Log.Checkpoint, line[:label]) && !strings.Contains(notes[0].Log.Checkpoint, line) {
			return false
		}
	}
	return true
}

func TestEveryChangeToACapsuleIsRefused(t *testing.T) {
	withholding := regexp.MustCompile(`^/steps/(\d+)/step: dropped$`)
	for _, suite := range merkle.Suites {
		t.Run(suite.Name, func(t *testing.T) {
			t.Parallel()
			ledger, opts := realLedger(t, suite.Name)
			capsule := Must(ledger.Run("acme", 35).Capsule(t.Context(), deedlog.CapsuleOptions{})).File
			whole := read(t, capsule, opts)
			Equal(t, verdict(whole), "verified", "the true capsule")
			var tried, withheld uint64
			for name, mutant := range mutants(t, capsule) {
				tried++
				r, err := verify.Reader(t.Context(), strings.NewReader(string(mutant)), opts)
				switch step := withholding.FindStringSubmatch(name); {
				case step != nil:
					withheld++
					Equal(t, verdict(r)+" "+format.Ranges(r.Run.Withheld).String(), "verified "+step[1], name)
				case err == nil && r.Verdict == verify.Verified && !stillSigned(t, name, capsule, mutant):
					t.Errorf("%s: it verifies", name)
				}
			}
			Equal(t, withheld, whole.Run.Steps, "the steps that were withheld in turn")
			Equal(t, tried > 1000, true, "enough changes were tried")
			t.Logf("%d changes", tried)
		})
	}
}

func TestEveryChangeToAProofIsRefused(t *testing.T) {
	ledger, opts := realLedger(t, "")
	earlier := Must(ledger.Checkpoint(t.Context(), "acme", deedlog.CheckpointOptions{}))
	Must(ledger.Erase(t.Context(), "acme", deedlog.EraseOptions{Scope: deedlog.Scope{Run: 1}}))
	later := Must(ledger.Checkpoint(t.Context(), "acme", deedlog.CheckpointOptions{}))
	size := func(note []byte) uint64 { return Must(format.ParseNote(string(note))).Size }
	both := opts
	both.Checkpoints = [][]byte{earlier, later}

	for _, c := range []struct {
		name string
		ev   deedlog.Evidence
		opts verify.Options
	}{
		{"a step", Must(ledger.ProveEvent(t.Context(), "acme", 36, deedlog.ProveOptions{})), opts},
		{"a withheld step", Must(ledger.ProveEvent(t.Context(), "acme", 36, deedlog.ProveOptions{WithholdMeta: true})), opts},
		{"an erased step", Must(ledger.ProveEvent(t.Context(), "acme", 2, deedlog.ProveOptions{})), opts},
		{"consistency", Must(ledger.ProveConsistency(t.Context(), "acme", size(earlier), size(later))), both},
	} {
		Equal(t, verdict(read(t, c.ev.File, c.opts)), "verified", c.name)
		tried := 0
		for name, mutant := range mutants(t, c.ev.File) {
			tried++
			r, err := verify.Reader(t.Context(), strings.NewReader(string(mutant)), c.opts)
			if err == nil && r.Verdict == verify.Verified && !stillSigned(t, name, c.ev.File, mutant) {
				t.Errorf("%s, %s: it verifies", c.name, name)
			}
		}
		Equal(t, tried > 40, true, "enough changes were tried")
	}
}

func TestEveryChangeToADisclosureIsRefused(t *testing.T) {
	ledger, opts := realLedger(t, "")
	run, originals := ledger.Run("acme", 35), importer.Originals([]string{Shared(t, "agents/claude-transcripts")}, importer.Options{})
	capsule := Must(run.Capsule(t.Context(), deedlog.CapsuleOptions{Only: "none"})).File
	opts.Disclosure = Must(run.Disclose(t.Context(), deedlog.DiscloseOptions{Only: "0,4-6", Roles: []string{"input", "output", "source"}, Originals: originals})).File
	Equal(t, len(read(t, capsule, opts).Disclosed), 4, "the disclosed steps")

	// Disclosing less is no forgery.
	less := regexp.MustCompile(`^/steps/\d+(/content/\w+)?: dropped$`)
	tried := 0
	for name, mutant := range mutants(t, opts.Disclosure) {
		tried, opts.Disclosure = tried+1, mutant
		r, err := verify.Reader(t.Context(), strings.NewReader(string(capsule)), opts)
		Equal(t, err == nil && r.Verdict == verify.Verified, less.MatchString(name), "whether it verifies, with "+name)
	}
	Equal(t, tried > 400, true, "enough changes were tried")
}
