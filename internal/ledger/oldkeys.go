package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// This file notices that another host has changed keys, and this key folder has not followed.

// ErrOldKeys must not read as damage, for restoring the database would end the ledger.
// Only a signed event counts as a sign of it, so that nobody with the database can pass
// their own key off as one that this host has missed.
var ErrOldKeys = errors.New("is out of date")

func (l *Ledger) errOldKeys(what string) error {
	return fmt.Errorf("%s %w: %s\nCopy that folder, but for marks/, from the host that changed the key, or from a newer backup",
		l.Keyring, ErrOldKeys, what)
}

func knows(public *keyring.Public, key format.PublicKey) bool {
	isThatKey := func(k format.EventKey) bool { return k.Key == key }
	return key == public.Next || slices.ContainsFunc(public.Trust.EventKeys, isThatKey)
}

// SignedBy reports whether an event is as this key signed it.
func SignedBy(key format.PublicKey, e *store.Row) bool {
	return e.ComputeHash() == e.Hash && key.Verify(e.Signed(), e.Sig)
}

// IsOwn reports whether e is signed by one of the ledger's event keys, which had not ended by then.
func IsOwn(public *keyring.Public, e *store.Row) bool {
	hasSigned := func(k format.EventKey) bool { return !k.EndedBefore(e.Tenant, e.Seq) && SignedBy(k.Key, e) }
	return SignedBy(public.Next, e) || slices.ContainsFunc(public.Trust.EventKeys, hasSigned)
}

// CheckKeysAreNew returns [ErrOldKeys] or nil. A database that is damaged shows nothing.
func (l *Ledger) CheckKeysAreNew(ctx context.Context) error {
	if err := l.checkStartingKey(ctx); errors.Is(err, ErrOldKeys) {
		return err
	}
	tenants, _ := l.Tenants(ctx)
	for _, tenant := range tenants {
		if err := l.Log(tenant).checkKnowsSigners(ctx); errors.Is(err, ErrOldKeys) {
			return err
		}
	}
	return nil
}

func (l *Ledger) checkStartingKey(ctx context.Context) error {
	state, err := l.Store.State(ctx)
	if err != nil {
		return err
	}
	public, err := l.Keyring.Read()
	if err != nil {
		return err
	}
	return l.checkEventKey(ctx, public, state.Key)
}

// checkEventKey fails if key, which the database named before public was read, is
// unknown because the key folder has missed a rotation.
func (l *Ledger) checkEventKey(ctx context.Context, public *keyring.Public, key format.PublicKey) error {
	if knows(public, key) {
		return nil
	}
	tenants, err := l.Tenants(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		next, _, err := l.Log(tenant).MissedRotation(ctx, public)
		if err != nil {
			return err
		}
		if !next.IsZero() {
			return remedy.ReplaceLostKey.For(l.errOldKeys("its event key was rotated, and it lacks " + next.ID()))
		}
	}
	return nil
}

// MissedRotation returns the unknown key to which the current event key has handed over in this
// log, and the seq at which it did. The key is zero if there is none.
func (g Log) MissedRotation(ctx context.Context, public *keyring.Public) (format.PublicKey, uint64, error) {
	t, err := g.Ledger.Store.Tenant(ctx, g.Tenant)
	if err != nil {
		return format.PublicKey{}, 0, err
	}
	// The newest first, which spares the search unless several were missed.
	for _, span := range []format.Span{{From: t.RotatedAt, To: t.RotatedAt}, {From: 1, To: t.RotatedAt}} {
		for e, err := range g.Events(ctx, store.Query{Span: span, Action: format.ActionKeyRotation}) {
			if err != nil {
				return format.PublicKey{}, 0, err
			}
			var next format.RotationMeta
			isRotation := SignedBy(public.Current(), e) && format.DecodeMeta(e.Meta, &next) == nil
			if isRotation && !knows(public, next.Key) {
				return next.Key, e.Seq, nil
			}
		}
	}
	return format.PublicKey{}, 0, nil
}

// MissedKeyLoss returns an error if the log's key is unknown here and claims to replace a lost one.
// Nothing that this host has vouches for that, so it excuses no failure.
func (g Log) MissedKeyLoss(ctx context.Context, public *keyring.Public) error {
	t, unreadable := g.Ledger.Store.Tenant(ctx, g.Tenant)
	hasUnknownKey := unreadable == nil && t.Exists && !knows(public, t.Key)
	if !hasUnknownKey {
		return nil
	}
	query := store.Query{Span: format.Span{From: 1, To: t.RotatedAt + 1}, Action: format.ActionKeyLoss}
	for e, err := range g.Events(ctx, query) {
		var meta format.KeyLossMeta
		isLoss := err == nil && format.DecodeMeta(e.Meta, &meta) == nil && SignedBy(meta.Key, e)
		if isLoss && !knows(public, meta.Key) {
			err := fmt.Errorf("event %d of tenant %s says that a lost event key was replaced by %s, which these keys do not have. "+
				"If you did that, copy keys/ from that host", e.Seq, g.Tenant, meta.Key.ID())
			return remedy.RecoverWithTrust.For(err)
		}
	}
	return nil
}

// UnknownSigners returns the key ids on the newest checkpoint that the key folder neither has nor has given up.
func (g Log) UnknownSigners(ctx context.Context) ([]uint32, error) {
	row, err := g.Ledger.Store.NewestCheckpoint(ctx, g.Tenant)
	if err != nil || row == nil {
		return nil, err
	}
	public, err := g.Ledger.Keyring.Read()
	if err != nil {
		return nil, err
	}
	_, note, malformed := format.ParseCheckpointMeta(row.Meta)
	isAuthentic := malformed == nil && SignedBy(public.Current(), row)
	if !isAuthentic {
		return nil, nil
	}
	isGivenUp := func(id uint32) bool { return slices.Contains(public.Lost, id) }
	return slices.DeleteFunc(note.OtherSigners(public.Trust.CheckpointKeys), isGivenUp), nil
}

// checkKnowsSigners keeps a host from going on with a checkpoint key that another has replaced,
// when each would also answer the other's checkpoints with one of its own.
func (g Log) checkKnowsSigners(ctx context.Context) error {
	ids, err := g.UnknownSigners(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	return remedy.ReplaceCheckpointKey.For(g.Ledger.errOldKeys("it lacks a key that signed the newest checkpoint"))
}
