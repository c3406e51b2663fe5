package keyring

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// Revoke marks as stolen each retired key with this id.
func (p *Public) Revoke(id string) error {
	hasID := func(key format.PublicKey) bool { return key.ID() == id }
	keys := p.allKeys()
	i := slices.IndexFunc(keys, hasID)
	if i < 0 {
		return remedy.ListKeys.For(errkind.NotFound.Errorf("the ledger has no key %.80q", id))
	}
	key := keys[i]
	if !p.isRetired(key) {
		return remedy.ReplaceKeyFirst.For(errkind.Conflict.Errorf("the key %s is in use; replace it first", id), p.replacement(key))
	}
	p.Trust.MarkKeys(p.Retired, []format.PublicKey{key})
	return nil
}

// allKeys returns those of every role, retired ones too.
func (p *Public) allKeys() []format.PublicKey {
	return slices.Concat(p.eventKeys(), p.listed(Checkpoint), p.listed(Seal))
}

func (p *Public) eventKeys() (keys []format.PublicKey) {
	for _, k := range p.Trust.EventKeys {
		keys = append(keys, k.Key)
	}
	return keys
}

func (p *Public) isRetired(key format.PublicKey) bool {
	if slices.Contains(p.eventKeys(), key) {
		return key != p.Current()
	}
	return slices.Contains(p.Retired, key)
}

// replacement returns the words of the command that replaces a key in use.
func (p *Public) replacement(key format.PublicKey) string {
	switch {
	case key == p.Current():
		return "rotate"
	case p.URI(key) != "":
		return "replace checkpoint URI"
	case slices.Contains(p.listed(Seal), key):
		return "replace seal " + key.Algorithm()
	}
	return "replace checkpoint " + key.Algorithm()
}
