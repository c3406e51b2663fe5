package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
)

// guessLine is the quick way to parse a usual line: one that has its meta, and no escape in
// a clear field. It cuts where the members should be and checks no syntax, so the guess counts
// only if it encodes to the very same bytes. Then [parseLine] gives the same event.
func guessLine(text []byte) (e *Event, ok bool) {
	// Meta is checked alone, and a longer line could nest it just past the JSON library's limit.
	const maxLine = 16 << 10
	end := bytes.Index(text, []byte(`,"meta_blind":"`))
	if end < 0 || len(text) > maxLine {
		return nil, false
	}
	rest := text[:end]
	// next returns what stands between a member's name and the next such byte.
	next := func(name string, stop byte) []byte {
		value := rest[min(len(name), len(rest)):]
		if i := bytes.IndexByte(value, stop); i >= 0 {
			value, rest = value[:i], value[i+1:]
		}
		return value
	}
	hash := func(name string) (h Hash) {
		if digits := next(name, '"'); len(digits) == 2*len(h) {
			_, _ = hex.Decode(h[:], digits)
		}
		return h
	}
	e = new(Event)
	e.Action, e.Actor, e.ActorKind = string(next(`{"action":"`, '"')), string(next(`,"actor":"`, '"')), string(next(`,"actor_kind":"`, '"'))
	e.Hash = hash(`,"hash":"`)
	meta := bytes.TrimPrefix(rest, []byte(`,"meta":`))
	rest = text[end:]
	e.MetaBlind, e.OccurredAt = hash(`,"meta_blind":"`), string(next(`,"occurred_at":"`, '"'))
	e.PayloadHash, e.PrevHash = hash(`,"payload_hash":"`), hash(`,"prev_hash":"`)
	e.Seq, _ = strconv.ParseUint(string(next(`,"seq":`, ',')), 10, 64)
	e.Sig, _ = base64.StdEncoding.AppendDecode([]byte{}, next(`"sig":"`, '"'))
	e.TargetID, e.TargetKind, e.Tenant = string(next(`,"target_id":"`, '"')), string(next(`,"target_kind":"`, '"')), string(next(`,"tenant":"`, '"'))

	var err error
	if e.Meta, err = canonical(meta); err != nil || e.Meta[0] != '{' || e.checkFields() != nil {
		return nil, false
	}
	return e, e.encodesTo(text)
}
