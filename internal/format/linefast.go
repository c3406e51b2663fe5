package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
)

// parseLineFast is the quick way to parse the most common line: one that has its meta, and no escape
// in a clear field. It cuts where the members should be and checks no syntax, so its guess counts
// only if it encodes to the very same bytes. Then [parseLine] gives the same event.
func parseLineFast(text []byte) (e *Event, ok bool) {
	// Meta is checked alone, and a longer line could nest it just past the JSON library's limit.
	const maxLine = 16 << 10
	metaEnd := bytes.Index(text, []byte(`,"meta_blind":"`))
	if metaEnd < 0 || len(text) > maxLine {
		return nil, false
	}
	e = new(Event)

	before := lineCutter{text[:metaEnd]}
	e.Action = before.text(`{"action":"`)
	e.Actor = before.text(`,"actor":"`)
	e.ActorKind = before.text(`,"actor_kind":"`)
	e.Hash = before.hash(`,"hash":"`)
	meta := bytes.TrimPrefix(before.rest, []byte(`,"meta":`))

	after := lineCutter{text[metaEnd:]}
	e.MetaBlind = after.hash(`,"meta_blind":"`)
	e.OccurredAt = after.text(`,"occurred_at":"`)
	e.PayloadHash = after.hash(`,"payload_hash":"`)
	e.PrevHash = after.hash(`,"prev_hash":"`)
	e.Seq, _ = strconv.ParseUint(string(after.cut(`,"seq":`, ',')), 10, 64)
	e.Sig, _ = base64.StdEncoding.AppendDecode([]byte{}, after.cut(`"sig":"`, '"'))
	e.TargetID = after.text(`,"target_id":"`)
	e.TargetKind = after.text(`,"target_kind":"`)
	e.Tenant = after.text(`,"tenant":"`)

	var err error
	e.Meta, err = canonical(meta)
	if err != nil || e.Meta[0] != '{' {
		return nil, false
	}
	if err := e.checkFields(); err != nil {
		return nil, false
	}
	return e, e.encodesTo(text)
}

// A lineCutter takes values from the start of a line. It reports no error: a wrong value fails to encode to that line.
type lineCutter struct{ rest []byte }

// cut skips as many bytes as prefix has, and returns what stands before the next stop.
func (c *lineCutter) cut(prefix string, stop byte) []byte {
	value := c.rest[min(len(prefix), len(c.rest)):]
	end := bytes.IndexByte(value, stop)
	if end < 0 {
		return value
	}
	c.rest = value[end+1:]
	return value[:end]
}

func (c *lineCutter) text(prefix string) string { return string(c.cut(prefix, '"')) }

func (c *lineCutter) hash(prefix string) (h Hash) {
	digits := c.cut(prefix, '"')
	if len(digits) == 2*len(h) {
		_, _ = hex.Decode(h[:], digits)
	}
	return h
}
