package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// This file keeps the hashes of pruned events, with which the log tree goes on proving that it has only grown.
// They are stored in chunks, and the nodes within a chunk are computed when they are needed.

const (
	chunkLevel  = 8
	chunkEvents = 1 << chunkLevel
)

type chunk struct {
	number uint64
	hashes []format.Hash
	nodes  []format.Hash // from chunkLevel up, once it is full
}

func chunkOf(seq uint64) uint64 { return (seq - 1) / chunkEvents }

// before returns the seq of the last event before the chunk.
func (c chunk) before() uint64 { return c.number * chunkEvents }

func (c chunk) lastSeq() uint64 { return c.before() + uint64(len(c.hashes)) }

const selectChunks = `SELECT chunk, hashes, nodes FROM deedlog_pruned_hashes WHERE tenant = ?`

func scanChunk(r row) (c chunk, err error) {
	var hashes, nodes []byte
	err = r.Scan(&c.number, &hashes, &nodes)
	c.hashes = splitHashes(hashes)
	c.nodes = splitHashes(nodes)
	return c, err
}

// prunedNode returns the node at a level whose last event is pruned.
func prunedNode(query rowSource, tenant string, last uint64, level uint) (format.Hash, error) {
	c, err := scanChunk(query(selectChunks+` AND chunk = ?`, tenant, chunkOf(last)))
	if err != nil {
		return format.Hash{}, missing(err, last)
	}
	switch {
	case last > c.lastSeq():
		return format.Hash{}, errMissing(last)
	case level < chunkLevel:
		end := last - c.before()
		subtree := merkle.SHA256.Empty()
		for _, hash := range c.hashes[end-1<<level : end] {
			subtree, _ = subtree.Append(format.LogLeaf(hash))
		}
		return subtree.Root(), nil
	case level-chunkLevel >= uint(len(c.nodes)):
		return format.Hash{}, Damaged("the pruned event %d lacks a node of the log tree", last)
	}
	return c.nodes[level-chunkLevel], nil
}

// keepHashes adds to the chunks those of the rows that they do not have yet. Those must follow without a gap.
func keepHashes(w session, tenant string, rows []*Row) error {
	c, err := scanChunk(w.row(selectChunks+` ORDER BY chunk DESC LIMIT 1`, tenant))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	isSaved := true
	for _, r := range rows {
		if r.Seq <= c.lastSeq() {
			continue
		}
		if r.Seq != c.lastSeq()+1 {
			return errMissing(c.lastSeq() + 1)
		}
		if len(c.hashes) == chunkEvents {
			c = chunk{number: c.number + 1}
		}
		c.hashes = append(c.hashes, r.Hash)
		isSaved = len(c.hashes) == chunkEvents
		if !isSaved {
			continue
		}
		if err := saveChunk(w, tenant, c); err != nil {
			return err
		}
	}
	if isSaved {
		return nil
	}
	return saveChunk(w, tenant, c)
}

// saveChunk computes a full chunk's nodes from the chunks alone. A row that a recovery has put back has none yet.
func saveChunk(w session, tenant string, c chunk) error {
	if len(c.hashes) == chunkEvents {
		node := func(last uint64, level uint) (format.Hash, error) { return prunedNode(w.row, tenant, last, level) }
		tree, err := merkle.Tree{Suite: merkle.SHA256, Node: node}.Frontier(c.before())
		if err != nil {
			return err
		}
		var completed []format.Hash
		for _, hash := range c.hashes {
			tree, completed = tree.Append(format.LogLeaf(hash))
		}
		c.nodes = completed[chunkLevel-1:]
	}
	return w.exec(`INSERT INTO deedlog_pruned_hashes (tenant, chunk, hashes, nodes) VALUES (?, ?, ?, ?)
		ON CONFLICT (tenant, chunk) DO UPDATE SET hashes = excluded.hashes, nodes = excluded.nodes`,
		tenant, c.number, joinHashes(c.hashes), joinHashes(c.nodes))
}

// Hashes returns the hashes of the events in a span, pruned ones too, up to the first that is missing.
func (s *Store) Hashes(ctx context.Context, tenant string, span format.Span) ([]format.Hash, error) {
	bySeq := map[uint64]format.Hash{}
	// The rows are read first, since a hash may move from its row to a chunk meanwhile.
	err := s.each(ctx, func(r row) error {
		var seq uint64
		var hash format.Hash
		err := r.Scan(&seq, into{&hash})
		bySeq[seq] = hash
		return err
	}, `SELECT seq, hash FROM deedlog_events WHERE tenant = ? AND seq BETWEEN ? AND ?`, tenant, span.From, span.To)
	if err != nil {
		return nil, err
	}
	chunks, err := s.chunks(ctx, tenant, span)
	if err != nil {
		return nil, err
	}
	for _, c := range chunks {
		for i, hash := range c.hashes {
			bySeq[c.before()+uint64(i)+1] = hash
		}
	}
	var hashes []format.Hash
	for seq := span.From; seq <= span.To; seq++ {
		hash, found := bySeq[seq]
		if !found {
			break
		}
		hashes = append(hashes, hash)
	}
	return hashes, nil
}

func (s *Store) chunks(ctx context.Context, tenant string, span format.Span) ([]chunk, error) {
	return collect(ctx, s, scanChunk, selectChunks+` AND chunk BETWEEN ? AND ?`, tenant, chunkOf(max(span.From, 1)), chunkOf(max(span.To, 1)))
}

// PrunedNodes returns the upper nodes of the log tree that are stored for pruned events in a span, by the seq that
// completes them. Each list ends with the highest node, as [Row.Nodes] does.
func (s *Store) PrunedNodes(ctx context.Context, tenant string, span format.Span) (map[uint64][]format.Hash, error) {
	chunks, err := s.chunks(ctx, tenant, span)
	nodes := map[uint64][]format.Hash{}
	for _, c := range chunks {
		if len(c.hashes) == chunkEvents {
			nodes[c.lastSeq()] = c.nodes
		}
	}
	return nodes, err
}

// UpperNodes returns those of an event's nodes that are stored once it is pruned.
func UpperNodes(nodes []format.Hash) []format.Hash { return nodes[min(chunkLevel-1, len(nodes)):] }
