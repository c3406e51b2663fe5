package verify

import (
	"slices"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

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
	findings, sealKeys := d.capsule.Finish(config, e)
	ofEvent := sequence.CheckAlone(config, e)
	for _, f := range ofEvent {
		findings = append(findings, sequence.Finding{Reason: sequence.InclusionInvalid, Detail: "the seal's event: " + f.Detail})
	}
	for _, f := range findings {
		f.Tenant, f.Seq = e.Tenant, e.Seq
		d.reportLast(f)
	}
	has := func(findings []sequence.Finding, reason string) bool {
		return slices.ContainsFunc(findings, func(f sequence.Finding) bool { return f.Reason == reason })
	}
	d.trustMayBeWrong = has(findings, sequence.SignatureInvalid) && has(ofEvent, sequence.EventSigInvalid)

	seal := d.capsule.Seal
	d.checkLog(r, config, e, file.Log, Range{Withheld: d.capsule.Withheld.Count(), SealedRuns: 1})
	r.Event.Meta = nil
	r.Run = &Run{
		ID: seal.Run, Session: seal.Session, Source: seal.Source, Suite: seal.Suite, Previous: seal.Previous, End: seal.End,
		Steps: seal.Count, Withheld: d.capsule.Withheld, Shown: d.shown, SealKeys: ids(sealKeys),
	}
	return nil
}

func ids(keys []format.PublicKey) []string {
	list := make([]string, len(keys))
	for i, key := range keys {
		list[i] = key.ID()
	}
	return list
}
