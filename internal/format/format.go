// Package format defines the bytes of deedlog's evidence. It does no I/O, and
// docs/spec/format.md is its specification.
//
// Each kind of thing is tied by hashes to the one before it:
//
//   - An [Event] holds the hash of the event before, and is signed by the event key.
//     It commits to its meta through a blinded digest, so that the meta can be
//     withheld or erased and the chain still holds.
//   - A [Step] is the meta of an event, and a leaf of its run's tree. It holds only
//     commitments to content, which a [Disclosure] opens. A [Seal] signs the run's root.
//   - A [Checkpoint] signs the root of the tree of a tenant's events, and an [Anchor]
//     shows that someone outside has seen it.
//   - A [Manifest] signs one file of an archive, and a [Package] the documents beside
//     an archive. A [Capsule] proves one run, and an [Inclusion] one event.
//   - [Trust] lists the keys against which all of this is checked.
//
// Two rules hold throughout. Each preimage has one function, which the writer and the
// verifier share. And each value has one accepted spelling, which most parsers enforce
// by encoding what they have read and comparing the bytes: {"a":1} is accepted where
// {"a":1.0} and {"a": 1} are not.
//
// jsonfast.go and linefast.go are shortcuts for the most common input. They decline
// anything else, which then goes to the JSON library, and fuzz tests compare the two.
package format

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/merkle"
)

// A Hash is 32 bytes, written as lowercase hex.
type Hash = merkle.Hash

// MaxSeq is the largest integer that every JSON implementation keeps exact.
const MaxSeq = 1 << 53

// Base64 is bytes that are written as padded standard base64 and nothing else.
type Base64 []byte

// MarshalText implements [encoding.TextMarshaler].
func (b Base64) MarshalText() ([]byte, error) { return base64.StdEncoding.AppendEncode(nil, b), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Base64) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.Strict().AppendDecode(Base64{}, text)
	if err != nil || bytes.ContainsAny(text, "\r\n") {
		return errors.New("want padded standard base64")
	}
	*b = raw
	return nil
}

// hashes is a list in which null does not pass for the zero hash.
type hashes []Hash

func (hs *hashes) UnmarshalJSON(text []byte) error {
	var list []*Hash
	if err := json.Unmarshal(text, &list); err != nil || list == nil {
		return err
	}
	*hs = make(hashes, len(list))
	for i, h := range list {
		if h == nil {
			return errors.New("null is not a hash")
		}
		(*hs)[i] = *h
	}
	return nil
}

// appendSized appends x behind its length, as four bytes. The specification calls that lp(x).
func appendSized[T string | []byte](b []byte, x T) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(x))), x...)
}

// preimage returns a domain and a body, each behind its length.
func preimage[T string | []byte](domain string, body T) []byte {
	return appendSized(appendSized(nil, domain), body)
}
