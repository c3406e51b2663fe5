package confirm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// Step has the contract itself check a capsule's step against its seal, and the seal
// against the anchor of this size.
func (l *Log) Step(ctx context.Context, file []byte, size, index uint64) error {
	var capsule format.Capsule
	var envelope format.Envelope
	if format.DecodeRelaid(file, &capsule) != nil || format.DecodeMeta(capsule.Envelope, &envelope) != nil {
		return errors.New("--step is for a capsule")
	}
	seal, sealErr := envelope.Seal()
	event, err := capsule.Log.Parse()
	anchor := slices.IndexFunc(capsule.Log.Anchors, func(a format.ProvenAnchor) bool {
		note, err := format.ParseNote(a.Checkpoint)
		return err == nil && note.Size == size
	})
	switch err := cmp.Or(sealErr, err); {
	case err != nil:
		return err
	case anchor < 0:
		return fmt.Errorf("the capsule has no anchor of size %d", size)
	case seal.Suite != merkle.Blake3Keccak256.Name:
		return fmt.Errorf("the contract checks runs of the suite %s, and this one is of %s", merkle.Blake3Keccak256.Name, seal.Suite)
	case index >= uint64(len(capsule.Steps)):
		return fmt.Errorf("the run has %d steps, counted from 0, and no step %d", len(capsule.Steps), index)
	}
	tree := merkle.Tree{Suite: merkle.Blake3Keccak256, Node: func(last uint64, level uint) (format.Hash, error) {
		subtree := merkle.Blake3Keccak256.Empty()
		for _, step := range capsule.Steps[last-1<<level : last] {
			subtree, _ = subtree.Append(step.Leaf)
		}
		return subtree.Root(), nil
	}}
	proof, err := tree.Inclusion(index, uint64(len(capsule.Steps)))
	if err != nil {
		return err
	}
	inRun, stepErr := l.VerifyStep(ctx, seal, index, capsule.Steps[index].Leaf, proof)
	sealed, err := l.VerifySeal(ctx, size, seal, envelope.Payload, event, capsule.Log.Anchors[anchor].Proof)
	if err = cmp.Or(stepErr, err); err == nil && (!inRun || !sealed) {
		err = fmt.Errorf("%w: the contract does not find step %d of run %d under its anchor", ErrFalse, index, seal.Run)
	}
	return err
}
