package format

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "urn:deedlog:run:v1"
)

// A Seal is the signed summary of a finished run.
type Seal struct {
	Origin string `json:"origin"`
	Run    uint64 `json:"run"`
	RunMeta
	Count uint64 `json:"count"`
	Head  Hash   `json:"head"` // the last leaf
	End   string `json:"end"`
	Root  Hash   `json:"-"` // carried as the statement's subject
}

type statement struct {
	Type          string     `json:"_type"`
	Subject       [1]subject `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     Seal       `json:"predicate"`
}

type subject struct {
	Name   string `json:"name"`
	Digest struct {
		Root Hash `json:"deedlogRunRoot"`
	} `json:"digest"`
}

func (s Seal) statement() statement {
	sub := subject{Name: fmt.Sprintf("%s/run/%d", s.Origin, s.Run)}
	sub.Digest.Root = s.Root
	return statement{Type: statementType, Subject: [1]subject{sub}, PredicateType: predicateType, Predicate: s}
}

// SealMeta is the meta of run.seal.
type SealMeta struct {
	Envelope Envelope `json:"envelope"`
}

// An Envelope is a DSSE envelope.
type Envelope struct {
	Payload     Base64             `json:"payload"`
	PayloadType string             `json:"payloadType"`
	Signatures  envelopeSignatures `json:"signatures"`
}

type envelopeSignatures []envelopeSignature

// UnmarshalJSON bounds the work that an envelope can ask for: each signature hashes the payload anew.
func (s *envelopeSignatures) UnmarshalJSON(text []byte) error {
	var all []envelopeSignature
	if err := json.Unmarshal(text, &all); err != nil {
		return err
	}
	if len(all) > 100 {
		return errors.New("there are more than 100")
	}
	*s = all
	return nil
}

type envelopeSignature struct {
	KeyID string `json:"keyid"`
	Sig   Base64 `json:"sig"`
}

// pae is DSSE's pre-authentication encoding: the bytes that are signed.
func (e *Envelope) pae() []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), []byte(e.Payload))
}

// Sign returns the seal as an in-toto statement in an envelope.
func (s Seal) Sign(eventKey PrivateKey, sealKeys ...Signer) Envelope {
	e := Envelope{Payload: Encode(s.statement()), PayloadType: payloadType}
	for _, key := range append([]Signer{eventKey}, sealKeys...) {
		e.Signatures = append(e.Signatures, envelopeSignature{key.Public().ID(), key.Sign(e.pae())})
	}
	return e
}

// Names reports whether one of the signatures claims to be key's.
func (e *Envelope) Names(key PublicKey) bool {
	id := key.ID()
	return slices.ContainsFunc(e.Signatures, func(s envelopeSignature) bool { return s.KeyID == id })
}

// SignedBy reports whether one of the signatures is key's, whatever its keyid.
func (e *Envelope) SignedBy(key PublicKey) bool {
	message := e.pae()
	return slices.ContainsFunc(e.Signatures, func(s envelopeSignature) bool { return key.Verify(message, s.Sig) })
}

// Seal parses the payload. It checks no signature.
func (e *Envelope) Seal() (Seal, error) {
	if e.PayloadType != payloadType {
		return Seal{}, fmt.Errorf("unknown payload type %.80q", e.PayloadType)
	}
	var st statement
	if err := decodeExact(e.Payload, &st); err != nil {
		return Seal{}, err
	}
	seal := st.Predicate
	seal.Root = st.Subject[0].Digest.Root
	st.Predicate = seal
	if st != seal.statement() {
		return Seal{}, errors.New("its type or subject is not that of a seal for this run")
	}
	return seal, nil
}
