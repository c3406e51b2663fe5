package verify

import (
	"fmt"
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/remedy"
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
		if erasure, err = file.Erasure.Parse(); err != nil {
			return err
		}
	}
	match := d.disclosure.of(e.Tenant)
	config := sequence.Config{Tenant: e.Tenant, Trust: d.trust, Disclosed: match.byLeaf}
	for _, f := range sequence.CheckAlone(config, e) {
		d.trustMayBeWrong = d.trustMayBeWrong || f.Reason == sequence.EventSigInvalid
		d.reportLast(f)
	}
	match.sawEvent(e)

	var counts Range
	var later []included
	if erasure != nil {
		counts.Erased, later = 1, []included{{erasure, file.Erasure.Proof}}
		for _, f := range sequence.CheckAlone(config, erasure) {
			d.reportLast(f)
		}
	} else if e.Meta == nil {
		counts.Withheld = 1
	}
	d.checkLog(r, config, e, file.Log, counts, later...)
	if (erasure != nil || e.ErasedBy != 0) && !erases(erasure, e) {
		d.reportf(e.Tenant, e.Seq, sequence.MetaMissing, "the event and the erasure that comes with it do not name each other")
	}
	return nil
}

func erases(erasure, e *format.Event) bool {
	if erasure == nil || erasure.Seq != e.ErasedBy || erasure.Action != format.ActionErasure {
		return false
	}
	meta, err := format.ParseErasure(erasure.Meta)
	return err == nil && meta.Seqs.Has(e.Seq)
}

type included struct {
	*format.Event
	proof []format.Hash
}

// checkLog checks that e is under its cover and its anchors, and that they are of
// the same history as the auditor's checkpoints. It describes e in the report.
// If the evidence relies on later events, it is the last that must be covered.
func (v *verifier) checkLog(r *Report, config sequence.Config, e *format.Event, log format.LogProof, counts Range, later ...included) {
	var view logView
	var eventKeys []format.PublicKey
	cover, signatures := v.checkOwnNote(config, e, log.Checkpoint)
	for _, in := range append([]included{{e, log.Proof}}, later...) {
		eventKeys = append(eventKeys, config.PinnedKey(in.Seq))
		if view = (logView{last: in.Seq}); v.checkIncluded(in.Event, in.proof, cover) {
			upTo := format.Checkpoint{Size: in.Seq, Root: merkle.SHA256.RootUpTo(in.Seq-1, cover.Size, format.LogLeaf(in.Hash), in.proof)}
			view.ends, view.cover, view.coverSignatures = []format.Checkpoint{upTo, cover.Checkpoint}, cover, signatures
		}
	}
	anchors, cosigned := v.checkAnchorsOf(config, e, log.Anchors, &view)
	outside := v.checkOutside(config, view)
	v.bases = append(v.bases, view.basis(e.Tenant, eventKeys, outside.keys))

	counts.FromSeq, counts.ToSeq, counts.StartsMidChain = e.Seq, e.Seq, e.Seq > 1
	counts.FirstAt, counts.LastAt, counts.LaterEvents = e.OccurredAt, e.OccurredAt, max(outside.known, e.Seq)-e.Seq
	counts.describe(&anchors, cosigned)
	r.Ranges[e.Tenant] = counts
	r.Event = &Event{
		Tenant: e.Tenant, Seq: e.Seq, Hash: e.Hash.String(), OccurredAt: e.OccurredAt, Actor: e.Actor, ActorKind: e.ActorKind,
		Action: e.Action, TargetKind: e.TargetKind, TargetID: e.TargetID, PayloadHash: e.PayloadHash.String(), Meta: e.Meta,
		CoverKeys: ids(signatures.Keys), UncheckedAnchors: anchors.Unchecked, Confirmed: outside.held >= view.last,
	}
	if cover != nil {
		r.Event.CoverSize = cover.Size
	}
}

// checkOwnNote checks a checkpoint that the evidence of e carries.
func (v *verifier) checkOwnNote(config sequence.Config, e *format.Event, text string) (*format.Note, sequence.Signatures) {
	note, err := format.ParseNote(text)
	if err != nil {
		v.reportf(e.Tenant, e.Seq, sequence.CheckpointSigInvalid, "its checkpoint cannot be read: %v", err)
		return nil, sequence.Signatures{}
	}
	signatures, fault := config.CheckNote(note)
	if fault.Reason != "" {
		v.reportf(e.Tenant, e.Seq, fault.Reason, "its checkpoint: %s", fault.Detail)
	}
	return note, signatures
}

func (v *verifier) checkIncluded(e *format.Event, proof []format.Hash, note *format.Note) bool {
	if note == nil {
		return false
	}
	err := merkle.SHA256.VerifyInclusion(e.Seq-1, note.Size, format.LogLeaf(e.Hash), proof, note.Root)
	if err != nil {
		v.reportf(e.Tenant, e.Seq, sequence.InclusionInvalid, "the proof does not put event %d under the checkpoint of size %d", e.Seq, note.Size)
	}
	return err == nil
}

// checkConsistency returns an error unless the auditor holds both of the proof's ends.
func (v *verifier) checkConsistency(r *Report, proof format.Proof) error {
	for _, later := range v.checkpoints {
		for _, earlier := range v.checkpoints {
			if earlier.Size != proof.From || later.Size != proof.To || earlier.Origin != later.Origin {
				continue
			}
			// This proof alone must join the two, whatever other proofs were given.
			view := logView{last: proof.To, cover: later, ends: []format.Checkpoint{later.Checkpoint}, proofs: []format.Proof{proof}}
			v.proofs = slices.DeleteFunc(v.proofs, func(p format.Proof) bool { return format.CompareProofs(p, proof) == 0 })
			outside := v.checkOutside(sequence.Config{Tenant: later.Tenant(), Trust: v.trust}, view)
			v.bases = append(v.bases, view.basis(later.Tenant(), nil, outside.keys))
			// checkOutside passes over a checkpoint whose signature it cannot judge.
			if relate(earlier.Checkpoint, later.Checkpoint, view.proofs) != consistent && !v.findings.Damaged() {
				v.reportf(later.Tenant(), proof.From, sequence.LogInconsistent, "the proof does not join the two checkpoints")
			}
			r.Consistency = &Consistency{Tenant: later.Tenant(), From: proof.From, To: proof.To}
			return nil
		}
	}
	err := fmt.Errorf("this proof joins two checkpoints of one tenant, of the sizes %d and %d; give both", proof.From, proof.To)
	return remedy.GiveBothCheckpoints.For(err)
}
