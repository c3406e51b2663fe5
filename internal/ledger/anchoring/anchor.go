// Package anchoring has services outside the ledger vouch for its checkpoints: a time authority,
// witnesses, or a chain. It records their word as events, and finds it again for evidence.
package anchoring

import (
	"context"
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A Service is a [TSA], [Witnesses] or a [Chain].
type Service interface {
	// Type returns the type of its anchors.
	Type() string
	open(timeout time.Duration) (service, error)
}

// Check refuses a service that is described wrongly. It makes no request.
func Check(s Service) error {
	_, err := s.open(0)
	return errkind.Invalid.Mark(err)
}

// A service is a [Service] with its fields parsed.
type service interface {
	// isPinned reports whether the trust file has all that a success would add to it,
	// and last is this service's.
	isPinned(public *keyring.Public, last *Recorded) bool
	// attest has the service vouch for a checkpoint, checks its word, and pins it.
	attest(ctx context.Context, j *job) (attested, error)
}

// attested is a service's word.
type attested struct {
	note     string
	evidence any
	by       string
	disputed bool
	warnings []string
}

// A job is one checkpoint on its way to a service.
type job struct {
	log          ledger.Log
	checkpoint   *ledger.Checkpoint
	last         *Recorded // of the same type, or nil
	trustChanged bool
}

// Anchor has a service vouch for a checkpoint of all of a tenant's events, and records that as
// an event. It returns nil where the options find nothing to do.
func Anchor(ctx context.Context, t *ledger.Tenant, to Service, opts record.AnchorOptions) (*record.Anchored, error) {
	s, err := to.open(opts.Timeout)
	if err != nil {
		return nil, errkind.Invalid.Mark(err)
	}
	j := &job{log: t.Log()}
	unlock, err := j.lock(ctx, to.Type())
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := j.checkDates(ctx, j.now()); err != nil {
		return nil, fmt.Errorf("nothing is anchored: %w", err)
	}
	if _, _, err := j.log.EvidenceHead(ctx); err != nil {
		return nil, err
	}
	j.last, err = newest(ctx, j.log, to.Type())
	if err != nil {
		return nil, err
	}
	reach, err := j.dueUpTo(ctx, s, opts)
	if err != nil || reach == 0 {
		return nil, err
	}
	j.checkpoint, err = j.log.CoverUpTo(ctx, reach, opts.Progress)
	if err != nil {
		return nil, err
	}
	return j.run(ctx, to.Type(), s)
}

// lock keeps others from anchoring the tenant with this type of service.
func (j *job) lock(ctx context.Context, kind string) (unlock func(), err error) {
	if kind == format.AnchorEVM { // all tenants share an account, and so its nonce
		return j.log.Exclude(ctx, kind)
	}
	return j.log.Exclude(ctx, kind+"@"+j.log.Tenant)
}

// dueUpTo returns the seq that the next anchor must cover, or 0 if none is due.
func (j *job) dueUpTo(ctx context.Context, s service, opts record.AnchorOptions) (uint64, error) {
	reach, err := j.anchorable(ctx, opts.Signed)
	if err != nil || j.last == nil {
		return reach, err
	}
	public, err := j.readKeys()
	if err != nil {
		return 0, err
	}
	age := j.now().Sub(j.last.At)
	lastIsFresh := 0 <= age && age < opts.Every
	lastCoversAll := j.last.Size >= reach
	onSchedule := opts.Every > 0 || opts.Signed
	if onSchedule && s.isPinned(public, j.last) && (lastCoversAll || lastIsFresh) {
		return 0, nil
	}
	if opts.Signed {
		return reach, nil
	}
	return max(reach, j.last.Seq), nil // so that a later timestamp also protects an earlier one
}

// anchorable returns the seq of the newest event that is no checkpoint and no anchor, or
// if signed is set, the size of the newest checkpoint.
func (j *job) anchorable(ctx context.Context, signed bool) (uint64, error) {
	if signed {
		return j.log.NewestCheckpointSize(ctx)
	}
	activity, err := j.log.Ledger.Store.LastActivity(ctx, j.log.Tenant)
	if err != nil {
		return 0, err
	}
	if activity == nil {
		return 0, j.log.ErrNoEvents()
	}
	return activity.Seq, nil
}

// run asks the service, and records its word.
func (j *job) run(ctx context.Context, kind string, s service) (*record.Anchored, error) {
	got, err := s.attest(ctx, j)
	if err != nil {
		return nil, err
	}
	done := &record.Anchored{
		Type:         kind,
		By:           got.by,
		Checkpoint:   got.note,
		Size:         j.checkpoint.Size,
		TrustChanged: j.trustChanged,
		Disputed:     got.disputed,
		Warnings:     got.warnings,
	}
	anchor := format.Anchor{Checkpoint: got.note, Type: kind, Evidence: format.Encode(got.evidence)}
	subject := format.Upkeep(format.ActionAnchor)
	subject.TargetKind = "anchor"
	subject.TargetID = kind
	// A crash before this commit leaves the service with a checkpoint that the ledger did
	// sign. The next anchor goes on from there.
	err = j.log.Write(ctx, func(tx *store.Tx) error {
		proof, err := tx.Consistency(j.checkpoint.Checkpoint)
		if err != nil {
			return err
		}
		meta := format.Encode(format.ProvenAnchor{Anchor: anchor, Proof: proof})
		if err := format.CheckMetaSize(meta); err != nil {
			return fmt.Errorf("the anchor is %d bytes, over the limit of 64 KiB", len(meta))
		}
		done.Seq = tx.Append(store.Draft{Subject: subject, Meta: meta}).Seq
		return nil
	})
	if err != nil {
		return nil, err
	}
	return done, nil
}

func (j *job) now() time.Time { return j.log.Ledger.Now() }

func (j *job) readKeys() (*keyring.Public, error) { return j.log.Ledger.Keyring.Read() }

// pin changes the trust file.
func (j *job) pin(ctx context.Context, change func(*keyring.Public)) error {
	changed, err := j.log.Ledger.Keyring.Update(ctx, func(p *keyring.Public) error {
		change(p)
		return nil
	})
	j.trustChanged = j.trustChanged || changed
	return err
}

// prove returns the proof from an earlier size to the checkpoint, and that size's root.
func (j *job) prove(ctx context.Context, from uint64) (root format.Hash, proof []format.Hash, err error) {
	tree, proof, err := j.log.Prefix(ctx, from, j.checkpoint.Checkpoint)
	if err != nil {
		return root, nil, err
	}
	return tree.Root(), proof, nil
}
