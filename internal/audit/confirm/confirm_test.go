package confirm

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/anchor/evm"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

// The tests of the built programs run the real contract. These need no node.

var keys = forge.NewKeys()

// anchoredSize is that of the checkpoint which the forged history says is on a chain.
const anchoredSize = 19

// A chain holds one anchor or none, and checks proofs as the contract does.
type chain struct{ anchor *evm.Anchor }

func holding(note string) chain {
	return chain{&evm.Anchor{Checkpoint: Must(format.ParseNote(note)).Checkpoint, Block: 7, Note: note}}
}

func (c chain) Newest(context.Context, string) (*evm.Anchor, error) { return c.anchor, nil }

func (c chain) Anchored(_ context.Context, _ string, size uint64) (*evm.Anchor, error) {
	if c.anchor == nil || c.anchor.Size != size {
		return nil, nil
	}
	return &evm.Anchor{Checkpoint: c.anchor.Checkpoint, Block: c.anchor.Block}, nil
}

func (c chain) VerifyStep(_ context.Context, seal format.Seal, index uint64, leaf format.Hash, proof []format.Hash) (bool, error) {
	return merkle.Blake3Keccak256.VerifyInclusion(index, seal.Count, leaf, proof, seal.Root) == nil, nil
}

func (c chain) VerifySeal(_ context.Context, size uint64, _ format.Seal, _ []byte, e *format.Event, proof []format.Hash) (bool, error) {
	return merkle.SHA256.VerifyInclusion(e.Seq-1, size, format.LogLeaf(e.Hash), proof, c.anchor.Root) == nil, nil
}

// A fixture is verified evidence that names an anchor on a chain.
type fixture struct {
	path        string
	file, trust []byte
	held        verify.Range
}

func newFixture(t *testing.T, recipe forge.Recipe) fixture {
	recipe.Authority, recipe.Zip = "p256", true
	in, files := keys.Build(recipe)
	f := fixture{path: filepath.Join(t.TempDir(), in.Evidence), file: files[in.Evidence], trust: files[in.Trust]}
	OK(t, os.WriteFile(f.path, f.file, 0o600))
	report := Must(verify.Path(t.Context(), f.path, verify.Options{Trust: f.trust}))
	Equal(t, report.Verdict, verify.Verified, "the verdict")
	f.held = report.Ranges["acme"]
	return f
}

func (f fixture) log(final, latest chain) *Log {
	trust, _, err := format.ParseTrust(f.trust)
	config := sequence.Config{Tenant: "acme", Trust: Must(trust, err)}
	return &Log{Contract: trust.Contracts[0], final: final, latest: latest, config: config, origin: "example/acme"}
}

// otherHistory returns a note of the ledger's key with a root that no evidence has.
func otherHistory(size uint64) string {
	return format.Checkpoint{Origin: "example/acme", Size: size, Root: format.Hash{1}}.Sign(forge.Key("checkpoint"))
}

// refused requires an error with this text, and whether it says that the chain contradicts the ledger.
func refused(t *testing.T, err error, text string, isFalse bool) {
	t.Helper()
	Refused(t, err, text)
	Equal(t, errors.Is(err, ErrFalse), isFalse, "whether this refutes the ledger: "+text)
}

func TestTheContractIsOneThatTheTrustFilePins(t *testing.T) {
	pinned := []format.Contract{
		{ChainID: 1, Address: format.Address{1}},
		{ChainID: 2, Address: format.Address{2}},
		{ChainID: 2, Address: format.Address{3}},
	}
	Equal(t, Must(choose(pinned, 1, format.Address{})), pinned[0], "the only one on its chain")
	Equal(t, Must(choose(pinned, 2, format.Address{3})), pinned[2], "the one that is named")
	_, err := choose(pinned, 2, format.Address{})
	Refused(t, err, "pins 2 contracts on chain 2")
	_, err = choose(pinned, 1, format.Address{3})
	Refused(t, err, "pins no such contract")
}

