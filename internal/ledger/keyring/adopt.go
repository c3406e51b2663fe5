package keyring

import (
	"errors"
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// This file brings the keys of an old backup up to date with a later trust file.

// NewerEventKeys reports whether a trust file of the same ledger has event keys that came after these.
func (p *Public) NewerEventKeys(later *format.Trust) (bool, error) {
	if later.Ledger != p.Trust.Ledger {
		return false, fmt.Errorf("the trust file is of the ledger %s, and this is %s", later.Ledger, p.Trust.Ledger)
	}
	for i := range min(len(later.EventKeys), len(p.Trust.EventKeys)) {
		if later.EventKeys[i].Key != p.Trust.EventKeys[i].Key {
			return false, errors.New("the trust file has other event keys than this ledger has had; " +
				"give the newest that it printed before the loss")
		}
	}
	return len(later.EventKeys) > len(p.Trust.EventKeys), nil
}

// AdoptEventKeys lists the event keys that came after the current one. The first of last is the
// current key, with the seqs at which it ended.
func (p *Public) AdoptEventKeys(last []format.EventKey) {
	p.Trust.EventKeys = append(p.Trust.EventKeys[:len(p.Trust.EventKeys)-1], last...)
	p.Next = format.PublicKey{}
	p.require()
}

// AdoptOtherKeys lists the checkpoint and seal keys that only the later file has, and takes over
// its revocations. The folder has none of those keys, so they are retired. The exception is the
// log key, of which there is always one in use: the newest takes that place, and is then lost.
//
// It returns the ids of the keys that the later file requires, and this one now does not.
func (p *Public) AdoptOtherKeys(later *format.Trust) (required []string) {
	for _, k := range later.CheckpointKeys {
		if slices.Contains(p.listed(Checkpoint), k.Key) {
			continue
		}
		retired := k.Key
		if k.IsLogKey() {
			retired = p.LogKey()
		}
		if k.Required {
			required = append(required, k.Key.ID())
		}
		p.Retired = append(p.Retired, retired)
		p.Trust.CheckpointKeys = append(p.Trust.CheckpointKeys, format.CheckpointKey{Key: k.Key})
	}
	for _, k := range later.SealKeys {
		if !slices.Contains(p.listed(Seal), k.Key) {
			p.Retired = append(p.Retired, k.Key)
			p.Trust.SealKeys = append(p.Trust.SealKeys, format.SealKey{Key: k.Key})
		}
	}
	var revoked []format.PublicKey
	for _, key := range p.allKeys() {
		if !later.Revokes(key) {
			continue
		}
		revoked = append(revoked, key)
		if !p.isRetired(key) && key != p.Current() {
			p.Retired = append(p.Retired, key)
		}
	}
	p.Trust.MarkKeys(p.Retired, revoked)
	p.require()
	return required
}

// AdoptAnchors pins the later file's timestamp roots, contracts and witnesses, and its quorum.
func (p *Public) AdoptAnchors(later *format.Trust) {
	for _, root := range later.TimestampRoots {
		p.PinRoot(root.Certificate)
	}
	for _, contract := range later.Contracts {
		p.PinContract(contract)
	}
	for _, w := range later.Witnesses {
		p.PinWitness(w.Key, p.WitnessURLs[w.Key.String()])
	}
	if later.WitnessQuorum > 0 {
		p.Trust.WitnessQuorum = later.WitnessQuorum
	}
}

// RemoveRetired deletes the private halves of all retired keys.
func (k Keyring) RemoveRetired(p *Public) (err error) {
	for _, retired := range p.Retired {
		err = errors.Join(err, k.remove(Checkpoint, retired), k.remove(Seal, retired))
	}
	for _, key := range p.eventKeys() {
		if key != p.Current() {
			err = errors.Join(err, k.remove(Event, key))
		}
	}
	return err
}
