package verify

import (
	"strings"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkSeal checks the event that signs the package's manifest, and that it follows the archive in
// the same log. It adds the checkpoint over that event to the view.
func (p *pack) checkSeal(t *tenant, last *checkedSegment, view *logView) {
	p.provenance.sawOrigin(p.manifest.Origin, t.folder.tenant)
	if fault := t.config.CheckOrigin(p.manifest.Origin); fault.Found() {
		p.reportManifest(fault.Reason, "%s", fault.Detail)
		return
	}
	if format.Hash(t.manifestsDigest.Sum(nil)) != p.manifest.ManifestsSHA256 {
		p.reportManifest(sequence.PackageMismatch, "the archive is not the one that was sealed")
	}
	p.checkSealEvent(t, last.To)

	seal := p.manifest.Seal
	note, signatures := p.checkNoteOf(t.config, p.sealedBy, seal.Checkpoint)
	if !p.checkIncluded(p.sealedBy, seal.Proof, note) {
		return
	}
	if last.root == nil { // the archive's chain is broken, and that has been reported
		return
	}
	proof := format.Proof{From: last.To, To: note.Size, Hashes: seal.Consistency}
	if relate(last.end(), note.Checkpoint, []format.Proof{proof}) != consistent {
		p.reportManifest(sequence.LogInconsistent, "its seal is not shown to follow the archive's events")
		return
	}
	view.ends = append(view.ends, note.Checkpoint)
	view.packageSealSize = note.Size
	p.checkSealSigners(t, note, signatures)
}

// checkSealEvent checks the sealing event by itself. The archive ends with the event lastSeq.
func (p *pack) checkSealEvent(t *tenant, lastSeq uint64) {
	e := p.sealedBy
	followsArchive := e.Tenant == t.folder.tenant && e.Seq > lastSeq
	sealsManifest := e.Action == format.ActionPackage && e.PayloadHash == p.manifest.PayloadHash()
	if !followsArchive || !sealsManifest {
		p.reportManifest(sequence.PackageSealInvalid, "its event does not seal this manifest")
	}
	if e.ComputeHash() != e.Hash {
		p.reportManifest(sequence.PackageSealInvalid, "its event's fields do not give its hash")
		return
	}
	if !t.checker.Signed(e) {
		p.reportManifest(sequence.PackageSealInvalid, "its event is not signed by the key that is valid at seq %d", e.Seq)
		p.trustMayBeWrong = true // the key may have changed since the archive's end
		p.provenance.unsignedSeals++
		return
	}
	p.provenance.isSigned = true
}

// checkSealSigners requires the trust file's signers of the checkpoint over the seal, or of one
// that the auditor holds. A checkpoint that is joined only to the archive says nothing for the documents.
func (p *pack) checkSealSigners(t *tenant, note *format.Note, signatures sequence.Signatures) {
	missingSigners := t.config.Unmet(signatures)
	keys := signatures.Keys
	for _, held := range p.checkpoints {
		heldSignatures, fault := t.config.CheckNote(held)
		if fault.Found() || held.Size < p.sealedBy.Seq {
			continue
		}
		if relate(note.Checkpoint, held.Checkpoint, p.proofs) != consistent {
			continue
		}
		keys = append(keys, heldSignatures.Keys...)
		if t.config.Unmet(heldSignatures) == nil {
			missingSigners = nil
		}
	}
	p.bases = append(p.bases, basis{
		tenant:         t.folder.tenant,
		last:           p.sealedBy.Seq,
		coverSize:      note.Size,
		eventKeys:      []format.PublicKey{t.checker.KeyAt(p.sealedBy.Seq)},
		checkpointKeys: keys,
	})
	if missingSigners != nil {
		p.reportManifest(sequence.RequirementUnmet,
			"its seal's checkpoint is not signed by %s, and no later one of yours that has all that is required "+
				"is joined to it (by the operator's `deedlog prove --from %d`)",
			strings.Join(missingSigners, ", "), note.Size)
	}
}
