package verify_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func read(t *testing.T, file []byte, opts verify.Options) *verify.Report {
	t.Helper()
	r, err := verify.Reader(t.Context(), bytes.NewReader(file), opts)
	OK(t, err)
	return r
}

// verdict gives the verdict, and the reasons of the findings.
func verdict(r *verify.Report) string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		words = append(words, f.Reason)
	}
	return strings.Join(words, " ")
}

func (f *forge) included(seq, size uint64) format.Included {
	return format.Included{Event: f.events[seq-1].AppendLine(nil), Proof: Must(f.tree().Inclusion(seq-1, size))}
}

func (f *forge) logProof(seq, cover uint64) format.LogProof {
	return format.LogProof{Included: f.included(seq, cover), Checkpoint: string(f.checkpoint(cover))}
}

// capsule returns that of run 2, under a cover of size 8.
func (f *forge) capsule(changes ...func(*format.Capsule)) []byte {
	c := format.Capsule{Format: format.CapsuleFormat, Envelope: format.EnvelopeOf(f.events[5].Meta), Log: f.logProof(6, 8)}
	for _, e := range f.events[2:5] {
		c.Steps = append(c.Steps, format.CapsuleStep{Leaf: e.PayloadHash, Step: e.Meta})
	}
	for _, change := range changes {
		change(&c)
	}
	return c.File()
}

func joining(opts verify.Options, proofs ...format.Proof) verify.Options {
	for _, p := range proofs {
		opts.Proofs = append(opts.Proofs, format.Encode(p))
	}
	return opts
}

func TestTheDesignsCapsule(t *testing.T) {
	v := SharedJSON[struct {
		Checkpoint     string
		Trust, Capsule jsontext.Value
	}](t, "design-vectors.json")
	r := read(t, v.Capsule, verify.Options{Trust: v.Trust, Checkpoints: [][]byte{[]byte(v.Checkpoint)}})
	Equal(t, verdict(r)+" "+format.Ranges(r.Run.Withheld).String(), "verified 0", "the verdict and the withheld steps")
	Equal(t, r.Claims, verify.Claims{Integrity: verify.Proven, Authenticity: verify.Proven, Completeness: verify.Unproven, Time: verify.Unproven}, "the claims")
}

