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
	ledger, tenant, parted := strings.Cut(origin, "/")
	if c.Trust != nil && (ledger != c.Trust.Ledger || !parted) {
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
func (c Config) CheckNote(note *format.Note) (s Signatures, f Fault) {
	if f := c.CheckOrigin(note.Origin); f.Reason != "" || c.Trust == nil {
		return s, f
	}
	invalid := func(err error) Fault {
		return faultf(CheckpointSigInvalid, "the checkpoint of size %d: %v", note.Size, err)
	}
	for _, pinned := range c.Trust.CheckpointKeys {
		if signed, err := note.SignedBy(pinned.Key); err != nil {
			return Signatures{}, invalid(err)
		} else if signed {
			s.Keys = append(s.Keys, pinned.Key)
		}
	}
	for _, pinned := range c.Trust.Witnesses {
		if cosignature, err := note.CosignedBy(pinned.Key); err != nil {
			return Signatures{}, invalid(err)
		} else if cosignature != nil {
			s.Witnesses = append(s.Witnesses, *cosignature)
		}
	}
	if len(s.Keys) == 0 {
		return Signatures{}, faultf(CheckpointUnverifiable, "the trust file pins no key that signed the checkpoint of size %d", note.Size)
	}
	slices.SortStableFunc(s.Witnesses, func(a, b format.Cosignature) int { return a.At.Compare(b.At) })
	if quorum := c.Trust.WitnessQuorum; 0 < quorum && quorum <= len(s.Witnesses) {
		s.QuorumAt, s.NewestAt = s.Witnesses[quorum-1].At, s.Witnesses[len(s.Witnesses)-quorum].At
	}
	return s, Fault{}
}

// MissingKeys returns the ids of the keys that a new checkpoint lacks: those that are required,
// or all that are in use if it rests on a revoked key.
func (c Config) MissingKeys(s Signatures) (ids []string) {
	if !slices.ContainsFunc(s.Keys, c.Trust.Revokes) || slices.ContainsFunc(s.Keys, c.Trust.UsesCheckpointKey) {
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
	if short := c.Trust.WitnessQuorum - len(s.Witnesses); short > 0 {
		unmet = append(unmet, fmt.Sprintf("%s (it has %d)", usertext.Count(c.Trust.WitnessQuorum, "witness", "witnesses"), len(s.Witnesses)))
	}
	return unmet
}

func (c *Checker) checkCheckpointEvent(e *format.Event) {
	meta, note, err := format.ParseCheckpointMeta(e.Meta)
	if err != nil {
		c.report(e.Seq, faultf(CheckpointSigInvalid, "the checkpoint cannot be read: %v", err))
		return
	}
	signatures, fault := c.config.CheckNote(note)
	c.report(e.Seq, fault)
	if c.tree != nil && merkle.SHA256.VerifyConsistency(note.Size, e.Seq-1, meta.Proof, note.Root, c.tree.Root()) != nil {
		c.report(e.Seq, faultf(LogInconsistent, "the checkpoint of size %d is not of the events before it", note.Size))
	}
	if e.Action != format.ActionAnchor {
		return
	}
	var anchor format.Anchor
	if err := format.DecodeMeta(e.Meta, &anchor); err != nil {
		c.report(e.Seq, faultf(AnchorInvalid, "the anchor cannot be read: %v", err))
		return
	}
	attestation, fault := c.config.CheckAnchor(anchor, signatures)
	if c.report(e.Seq, fault); !attestation.At.IsZero() {
		c.anchors.recorded(attestation.At)
	}
	if note.Size >= c.config.From {
		c.anchors.Add(note, note.Size, attestation)
	}
}

// Anchors returns what the anchors so far show.
func (c *Checker) Anchors() *Anchors { return &c.anchors }
