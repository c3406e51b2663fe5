package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// Checkpoint returns a signed note that commits to all of a tenant's events. An
// auditor who keeps it can later tell if any of them was removed or rewritten,
// even by someone with every key.
//
// It first verifies the events since the last checkpoint, without blocking
// writers. If there are none, it returns that checkpoint again.
func (l *Ledger) Checkpoint(ctx context.Context, tenant string, opts CheckpointOptions) ([]byte, error) {
	head, _, err := l.settle(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if opts.Witnessed {
		c, err := l.evidenceCover(ctx, tenant, head.Seq, opts.Progress)
		if err != nil {
			return nil, err
		}
		for _, warning := range c.warnings {
			if opts.Warn != nil {
				opts.Warn(warning)
			}
		}
		return []byte(c.note), nil
	}
	reach := head.Seq
	if opts.MaxAge > 0 {
		// On a schedule, a checkpoint for each anchor and an anchor for each checkpoint would never end.
		news, err := l.store.LastNews(ctx, tenant)
		if err != nil {
			return nil, err
		}
		if news != nil {
			reach = min(reach, news.Seq)
		}
	}
	c, err := l.cover(ctx, tenant, format.MaxSeq, opts, func(c *checkpoint) bool {
		coversAll := c.Size >= reach
		onlyItselfIsNewer := c.Size+1 == head.Seq && c.seq == head.Seq
		// The age is negative after a clock that was ahead, and then shows nothing.
		age := l.now().Sub(c.at)
		freshEnough := 0 <= age && age < opts.MaxAge
		return coversAll || onlyItselfIsNewer || freshEnough
	})
	if err != nil {
		return nil, err
	}
	return []byte(c.note), nil
}

// settle returns a tenant's head, and its event key at that head. If the newest
// event is from an earlier day it first appends a heartbeat, so that a period
// in which nothing happened has an end.
func (l *Ledger) settle(ctx context.Context, tenant string) (head store.Head, key format.PrivateKey, err error) {
	err = l.write(ctx, tenant, func(tx *store.Tx) error {
		if head, key = tx.Head(), tx.Key(); head.Seq == 0 {
			return errNoEvents(tenant)
		}
		if head.OccurredAt < l.now().UTC().Format(time.DateOnly) {
			head = tx.Append(store.Draft{Subject: format.Upkeep(format.ActionHeartbeat), Meta: []byte("{}")})
		}
		return nil
	})
	if errors.Is(err, store.ErrRetired) {
		if r, _ := l.retirement(ctx, tenant); r != nil {
			return l.settleRetired(ctx, r)
		}
	}
	return head, key, err
}

func errNoEvents(tenant string) error {
	return errkind.NotFound.Mark(fmt.Errorf("tenant %s has no events; record some with `deedlog import` or `deedlog append`, or name another tenant", tenant))
}

// coverUpTo returns a checkpoint over the events up to seq.
func (l *Ledger) coverUpTo(ctx context.Context, tenant string, seq uint64, progress func(done, total int64)) (*checkpoint, error) {
	serves := func(c *checkpoint) bool { return c.Size >= seq }
	c, err := l.cover(ctx, tenant, format.MaxSeq, CheckpointOptions{Progress: progress}, serves)
	if errors.Is(err, ErrDamaged) {
		// The damage may lie after seq, and what precedes it can still be handed over.
		return l.cover(ctx, tenant, seq, CheckpointOptions{Progress: progress}, serves)
	}
	return c, err
}

// cover returns the newest checkpoint if it serves, and otherwise signs one of
// all events up to limit.
func (l *Ledger) cover(ctx context.Context, tenant string, limit uint64, opts CheckpointOptions, serves func(*checkpoint) bool) (*checkpoint, error) {
	retired, retiredErr := l.retirement(ctx, tenant)
	if retired != nil {
		return l.coverRetired(ctx, retired, serves)
	}
	keys, err := l.checkpointKeys()
	if err := cmp.Or(retiredErr, err); err != nil {
		return nil, err
	}
	// First with no lock, which another holds for as long as a KMS is silent.
	mark, err := l.checkedMark(ctx, tenant)
	if err != nil {
		return nil, err
	}
	if newest, err := l.newestCheckpoint(ctx, tenant, &mark, keys, false); err != nil || newest != nil && serves(newest) {
		return newest, err
	}
	var patience time.Duration
	if opts.KeyTimeout > 0 && len(keys.offHost) > 0 {
		patience = opts.KeyTimeout
	} else if opts.MaxAge > 0 {
		patience = 10 * time.Second
	}
	unlock, err := lockWithin(ctx, patience, l.keys.LockMark, tenant)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if mark, err = l.checkedMark(ctx, tenant); err != nil {
		return nil, err
	}
	if keys, err = l.checkpointKeys(); err != nil {
		return nil, err
	}
	// Once before the other hosts are kept waiting, for catching up may take long.
	if newest, err := l.newestCheckpoint(ctx, tenant, &mark, keys, true); err != nil || newest != nil && serves(newest) {
		return newest, err
	}
	release, err := lockWithin(ctx, patience, l.store.Exclude, "checkpoint "+tenant)
	if err != nil {
		return nil, err
	}
	defer release()
	if newest, err := l.newestCheckpoint(ctx, tenant, &mark, keys, true); err != nil || newest != nil && serves(newest) {
		return newest, err
	}
	if err := cmp.Or(l.maySign(ctx), l.checkCheckpointKeys(ctx, tenant)); err != nil {
		return nil, err
	}
	if mark, err = l.verifySince(ctx, tenant, mark, limit, opts.Progress); err != nil {
		return nil, err
	}
	// The mark is durable before the signature exists. After a crash between
	// the two, the ledger is held to a state that it did reach.
	if err := l.keys.SetMark(tenant, mark); err != nil {
		return nil, err
	}
	c := &checkpoint{Checkpoint: l.checkpointOf(tenant, mark)}
	if c.note, err = keys.sign(ctx, c.Checkpoint, opts.KeyTimeout); err != nil {
		return nil, err
	}
	return c, l.write(ctx, tenant, func(tx *store.Tx) error {
		proof, err := tx.Consistency(c.Checkpoint)
		if err != nil {
			return err
		}
		meta := format.Encode(format.CheckpointMeta{Checkpoint: c.note, Proof: proof})
		c.seq = tx.Append(store.Draft{Subject: format.Upkeep(format.ActionCheckpoint), Meta: meta}).Seq
		return nil
	})
}

// lockWithin takes a signer's lock. With no patience it waits for as long as ctx lasts.
func lockWithin(ctx context.Context, patience time.Duration, take func(context.Context, string) (func(), error), name string) (unlock func(), err error) {
	if patience <= 0 {
		return take(ctx, name)
	}
	hurried, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if unlock, err = take(hurried, name); err != nil && ctx.Err() == nil && hurried.Err() != nil {
		err = fmt.Errorf("another process has been signing the tenant's checkpoint for %v; it has much to verify, waits for a KMS, or has stalled", patience)
	}
	return unlock, err
}

// verifySince is [Ledger.verifyEvents] for a mark that is to be stored, and so must rest on durable events.
func (l *Ledger) verifySince(ctx context.Context, tenant string, mark keyring.Mark, limit uint64, progress func(done, total int64)) (keyring.Mark, error) {
	mark, err := l.verifyEvents(ctx, tenant, mark, limit, progress)
	if err != nil {
		return mark, err
	}
	return mark, l.store.Confirm(ctx, tenant)
}

// verifyEvents verifies the committed events after a mark, and returns the mark
// that they lead to. It trusts no stored node of the tree.
func (l *Ledger) verifyEvents(ctx context.Context, tenant string, mark keyring.Mark, limit uint64, progress func(done, total int64)) (keyring.Mark, error) {
	head, err := l.store.Head(ctx, tenant)
	if err != nil {
		return mark, err
	}
	trust, err := l.pinned(ctx, tenant)
	if err != nil {
		return mark, err
	}
	var findings sequence.Findings
	size := mark.Tree.Size()
	to := max(size, min(head.Seq, limit))
	tick := ticker(progress, to-size)
	_, err = l.scan(ctx, scan{
		Config: sequence.Config{Tenant: tenant, Trust: trust, From: size + 1, Prev: new(mark.Last), ChainOnly: true},
		to:     to, start: mark.Tree,
		visit: func(e *format.Event, tree merkle.Frontier) error {
			mark = keyring.Mark{Tree: tree, Last: e.Hash}
			tick()
			return nil
		},
	}, &findings)
	if err != nil {
		return mark, err
	}
	return mark, refusal(&findings, "no checkpoint is signed")
}

// ticker returns a function that counts one event, and now and then reports.
func ticker(progress func(done, total int64), total uint64) func() {
	var done uint64
	return func() {
		if done++; progress != nil && (done%256 == 0 || done == total) {
			progress(int64(done), int64(total))
		}
	}
}

func (l *Ledger) checkpointEvery(ctx context.Context, interval time.Duration, failed func(error)) {
	if failed == nil {
		failed = func(err error) { slog.Error("deedlog could not sign a checkpoint", "error", err) }
	}
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
	}
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		tenants, err := l.liveTenants(ctx)
		report(err)
		for _, tenant := range tenants {
			_, err := l.Checkpoint(ctx, tenant, CheckpointOptions{})
			report(err)
		}
	}
}