// Each of these is signed properly by the holder of every key, so only the rule
// that it breaks can refuse it.
func TestCapsuleReasons(t *testing.T) {
	f, fork := honest(), eventAt(1, func(e *format.Event) { e.TargetID = "18" }).build()
	withStep := func(change func(*format.Step)) []byte { return forge{step: change}.build().capsule() }
	withSeal := func(change func(*format.Seal)) []byte {
		return forge{seal: func(s *format.Seal, _ *format.PrivateKey) { change(s) }}.build().capsule()
	}
	withEvent := func(change func(*format.Event)) []byte { return eventAt(6, change).build().capsule() }
	anchored := func(by *forge, size, proofSize uint64) []byte {
		return f.capsule(func(c *format.Capsule) {
			c.Log.Anchors = []format.ProvenAnchor{{Anchor: format.Anchor{Checkpoint: string(by.checkpoint(size)), Type: "future", Evidence: []byte(`{}`)}, Proof: by.included(6, proofSize).Proof}}
		})
	}
	noteBy := func(key format.PrivateKey) []byte {
		return f.capsule(func(c *format.Capsule) { c.Log.Checkpoint = f.state(8).Sign(key) })
	}
	for _, c := range []struct {
		name, want string
		capsule    []byte
	}{
		{"true", "verified", f.capsule()},
		{"an anchor of a type to come", "verified", anchored(f, 12, 12)},
		{"a step of another run", "failed run-invalid", withStep(func(s *format.Step) { s.Run = 1 })},
		{"a wrong index", "failed chain-break", withStep(func(s *format.Step) { s.Index = 2 })},
		{"a wrong prev", "failed chain-break", withStep(func(s *format.Step) { s.Prev = format.Hash{} })},
		{"a wrong count", "failed event-count-mismatch", withSeal(func(s *format.Seal) { s.Count = 2 })},
		{"a wrong head", "failed chain-head-mismatch", withSeal(func(s *format.Seal) { s.Head = format.Hash{1} })},
		{"a head in the middle", "failed chain-break", withSeal(func(s *format.Seal) { s.Head = f.events[3].PayloadHash })},
		{"a wrong root", "failed root-mismatch", withSeal(func(s *format.Seal) { s.Root = format.Hash{1} })},
		{"an unknown suite", "failed run-invalid", withSeal(func(s *format.Seal) { s.Suite = "md5" })},
		{"another tenant's seal", "failed origin-mismatch", withSeal(func(s *format.Seal) { s.Origin = "example/beta" })},
		{"a run that continues itself", "failed run-invalid", withSeal(func(s *format.Seal) { s.Previous = 2 })},
		{"a seal by a later key", "failed signature-invalid", forge{seal: func(_ *format.Seal, key *format.PrivateKey) { *key = nextKey }}.build().capsule()},
		{"an event that is no seal", "failed inclusion-invalid", withEvent(func(e *format.Event) { e.Action = "invoice.pay" })},
		{"an event of another run", "failed inclusion-invalid", withEvent(func(e *format.Event) { e.TargetID = "1" })},
		{"an event with another payload", "failed inclusion-invalid", withEvent(func(e *format.Event) { e.PayloadHash = format.Hash{1} })},
		{"an event by a stranger", "failed inclusion-invalid", forge{event: at(6, func(_ *format.Event, key *format.PrivateKey) { *key = strangerKey })}.build().capsule()},
		{"a fork's cover", "failed inclusion-invalid", f.capsule(func(c *format.Capsule) { c.Log.Checkpoint = string(fork.checkpoint(8)) })},
		{"a cover from before the seal", "failed inclusion-invalid", f.capsule(func(c *format.Capsule) { c.Log.Checkpoint = string(f.checkpoint(5)) })},
		{"a stranger's cover", "not-established checkpoint-unverifiable", noteBy(strangerKey)},
		{"a cover by the event key", "not-established checkpoint-unverifiable", noteBy(oldKey)},
		{"an anchor with another proof", "failed inclusion-invalid", anchored(f, 12, 7)},
		{"a fork's anchor", "failed inclusion-invalid", anchored(fork, 12, 12)},
		{"a later version", "failed bad-capsule", f.capsule(func(c *format.Capsule) { c.Format = "deedlog.capsule.v2" })},
		{"a cut file", "failed bad-capsule", f.capsule()[:len(f.capsule())-10]},
		{"a second object", "failed bad-capsule", append(f.capsule(), "{}"...)},
		{"steps twice", "failed bad-capsule", bytes.Replace(f.capsule(), []byte("\n]}"), []byte(`],"steps":[]}`), 1)},
	} {
		r := read(t, c.capsule, trusting())
		Equal(t, verdict(r), c.want, c.name)
		Equal(t, r.Run == nil, r.Verdict == verify.Failed, "whether the report leaves out the run, for "+c.name)
	}
	Equal(t, verdict(read(t, f.capsule(), verify.Options{})), "not-established", "the verdict with no trust file")
	Equal(t, verdict(read(t, f.capsule(), verify.Options{Trust: trustFile(nil), Period: "2026-06-03"})), "not-established period-incomplete", "the verdict for a period")
}

