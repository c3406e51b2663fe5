package verify

import (
	"fmt"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/remedy"
	"github.com/deedlog/deedlog/internal/sys/usertext"
	"github.com/deedlog/deedlog/internal/verifier/sequence"
)

// held is [Options], parsed.
type held struct {
	trust       *format.Trust
	fingerprint format.Hash
	checkpoints []*format.Note
	proofs      []format.Proof
	period      *format.Period
	asOf        time.Time
	disclosure  *matcher
}

func parseOptions(opts Options) (h held, err error) {
	if opts.Trust != nil {
		if h.trust, h.fingerprint, err = format.ParseTrust(usertext.Decode(opts.Trust)); err != nil {
			return held{}, remedy.GetTrustFile.For(fmt.Errorf("the trust file cannot be used: %w", err))
		}
	}
	for i, text := range opts.Checkpoints {
		note, err := sequence.ParseSavedNote(i, text)
		if err != nil {
			return held{}, err
		}
		h.checkpoints = append(h.checkpoints, note)
	}
	for i, text := range opts.Proofs {
		proof, err := format.ParseProof(usertext.Decode(text))
		if err != nil {
			return held{}, fmt.Errorf("proof %d cannot be used: %w\nIt should be one JSON object with \"from\", \"to\" and \"hashes\"", i+1, err)
		}
		h.proofs = append(h.proofs, proof)
	}
	if opts.Disclosure != nil {
		d, err := format.ParseDisclosure(usertext.Decode(opts.Disclosure))
		if err != nil {
			return held{}, remedy.GetDisclosure.For(fmt.Errorf("the disclosure cannot be used: %w", err))
		}
		h.disclosure = newMatcher(d)
	}
	if opts.Period != "" {
		period, err := format.ParsePeriod(opts.Period)
		if err != nil {
			return held{}, err
		}
		h.period = &period
	}
	if h.asOf, err = format.ParseAsOf(opts.AsOf, time.Now()); err != nil {
		return held{}, err
	}
	return h, nil
}
