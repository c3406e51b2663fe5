package rekey

import (
	"context"
	"slices"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
	"github.com/deedlog/deedlog/internal/sys/errkind"
)

// Add makes a further key that signs every later checkpoint or seal, and returns its id. For a
// checkpoint key, algorithm may be the URI of a key off the host.
func Add(ctx context.Context, l *ledger.Ledger, role, algorithm string) (id string, err error) {
	return apply(ctx, l, role, algorithm, keyring.Change{AddNew: true})
}

// Retire stops using a checkpoint or seal key, deletes its private half, and returns its id.
func Retire(ctx context.Context, l *ledger.Ledger, role, algorithm string) (id string, err error) {
	return apply(ctx, l, role, algorithm, keyring.Change{RetireOld: true})
}

// Replace is [Retire] and [Add] in one step. It returns the new key's id.
func Replace(ctx context.Context, l *ledger.Ledger, role, algorithm string) (id string, err error) {
	change := keyring.Change{RetireOld: true, AddNew: true}
	if keyring.Role(role) == keyring.Checkpoint && !keyring.IsOffHost(algorithm) {
		change.Lost = unknownSigners(ctx, l)
	}
	return apply(ctx, l, role, algorithm, change)
}

// unknownSigners lists those of all tenants, as far as the database tells.
func unknownSigners(ctx context.Context, l *ledger.Ledger) (ids []uint32) {
	tenants, _ := l.Tenants(ctx)
	for _, tenant := range tenants {
		more, _ := l.Log(tenant).UnknownSigners(ctx)
		ids = append(ids, more...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func apply(ctx context.Context, l *ledger.Ledger, role, algorithm string, change keyring.Change) (string, error) {
	if err := keyring.CheckChange(role, algorithm); err != nil {
		return "", errkind.Invalid.Mark(err)
	}
	if keyring.IsOffHost(algorithm) && change.AddNew {
		return addOffHost(ctx, l, algorithm, change.RetireOld)
	}
	if keyring.IsOffHost(algorithm) {
		return retireOffHost(ctx, l, algorithm)
	}
	unlock, err := l.Keyring.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	key, err := l.Keyring.Change(keyring.Role(role), algorithm, change)
	if err != nil {
		return "", err
	}
	return key.ID(), nil
}

func addOffHost(ctx context.Context, l *ledger.Ledger, uri string, retireOld bool) (string, error) {
	key, err := cloud.Describe(ctx, uri)
	if err != nil {
		return "", err
	}
	_, err = l.Keyring.Update(ctx, func(p *keyring.Public) error { return p.AddOffHost(key, retireOld) })
	if err != nil {
		return "", err
	}
	return key.Public.ID(), nil
}

func retireOffHost(ctx context.Context, l *ledger.Ledger, name string) (string, error) {
	var key format.PublicKey
	_, err := l.Keyring.Update(ctx, func(p *keyring.Public) (err error) {
		key, err = p.RetireOffHost(name)
		return err
	})
	if err != nil {
		return "", err
	}
	return key.ID(), nil
}