func TestACapsuleAndOutsideCheckpoints(t *testing.T) {
	forkAt := func(seq uint64) *forge { return eventAt(seq, func(e *format.Event) { e.Actor = "other" }).build() }
	f, early, late, later := honest(), forkAt(1), forkAt(7), forkAt(10)
	for _, c := range []struct {
		name      string
		opts      verify.Options
		want      string
		confirmed bool
	}{
		{"none", trusting(), "verified", false},
		{"the cover", trusting(f.checkpoint(8)), "verified", true},
		{"at the seal", trusting(f.checkpoint(6)), "verified", true},
		{"later, alone", trusting(f.checkpoint(12)), "not-established checkpoint-unjoined", false},
		{"later, joined to the cover", joining(trusting(f.checkpoint(12)), f.proof(8, 12)), "verified", true},
		{"later, joined to the seal", joining(trusting(f.checkpoint(12)), f.proof(6, 12)), "verified", true},
		{"earlier, joined", joining(trusting(f.checkpoint(3)), f.proof(3, 8)), "verified", false},
		{"a fork at the cover", trusting(late.checkpoint(8)), "failed log-inconsistent", false},
		{"a fork at the seal", trusting(early.checkpoint(6)), "failed log-inconsistent", false},
		{"a later fork, with its own proof", joining(trusting(late.checkpoint(12)), late.proof(8, 12)), "failed log-inconsistent", false},
		{"an earlier fork", joining(trusting(early.checkpoint(3)), f.proof(3, 8)), "failed log-inconsistent", false},
		{"two sides of a later fork", joining(trusting(f.checkpoint(12), later.checkpoint(12)), f.proof(8, 12), later.proof(8, 12)), "failed log-inconsistent", false},
		{"another tenant", trusting(forge{tenant: "beta"}.build().checkpoint(8)), "not-established checkpoint-unjoined", false},
	} {
		r := read(t, f.capsule(), c.opts)
		Equal(t, verdict(r), c.want, c.name)
		Equal(t, r.Event != nil && r.Event.Confirmed, c.confirmed, "confirmed, for "+c.name)
		Equal(t, r.Claims.Completeness, verify.Unproven, "completeness")
	}
}

func TestACapsuleAsPeopleSaveIt(t *testing.T) {
	capsule := forge{suite: merkle.SHA256}.build().capsule()
	var members map[string]json.RawMessage
	OK(t, json.Unmarshal(capsule, &members))
	indented := Must(json.MarshalIndent(members, "", "\t"))
	stepsFirst := slices.Concat([]byte(`{"steps":`), members["steps"], []byte(`,"log":`), members["log"], []byte(`,"format":`), members["format"], []byte(`,"envelope":`), members["envelope"], []byte("}"))
	for name, saved := range map[string][]byte{
		"indented":    indented,
		"steps first": stepsFirst,
		"Notepad":     append([]byte("\ufeff"), bytes.ReplaceAll(indented, []byte("\n"), []byte("\r\n"))...),
		"PowerShell":  Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(capsule)),
		"escaped":     bytes.ReplaceAll(capsule, []byte("—"), []byte(`\u2014`)),
	} {
		Equal(t, verdict(read(t, saved, trusting())), "verified", name)
	}
	for file, want := range map[string]string{string(trustFile(nil)): "a trust file", string(honest().whole()[manifest1].Data): "one file of an archive", "{}": "no archive, capsule or proof"} {
		_, err := verify.Reader(t.Context(), strings.NewReader(file), trusting())
		Refused(t, err, want)
	}
}

