package store

import (
	"math/bits"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// begin reads the tenant's head and key under the lock.
func (tx *Tx) begin() (err error) {
	tx.stored, err = readTenant(tx.sql.row, tx.tenant)
	if err != nil {
		return err
	}
	if tx.stored.Successor != "" {
		return Retired(tx.tenant, tx.stored.Successor)
	}
	if tx.stored.Recovering && !tx.recovers {
		return ErrRecovering
	}
	if err := tx.stored.Check(tx.tenant); err != nil {
		return err
	}
	if tx.key == nil { // it is set already where a new key takes over from a lost one
		tx.key, err = tx.store.config.Signer(tx.stored.Key)
		if err != nil {
			return err
		}
	}
	tx.rotatedAt = tx.stored.RotatedAt
	tx.head, err = readHead(tx.sql.row, tx.tenant)
	if err != nil {
		return err
	}
	return tx.loadTree()
}

// loadTree sets the tree at the head. It fails if the database lacks an event that this host has known.
func (tx *Tx) loadTree() error {
	known, err := tx.store.config.Memory.known(tx.tenant)
	if err != nil {
		return err
	}
	if tx.head.Seq < known.Seq {
		return Lacks(tx.tenant, known.Seq, tx.head.Seq)
	}
	tx.store.mu.Lock()
	last, cached := tx.store.tips[tx.tenant]
	tx.store.mu.Unlock()
	if cached && last.head == tx.head {
		tx.tree = last.tree
		return nil
	}
	if !cached {
		last = emptyTip()
	}
	tx.tree, err = tx.extend(last, known)
	return err
}

func emptyTip() tip { return tip{tree: merkle.SHA256.Empty()} }

// extend returns the tree at the head, which other processes have moved on from last. It fails unless
// the database has the known event. One query reads that event, last's, and those that end a new peak.
func (tx *Tx) extend(last tip, known Head) (merkle.Frontier, error) {
	size := tx.head.Seq
	args := []any{tx.tenant, last.head.Seq, known.Seq}
	// Clearing the lowest set bit of one peak's end gives the end of the peak before it.
	for end := size; end > last.head.Seq; end &= end - 1 {
		args = append(args, end)
	}
	rows := map[uint64]*Row{}
	err := tx.sql.each(func(source row) error {
		r, err := scanNodes(source)
		rows[r.Seq] = r
		return err
	}, selectNodes+` AND seq IN (?`+strings.Repeat(", ?", len(args)-2)+`)`, args...)
	if err != nil {
		return merkle.Frontier{}, err
	}
	has := func(h Head) bool {
		if h.Seq == 0 {
			return true
		}
		if r := rows[h.Seq]; r != nil {
			return r.Hash == h.Hash
		}
		leaf, err := prunedNode(tx.sql.row, tx.tenant, h.Seq, 0)
		return err == nil && leaf == format.LogLeaf(h.Hash)
	}
	if !has(known) {
		return merkle.Frontier{}, Lacks(tx.tenant, known.Seq, size)
	}
	if !has(last.head) { // a restore has taken only events that attest
		return tx.extend(emptyTip(), known)
	}
	peak := func(end uint64, level uint) (format.Hash, error) {
		if end <= last.head.Seq {
			return last.tree.Peaks()[bits.OnesCount64(end)-1], nil
		}
		if rows[end] == nil {
			return prunedNode(tx.sql.row, tx.tenant, end, level)
		}
		return rows[end].node(level)
	}
	return merkle.Tree{Suite: merkle.SHA256, Node: peak}.Frontier(size)
}
