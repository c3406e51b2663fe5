package rekey

import (
	"context"
	"strings"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/keyring"
)

// Revoke marks retired keys as stolen, by their ids.
func Revoke(ctx context.Context, l *ledger.Ledger, ids ...string) error {
	_, err := l.Keyring.Update(ctx, func(p *keyring.Public) error {
		for _, id := range ids {
			if err := p.Revoke(id); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// RevokeAll replaces every key in use that is a file, and revokes all earlier ones, whose ids it returns.
func RevokeAll(ctx context.Context, l *ledger.Ledger) (ids []string, err error) {
	if err := Rotate(ctx, l); err != nil {
		return nil, err
	}
	keys, err := l.Keys()
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		isNewEventKey := key.Role == string(keyring.Event) && !key.Retired
		if key.URI != "" || key.Revoked || isNewEventKey {
			continue
		}
		if !key.Retired {
			algorithm, _, _ := strings.Cut(key.ID, ":")
			if _, err := Replace(ctx, l, key.Role, algorithm); err != nil {
				return nil, err
			}
		}
		ids = append(ids, key.ID)
	}
	return ids, Revoke(ctx, l, ids...)
}
