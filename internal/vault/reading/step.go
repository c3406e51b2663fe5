package reading

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// A Step is a stored step with its salts and its vault entry. Nothing in it is trusted.
type Step struct {
	Seq         uint64      `json:"seq"`
	OccurredAt  string      `json:"occurred_at"`
	Actor       string      `json:"actor"`
	ActorKind   string      `json:"actor_kind"`
	Action      string      `json:"action"`
	TargetKind  string      `json:"target_kind"`
	TargetID    string      `json:"target_id"`
	PayloadHash format.Hash `json:"payload_hash"`
	PrevHash    format.Hash `json:"prev_hash"`
	Hash        format.Hash `json:"hash"`
	Sig         []byte      `json:"sig"`
	Meta        []byte      `json:"step"`
	MetaBlind   format.Hash `json:"meta_blind"`
	Salts       []byte      `json:"salts"`
	Entry       []byte      `json:"encrypted"`

	// Signers is set by the [Source].
	Signers *Signers `json:"-"`
}

// Signers are the keys that sign one tenant's events.
type Signers struct {
	Tenant string   `json:"tenant"`
	Keys   []Signer `json:"keys"`
}

// A Signer is an event key, and the last seq that it may sign.
type Signer struct {
	Key     format.PublicKey `json:"key"`
	LastSeq uint64           `json:"last_seq"`
}

func (s *Step) event() *format.Event {
	return &format.Event{
		Tenant: s.Signers.Tenant, Seq: s.Seq, OccurredAt: s.OccurredAt,
		Subject: format.Subject{
			Actor: s.Actor, ActorKind: s.ActorKind, Action: s.Action, TargetKind: s.TargetKind, TargetID: s.TargetID,
		},
		PayloadHash: s.PayloadHash, PrevHash: s.PrevHash, Hash: s.Hash,
		Meta: s.Meta, MetaBlind: s.MetaBlind,
	}
}

// isHashed reports whether the step's meta, and so its commitments, lead to its hash.
func (s *Step) isHashed() bool {
	e := s.event()
	return e.IsStep() && e.ComputeHash() == s.Hash
}

// isSigned reports whether the ledger has signed the step's hash.
func (s *Step) isSigned() bool {
	signed := s.event().Signed()
	return slices.ContainsFunc(s.Signers.Keys, func(k Signer) bool { return s.Seq <= k.LastSeq && k.Key.Verify(signed, s.Sig) })
}
