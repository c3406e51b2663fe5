package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxLine bounds an archive line and a manifest. The longest event that the
// limits allow is a tenth of it.
const MaxLine = 1 << 20

// AppendLine appends the event's archive line, LF included. The members are
// written in canonical order, which saves sorting them for every event.
func (e *Event) AppendLine(b []byte) []byte {
	b = appendText(b, `{"action":`, e.Action)
	b = appendText(b, `,"actor":`, e.Actor)
	b = appendText(b, `,"actor_kind":`, e.ActorKind)
	if e.ErasedBy != 0 {
		b = strconv.AppendUint(append(b, `,"erased_by":`...), e.ErasedBy, 10)
	}
	b = appendHash(b, `,"hash":`, e.Hash)
	if e.Meta != nil {
		b = append(append(b, `,"meta":`...), e.Meta...)
		b = appendHash(b, `,"meta_blind":`, e.MetaBlind)
	} else {
		b = appendHash(b, `,"meta_digest":`, e.KeptDigest)
	}
	b = appendText(b, `,"occurred_at":`, e.OccurredAt)
	b = appendHash(b, `,"payload_hash":`, e.PayloadHash)
	b = appendHash(b, `,"prev_hash":`, e.PrevHash)
	b = strconv.AppendUint(append(b, `,"seq":`...), e.Seq, 10)
	b = base64.StdEncoding.AppendEncode(append(b, `,"sig":"`...), e.Sig)
	b = appendText(b, `","target_id":`, e.TargetID)
	b = appendText(b, `,"target_kind":`, e.TargetKind)
	b = appendText(b, `,"tenant":`, e.Tenant)
	return append(b, "}\n"...)
}

func appendText(b []byte, member, value string) []byte {
	// Only a damaged database holds invalid UTF-8. It is written as U+FFFD,
	// and the line's hash then fails.
	b, _ = jsontext.AppendQuote(append(b, member...), value)
	return b
}

func appendHash(b []byte, member string, h Hash) []byte {
	b = append(append(b, member...), '"')
	return append(hex.AppendEncode(b, h[:]), '"')
}

// line is an archive line as parsed. A nil member was absent or null.
type line struct {
	Action      *string        `json:"action"`
	Actor       *string        `json:"actor"`
	ActorKind   *string        `json:"actor_kind"`
	ErasedBy    *uint64        `json:"erased_by"`
	Hash        *Hash          `json:"hash"`
	Meta        jsontext.Value `json:"meta"`
	MetaBlind   *Hash          `json:"meta_blind"`
	MetaDigest  *Hash          `json:"meta_digest"`
	OccurredAt  *string        `json:"occurred_at"`
	PayloadHash *Hash          `json:"payload_hash"`
	PrevHash    *Hash          `json:"prev_hash"`
	Seq         *uint64        `json:"seq"`
	Sig         *Base64        `json:"sig"`
	TargetID    *string        `json:"target_id"`
	TargetKind  *string        `json:"target_kind"`
	Tenant      *string        `json:"tenant"`
}

// ParseLine parses an archive line, LF included. It fails unless every field is
// there and well typed. exact says whether the event encodes to the same bytes.
func ParseLine(text []byte) (e *Event, exact bool, err error) {
	if e, ok := parseLineFast(text); ok {
		return e, true, nil
	}
	return parseLine(text)
}

func parseLine(text []byte) (e *Event, exact bool, err error) {
	var l line
	if err := json.Unmarshal(text, &l); err != nil {
		return nil, false, Plain(err)
	}
	e, err = l.event()
	if err != nil {
		return nil, false, err
	}
	return e, e.encodesTo(text), nil
}

func (e *Event) encodesTo(text []byte) bool {
	return bytes.Equal(e.AppendLine(make([]byte, 0, len(text))), text)
}

func (l *line) event() (*Event, error) {
	var err error
	e := &Event{
		Tenant:     required(l.Tenant, "tenant", &err),
		Seq:        required(l.Seq, "seq", &err),
		OccurredAt: required(l.OccurredAt, "occurred_at", &err),
		Subject: Subject{
			Actor:      required(l.Actor, "actor", &err),
			ActorKind:  required(l.ActorKind, "actor_kind", &err),
			Action:     required(l.Action, "action", &err),
			TargetKind: required(l.TargetKind, "target_kind", &err),
			TargetID:   required(l.TargetID, "target_id", &err),
		},
		PayloadHash: required(l.PayloadHash, "payload_hash", &err),
		PrevHash:    required(l.PrevHash, "prev_hash", &err),
		Hash:        required(l.Hash, "hash", &err),
		Sig:         required(l.Sig, "sig", &err),
	}
	if err != nil {
		return nil, err
	}
	if err := e.checkFields(); err != nil {
		return nil, err
	}
	return e, l.readMeta(e)
}

func (e *Event) checkFields() error {
	if e.Seq < 1 || e.Seq > MaxSeq {
		return errors.New("seq is out of range")
	}
	if _, err := ParseTimestamp(e.OccurredAt); err != nil {
		return fmt.Errorf("occurred_at: %w", err)
	}
	return checkActorKind(e.ActorKind)
}

// readMeta gives e the line's meta, or the digest that stands in for it.
func (l *line) readMeta(e *Event) (err error) {
	hasMeta := l.Meta.Kind() == '{' && l.MetaBlind != nil && l.MetaDigest == nil && l.ErasedBy == nil
	if hasMeta {
		e.MetaBlind = *l.MetaBlind
		e.Meta, err = canonical(l.Meta)
		return err
	}
	hasDigest := l.Meta == nil && l.MetaBlind == nil && l.MetaDigest != nil
	if !hasDigest {
		return errors.New("a line has either a meta object and meta_blind, or meta_digest and perhaps erased_by")
	}
	e.KeptDigest = *l.MetaDigest
	if l.ErasedBy == nil {
		return nil
	}
	e.ErasedBy = *l.ErasedBy
	if e.ErasedBy <= e.Seq || e.ErasedBy > MaxSeq {
		return errors.New("erased_by does not point to a later event")
	}
	return nil
}
