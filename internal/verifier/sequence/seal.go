package sequence

import (
	"crypto/sha256"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
)

// sealRun ends a run, whether or not its seal is right.
func (c *Checker) sealRun(r *run, in *inspection) {
	c.checkSeal(r, in)
	r.sealed = true
	r.trees = nil
	if r.opened != nil {
		c.summary.SealedRuns++
	}
	// An earlier run is kept, or its next event would be taken for part of an unseen run.
	if id := in.event.Run(); id >= c.runs.unseenBelow {
		delete(c.runs.byID, id)
	}
}

// checkSeal checks a seal against the run's steps, as far as they were seen.
func (c *Checker) checkSeal(r *run, in *inspection) {
	e := in.event
	seal, err := in.seal()
	if err != nil {
		c.report(e.Seq, faultf(RunInvalid, "the seal cannot be read: %v", err))
		return
	}
	c.report(e.Seq, c.config.CheckOrigin(seal.Origin))
	c.report(e.Seq, in.envelopeFault)
	if sha256.Sum256(in.envelope.Payload) != e.PayloadHash {
		c.report(e.Seq, Fault{RunInvalid, "payload_hash is not the hash of the seal"})
	}

	tree, suiteFits := r.trees[merkle.SuiteNamed(seal.Suite)]
	openingFits := r.opened == nil || *r.opened == seal.RunMeta
	if seal.Run != e.Run() || !suiteFits || !openingFits {
		c.report(e.Seq, Fault{RunInvalid, "the seal's run, suite, session or source is not this run's"})
	}
	if seal.Count == 0 {
		c.report(e.Seq, Fault{RunInvalid, "the run has no step"})
	}
	if !r.mayHaveLength(seal.Count) {
		c.report(e.Seq, faultf(EventCountMismatch, "the seal counts %d steps, and the run has another number", seal.Count))
	}
	if !r.mayHaveHead(seal.Head) {
		c.report(e.Seq, Fault{ChainHeadMismatch, "the seal's head is not the run's last step"})
	}
	sawEveryStep := r.seen > 0 && r.seen == seal.Count
	if suiteFits && sawEveryStep && seal.Root != tree.Root() {
		c.report(e.Seq, Fault{RootMismatch, "the seal's root is not that of the run's steps"})
	}
}

func (in *inspection) seal() (format.Seal, error) {
	if in.metaErr != nil {
		return format.Seal{}, in.metaErr
	}
	return in.envelope.Seal()
}

// checkEnvelope requires the event key's signature, and that of each pinned seal
// key which the envelope names. It returns those seal keys that are not revoked.
func (c Config) checkEnvelope(envelope *format.Envelope, eventKey format.PublicKey) (sealKeys []format.PublicKey, f Fault) {
	switch {
	case c.Trust == nil:
		return nil, Fault{}
	case eventKey.IsZero():
		return nil, Fault{SignatureInvalid, "the trust file has no key that is valid at the seal's seq"}
	case !envelope.SignedBy(eventKey):
		return nil, faultf(SignatureInvalid, "the seal is not signed by key %s, which is valid at its seq", eventKey.ID())
	}
	for _, pinned := range c.Trust.SealKeys {
		if !envelope.Names(pinned.Key) {
			continue
		}
		if !envelope.SignedBy(pinned.Key) {
			return nil, faultf(SignatureInvalid, "the seal's signature by key %s is not valid", pinned.Key.ID())
		}
		if !c.Trust.Revokes(pinned.Key) {
			sealKeys = append(sealKeys, pinned.Key)
		}
	}
	return sealKeys, Fault{}
}
