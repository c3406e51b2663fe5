package chain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/usertext"
)

// ParseSavedNote parses the auditor's checkpoint at index i, as people save it.
func ParseSavedNote(i int, file []byte) (*format.Note, error) {
	note, err := format.ParseNote(usertext.Note(file))
	if err != nil {
		return nil, fmt.Errorf("checkpoint %d cannot be used: %w\nIt should be the output of `deedlog checkpoint`, saved as UTF-8", i+1, err)
	}
	return note, nil
}

// CheckOrigin faults an origin that is not this tenant's in the trusted ledger.
func (c Config) CheckOrigin(origin string) Fault {
	ledger, tenant, _ := strings.Cut(origin, "/")
	if c.Trust != nil && ledger != c.Trust.Ledger {
		return faultf(OriginMismatch, "it is from %.140q, but the trust file is for the ledger %q", origin, c.Trust.Ledger)
	}
	if tenant != c.Tenant {
		return faultf(OriginMismatch, "it is from %.140q, not from tenant %.80q", origin, c.Tenant)
	}
	return Fault{}
}

// CheckNote checks a checkpoint's origin and signatures, and returns the pinned
// keys that signed it.
func (c Config) CheckNote(note *format.Note) (signers []format.PublicKey, f Fault) {
	if f := c.CheckOrigin(note.Origin); f.Reason != "" || c.Trust == nil {
		return nil, f
	}
	for _, pinned := range c.Trust.CheckpointKeys {
		signed, err := note.SignedBy(pinned.Key)
		if err != nil {
			return nil, faultf(CheckpointSigInvalid, "the checkpoint of size %d: %v", note.Size, err)
		}
		if signed {
			signers = append(signers, pinned.Key)
		}
	}
	if len(signers) == 0 {
		return nil, faultf(CheckpointUnverifiable, "the trust file pins no key that signed the checkpoint of size %d", note.Size)
	}
	return signers, Fault{}
}

// Unmet returns the required keys that are not among signers.
func (c Config) Unmet(signers []format.PublicKey) (keys []format.PublicKey) {
	if c.Trust == nil {
		return nil
	}
	for _, k := range c.Trust.CheckpointKeys {
		if k.Required && !slices.Contains(signers, k.Key) {
			keys = append(keys, k.Key)
		}
	}
	return keys
}

func (c *Checker) checkCheckpointEvent(e *format.Event) {
	meta, note, err := format.ParseCheckpointMeta(e.Meta)
	if err != nil {
		c.report(e.Seq, faultf(CheckpointSigInvalid, "the checkpoint cannot be read: %v", err))
		return
	}
	_, fault := c.config.CheckNote(note)
	c.report(e.Seq, fault)
	if c.tree != nil && merkle.SHA256.VerifyConsistency(note.Size, e.Seq-1, meta.Proof, note.Root, c.tree.Root()) != nil {
		c.report(e.Seq, faultf(LogInconsistent, "the checkpoint of size %d is not of the events before it", note.Size))
	}
}
