package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// readSteps checks a capsule's steps against the seal in its envelope, one at a time as they are read.
func (d *document) readSteps(dec *jsontext.Decoder) error {
	var envelope jsontext.Value
	if err := format.DecodeRelaid(d.members["envelope"], &envelope); err != nil {
		return fmt.Errorf("its envelope: %w", err)
	}
	d.capsule = sequence.NewCapsule(envelope)
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '[' {
		return errors.New("its steps are not a list")
	}
	seal := d.capsule.Seal
	match := d.disclosure.of(format.TenantOf(seal.Origin))
	match.sawPlace(seal.Run, 0)
	for index := 0; dec.PeekKind() != ']'; index++ {
		step, err := readStep(dec)
		if err != nil {
			return fmt.Errorf("step %d: %w", index, err)
		}
		disclosed := match.sawStep(seal.Run, step.Leaf)
		d.capsule.Add(step, disclosed)
		if step.Step != nil && len(d.shown) < maxShown {
			d.shown = append(d.shown, []byte(step.Step))
		}
		d.in.allow(dec, format.MaxLine)
	}
	match.sawSeal(seal)
	_, err := dec.ReadToken()
	return format.Plain(err)
}

func readStep(dec *jsontext.Decoder) (format.CapsuleStep, error) {
	value, err := dec.ReadValue()
	if err != nil {
		return format.CapsuleStep{}, format.Plain(err)
	}
	return format.ParseCapsuleStep(value)
}

// checkCapsule returns an error if the capsule is malformed.
func (d *document) checkCapsule(r *Report) error {
	var file format.Capsule
	if err := d.decode(&file, format.CapsuleFormat); err != nil {
		return err
	}
	e, err := file.Log.Parse()
	if err != nil {
		return err
	}
	config := sequence.Config{Tenant: e.Tenant, Trust: d.trust, ChainOnly: true}
	ofRun, sealKeys := d.capsule.Finish(config, e)
	for _, f := range ofRun {
		f.Tenant, f.Seq = e.Tenant, e.Seq
		d.reportLast(f)
	}
	ofEvent := sequence.CheckAlone(config, e)
	for _, f := range ofEvent {
		d.reportf(e.Tenant, e.Seq, sequence.InclusionInvalid, "the seal's event: %s", f.Detail)
	}
	d.trustMayBeWrong = hasReason(ofRun, sequence.SignatureInvalid) && hasReason(ofEvent, sequence.EventSigInvalid)
	d.provenance.sawOrigin(d.capsule.Seal.Origin, e.Tenant)
	d.provenance.isSigned = !d.trustMayBeWrong
	if d.trustMayBeWrong {
		d.provenance.unsignedSeals++
	}

	counts := Range{Withheld: d.capsule.Withheld.Count(), SealedRuns: 1}
	d.checkLog(r, config, e, file.Log, counts)
	r.Event.Meta = nil
	seal := d.capsule.Seal
	r.Run = &Run{
		ID:       seal.Run,
		Session:  seal.Session,
		Source:   seal.Source,
		Suite:    seal.Suite,
		Previous: seal.Previous,
		End:      seal.End,
		Steps:    seal.Count,
		Withheld: d.capsule.Withheld,
		Shown:    d.shown,
		SealKeys: keyIDs(sealKeys),
	}
	return nil
}

func hasReason(findings []sequence.Finding, reason string) bool {
	return slices.ContainsFunc(findings, func(f sequence.Finding) bool { return f.Reason == reason })
}

func keyIDs(keys []format.PublicKey) []string {
	list := make([]string, len(keys))
	for i, key := range keys {
		list[i] = key.ID()
	}
	return list
}
