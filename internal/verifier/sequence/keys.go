package sequence

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// A schedule says which event key is valid at each seq of a tenant: what the
// trust file pins, corrected by the rotations seen so far. It is immutable.
type schedule struct {
	tenant    string
	pinned    []format.EventKey
	rotations []rotation
}

func (c Config) schedule() *schedule {
	if c.Trust == nil {
		return &schedule{tenant: c.Tenant}
	}
	return &schedule{tenant: c.Tenant, pinned: c.Trust.EventKeys}
}

// PinnedKey returns the event key that the trust file has for seq, or the zero key.
func (c Config) PinnedKey(seq uint64) format.PublicKey {
	key, _ := c.schedule().at(seq)
	return key
}

// KeyAt returns the event key that is valid at seq, after the rotations so far, or the zero key.
func (c *Checker) KeyAt(seq uint64) format.PublicKey {
	key, _ := c.keys.Load().at(seq)
	return key
}

// rotateKey follows an authentic audit.key_rotation.
func (c *Checker) rotateKey(e *format.Event) Fault {
	var meta format.RotationMeta
	err := format.DecodeMeta(e.Meta, &meta)
	if err != nil || meta.Key.Algorithm() != format.Ed25519 {
		return Fault{BadLine, "the key rotation names no usable key"}
	}
	if c.config.Trust == nil {
		return Fault{}
	}
	keys, fault := c.keys.Load().rotate(e.Seq, meta.Key)
	c.keys.Store(keys)
	return fault
}

// notPinned is the index of a key that the trust file does not list.
const notPinned = -1

// A rotation hands the seqs after it to another key.
type rotation struct {
	seq   uint64
	key   format.PublicKey
	index int // of key in pinned, or notPinned
}

// at returns the key that is valid at seq, and its index among the pinned keys
// or notPinned. The zero key, which verifies nothing, means that none is valid.
func (s *schedule) at(seq uint64) (format.PublicKey, int) {
	for _, r := range slices.Backward(s.rotations) {
		if r.seq >= seq {
			continue
		}
		if r.index == notPinned {
			return r.key, notPinned
		}
		return s.firstPinned(r.index, seq)
	}
	return s.firstPinned(0, seq)
}

// firstPinned returns the first pinned key, from that index on, that may still sign at seq.
func (s *schedule) firstPinned(from int, seq uint64) (format.PublicKey, int) {
	for i := from; i < len(s.pinned); i++ {
		if !s.pinned[i].EndedBefore(s.tenant, seq) {
			return s.pinned[i].Key, i
		}
	}
	return format.PublicKey{}, notPinned
}

// atOrLater returns the key that is valid at seq and all that follow it.
func (s *schedule) atOrLater(seq uint64) []format.PublicKey {
	key, index := s.at(seq)
	keys := []format.PublicKey{key}
	if index != notPinned {
		for _, later := range s.pinned[index+1:] {
			keys = append(keys, later.Key)
		}
	}
	for _, r := range s.rotations {
		if r.seq >= seq && r.index == notPinned {
			keys = append(keys, r.key)
		}
	}
	return keys
}

// rotate applies a validly signed rotation at seq. It ends the old key whatever
// the trust file says, and faults any disagreement between the two.
func (s *schedule) rotate(seq uint64, next format.PublicKey) (*schedule, Fault) {
	index, fault := s.indexOfSuccessor(seq, next)
	rotations := append(slices.Clip(s.rotations), rotation{seq: seq, key: next, index: index})
	return &schedule{tenant: s.tenant, pinned: s.pinned, rotations: rotations}, fault
}

// indexOfSuccessor returns the index of next, if the trust file has it take over after seq.
// Otherwise it returns notPinned and a fault.
func (s *schedule) indexOfSuccessor(seq uint64, next format.PublicKey) (int, Fault) {
	unlisted := faultf(KeyNotPinned,
		"the ledger changes to key %s here, which the trust file does not list as the next", next.ID())
	old, index := s.at(seq)
	if index == notPinned {
		return notPinned, unlisted
	}
	if lastSeq := s.pinned[index].LastSeq; lastSeq != nil && lastSeq[s.tenant] != seq {
		return notPinned, faultf(EventSigInvalid,
			"key %s is retired here, but the trust file retires it at seq %d", old.ID(), lastSeq[s.tenant])
	}
	// A key that was lost before it signed in this tenant ends where it begins.
	if unused, i := s.firstPinned(index+1, seq); unused == next {
		return i, Fault{}
	}
	successor, i := s.firstPinned(index+1, seq+1)
	if successor == next {
		return i, Fault{}
	}
	if i == notPinned {
		return notPinned, unlisted
	}
	return notPinned, faultf(EventSigInvalid, "the new key is %s, but the trust file pins %s", next.ID(), successor.ID())
}
