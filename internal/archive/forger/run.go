package forger

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A Run chains steps as the recorder would have.
type Run struct {
	id    uint64
	suite *merkle.Suite
	tree  merkle.Frontier
	head  format.Hash
}

// NewRun returns a run with no steps.
func NewRun(id uint64, suite *merkle.Suite) *Run {
	return &Run{id: id, suite: suite, tree: suite.Empty()}
}

// Link returns a step as it would follow the run's last.
func (r *Run) Link(step format.Step) format.Step {
	step.Run = r.id
	step.Index = r.tree.Size()
	step.Prev = r.head
	return step
}

// Append adds any text as the next step, and returns its leaf.
func (r *Run) Append(text []byte) format.Hash {
	r.head = r.suite.Leaf(text)
	r.tree, _ = r.tree.Append(r.head)
	return r.head
}

// Seal returns a seal as it would end the run now, which is still to be signed.
func (r *Run) Seal(seal format.Seal) format.Seal {
	seal.Run = r.id
	seal.Count = r.tree.Size()
	seal.Head = r.head
	seal.Root = r.tree.Root()
	return seal
}
