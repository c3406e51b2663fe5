package deedlog

import (
	"context"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/keyring"
	"github.com/deedlog/deedlog/internal/store"
)

// errOldKeys must not read as damage, for restoring the database would end the ledger.
func (l *Ledger) errOldKeys(what string) error {
	return fmt.Errorf("%s is out of date: %s. The database is not at fault\n"+
		"Copy that folder, but for marks/, from the host that changed the key, or from a newer backup", l.keys, what)
}

func knows(public *keyring.Public, key format.PublicKey) bool {
	return key == public.Next || slices.ContainsFunc(public.Trust.EventKeys, func(k format.EventKey) bool { return k.Key == key })
}

// checkEventKey fails if key, which the database names, comes of a rotation that this
// key folder has missed. Only a signed rotation counts, so that someone with the
// database cannot pass their own key off as that.
func (l *Ledger) checkEventKey(ctx context.Context, public *keyring.Public, key format.PublicKey) error {
	if knows(public, key) {
		return nil
	}
	tenants, err := l.store.Tenants(ctx)
	if err != nil {
		return err
	}
	for _, tenant := range tenants {
		t, err := l.store.Tenant(ctx, tenant)
		if err != nil {
			return err
		}
		// The newest first, which spares the search unless several were missed.
		for _, span := range []format.Span{{From: t.RotatedAt, To: t.RotatedAt}, {From: 1, To: t.RotatedAt}} {
			for e, err := range l.store.Events(ctx, tenant, store.Query{Span: span, Action: format.ActionKeyRotation}) {
				if err != nil {
					return err
				}
				if e.ComputeHash() == e.Hash && public.Current().Verify(e.Signed(), e.Sig) && !knows(public, t.Key) {
					return l.errOldKeys(fmt.Sprintf("its event key was rotated, and it does not have %s", key.ID()))
				}
			}
		}
	}
	return nil
}

// checkCheckpointKeys fails if a checkpoint was signed, since this key folder last
// changed, by a key that it lacks. Otherwise this host would go on with a key that was
// replaced, and each host would answer the other's checkpoints with one of its own.
func (l *Ledger) checkCheckpointKeys(ctx context.Context, tenant string) error {
	row, err := l.store.NewestCheckpoint(ctx, tenant)
	if err != nil || row == nil {
		return err
	}
	public, err := l.keys.Read()
	if err != nil {
		return err
	}
	_, note, parseErr := format.ParseCheckpointMeta(row.Meta)
	signed := parseErr == nil && row.ComputeHash() == row.Hash && public.Current().Verify(row.Signed(), row.Sig)
	if signed && note.HasOtherSigner(public.Trust.CheckpointKeys) && l.keys.ChangedAt().Before(storedTime(row.OccurredAt)) {
		return fmt.Errorf("%w\nIf that key is lost, `deedlog keys replace checkpoint ed25519` goes on without it", l.errOldKeys("it lacks a key that signed the newest checkpoint"))
	}
	return nil
}
