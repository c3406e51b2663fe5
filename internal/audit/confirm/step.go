package confirm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// ErrNoCapsule is returned by [Log.Step] for any other file.
var ErrNoCapsule = errors.New("the file is no capsule")

// Step has the contract itself check a capsule's step against its seal, and the seal
// against the anchor of this size.
func (l *Log) Step(ctx context.Context, file []byte, size, index uint64) error {
	var capsule format.Capsule
	var envelope format.Envelope
	if format.DecodeRelaid(file, &capsule) != nil || format.DecodeMeta(capsule.Envelope, &envelope) != nil {
		return ErrNoCapsule
	}
	seal, err := envelope.Seal()
	if err != nil {
		return err
	}
	event, err := capsule.Log.Parse()
	if err != nil {
		return err
	}
	anchor := slices.IndexFunc(capsule.Log.Anchors, func(a format.ProvenAnchor) bool {
		note, err := format.ParseNote(a.Checkpoint)
		return err == nil && note.Size == size
	})
	switch {
	case anchor < 0:
		return fmt.Errorf("the capsule has no anchor of size %d", size)
	case seal.Suite != merkle.Blake3Keccak256.Name:
		return fmt.Errorf("the contract checks runs of the suite %s, and this one is of %s", merkle.Blake3Keccak256.Name, seal.Suite)
	case index >= uint64(len(capsule.Steps)):
		return fmt.Errorf("the run has %d steps, counted from 0, and no step %d", len(capsule.Steps), index)
	}
	proof, err := treeOf(capsule.Steps).Inclusion(index, uint64(len(capsule.Steps)))
	if err != nil {
		return err
	}
	isInRun, err := l.latest.VerifyStep(ctx, seal, index, capsule.Steps[index].Leaf, proof)
	if err != nil {
		return err
	}
	isAnchored, err := l.latest.VerifySeal(ctx, size, seal, envelope.Payload, event, capsule.Log.Anchors[anchor].Proof)
	if err != nil {
		return err
	}
	if !isInRun || !isAnchored {
		return fmt.Errorf("%w: the contract does not find step %d of run %d under its anchor", ErrFalse, index, seal.Run)
	}
	return nil
}

// treeOf returns a run's tree. It computes each node from the leaves below it.
func treeOf(steps []format.CapsuleStep) merkle.Tree {
	node := func(last uint64, level uint) (format.Hash, error) {
		leaves := uint64(1) << level
		subtree := merkle.Blake3Keccak256.Empty()
		for _, step := range steps[last-leaves : last] {
			subtree, _ = subtree.Append(step.Leaf)
		}
		return subtree.Root(), nil
	}
	return merkle.Tree{Suite: merkle.Blake3Keccak256, Node: node}
}
