package ledger

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// A Service keeps or vouches for checkpoints outside the ledger: a [TSA], [Witnesses]
// or a [Chain].
type Service interface {
	// Type returns the type of its anchors: "rfc3161", "witness" or "evm".
	Type() string
	// Check refuses a service that is described wrongly. It makes no request.
	Check() error
	open(timeout time.Duration) (service, error)
}

// A service is a [Service] with its fields parsed.
type service interface {
	// settled reports whether the trust file has all that a success would add to it,
	// and last, if there is one, is this service's.
	settled(public *keyring.Public, last *anchor) bool
	// attest has the service vouch for a checkpoint, checks its word, and pins it.
	attest(ctx context.Context, job *anchoring) (attested, error)
}

// An anchoring is one checkpoint on its way to a service.
type anchoring struct {
	*Ledger
	tenant     string
	checkpoint *checkpoint
	last       *anchor // of the same type, or nil
	pinned     bool    // whether the trust file has changed
}

type attested struct {
	note     string
	evidence any
	by       string
	disputed bool
	warnings []string
}

// Anchor has a service vouch for a checkpoint of all of a tenant's events, and records
// that as an event. The first success adds the service to the trust file. If the service
// fails, or its answer does not verify, no anchor is recorded. Writers go on meanwhile.
//
// It returns nil only where [AnchorOptions.Every] or [AnchorOptions.Signed] finds nothing to do.
func (l *Ledger) Anchor(ctx context.Context, tenant string, to Service, opts AnchorOptions) (*Anchored, error) {
	s, err := to.open(opts.Timeout)
	if err != nil {
		return nil, err
	}
	unlock, err := l.exclusive(ctx, to.Type(), tenant)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := l.checkDates(ctx, tenant, l.now()); err != nil {
		return nil, fmt.Errorf("nothing is anchored: %w", err)
	}
	if _, _, err := l.settle(ctx, tenant); err != nil {
		return nil, err
	}
	job := &anchoring{Ledger: l, tenant: tenant}
	if job.last, err = l.newestAnchor(ctx, tenant, to.Type()); err != nil {
		return nil, err
	}
	reach, err := job.dueUpTo(ctx, s, opts)
	if err != nil || reach == 0 {
		return nil, err
	}
	if job.checkpoint, err = l.coverUpTo(ctx, tenant, reach, opts.Progress); err != nil {
		return nil, err
	}
	return job.run(ctx, to.Type(), s)
}

// dueUpTo returns the seq that the next anchor must cover, or 0 if none is due.
func (j *anchoring) dueUpTo(ctx context.Context, s service, opts AnchorOptions) (uint64, error) {
	reach, err := j.anchorable(ctx, opts.Signed)
	if err != nil || j.last == nil {
		return reach, err
	}
	public, err := j.keys.Read()
	if err != nil {
		return 0, err
	}
	age := j.now().Sub(j.last.at)
	isFresh := 0 <= age && age < opts.Every
	onSchedule := opts.Every > 0 || opts.Signed
	if onSchedule && s.settled(public, j.last) && (j.last.Size >= reach || isFresh) {
		return 0, nil
	}
	if opts.Signed {
		return reach, nil
	}
	return max(reach, j.last.seq), nil // so that a later timestamp also protects an earlier one
}

// anchorable returns the seq of the newest event that is no checkpoint and no anchor, or
// if signed is set, the size of the newest checkpoint.
func (j *anchoring) anchorable(ctx context.Context, signed bool) (uint64, error) {
	if signed {
		return j.newestCheckpointSize(ctx, j.tenant)
	}
	news, err := j.store.LastNews(ctx, j.tenant)
	if err != nil {
		return 0, err
	}
	if news == nil {
		return 0, errNoEvents(j.tenant)
	}
	return news.Seq, nil
}

// exclusive keeps other goroutines, processes and hosts from the same work for a tenant.
// No writer waits for it, and it must not be nested.
func (l *Ledger) exclusive(ctx context.Context, work, tenant string) (unlock func(), err error) {
	if err := cmp.Or(format.CheckName("tenant", tenant), l.mayWrite(ctx), l.checkLive(ctx, tenant)); err != nil {
		return nil, err
	}
	if work != format.AnchorEVM { // there all tenants share an account, and so its nonce
		work += "@" + tenant
	}
	here, err := l.keys.LockWork(ctx, work)
	if err != nil {
		return nil, err
	}
	everywhere, err := l.store.ExcludeAround(ctx, work)
	if err != nil {
		here()
		return nil, err
	}
	return func() { everywhere(); here() }, nil
}

func (j *anchoring) run(ctx context.Context, kind string, s service) (*Anchored, error) {
	got, err := s.attest(ctx, j)
	if err != nil {
		return nil, err
	}
	a := &Anchored{Type: kind, By: got.by, Checkpoint: got.note, Size: j.checkpoint.Size, TrustChanged: j.pinned, Disputed: got.disputed, Warnings: got.warnings}
	// A crash before this commit leaves the service with a checkpoint that the ledger did
	// sign. The next anchor goes on from there.
	err = j.write(ctx, j.tenant, func(tx *store.Tx) error {
		proof, err := tx.Consistency(j.checkpoint.Checkpoint)
		if err != nil {
			return err
		}
		subject := format.Upkeep(format.ActionAnchor)
		subject.TargetKind, subject.TargetID = "anchor", kind
		meta := format.Encode(format.ProvenAnchor{Anchor: format.Anchor{Checkpoint: got.note, Type: kind, Evidence: format.Encode(got.evidence)}, Proof: proof})
		if err := format.CheckMetaSize(meta); err != nil {
			return fmt.Errorf("the anchor is %d bytes, over the limit of 64 KiB", len(meta))
		}
		a.Seq = tx.Append(store.Draft{Subject: subject, Meta: meta}).Seq
		return nil
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// pin changes the trust file.
func (j *anchoring) pin(ctx context.Context, change func(*keyring.Public)) error {
	changed, err := j.keys.Update(ctx, func(p *keyring.Public) error {
		change(p)
		return nil
	})
	j.pinned = j.pinned || changed
	return err
}

// prove returns the proof from an earlier size to the checkpoint, and that size's root.
func (j *anchoring) prove(ctx context.Context, from uint64) (root format.Hash, proof []format.Hash, err error) {
	tree, proof, err := j.prefix(ctx, j.tenant, from, j.checkpoint.Checkpoint)
	if err != nil {
		return root, nil, err
	}
	return tree.Root(), proof, nil
}