func TestTheNewestAnchorMustBeTheLedgers(t *testing.T) {
	f := newFixture(t, forge.Recipe{})
	note := f.held.Unconfirmed.Checkpoint
	newest := func(final chain) (*evm.Anchor, error) { return f.log(final, holding(note)).Newest(t.Context()) }
	Equal(t, Must(newest(holding(note))).Note, note, "the note")

	_, err := newest(chain{})
	refused(t, err, "has no anchor of example/acme in a final block", false)
	_, err = newest(holding(holding(note).anchor.Sign(forge.Key("stranger"))))
	refused(t, err, "get its current trust file", false)
	unreadable := holding(note)
	unreadable.anchor.Note = "no note"
	_, err = newest(unreadable)
	refused(t, err, "is not the ledger's", true)
}

func TestAClaimedAnchorMustBeFinalAndTheSame(t *testing.T) {
	f := newFixture(t, forge.Recipe{})
	claim := f.held.Unconfirmed
	truth := holding(claim.Checkpoint)
	Equal(t, Must(f.log(truth, truth).Claimed(t.Context(), claim)).Note, claim.Checkpoint, "the note")

	_, err := f.log(chain{}, truth).Claimed(t.Context(), claim)
	refused(t, err, "is in block 7, which is not final yet", false)
	_, err = f.log(chain{}, chain{}).Claimed(t.Context(), claim)
	refused(t, err, "has no anchor of 19 events", false)
	_, err = f.log(holding(otherHistory(anchoredSize)), truth).Claimed(t.Context(), claim)
	refused(t, err, "another history of the first 19 events", true)

	elsewhere := *claim
	elsewhere.ChainID++
	for _, other := range []*verify.ChainAnchor{nil, &elsewhere} {
		_, err = f.log(truth, truth).Claimed(t.Context(), other)
		refused(t, err, "is not in the contract", false)
	}
}

func TestAnArchiveIsComparedWithAnAnchorThatItDoesNotName(t *testing.T) {
	f := newFixture(t, forge.Recipe{})
	compare := func(note string) error { return Compare(t.Context(), f.path, f.trust, f.held, holding(note).anchor) }
	in, files := keys.Build(forge.Recipe{Authority: "p256", Held: []uint64{12}})
	OK(t, compare(string(files[in.Checkpoints[0]])))
	refused(t, compare(otherHistory(12)), "another history of the first 12 events than the archive does", true)
	OK(t, compare(otherHistory(forge.Last+1))) // of which the archive says nothing
}

func TestTheContractFindsEachStepOfACapsule(t *testing.T) {
	f := newFixture(t, forge.Recipe{Kind: verify.Capsule, Of: 2})
	truth := holding(f.held.Unconfirmed.Checkpoint)
	ctx, log := t.Context(), f.log(truth, truth)
	for index := range uint64(3) {
		OK(t, log.Step(ctx, f.file, anchoredSize, index))
	}
	refused(t, log.Step(ctx, f.file, anchoredSize, 3), "the run has 3 steps", false)
	refused(t, log.Step(ctx, f.file, 5, 0), "no anchor of size 5", false)
	refused(t, log.Step(ctx, f.trust, anchoredSize, 0), "no capsule", false)

	var capsule format.Capsule
	OK(t, format.Decode(f.file, &capsule))
	changed := bytes.ReplaceAll(f.file, []byte(capsule.Steps[1].Leaf.String()), []byte(format.Hash{1}.String()))
	refused(t, log.Step(ctx, changed, anchoredSize, 1), "does not find step 1 of run 2", true)
	other := holding(otherHistory(anchoredSize))
	refused(t, f.log(other, other).Step(ctx, f.file, anchoredSize, 0), "does not find step 0 of run 2", true)

	ofSHA256 := newFixture(t, forge.Recipe{Kind: verify.Capsule, Of: 4})
	refused(t, log.Step(ctx, ofSHA256.file, anchoredSize, 0), "the contract checks runs of the suite", false)
}
