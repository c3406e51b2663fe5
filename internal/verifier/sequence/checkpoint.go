package sequence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// ParseSavedNote parses the auditor's checkpoint at index i, as people save it.
func ParseSavedNote(i int, file []byte) (*format.Note, error) {
	note, err := format.ParseNote(usertext.Note(file))
	if err != nil {
		return nil, remedy.GetCheckpoint.For(fmt.Errorf("checkpoint %d cannot be used: %w", i+1, err))
	}
	return note, nil
}

// CheckOrigin faults an origin that is not this tenant's in the trusted ledger.
func (c Config) CheckOrigin(origin string) Fault {
	ledger, tenant, hasTenant := strings.Cut(origin, "/")
	if c.Trust != nil && (ledger != c.Trust.Ledger || !hasTenant) {
		return faultf(OriginMismatch, "it is from %.140q, but the trust file is for the ledger %q", origin, c.Trust.Ledger)
	}
	if tenant != c.Tenant {
		return faultf(OriginMismatch, "it is from %.140q, not from tenant %.80q", origin, c.Tenant)
	}
	return Fault{}
}

// Signatures are those on a note that the trust file pins.
type Signatures struct {
	Keys      []format.PublicKey
	Witnesses []format.Cosignature // earliest first
	// QuorumAt is when enough witnesses had cosigned, or zero.
	QuorumAt time.Time
	// NewestAt is the latest moment at which enough of them had seen nothing newer. It is
	// the earlier of the two where an old cosignature stands beside that of a witness
	// who was kept behind.
	NewestAt time.Time
}

// CheckNote checks a checkpoint's origin and signatures.
func (c Config) CheckNote(note *format.Note) (Signatures, Fault) {
	if fault := c.CheckOrigin(note.Origin); fault.Found() {
		return Signatures{}, fault
	}
	if c.Trust == nil {
		return Signatures{}, Fault{}
	}
	s, err := c.pinnedSignatures(note)
	if err != nil {
		return Signatures{}, faultf(CheckpointSigInvalid, "the checkpoint of size %d: %v", note.Size, err)
	}
	if len(s.Keys) == 0 {
		return Signatures{}, faultf(CheckpointUnverifiable, "the trust file pins no key that signed the checkpoint of size %d", note.Size)
	}
	slices.SortStableFunc(s.Witnesses, func(a, b format.Cosignature) int { return a.At.Compare(b.At) })
	quorum := c.Trust.WitnessQuorum
	if quorum > 0 && len(s.Witnesses) >= quorum {
		s.QuorumAt = s.Witnesses[quorum-1].At
		s.NewestAt = s.Witnesses[len(s.Witnesses)-quorum].At
	}
	return s, Fault{}
}

// pinnedSignatures returns an error if a line claims to be by a pinned key or witness, and is not.
func (c Config) pinnedSignatures(note *format.Note) (s Signatures, err error) {
	for _, pinned := range c.Trust.CheckpointKeys {
		signed, err := note.SignedBy(pinned.Key)
		if err != nil {
			return Signatures{}, err
		}
		if signed {
			s.Keys = append(s.Keys, pinned.Key)
		}
	}
	for _, pinned := range c.Trust.Witnesses {
		cosignature, err := note.CosignedBy(pinned.Key)
		if err != nil {
			return Signatures{}, err
		}
		if cosignature != nil {
			s.Witnesses = append(s.Witnesses, *cosignature)
		}
	}
	return s, nil
}

// MissingKeys returns the ids of the keys that a new checkpoint lacks: those that are required,
// or all that are in use if it rests on a revoked key.
func (c Config) MissingKeys(s Signatures) (ids []string) {
	restsOnRevokedKey := slices.ContainsFunc(s.Keys, c.Trust.Revokes) && !slices.ContainsFunc(s.Keys, c.Trust.UsesCheckpointKey)
	if !restsOnRevokedKey {
		return c.missingRequired(s)
	}
	for _, k := range c.Trust.CheckpointKeys {
		if !k.Retired {
			ids = append(ids, k.Key.ID())
		}
	}
	return ids
}

func (c Config) missingRequired(s Signatures) (ids []string) {
	for _, k := range c.Trust.CheckpointKeys {
		if k.Required && !slices.Contains(s.Keys, k.Key) {
			ids = append(ids, k.Key.ID())
		}
	}
	return ids
}

// Unmet names the signers that the trust file requires, and a note lacks.
func (c Config) Unmet(s Signatures) []string {
	if c.Trust == nil {
		return nil
	}
	unmet := c.missingRequired(s)
	if len(s.Witnesses) < c.Trust.WitnessQuorum {
		quorum := usertext.Count(c.Trust.WitnessQuorum, "witness", "witnesses")
		unmet = append(unmet, fmt.Sprintf("%s (it has %d)", quorum, len(s.Witnesses)))
	}
	return unmet
}

// checkCheckpointEvent checks an audit.checkpoint or an audit.anchor. Each holds a checkpoint of earlier events.
func (c *Checker) checkCheckpointEvent(e *format.Event) {
	meta, note, err := format.ParseCheckpointMeta(e.Meta)
	if err != nil {
		c.report(e.Seq, faultf(CheckpointSigInvalid, "the checkpoint cannot be read: %v", err))
		return
	}
	signatures, fault := c.config.CheckNote(note)
	c.report(e.Seq, fault)
	if c.tree != nil {
		err := merkle.SHA256.VerifyConsistency(note.Size, e.Seq-1, meta.Proof, note.Root, c.tree.Root())
		if err != nil {
			c.report(e.Seq, faultf(LogInconsistent, "the checkpoint of size %d is not of the events before it", note.Size))
		}
	}
	if e.Action == format.ActionAnchor {
		c.checkAnchorEvent(e, note, signatures)
	}
}
