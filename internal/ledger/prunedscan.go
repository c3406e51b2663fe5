package ledger

import (
	"cmp"
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A PrunedScan checks what the database keeps of pruned events: the hashes of all, and the rows that are carried.
type PrunedScan struct {
	Pruning
	// Reached, if set, gets the hash of each pruned event, and the log tree up to it.
	Reached func(format.Hash, merkle.Frontier)
	// Misfiled is as in [Scan].
	Misfiled func(*store.Row)
	// Visit gets each carried event that is sound.
	Visit func(*format.Event) error
}

// ScanPruned adds what it finds to findings. It returns the mark at the end of the pruned events, unless a hash is missing.
func (g Log) ScanPruned(ctx context.Context, findings *sequence.Findings, scan PrunedScan) (keyring.Mark, error) {
	public, err := g.Ledger.Keyring.Read()
	if err != nil {
		return keyring.Mark{}, err
	}
	state, err := g.Ledger.Store.PruneState(ctx, g.Tenant)
	if err != nil {
		return keyring.Mark{}, err
	}
	s := &prunedScanner{PrunedScan: scan, log: g, public: public, findings: findings, erasures: Erasures{Log: g}}
	s.tree = merkle.SHA256.Empty()
	if state.PrunedTo == scan.To {
		s.deletedTo = state.DeletedTo
	}
	const atOnce = 16_384
	for s.tree.Size() < scan.To {
		span := format.Span{From: s.tree.Size() + 1, To: min(s.tree.Size()+atOnce, scan.To)}
		if err := s.scanSpan(ctx, span); err != nil {
			return keyring.Mark{}, err
		}
		if s.tree.Size() < span.To {
			s.add(s.tree.Size()+1, sequence.SeqGap, "the event is pruned, and its hash is missing")
			return keyring.Mark{Tree: s.tree}, nil
		}
	}
	switch {
	case scan.To > 0 && s.tree.Root() != scan.Root:
		s.add(scan.To, sequence.LogInconsistent, "the hashes that are kept are not those of the pruned events")
	case s.firstBadNodes != 0:
		s.add(s.firstBadNodes, sequence.LogInconsistent, "the stored log tree is not that of the pruned events")
	}
	return keyring.Mark{Tree: s.tree, Last: scan.LastHash}, nil
}

type prunedScanner struct {
	PrunedScan
	log      Log
	public   *keyring.Public
	findings *sequence.Findings
	erasures Erasures

	tree          merkle.Frontier
	deletedTo     uint64
	firstBadNodes uint64
}

func (s *prunedScanner) add(seq uint64, reason, detail string) {
	s.findings.Add(sequence.Finding{Reason: reason, Tenant: s.log.Tenant, Seq: seq, Detail: detail})
}

func (s *prunedScanner) scanSpan(ctx context.Context, span format.Span) error {
	hashes, err := s.log.Ledger.Store.Hashes(ctx, s.log.Tenant, span)
	if err != nil {
		return err
	}
	stored, err := s.log.Ledger.Store.PrunedNodes(ctx, s.log.Tenant, span)
	if err != nil {
		return err
	}
	rows := map[uint64]*store.Row{}
	for row, err := range s.log.Events(ctx, store.Query{Span: span}) {
		if err != nil {
			return err
		}
		rows[row.Seq] = row
	}
	for _, hash := range hashes {
		var nodes []format.Hash
		s.tree, nodes = s.tree.Append(format.LogLeaf(hash))
		seq := s.tree.Size()
		if upper, has := stored[seq]; has && !slices.Equal(upper, store.UpperNodes(nodes)) {
			s.firstBadNodes = cmp.Or(s.firstBadNodes, seq)
		}
		if s.Reached != nil {
			s.Reached(hash, s.tree)
		}
		switch {
		case s.Keeps(seq):
			err = s.checkCarried(ctx, rows[seq], hash, nodes)
		case rows[seq] != nil:
			s.checkLeftover(rows[seq], hash, nodes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkLeftover takes a row that is pruned and not carried. It may wait to be deleted, and until then listings show it.
func (s *prunedScanner) checkLeftover(row *store.Row, hash format.Hash, nodes []format.Hash) {
	if row.Seq <= s.deletedTo {
		s.add(row.Seq, sequence.IndexMismatch, "the event is pruned, and is back in the database")
		return
	}
	isAboutToGo := s.Misfiled != nil // since whoever mends the tables deletes it
	if s.checkSigned(row, hash) && !isAboutToGo {
		s.checkFiling(row, nodes)
	}
}

func (s *prunedScanner) checkCarried(ctx context.Context, row *store.Row, hash format.Hash, nodes []format.Hash) error {
	if row == nil {
		s.add(s.tree.Size(), sequence.SeqGap, "the event is carried past the pruning, and is missing")
		return nil
	}
	if !s.checkSigned(row, hash) {
		return nil
	}
	if row.Meta == nil {
		listed, err := s.erasures.List(ctx, &row.Event)
		if err != nil {
			return err
		}
		if !listed {
			s.findings.Add(metaMissing(&row.Event))
			return nil
		}
	}
	s.checkFiling(row, nodes)
	return s.Visit(&row.Event)
}

// checkSigned reports whether a row is the event with this hash, as the ledger signed it.
func (s *prunedScanner) checkSigned(row *store.Row, hash format.Hash) (isSound bool) {
	switch {
	case row.Hash != hash || row.ComputeHash() != hash:
		s.findings.Add(HashMismatch(&row.Event))
	case !IsOwn(s.public, row):
		s.add(row.Seq, sequence.EventSigInvalid, "the ledger's key has not signed it")
	default:
		return true
	}
	return false
}

func (s *prunedScanner) checkFiling(row *store.Row, nodes []format.Hash) {
	hasBadNodes := !slices.Equal(nodes, row.Nodes)
	switch {
	case !hasBadNodes && !row.Mislisted():
	case s.Misfiled != nil:
		s.Misfiled(refiled(row, nodes))
	case hasBadNodes:
		s.firstBadNodes = cmp.Or(s.firstBadNodes, row.Seq)
	default:
		s.add(row.Seq, sequence.IndexMismatch, "the event is not listed under its own run and time")
	}
}
