package verify

import (
	"slices"

	"github.com/deedlog/deedlog/internal/chain"
	"github.com/deedlog/deedlog/internal/format"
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
	config := chain.Config{Tenant: e.Tenant, Trust: d.trust, ChainOnly: true}
	findings, sealKeys := d.capsule.Finish(config, e)
	ofEvent := chain.CheckAlone(config, e)
	for _, f := range ofEvent {
		findings = append(findings, chain.Finding{Reason: chain.InclusionInvalid, Detail: "the seal's event: " + f.Detail})
	}
	for _, f := range findings {
		f.Tenant, f.Seq = e.Tenant, e.Seq
		d.reportLast(f)
	}
	has := func(findings []chain.Finding, reason string) bool {
		return slices.ContainsFunc(findings, func(f chain.Finding) bool { return f.Reason == reason })
	}
	d.trustMayBeWrong = has(findings, chain.SignatureInvalid) && has(ofEvent, chain.EventSigInvalid)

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
