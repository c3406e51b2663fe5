package keyring

import (
	"errors"

	"github.com/deedlog/deedlog/internal/format"
)

// ErrLost means that a private key's file is gone, or holds something else.
var ErrLost = errors.New("is lost")

// A Key is a public key with its role.
type Key struct {
	Role   Role
	Public format.PublicKey
}

// Lost returns the keys in use whose private half the folder should have, and does not.
// During a rotation both event keys are in use.
func (k Keyring) Lost(p *Public) (lost []Key, err error) {
	keys := []Key{{Event, p.Current()}}
	if !p.Next.IsZero() {
		keys = append(keys, Key{Event, p.Next})
	}
	for _, role := range []Role{Checkpoint, Seal} {
		for _, public := range p.allInUse(role) {
			keys = append(keys, Key{role, public})
		}
	}
	for _, key := range keys {
		_, err := k.load(key.Role, key.Public)
		if errors.Is(err, ErrLost) {
			lost = append(lost, key)
		} else if err != nil {
			return nil, err
		}
	}
	return lost, nil
}
