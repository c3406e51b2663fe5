package keyring

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// listed returns all checkpoint keys or all seal keys, oldest first.
func (p *Public) listed(role Role) (keys []format.PublicKey) {
	if role == Seal {
		for _, k := range p.Trust.SealKeys {
			keys = append(keys, k.Key)
		}
		return keys
	}
	for _, k := range p.Trust.CheckpointKeys {
		keys = append(keys, k.Key)
	}
	return keys
}

// allInUse is listed without the retired keys and those off the host. It has at most
// one key of each algorithm, which keeps a seal or a checkpoint well within an event's limit.
func (p *Public) allInUse(role Role) []format.PublicKey {
	return slices.DeleteFunc(p.listed(role), func(k format.PublicKey) bool {
		return slices.Contains(p.Retired, k) || p.URI(k) != ""
	})
}

// inUse returns the key in use with this role and algorithm, or the zero key.
func (p *Public) inUse(role Role, algorithm string) format.PublicKey {
	for _, key := range p.allInUse(role) {
		if key.Algorithm() == algorithm {
			return key
		}
	}
	return format.PublicKey{}
}

// IsOffHost reports whether a change names a key by its URI or its id, and not by its algorithm.
func IsOffHost(name string) bool { return strings.Contains(name, ":") }

// CheckChange refuses a role, and an algorithm or other name of a key, that no change takes.
func CheckChange(role, algorithm string) error {
	switch {
	case Role(role) == Event:
		return remedy.RotateEventKey.For(errors.New("there is one event key, an ed25519 key"))
	case Role(role) != Checkpoint && Role(role) != Seal:
		return fmt.Errorf("%.40q is not a key's role: use checkpoint or seal", role)
	case IsOffHost(algorithm) && Role(role) == Seal:
		return errors.New("only a checkpoint key can be off the host: a seal is signed while writers wait")
	case !IsOffHost(algorithm) && !slices.Contains(format.Algorithms, algorithm):
		return fmt.Errorf("%.40q is not a key algorithm: use one of %s, or the URI of a key in a KMS",
			algorithm, strings.Join(format.Algorithms, ", "))
	}
	return nil
}

// A Change is what to do about the key with some role and algorithm.
type Change struct {
	RetireOld, AddNew bool
	Lost              []uint32 // is added to [Public.Lost]
}

// Change changes the checkpoint or seal keys, and returns the new key if there
// is one, or else the old. The caller holds the lock.
func (k Keyring) Change(role Role, algorithm string, change Change) (format.PublicKey, error) {
	p, err := k.Read()
	if err != nil {
		return format.PublicKey{}, err
	}
	key := p.inUse(role, algorithm)
	switch {
	case change.RetireOld && key.IsZero():
		return key, remedy.ListKeys.For(errkind.NotFound.Errorf("the ledger uses no %s %s key", algorithm, role))
	case !change.RetireOld && !key.IsZero():
		err := errkind.Conflict.Errorf("the ledger already uses the %s key %s", role, key.ID())
		return key, remedy.ReplaceKey.For(err, role, algorithm)
	case !change.AddNew && role == Checkpoint && algorithm == format.Ed25519:
		return key, errors.New("the ed25519 checkpoint key signs the line that stock tools read, so it can be replaced and not retired")
	}
	if change.RetireOld {
		p.Retired = append(p.Retired, key)
	}
	if change.AddNew {
		key, err = k.generate(role, algorithm)
		if err != nil {
			return key, err
		}
		if role == Seal {
			p.Trust.SealKeys = append(p.Trust.SealKeys, format.SealKey{Key: key})
		} else {
			p.Trust.CheckpointKeys = append(p.Trust.CheckpointKeys, format.CheckpointKey{Key: key})
		}
	}
	p.require()
	p.Lost = append(p.Lost, change.Lost...)
	// A crash before this write changes nothing. One after it leaves a retired
	// key's file, which the next change deletes.
	if err := k.write(p); err != nil {
		return key, err
	}
	return key, k.RemoveRetired(p)
}
