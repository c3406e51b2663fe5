package format

import (
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
)

// The versions of the trust file. Version 2 is written only once a key is revoked. A verifier
// that knows nothing of revocation then refuses the file, and reads every other.
const (
	TrustFormat   = "deedlog.trust.v1"
	TrustFormatV2 = "deedlog.trust.v2"
)

// Trust is the public keys that an auditor pins for one ledger.
type Trust struct {
	Format         string          `json:"format"`
	Ledger         string          `json:"ledger"`
	EventKeys      []EventKey      `json:"event_keys"` // oldest first
	CheckpointKeys []CheckpointKey `json:"checkpoint_keys"`
	SealKeys       []SealKey       `json:"seal_keys,omitempty"`

	// If there are witnesses, WitnessQuorum of them must cosign the evidence's cover.
	Witnesses      []Witness       `json:"witnesses,omitempty"`
	WitnessQuorum  int             `json:"witness_quorum,omitzero"`
	TimestampRoots []TimestampRoot `json:"timestamp_roots,omitempty"`
	// Contracts are the only ones in which an anchor is confirmed.
	Contracts []Contract `json:"contracts,omitempty"`
}

// A Witness cosigns checkpoints.
type Witness struct {
	Key WitnessKey `json:"key"`
}

// A TimestampRoot is a certificate under which timestamps count.
type TimestampRoot struct {
	Certificate Base64 `json:"certificate"` // DER
}

// Pins reports whether a contract is listed.
func (t *Trust) Pins(c Contract) bool { return slices.Contains(t.Contracts, c) }

// Roots parses the timestamp roots.
func (t *Trust) Roots() (roots []*x509.Certificate, err error) {
	for i, root := range t.TimestampRoots {
		cert, err := x509.ParseCertificate(root.Certificate)
		if err != nil {
			return nil, fmt.Errorf("timestamp root %d: %w", i+1, err)
		}
		roots = append(roots, cert)
	}
	return roots, nil
}

// An EventKey signs events, seals and manifests.
type EventKey struct {
	Key PublicKey `json:"key"`
	// LastSeq is non-nil once the key is retired. It holds the last seq that
	// the key signed in each tenant.
	LastSeq map[string]uint64 `json:"last_seq,omitzero"`
	// Revoked says that someone else may hold the key. Only a retired key can be revoked.
	Revoked bool `json:"revoked,omitzero"`
}

// EndedBefore reports whether the key may no longer sign at seq.
func (k EventKey) EndedBefore(tenant string, seq uint64) bool {
	return k.LastSeq != nil && k.LastSeq[tenant] < seq
}

// A CheckpointKey signs checkpoints.
type CheckpointKey struct {
	Key      PublicKey `json:"key"`
	Required bool      `json:"required,omitzero"`
	// Retired says that the key signs no more. Only version 2 has it, and there every revoked key.
	Retired bool `json:"retired,omitzero"`
	Revoked bool `json:"revoked,omitzero"`
}

// A SealKey signs seals, beside the event key.
type SealKey struct {
	Key     PublicKey `json:"key"`
	Revoked bool      `json:"revoked,omitzero"`
}

// ParseTrust parses a trust file, in any layout, and returns its fingerprint.
func ParseTrust(text []byte) (t *Trust, fingerprint Hash, err error) {
	if err := checkTrustVersion(text); err != nil {
		return nil, Hash{}, err
	}
	t = new(Trust)
	if err := Decode(text, t); err != nil {
		return nil, Hash{}, err
	}
	if err := t.Check(); err != nil {
		return nil, Hash{}, err
	}
	if _, err := t.Roots(); err != nil {
		return nil, Hash{}, err
	}
	text, err = canonical(text)
	return t, sha256.Sum256(text), err
}

// Check refuses a trust file that pins no event key, has an empty entry, or contradicts itself.
func (t *Trust) Check() error {
	isOtherAlgorithm := func(k EventKey) bool { return k.Key.alg != Ed25519 }
	isIncomplete := func(c Contract) bool { return c.ChainID == 0 || c.Address == Address{} }
	switch {
	case len(t.EventKeys) == 0:
		return errors.New("it lists no event key")
	case t.hasEntryWithoutKey():
		return errors.New(`an entry has no "key"`)
	case slices.ContainsFunc(t.EventKeys, isOtherAlgorithm):
		return errors.New("an event key is not an ed25519 key")
	case slices.ContainsFunc(t.Contracts, isIncomplete):
		return errors.New(`a contract has no "chain_id" or no "address"`)
	}
	if err := CheckName("ledger", t.Ledger); err != nil {
		return err
	}
	if err := t.checkRevocations(); err != nil {
		return err
	}
	return t.checkWitnesses()
}

func (t *Trust) hasEntryWithoutKey() bool {
	return slices.ContainsFunc(t.EventKeys, func(k EventKey) bool { return k.Key.IsZero() }) ||
		slices.ContainsFunc(t.CheckpointKeys, func(k CheckpointKey) bool { return k.Key.IsZero() }) ||
		slices.ContainsFunc(t.SealKeys, func(k SealKey) bool { return k.Key.IsZero() })
}

func (t *Trust) checkWitnesses() error {
	n := len(t.Witnesses)
	if n > MaxWitnesses {
		return fmt.Errorf("it lists %d witnesses, over the limit of %d", n, MaxWitnesses)
	}
	for i, w := range t.Witnesses {
		if w.Key == (WitnessKey{}) {
			return errors.New(`a witness has no "key"`)
		}
		hasSameKey := func(other Witness) bool { return other.Key.raw == w.Key.raw }
		if slices.ContainsFunc(t.Witnesses[:i], hasSameKey) {
			return fmt.Errorf("the key of the witness %s is listed twice, and would count twice", w.Key.name)
		}
	}
	if t.WitnessQuorum > n || t.WitnessQuorum < min(n, 1) {
		return fmt.Errorf("the witness quorum is %d, and must be from 1 to the number of witnesses, %d", t.WitnessQuorum, n)
	}
	return nil
}
