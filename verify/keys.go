package verify

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// A basis is the keys on which one tenant's evidence rests. Hashes tie all that is earlier
// to its end, so only the signatures on that end count.
type basis struct {
	tenant string
	// last is the event that a checkpoint must cover, and coverSize the size of the evidence's own.
	last, coverSize uint64
	// eventKeys signed an archive's last manifest, a package's seal, or the events of a capsule or a proof.
	eventKeys []format.PublicKey
	// checkpointKeys signed the cover, or a checkpoint of the auditor's that is shown to cover last.
	checkpointKeys []format.PublicKey
}

// basis returns the basis of a view, given the keys of the auditor's checkpoints that cover it.
func (view logView) basis(tenant string, eventKeys, outsideKeys []format.PublicKey) basis {
	b := basis{
		tenant:         tenant,
		last:           view.last,
		eventKeys:      eventKeys,
		checkpointKeys: slices.Concat(view.coverSignatures.Keys, outsideKeys),
	}
	if view.cover != nil {
		b.coverSize = view.cover.Size
	}
	return b
}

// judgeKeys reports evidence that a thief of a revoked key may have made, and returns the tenants
// whose evidence rests only on retired keys. A checkpoint by a key in use settles both.
func (v *verifier) judgeKeys() (onlyRetired []string) {
	if v.trust == nil || v.findings.Damaged() {
		return nil
	}
	isRetired := func(key format.PublicKey) bool { return !v.trust.UsesEventKey(key) }
	for _, b := range v.bases {
		if slices.ContainsFunc(b.checkpointKeys, v.trust.UsesCheckpointKey) {
			continue
		}
		keys := slices.Concat(b.eventKeys, b.checkpointKeys)
		if i := slices.IndexFunc(keys, v.trust.Revokes); i >= 0 {
			v.reportf(b.tenant, b.last, sequence.KeyRevoked,
				"key %s is revoked, and no checkpoint by a key in use covers event %d; "+
					"the operator's `deedlog prove --tenant %s --from %d --to FILE` joins a new one to this evidence",
				keys[i].ID(), b.last, b.tenant, b.coverSize)
		}
		eventKeysInUse := len(b.eventKeys) > 0 && !slices.ContainsFunc(b.eventKeys, isRetired)
		if !eventKeysInUse {
			onlyRetired = append(onlyRetired, b.tenant)
		}
	}
	return onlyRetired
}
