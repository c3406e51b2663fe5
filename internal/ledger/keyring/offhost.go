package keyring

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/cloud"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/internal/sys/remedy"
)

// maxOffHost keeps a checkpoint well within an event's limit.
const maxOffHost = 3

// URI returns where a key is if that is off the host, and otherwise "".
func (p *Public) URI(key format.PublicKey) string {
	for _, k := range p.OffHost {
		if k.Public == key {
			return k.URI
		}
	}
	return ""
}

// OffHostInUse returns the checkpoint keys in use that have no file here.
func (p *Public) OffHostInUse() []cloud.Key {
	return slices.DeleteFunc(slices.Clone(p.OffHost), func(k cloud.Key) bool { return slices.Contains(p.Retired, k.Public) })
}

// AddOffHost makes a key sign every later checkpoint, in place of the one in use if
// replace is set. For a key that is listed it changes the URI.
func (p *Public) AddOffHost(key cloud.Key, replace bool) error {
	others := slices.DeleteFunc(p.OffHostInUse(), func(k cloud.Key) bool { return k.Public == key.Public })
	listed := slices.Contains(p.listed(Checkpoint), key.Public)
	switch {
	case p.Trust.Revokes(key.Public):
		return fmt.Errorf("the key %s is revoked; make a new one in the service", key.Public.ID())
	case listed && p.URI(key.Public) == "":
		return fmt.Errorf("the key %s has been in a file on this host; make a new one in the service", key.Public.ID())
	case replace && len(others) != 1:
		err := errkind.Conflict.Errorf("the ledger uses %d other keys off the host, so none is the one to replace", len(others))
		return remedy.AddAndRetireKey.For(err)
	case !replace && len(others) >= maxOffHost:
		return fmt.Errorf("the ledger already uses %d keys off the host, which is the limit; retire one", maxOffHost)
	}
	if replace {
		p.Retired = append(p.Retired, others[0].Public)
	}
	if !listed {
		p.Trust.CheckpointKeys = append(p.Trust.CheckpointKeys, format.CheckpointKey{Key: key.Public})
	}
	p.OffHost = append(slices.DeleteFunc(p.OffHost, func(k cloud.Key) bool { return k.Public == key.Public }), key)
	p.Retired = slices.DeleteFunc(p.Retired, func(k format.PublicKey) bool { return k == key.Public })
	p.require()
	return nil
}

// RetireOffHost stops using the key with this URI or id. It needs no service.
func (p *Public) RetireOffHost(name string) (format.PublicKey, error) {
	for _, k := range p.OffHostInUse() {
		if k.URI == name || k.Public.ID() == name {
			p.Retired = append(p.Retired, k.Public)
			p.require()
			return k.Public, nil
		}
	}
	return format.PublicKey{}, remedy.ListKeys.For(errkind.NotFound.Errorf("the ledger uses no such key off the host"))
}

// require marks as required the checkpoint keys in use that outlast a theft of this folder, or a
// break of Ed25519. Once a key is revoked, it marks the retired ones too.
func (p *Public) require() {
	for i, c := range p.Trust.CheckpointKeys {
		outlasts := c.Key.PostQuantum() || p.URI(c.Key) != ""
		p.Trust.CheckpointKeys[i].Required = outlasts && !slices.Contains(p.Retired, c.Key)
		p.Trust.CheckpointKeys[i].Retired = false // a key off the host can be added again
	}
	p.Trust.MarkKeys(p.Retired, nil)
}
