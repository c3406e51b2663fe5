package verify

import (
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// checkInclusion returns an error if the proof is malformed.
func (d *document) checkInclusion(r *Report) error {
	var file format.Inclusion
	if err := d.decode(&file, format.InclusionFormat); err != nil {
		return err
	}
	e, err := file.Log.Parse()
	if err != nil {
		return err
	}
	var erasure *format.Event
	if file.Erasure != nil {
		erasure, err = file.Erasure.Parse()
		if err != nil {
			return err
		}
	}
	match := d.disclosure.of(e.Tenant)
	config := sequence.Config{Tenant: e.Tenant, Trust: d.trust, Disclosed: match.byLeaf}
	ofEvent := sequence.CheckAlone(config, e)
	for _, f := range ofEvent {
		d.reportLast(f)
	}
	d.trustMayBeWrong = hasReason(ofEvent, sequence.EventSigInvalid)
	d.provenance.isSigned = !d.trustMayBeWrong
	match.sawEvent(e)

	var counts Range
	var later []included
	if erasure != nil {
		counts.Erased = 1
		later = []included{{erasure, file.Erasure.Proof}}
		ofErasure := sequence.CheckAlone(config, erasure)
		for _, f := range ofErasure {
			d.reportLast(f)
		}
		if !hasReason(ofErasure, sequence.EventSigInvalid) {
			d.provenance.isSigned = true
		}
		if erasure.Tenant != e.Tenant {
			d.provenance.isInconsistent = true
		}
	} else if e.Meta == nil {
		counts.Withheld = 1
	}
	d.checkLog(r, config, e, file.Log, counts, later...)
	claimsErasure := erasure != nil || e.ErasedBy != 0
	if claimsErasure && !erases(erasure, e) {
		d.reportf(e.Tenant, e.Seq, sequence.MetaMissing, "the event and the erasure that comes with it do not name each other")
	}
	return nil
}

// erases reports whether an erasure, which may be nil, and an event name each other.
func erases(erasure, e *format.Event) bool {
	if erasure == nil || erasure.Seq != e.ErasedBy || erasure.Action != format.ActionErasure {
		return false
	}
	meta, err := format.ParseErasure(erasure.Meta)
	return err == nil && meta.Seqs.Has(e.Seq)
}

// included is an event with its inclusion proof.
type included struct {
	*format.Event
	proof []format.Hash
}

// checkLog checks that e is under its cover and its anchors, and that they are of
// the same history as the auditor's checkpoints. It describes e in the report.
// If the evidence relies on later events, it is the last that must be covered.
func (v *verifier) checkLog(r *Report, config sequence.Config, e *format.Event, log format.LogProof, counts Range, later ...included) {
	cover, signatures := v.checkNoteOf(config, e, log.Checkpoint)
	var view logView
	var eventKeys []format.PublicKey
	for _, in := range append([]included{{e, log.Proof}}, later...) {
		eventKeys = append(eventKeys, config.PinnedKey(in.Seq))
		view = v.viewOfIncluded(in, cover, signatures)
	}
	anchors, cosigned := v.checkAnchorsOf(config, e, log.Anchors, &view)
	outside := v.checkOutside(config, view)
	v.bases = append(v.bases, view.basis(e.Tenant, eventKeys, outside.keys))

	counts.FromSeq, counts.ToSeq = e.Seq, e.Seq
	counts.FirstAt, counts.LastAt = e.OccurredAt, e.OccurredAt
	counts.StartsMidChain = e.Seq > 1
	counts.LaterEvents = max(outside.knownSize, e.Seq) - e.Seq
	counts.setAnchors(&anchors)
	counts.setWitnesses(cosigned)
	r.Ranges[e.Tenant] = counts

	r.Event = describeEvent(e)
	r.Event.CoverKeys = keyIDs(signatures.Keys)
	r.Event.UncheckedAnchors = anchors.Unchecked
	r.Event.Confirmed = outside.heldSize >= view.last
	if cover != nil {
		r.Event.CoverSize = cover.Size
	}
}

// viewOfIncluded checks that an event is under the cover, and returns what its proof shows of the log.
func (v *verifier) viewOfIncluded(in included, cover *format.Note, signatures sequence.Signatures) logView {
	if !v.checkIncluded(in.Event, in.proof, cover) {
		return logView{last: in.Seq}
	}
	root := merkle.SHA256.RootUpTo(in.Seq-1, cover.Size, format.LogLeaf(in.Hash), in.proof)
	return logView{
		last:            in.Seq,
		ends:            []format.Checkpoint{{Size: in.Seq, Root: root}, cover.Checkpoint},
		cover:           cover,
		coverSignatures: signatures,
	}
}

func describeEvent(e *format.Event) *Event {
	return &Event{
		Tenant:      e.Tenant,
		Seq:         e.Seq,
		Hash:        e.Hash.String(),
		OccurredAt:  e.OccurredAt,
		Actor:       e.Actor,
		ActorKind:   e.ActorKind,
		Action:      e.Action,
		TargetKind:  e.TargetKind,
		TargetID:    e.TargetID,
		PayloadHash: e.PayloadHash.String(),
		Meta:        e.Meta,
	}
}

// checkNoteOf checks a checkpoint that the evidence of e carries. It returns nil if that cannot be read.
func (v *verifier) checkNoteOf(config sequence.Config, e *format.Event, text string) (*format.Note, sequence.Signatures) {
	note, err := format.ParseNote(text)
	if err != nil {
		v.reportf(e.Tenant, e.Seq, sequence.CheckpointSigInvalid, "its checkpoint cannot be read: %v", err)
		return nil, sequence.Signatures{}
	}
	signatures, fault := config.CheckNote(note)
	v.provenance.sawNote(note, config.Tenant, signatures)
	if fault.Found() {
		v.reportf(e.Tenant, e.Seq, fault.Reason, "its checkpoint: %s", fault.Detail)
	}
	return note, signatures
}

// checkIncluded reports whether the proof puts e under the note, which is nil if it could not be read.
func (v *verifier) checkIncluded(e *format.Event, proof []format.Hash, note *format.Note) bool {
	if note == nil {
		return false
	}
	err := merkle.SHA256.VerifyInclusion(e.Seq-1, note.Size, format.LogLeaf(e.Hash), proof, note.Root)
	if err != nil {
		v.reportf(e.Tenant, e.Seq, sequence.InclusionInvalid,
			"the proof does not put event %d under the checkpoint of size %d", e.Seq, note.Size)
		return false
	}
	return true
}
