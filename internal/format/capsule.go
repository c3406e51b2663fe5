package format

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// The versions of the two files that prove one run and one event.
const (
	CapsuleFormat   = "deedlog.capsule.v1"
	InclusionFormat = "deedlog.inclusion.v1"
)

// A Capsule is the portable proof of one run.
type Capsule struct {
	Envelope jsontext.Value `json:"envelope"`
	Format   string         `json:"format"`
	Log      LogProof       `json:"log"`
	Steps    []CapsuleStep  `json:"steps"`
}

// A CapsuleStep is a leaf of the run's tree, with its step unless that is
// withheld or erased.
type CapsuleStep struct {
	Leaf Hash           `json:"leaf"`
	Step jsontext.Value `json:"step,omitzero"`
}

// ParseCapsuleStep parses one element of a capsule's steps, in any layout.
func ParseCapsuleStep(text []byte) (CapsuleStep, error) {
	var s CapsuleStep
	if err := DecodeRelaid(text, &s); err != nil {
		return s, err
	}
	if s.Step != nil && s.Step.Kind() != '{' {
		return s, errors.New(`"step" is not an object`)
	}
	return s, nil
}

// File returns the capsule with the envelope first, so that a verifier can check
// the steps as it reads them, and with one step on a line.
func (c Capsule) File() []byte {
	b := fmt.Appendf(nil, "{\"envelope\":%s,\n\"format\":%q,\n\"log\":%s,\n\"steps\":[", c.Envelope, c.Format, Encode(c.Log))
	return appendLines(b, c.Steps)
}

// appendLines ends a file with the elements of its last member, a list.
func appendLines[T any](b []byte, steps []T) []byte {
	for i, step := range steps {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(append(b, '\n'), Encode(step)...)
	}
	return append(b, "\n]}\n"...)
}

// EnvelopeOf returns the envelope in the meta of a run.seal as it is spelled
// there, or null.
func EnvelopeOf(meta []byte) jsontext.Value {
	seal := struct {
		Envelope jsontext.Value `json:"envelope"`
	}{jsontext.Value("null")}
	_ = DecodeMeta(meta, &seal) // any other meta has no envelope
	return seal.Envelope
}

// An Inclusion is the portable proof of one event.
type Inclusion struct {
	Format string   `json:"format"`
	Log    LogProof `json:"log"`
	// Erasure is the audit.erasure that the event's erased_by names, under the
	// same checkpoint.
	Erasure *Included `json:"erasure,omitzero"`
}

// Included is an archive line, with its inclusion proof at index seq-1.
type Included struct {
	Event jsontext.Value `json:"event"`
	Proof []Hash         `json:"proof"`
}

// Parse parses the event.
func (in Included) Parse() (*Event, error) {
	e, exact, err := ParseLine(append(in.Event.Clone(), '\n'))
	if err != nil {
		return nil, fmt.Errorf("its event: %w", err)
	}
	if !exact {
		return nil, errors.New("its event: it has an unknown field")
	}
	return e, nil
}

// A LogProof shows that an event is in the log that a checkpoint, its cover, names.
type LogProof struct {
	Included   `json:",inline"`
	Checkpoint string         `json:"checkpoint"`
	Anchors    []ProvenAnchor `json:"anchors"`
}