func TestInclusionProofs(t *testing.T) {
	f := honest()
	proof := func(seq, erasure uint64) []byte {
		file := format.Inclusion{Format: format.InclusionFormat, Log: f.logProof(seq, 12)}
		if erasure != 0 {
			file.Erasure = new(f.included(erasure, 12))
		}
		return format.Encode(file)
	}
	for seq := uint64(1); seq <= 12; seq++ {
		r := read(t, proof(seq, f.events[seq-1].ErasedBy), trusting(f.checkpoint(12)))
		Equal(t, verdict(r), "verified", "the verdict")
		Equal(t, [2]bool{r.Event.Seq == seq && r.Event.Confirmed, r.Ranges["acme"].Erased == 1}, [2]bool{true, seq == 7}, "the event, and its erasure")
	}
	for _, c := range [][2]uint64{{7, 0}, {7, 12}, {10, 11}} {
		Equal(t, verdict(read(t, proof(c[0], c[1]), trusting())), "failed meta-missing", "the verdict with a wrong erasure")
	}

	// A required key must vouch for the erasure, and not only for the event.
	for size, want := range map[uint64]string{10: "not-established requirement-unmet", 11: "verified"} {
		opts := joining(trusting([]byte(f.state(size).Sign(strangerKey))), f.proof(7, size), f.proof(size, 12))
		opts.Trust = trustFile(func(trust *format.Trust) {
			trust.CheckpointKeys = append(trust.CheckpointKeys, format.CheckpointKey{Key: strangerKey.Public(), Required: true})
		})
		Equal(t, verdict(read(t, proof(7, 11), opts)), want, "the verdict under a required key")
	}
}

func TestConsistencyProofs(t *testing.T) {
	f, fork := honest(), eventAt(3, func(e *format.Event) { e.Actor = "other" }).build()
	for to := uint64(2); to <= 12; to++ {
		for from := uint64(1); from < to; from++ {
			r := read(t, format.Encode(f.proof(from, to)), trusting(f.checkpoint(to), f.checkpoint(from)))
			Equal(t, verdict(r), "verified", "the verdict")
			Equal(t, *r.Consistency, verify.Consistency{Tenant: "acme", From: from, To: to}, "what is proven")
			r = read(t, format.Encode(fork.proof(from, to)), trusting(fork.checkpoint(to), f.checkpoint(from)))
			Equal(t, verdict(r), map[bool]string{true: "verified", false: "failed log-inconsistent"}[from < 3], "the verdict on a fork")
		}
	}
	_, err := verify.Reader(t.Context(), bytes.NewReader(format.Encode(f.proof(3, 12))), trusting(f.checkpoint(12)))
	Refused(t, err, "this proof joins two checkpoints")
	r := read(t, format.Encode(fork.proof(3, 12)), trusting([]byte(f.state(3).Sign(strangerKey)), f.checkpoint(12)))
	Equal(t, verdict(r), "failed checkpoint-unverifiable log-inconsistent", "the verdict on a wrong proof from a stranger's checkpoint")
}

func TestDisclosures(t *testing.T) {
	opening := format.Opening{Salt: format.Hash{7}, Data: []byte("rm -r build")}
	committed := func(s *format.Step) {
		s.Content = map[string]format.Hash{"command": format.Commit(opening.Salt, opening.Data)}
	}
	f := forge{step: committed}.build()
	disclosing := func(step []byte, role string) verify.Options {
		opts := trusting()
		opts.Disclosure = format.Disclosure{
			Format: format.DisclosureFormat, Origin: f.origin(), Run: 2,
			Steps: []format.DisclosedStep{{Step: step, Content: map[string]format.Opening{role: opening}}},
		}.File()
		return opts
	}
	opts := disclosing(f.events[3].Meta, "command")
	withholdSteps := func(e *format.Event) {
		if e.Seq >= 3 && e.Seq <= 5 {
			withhold(e)
		}
	}
	withheld := forge{step: committed, signed: withholdSteps}.build()
	inclusion := func(seq uint64) []byte {
		return format.Encode(format.Inclusion{Format: format.InclusionFormat, Log: withheld.logProof(seq, 12)})
	}
	for _, r := range []*verify.Report{
		run(t, f.whole(), opts), run(t, withheld.whole(), opts), run(t, withheld.export(4, 4, 12), opts),
		read(t, f.capsule(), opts), read(t, withheld.capsule(), opts), read(t, inclusion(4), opts),
	} {
		Equal(t, verdict(r), "verified", "the verdict")
		Equal(t, string(r.Disclosed[0].Content["command"]), "rm -r build", "the content")
	}

	// A false step that the holder of every key has hidden behind a leaf.
	misplaced := forge{step: func(s *format.Step) { committed(s); s.Index = 0 }}.build()
	hidden := misplaced.capsule(func(c *format.Capsule) { c.Steps[1].Step = nil })
	for _, c := range []struct {
		name, want string
		r          *verify.Report
	}{
		{"another role", "failed disclosure-mismatch", run(t, f.whole(), disclosing(f.events[3].Meta, "output"))},
		{"another history's archive", "failed disclosure-mismatch", run(t, honest().whole(), opts)},
		{"another history's capsule", "failed disclosure-mismatch", read(t, honest().capsule(), opts)},
		{"a range that starts at it", "failed disclosure-mismatch", run(t, honest().export(4, 4, 12), opts)},
		{"a range that withholds it, up to the seal", "failed disclosure-mismatch", run(t, forge{signed: withholdSteps}.build().export(4, 6, 12), opts)},
		{"a range that withholds it, and its place", "not-established disclosure-unmatched", run(t, forge{signed: withholdSteps}.build().export(4, 5, 12), opts)},
		{"a step out of its place", "failed chain-break", read(t, hidden, disclosing(misplaced.events[3].Meta, "command"))},
		{"a range without it", "not-established disclosure-unmatched", run(t, f.export(5, 12, 12), opts)},
		{"another tenant", "not-established disclosure-unmatched", run(t, forge{tenant: "beta", step: committed}.build().whole(), opts)},
		{"another event's proof", "not-established disclosure-unmatched", read(t, inclusion(3), opts)},
	} {
		Equal(t, verdict(c.r), c.want, c.name)
		Equal(t, len(c.r.Disclosed), 0, "the content shown, for "+c.name)
	}
}

