package ledger

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A Cover says which checkpoint is wanted.
type Cover struct {
	// Serves reports whether the newest checkpoint will do.
	Serves func(*Checkpoint) bool
	// Limit, if set, is the last seq that a new one covers.
	Limit uint64
	// NoQueue makes the call fail at once while another process on this host signs.
	NoQueue  bool
	Progress func(done, total int64)

	// patience, if set, is how long to wait for another signer. Where a key is off the host,
	// keyTimeout takes its place, and is also how long that key may take.
	patience, keyTimeout time.Duration
}

// Cover returns the newest checkpoint if it serves, and otherwise signs one.
//
// It looks three times, each time under one more lock, since others may have signed while it waited.
func (g Log) Cover(ctx context.Context, wanted Cover) (*Checkpoint, error) {
	retired, err := g.Retirement(ctx)
	if err != nil {
		return nil, err
	}
	if retired != nil {
		return retired.lastCheckpoint(ctx, wanted.Serves)
	}
	s := &signing{Log: g, wanted: wanted}

	// First with no lock, which another holds for as long as a KMS is silent.
	if !wanted.NoQueue {
		if err := s.readMarkAndKeys(ctx); err != nil {
			return nil, err
		}
		if c, err := s.newestIfItServes(ctx); c != nil || err != nil {
			return c, err
		}
	}

	// Then before the other hosts are kept waiting, for catching up with them may take long.
	unlockMark, err := s.lockMark(ctx)
	if err != nil {
		return nil, err
	}
	defer unlockMark()
	if c, err := s.newestIfItServes(ctx); c != nil || err != nil {
		return c, err
	}

	unlockHosts, err := lockWithin(ctx, s.patience(), g.Ledger.Store.Exclude, "checkpoint "+g.Tenant)
	if err != nil {
		return nil, err
	}
	defer unlockHosts()
	if c, err := s.newestIfItServes(ctx); c != nil || err != nil {
		return c, err
	}
	return s.signNew(ctx)
}

// A signing is one search for a checkpoint, which may end in signing one.
type signing struct {
	Log
	wanted       Cover
	mark         keyring.Mark
	keys         checkpointKeys
	markIsLocked bool
}

func (s *signing) readMarkAndKeys(ctx context.Context) (err error) {
	s.keys, err = s.Ledger.checkpointKeys()
	if err != nil {
		return err
	}
	s.mark, err = s.checkedMark(ctx)
	return err
}

func (s *signing) patience() time.Duration {
	if s.wanted.keyTimeout > 0 && len(s.keys.offHost) > 0 {
		return s.wanted.keyTimeout
	}
	return s.wanted.patience
}

// lockMark takes this host's lock, and reads again what its last holder may have changed.
func (s *signing) lockMark(ctx context.Context) (unlock func(), err error) {
	patience := s.patience()
	if s.wanted.NoQueue {
		patience = time.Microsecond
	}
	unlock, err = lockWithin(ctx, patience, s.Ledger.Keyring.LockMark, s.Tenant)
	if err != nil {
		return nil, err
	}
	if err := s.readMarkAndKeys(ctx); err != nil {
		unlock()
		return nil, err
	}
	s.markIsLocked = true
	return unlock, nil
}

type lockFunc func(ctx context.Context, name string) (unlock func(), err error)

// lockWithin takes a signer's lock. With no patience it waits for as long as ctx lasts.
func lockWithin(ctx context.Context, patience time.Duration, take lockFunc, name string) (unlock func(), err error) {
	if patience <= 0 {
		return take(ctx, name)
	}
	hurried, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	unlock, err = take(hurried, name)
	ranOutOfPatience := hurried.Err() != nil && ctx.Err() == nil
	if err != nil && ranOutOfPatience {
		return nil, fmt.Errorf("another process has been signing the tenant's checkpoint for %v; "+
			"it has much to verify, waits for a KMS, or has stalled", patience)
	}
	return unlock, err
}

func (s *signing) newestIfItServes(ctx context.Context) (*Checkpoint, error) {
	newest, err := s.newest(ctx)
	if err != nil || newest == nil || !s.wanted.Serves(newest) {
		return nil, err
	}
	return newest, nil
}

// signNew verifies, stores the mark, signs and records, in that order. Both locks are held.
func (s *signing) signNew(ctx context.Context) (*Checkpoint, error) {
	if err := s.Ledger.MaySign(ctx); err != nil {
		return nil, err
	}
	if err := s.checkKnowsSigners(ctx); err != nil {
		return nil, err
	}
	mark, err := s.nextMark(ctx, s.mark, cmp.Or(s.wanted.Limit, format.MaxSeq), s.wanted.Progress)
	if err != nil {
		return nil, err
	}
	// The mark is durable before the signature exists. After a crash between
	// the two, the ledger is held to a state that it did reach.
	if err := s.Ledger.Keyring.SetMark(s.Tenant, mark); err != nil {
		return nil, err
	}
	c := &Checkpoint{Checkpoint: s.CheckpointOf(mark.Tree)}
	c.Note, err = s.keys.sign(ctx, c.Checkpoint, s.wanted.keyTimeout)
	if err != nil {
		return nil, err
	}
	err = s.Write(ctx, func(tx *store.Tx) error {
		proof, err := tx.Consistency(c.Checkpoint)
		if err != nil {
			return err
		}
		meta := format.Encode(format.CheckpointMeta{Checkpoint: c.Note, Proof: proof})
		c.Seq = tx.Append(store.Draft{Subject: format.Upkeep(format.ActionCheckpoint), Meta: meta}).Seq
		return nil
	})
	return c, err
}

// nextMark is [Log.verifyAfter] for a mark that is to be stored, and so must rest on durable events.
func (g Log) nextMark(ctx context.Context, mark keyring.Mark, limit uint64, progress func(done, total int64)) (keyring.Mark, error) {
	mark, err := g.verifyAfter(ctx, mark, limit, progress)
	if err != nil {
		return mark, err
	}
	return mark, g.Ledger.Store.Confirm(ctx, g.Tenant)
}

// verifyAfter verifies the committed events after a mark, and returns the mark
// that they lead to. It trusts no stored node of the tree.
func (g Log) verifyAfter(ctx context.Context, mark keyring.Mark, limit uint64, progress func(done, total int64)) (keyring.Mark, error) {
	head, err := g.Head(ctx)
	if err != nil {
		return mark, err
	}
	trust, err := g.Pinned(ctx)
	if err != nil {
		return mark, err
	}
	mark, err = g.pastPruned(ctx, mark)
	if err != nil {
		return mark, err
	}
	size := mark.Tree.Size()
	to := max(size, min(head.Seq, limit))
	tick := Ticker(progress, to-size)
	var findings sequence.Findings
	_, err = g.Scan(ctx, &findings, Scan{
		Config: sequence.Config{Trust: trust, From: size + 1, Prev: new(mark.Last), ChainOnly: true},
		To:     to,
		Start:  mark.Tree,
		Visit: func(e *format.Event, tree merkle.Frontier) error {
			mark = keyring.Mark{Tree: tree, Last: e.Hash}
			tick()
			return nil
		},
	})
	if err != nil {
		return mark, err
	}
	return mark, FirstDamage("no checkpoint is signed", &findings)
}
