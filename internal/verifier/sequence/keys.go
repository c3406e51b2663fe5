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

// A rotation hands the seqs after it to another key.
type rotation struct {
	seq   uint64
	key   format.PublicKey
	index int // of key in pinned, or -1
}

// at returns the key that is valid at seq, and its index among the pinned keys
// or -1. The zero key, which verifies nothing, means that none is valid.
func (s *schedule) at(seq uint64) (format.PublicKey, int) {
	for _, r := range slices.Backward(s.rotations) {
		if r.seq >= seq {
			continue
		}
		if r.index < 0 {
			return r.key, -1
		}
		return s.firstPinned(r.index, seq)
	}
	return s.firstPinned(0, seq)
}

func (s *schedule) firstPinned(from int, seq uint64) (format.PublicKey, int) {
	for i := from; i < len(s.pinned); i++ {
		if !s.pinned[i].EndedBefore(s.tenant, seq) {
			return s.pinned[i].Key, i
		}
	}
	return format.PublicKey{}, -1
}

// atOrLater returns the key that is valid at seq and all that follow it.
func (s *schedule) atOrLater(seq uint64) []format.PublicKey {
	key, index := s.at(seq)
	keys := []format.PublicKey{key}
	if index >= 0 {
		for _, later := range s.pinned[index+1:] {
			keys = append(keys, later.Key)
		}
	}
	for _, r := range s.rotations {
		if r.seq >= seq && r.index < 0 {
			keys = append(keys, r.key)
		}
	}
	return keys
}

// rotate applies a validly signed rotation at seq. It ends the old key whatever
// the trust file says, and faults any disagreement between the two.
func (s *schedule) rotate(seq uint64, next format.PublicKey) (*schedule, Fault) {
	r := rotation{seq, next, -1}
	var fault Fault
	old, index := s.at(seq)
	successor, successorIndex := s.firstPinned(index+1, seq+1)
	// A key that was lost before it signed in this tenant ends where it begins.
	if unused, i := s.firstPinned(index+1, seq); unused == next {
		successor, successorIndex = unused, i
	}
	switch {
	case index >= 0 && s.pinned[index].LastSeq != nil && s.pinned[index].LastSeq[s.tenant] != seq:
		fault = faultf(EventSigInvalid, "key %s is retired here, but the trust file retires it at seq %d",
			old.ID(), s.pinned[index].LastSeq[s.tenant])
	case index >= 0 && successor == next:
		r.index = successorIndex
	case index >= 0 && successorIndex >= 0:
		fault = faultf(EventSigInvalid, "the new key is %s, but the trust file pins %s", next.ID(), successor.ID())
	default:
		fault = faultf(KeyNotPinned, "the ledger changes to key %s here, which the trust file does not list as the next", next.ID())
	}
	return &schedule{s.tenant, s.pinned, append(slices.Clip(s.rotations), r)}, fault
}
