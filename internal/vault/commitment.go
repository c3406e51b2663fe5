package vault

import (
	"maps"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
)

// A Commitment is the salted hash of one role's content, with its salt.
type Commitment struct{ Hash, Salt format.Hash }

// OpensWith reports whether it commits to this content.
func (c Commitment) OpensWith(content []byte) bool { return format.Commit(c.Salt, content) == c.Hash }

// CommitmentsOf pairs a stored step's commitments with their salts, by role. In a
// damaged row they do not fit, and nothing opens them.
func CommitmentsOf(meta, salts []byte) map[string]Commitment {
	var step format.Step
	_ = format.DecodeMeta(meta, &step)
	return Salted(step.Content, salts)
}

// Salted is [CommitmentsOf] for a step that is decoded already.
func Salted(content map[string]format.Hash, salts []byte) map[string]Commitment {
	commitments := map[string]Commitment{}
	for _, role := range slices.Sorted(maps.Keys(content)) {
		c := Commitment{Hash: content[role]}
		n := copy(c.Salt[:], salts)
		salts = salts[n:]
		commitments[role] = c
	}
	return commitments
}
