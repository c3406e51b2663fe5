package verify

import (
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// parsedOptions is [Options], parsed. What the auditor did not give is nil.
type parsedOptions struct {
	trust       *format.Trust
	fingerprint format.Hash
	checkpoints []*format.Note
	proofs      []format.Proof
	period      *format.Period
	asOf        time.Time
	isAsOfGiven bool
	disclosure  *matcher
}

func parseOptions(opts Options) (p parsedOptions, err error) {
	if opts.Trust != nil {
		p.trust, p.fingerprint, err = format.ParseTrust(usertext.Decode(opts.Trust))
		if err != nil {
			return p, remedy.GetTrustFile.For(fmt.Errorf("the trust file cannot be used: %w", err))
		}
	}
	for i, text := range opts.Checkpoints {
		note, err := sequence.ParseSavedNote(i, text)
		if err != nil {
			return p, err
		}
		p.checkpoints = append(p.checkpoints, note)
	}
	for i, text := range opts.Proofs {
		proof, err := format.ParseProof(usertext.Decode(text))
		if err != nil {
			const form = `It should be one JSON object with "from", "to" and "hashes"`
			return p, fmt.Errorf("proof %d cannot be used: %w\n%s", i+1, err, form)
		}
		p.proofs = append(p.proofs, proof)
	}
	if opts.Disclosure != nil {
		d, err := format.ParseDisclosure(usertext.Decode(opts.Disclosure))
		if err != nil {
			return p, remedy.GetDisclosure.For(fmt.Errorf("the disclosure cannot be used: %w", err))
		}
		p.disclosure = newMatcher(d)
	}
	if opts.Period != "" {
		period, err := format.ParsePeriod(opts.Period)
		if err != nil {
			return p, err
		}
		p.period = &period
	}
	p.isAsOfGiven = opts.AsOf != ""
	p.asOf, err = format.ParseAsOf(opts.AsOf, time.Now())
	return p, err
}
