package format

import (
	"crypto/sha256"
	"errors"
	"slices"
)

// TrustFormat names the version of the trust file format.
const TrustFormat = "deedlog.trust.v1"

// Trust is the public keys that an auditor pins for one ledger.
type Trust struct {
	Format         string          `json:"format"`
	Ledger         string          `json:"ledger"`
	EventKeys      []EventKey      `json:"event_keys"` // oldest first
	CheckpointKeys []CheckpointKey `json:"checkpoint_keys"`
	SealKeys       []SealKey       `json:"seal_keys,omitempty"`
}

// An EventKey signs events, seals and manifests.
type EventKey struct {
	Key PublicKey `json:"key"`
	// LastSeq is non-nil once the key is retired. It holds the last seq that
	// the key signed in each tenant.
	LastSeq map[string]uint64 `json:"last_seq,omitzero"`
}

// EndedBefore reports whether the key may no longer sign at seq.
func (k EventKey) EndedBefore(tenant string, seq uint64) bool {
	return k.LastSeq != nil && k.LastSeq[tenant] < seq
}

// A CheckpointKey signs checkpoints.
type CheckpointKey struct {
	Key      PublicKey `json:"key"`
	Required bool      `json:"required,omitzero"`
}

// A SealKey signs seals, beside the event key.
type SealKey struct {
	Key PublicKey `json:"key"`
}

// ParseTrust parses a trust file, in any layout, and returns its fingerprint.
func ParseTrust(text []byte) (t *Trust, fingerprint Hash, err error) {
	if err := checkVersion(text, TrustFormat); err != nil {
		return nil, Hash{}, err
	}
	t = new(Trust)
	if err := Decode(text, t); err != nil {
		return nil, Hash{}, err
	}
	if err := t.Check(); err != nil {
		return nil, Hash{}, err
	}
	text, err = canonical(text)
	return t, sha256.Sum256(text), err
}

// Check refuses a trust file that pins no event key or has an empty entry.
func (t *Trust) Check() error {
	switch {
	case len(t.EventKeys) == 0:
		return errors.New("it lists no event key")
	case slices.ContainsFunc(t.EventKeys, func(k EventKey) bool { return k.Key.IsZero() }),
		slices.ContainsFunc(t.CheckpointKeys, func(k CheckpointKey) bool { return k.Key.IsZero() }),
		slices.ContainsFunc(t.SealKeys, func(k SealKey) bool { return k.Key.IsZero() }):
		return errors.New(`an entry has no "key"`)
	case slices.ContainsFunc(t.EventKeys, func(k EventKey) bool { return k.Key.alg != Ed25519 }):
		return errors.New("an event key is not an ed25519 key")
	}
	return CheckName("ledger", t.Ledger)
}
