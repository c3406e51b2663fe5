// Package forger does what the holder of every key can do: it hashes, chains and signs events into a log in
// memory, whether they are true or not. The demo, the conformance suite and tests make their forgeries with it.
//
// It checks nothing, so that a caller can change one thing and have all that follows from it signed properly:
//
//	log := forger.NewLog("example", "acme")
//	e := log.Draft(at, subject, meta)
//	e.PrevHash = format.Hash{1} // the one false thing
//	log.Append(e, key.Sign)
//
// The demo is part of the released program, so this package imports no test code.
package forger

import (
	"crypto/sha256"
	"time"

	"github.com/deedlog/deedlog/internal/archive"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// A Log is one tenant's history. Its methods count events by their place, whatever seq an event states.
type Log struct {
	Tenant, Origin string
	Events         []*format.Event

	trees []merkle.Frontier // by size
	nodes [][]format.Hash   // for each event its leaf, and the roots of the subtrees that it completes
}

// NewLog returns an empty log.
func NewLog(ledger, tenant string) *Log {
	return &Log{Tenant: tenant, Origin: format.Origin(ledger, tenant), trees: []merkle.Frontier{merkle.SHA256.Empty()}}
}

// Size returns the number of events.
func (l *Log) Size() uint64 { return uint64(len(l.Events)) }

// Draft returns an event for the next place, which is not hashed or signed yet.
func (l *Log) Draft(at time.Time, subject format.Subject, meta []byte) *format.Event {
	e := &format.Event{Tenant: l.Tenant, OccurredAt: format.Timestamp(at), Subject: subject, Meta: meta}
	l.link(e)
	return e
}

// link makes an event follow the last.
func (l *Log) link(e *format.Event) {
	e.Seq = l.Size() + 1
	e.PrevHash = format.Hash{}
	if l.Size() > 0 {
		e.PrevHash = l.Events[l.Size()-1].Hash
	}
}

// Append hashes and signs an event as it stands, and adds it.
func (l *Log) Append(e *format.Event, sign func(message []byte) []byte) {
	e.Hash = e.ComputeHash()
	e.Sig = sign(e.Signed())
	l.AppendSigned(e)
}

// AppendSigned adds an event with the hash and the signature that it has.
func (l *Log) AppendSigned(e *format.Event) {
	leaf := format.LogLeaf(e.Hash)
	tree, completed := l.trees[l.Size()].Append(leaf)
	l.Events = append(l.Events, e)
	l.trees = append(l.trees, tree)
	l.nodes = append(l.nodes, append([]format.Hash{leaf}, completed...))
}

// Checkpoint returns the checkpoint of a size, which is still to be signed.
func (l *Log) Checkpoint(size uint64) format.Checkpoint {
	return format.Checkpoint{Origin: l.Origin, Size: size, Root: l.trees[size].Root()}
}

// Tree returns the log's tree, for proofs.
func (l *Log) Tree() merkle.Tree {
	node := func(last uint64, level uint) (format.Hash, error) { return l.nodes[last-1][level], nil }
	return merkle.Tree{Suite: merkle.SHA256, Node: node}
}

// Proof returns the proof that the log at one size is the start of the log at another.
func (l *Log) Proof(from, to uint64) (format.Proof, error) {
	hashes, err := l.Tree().Consistency(from, to)
	return format.Proof{From: from, To: to, Hashes: hashes}, err
}

// Manifest returns that of a segment whose file has these lines. It has no cover, and is still to be signed.
func (l *Log) Manifest(span format.Span, lines []byte) format.Manifest {
	first, last := l.Events[span.From-1], l.Events[span.To-1]
	return format.Manifest{
		Format:       format.ArchiveFormat,
		Origin:       l.Origin,
		Tenant:       l.Tenant,
		FromSeq:      span.From,
		ToSeq:        span.To,
		Count:        span.To - span.From + 1,
		FirstHash:    first.Hash,
		LastHash:     last.Hash,
		PrevLastHash: first.PrevHash,
		EventsSHA256: sha256.Sum256(lines),
		Frontier:     l.trees[span.From-1].Peaks(),
	}
}

// Export publishes a range as an archive of one segment, under any cover that reaches its end.
func (l *Log) Export(out archive.Output, span format.Span, key format.PrivateKey, cover string) error {
	note, err := format.ParseNote(cover)
	if err != nil {
		return err
	}
	w := archive.Writer{
		Output:        out,
		Origin:        l.Origin,
		Key:           key,
		Last:          span.To,
		SegmentEvents: l.Size(),
		Tree:          l.trees[span.From-1],
		Cover:         cover,
		Proofs:        []format.Proof{},
	}
	if note.Size != span.To {
		proof, err := l.Proof(span.To, note.Size)
		if err != nil {
			return err
		}
		w.Proofs = append(w.Proofs, proof)
	}
	for _, e := range l.Events[span.From-1 : span.To] {
		if err := w.Add(e); err != nil {
			return err
		}
	}
	return out.Publish()
}