func TestTheWorkedCapsule(t *testing.T) {
	file := func(name string) []byte { return Must(os.ReadFile(recorded + name)) }
	trust, earlier, later := file("capsule/trust.json"), file("consistency-proof/earlier.checkpoint"), file("capsule/later.checkpoint")
	Equal(t, verdict(read(t, file("capsule/capsule.json"), verify.Options{Trust: trust})), "not-established requirement-unmet", "the verdict on the capsule alone")
	r := read(t, file("capsule/capsule.json"), verify.Options{Trust: trust, Checkpoints: [][]byte{later}, Proofs: [][]byte{file("capsule/consistency.json")}, Disclosure: file("capsule/disclosure.json")})
	Equal(t, verdict(r)+" "+string(r.Disclosed[0].Content["command"]), "verified rm -r build", "the verdict and the content")
	Equal(t, len(r.Run.SealKeys), 2, "the further seal keys")
	r = read(t, file("inclusion-proof/inclusion.json"), verify.Options{Trust: trust})
	Equal(t, verdict(r), "verified", "the verdict on the inclusion proof")
	Equal(t, r.Ranges["default"].Erased, 1, "its erased events")
	Equal(t, verdict(read(t, file("capsule/consistency.json"), verify.Options{Trust: trust, Checkpoints: [][]byte{earlier, later}})), "verified", "the verdict on the consistency proof")
}

func FuzzChangedCapsuleShowsNothingFalse(f *testing.F) {
	history := honest()
	f.Add(history.capsule())
	f.Add(history.capsule(func(c *format.Capsule) { c.Steps[1].Step = nil }))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := verify.Reader(t.Context(), bytes.NewReader(file), trusting())
		if err != nil || r.Verdict != verify.Verified || r.Evidence != verify.Capsule {
			return
		}
		var c struct {
			Steps []format.CapsuleStep `json:"steps"`
		}
		OK(t, format.DecodeMeta(usertext.Decode(file), &c))
		Equal(t, len(c.Steps), 3, "the number of steps")
		for i, step := range c.Steps {
			Equal(t, step.Step == nil || step.Step.Canonicalize() == nil && bytes.Equal(step.Step, history.events[2+i].Meta), true, "the step is the true one")
		}
	})
}
