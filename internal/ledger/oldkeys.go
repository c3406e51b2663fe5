package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/ledger/store"
)

// errOldKeys must not read as damage, for restoring the database would end the ledger.
// Only a signed event counts as a sign of it, so that nobody with the database can pass
// their own key off as one that this host has missed.
var errOldKeys = errors.New("is out of date")

func (l *Ledger) oldKeys(what string) error {
	return fmt.Errorf("%s %w: %s\nCopy that folder, but for marks/, from the host that changed the key, or from a newer backup", l.keys, errOldKeys, what)
}

func knows(public *keyring.Public, key format.PublicKey) bool {
	return key == public.Next || slices.ContainsFunc(public.Trust.EventKeys, func(k format.EventKey) bool { return k.Key == key })
}

func signedBy(key format.PublicKey, e *store.Row) bool {
	return e.ComputeHash() == e.Hash && key.Verify(e.Signed(), e.Sig)
}

// isOwn reports whether e is signed by one of the ledger's event keys, which had not ended by then.
func isOwn(public *keyring.Public, e *store.Row) bool {
	return signedBy(public.Next, e) ||
		slices.ContainsFunc(public.Trust.EventKeys, func(k format.EventKey) bool { return !k.EndedBefore(e.Tenant, e.Seq) && signedBy(k.Key, e) })
}

// checkEventKey fails if key, which the database named before public was read, is
// unknown because the key folder has missed a rotation.
func (l *Ledger) checkEventKey(ctx context.Context, public *keyring.Public, key format.PublicKey) error {
	if knows(public, key) {
		return nil
	}
	tenants, err := l.store.Tenants(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		next, _, err := l.missedRotation(ctx, public, tenant)
		if err != nil {
			return err
		}
		if !next.IsZero() {
			old := l.oldKeys("its event key was rotated, and it lacks " + next.ID())
			return fmt.Errorf("%w\nIf no copy of that key is left, run `deedlog recover --lost-key`", old)
		}
	}
	return nil
}

// missedRotation returns the unknown key to which the current event key has handed over in a
// tenant, and the seq at which it did. The key is zero if there is none.
func (l *Ledger) missedRotation(ctx context.Context, public *keyring.Public, tenant string) (format.PublicKey, uint64, error) {
	t, err := l.store.Tenant(ctx, tenant)
	if err != nil {
		return format.PublicKey{}, 0, err
	}
	// The newest first, which spares the search unless several were missed.
	for _, span := range []format.Span{{From: t.RotatedAt, To: t.RotatedAt}, {From: 1, To: t.RotatedAt}} {
		for e, err := range l.store.Events(ctx, tenant, store.Query{Span: span, Action: format.ActionKeyRotation}) {
			if err != nil {
				return format.PublicKey{}, 0, err
			}
			var next format.RotationMeta
			if signedBy(public.Current(), e) && format.DecodeMeta(e.Meta, &next) == nil && !knows(public, next.Key) {
				return next.Key, e.Seq, nil
			}
		}
	}
	return format.PublicKey{}, 0, nil
}

// missedKeyLoss says, if so, that a tenant's key is unknown here and claims to replace a lost one. Nothing
// that this host has vouches for that, so it excuses no failure. It is "" otherwise.
func (l *Ledger) missedKeyLoss(ctx context.Context, public *keyring.Public, tenant string) string {
	t, err := l.store.Tenant(ctx, tenant)
	if err != nil || !t.Exists || knows(public, t.Key) {
		return ""
	}
	query := store.Query{Span: format.Span{From: 1, To: t.RotatedAt + 1}, Action: format.ActionKeyLoss}
	for e, err := range l.store.Events(ctx, tenant, query) {
		var meta format.KeyLossMeta
		if err == nil && format.DecodeMeta(e.Meta, &meta) == nil && !knows(public, meta.Key) && signedBy(meta.Key, e) {
			return fmt.Sprintf("event %d of tenant %s says that a lost event key was replaced by %s, which these keys do not have. "+
				"If you did that, copy keys/ from that host, or give `deedlog recover` the newest trust file with --trust", e.Seq, tenant, meta.Key.ID())
		}
	}
	return ""
}

// unknownSigners returns the key ids on a tenant's newest checkpoint that the key folder
// neither has nor has given up.
func (l *Ledger) unknownSigners(ctx context.Context, tenant string) ([]uint32, error) {
	row, err := l.store.NewestCheckpoint(ctx, tenant)
	if err != nil || row == nil {
		return nil, err
	}
	public, err := l.keys.Read()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	if _, note, err := format.ParseCheckpointMeta(row.Meta); err == nil && signedBy(public.Current(), row) {
		ids = note.OtherSigners(public.Trust.CheckpointKeys)
	}
	return slices.DeleteFunc(ids, func(id uint32) bool { return slices.Contains(public.Lost, id) }), nil
}

// checkCheckpointKeys keeps a host from going on with a key that another has replaced,
// when each would also answer the other's checkpoints with one of its own.
func (l *Ledger) checkCheckpointKeys(ctx context.Context, tenant string) error {
	ids, err := l.unknownSigners(ctx, tenant)
	if len(ids) > 0 {
		err = fmt.Errorf("%w\nIf that key is lost, `deedlog keys replace checkpoint ed25519` goes on without it", l.oldKeys("it lacks a key that signed the newest checkpoint"))
	}
	return err
}

// checkKeysAreNew returns [errOldKeys] or nil. A database that is damaged shows nothing.
func (l *Ledger) checkKeysAreNew(ctx context.Context) error {
	var found []error
	// No tenant has the empty name, so it gives the key that new ones start with.
	starting, startErr := l.store.Tenant(ctx, "")
	if public, err := l.keys.Read(); err == nil && startErr == nil {
		found = append(found, l.checkEventKey(ctx, public, starting.Key))
	}
	tenants, _ := l.store.Tenants(ctx)
	for _, tenant := range tenants {
		found = append(found, l.checkCheckpointKeys(ctx, tenant))
	}
	if i := slices.IndexFunc(found, func(err error) bool { return errors.Is(err, errOldKeys) }); i >= 0 {
		return found[i]
	}
	return nil
}

// lostSigners lists the unknown signers of all tenants, as far as the database tells.
func (l *Ledger) lostSigners(ctx context.Context) (ids []uint32) {
	tenants, _ := l.store.Tenants(ctx)
	for _, tenant := range tenants {
		more, _ := l.unknownSigners(ctx, tenant)
		ids = append(ids, more...)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}
