package forge

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deedlog/deedlog/internal/archive/forger"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A ledger is one tenant's history.
type ledger struct {
	*Recipe
	*Keys
	*forger.Log
	key     string // the name of the event key
	runs    map[uint64]*run
	anchors []anchor
}

type run struct {
	*forger.Run
	meta  format.RunMeta
	steps []uint64 // their seqs
	seal  uint64
}

type anchor struct {
	format.Anchor
	size uint64
}

func day(seq uint64) time.Time { return time.Date(2026, 6, int(seq), 12, 0, 0, 0, time.UTC) }

func (k *Keys) record(r *Recipe, tenant string) *ledger {
	l := &ledger{Recipe: r, Keys: k, Log: forger.NewLog("example", tenant), key: "old", runs: map[uint64]*run{}}
	l.invoice("approve", `{"note":"Zoë","total":12.5}`)
	l.open(merkle.Blake3Keccak256, "s1", 0)
	l.step(2, "prompt", "")
	l.open(merkle.SHA256, "s2", 0)
	l.step(2, "tool_call", "Bash")
	l.step(4, "llm_call", "a-model")
	l.step(2, "tool_result", "Bash")
	l.seal(2)
	l.invoice("reject", `{"by":"someone"}`)
	l.checkpoint(8)
	l.upkeep(format.ActionKeyRotation, format.RotationMeta{Key: Key("next").Public()})
	l.key = "next"
	l.step(4, "tool_call", "Read")
	l.seal(4)
	l.upkeep(format.ActionErasure, format.Erasure{Seqs: format.Ranges{{9, 9}}, Reason: "request"})
	// What JSON libraries get wrong: the order of keys, numbers, and what is escaped.
	l.invoice("pay", `{"":null,"10":[1e+21,100000000000000000000,1e-7,0.1],`+
		`"9":"<\u001f`+"\u007f\u2028"+`>","__proto__":{"a":true},"😀":1,"`+"\ufb33"+`":2}`)
	l.open(merkle.Blake3Keccak256, "s1", 2)
	l.step(16, "prompt", "")
	if r.Authority == "" {
		l.checkpoint(17)
		if r.LostAfter > 0 {
			l.upkeep(format.ActionKeyLoss, format.KeyLossMeta{Key: Key("new-event").Public(), Lost: Key("next").Public()})
		} else {
			l.upkeep(format.ActionHeartbeat, struct{}{})
		}
		l.upkeep(format.ActionHeartbeat, struct{}{})
		return l
	}
	l.anchor(format.AnchorTimestamp, func(note string) any {
		return k.timestamp(edited(r, "token", request{Authority: r.Authority, Note: note, Time: day(18).Unix(), Accuracy: 1}))
	})
	l.anchor(format.AnchorWitness, func(string) any { return struct{}{} })
	l.anchor(format.AnchorEVM, func(string) any { return format.EVMEvidence{Contract: contract, Block: 7} })
	return l
}

func (l *ledger) next() uint64 { return l.Size() + 1 }

// here names a part of the event that is being made.
func (l *ledger) here(what string) string { return fmt.Sprint(what, " ", l.next()) }

// signature is by the first key that the part lists, and empty if it lists none.
func (l *ledger) signature(part, key string, message []byte) format.Base64 {
	for _, name := range edited(l.Recipe, "keys "+part, []string{key}) {
		return Key(name).Sign(message)
	}
	return format.Base64{}
}

// eventFields are what an edit of the part "event" can change.
type eventFields struct {
	Tenant      string      `json:"tenant"`
	Seq         uint64      `json:"seq"`
	OccurredAt  string      `json:"occurred_at"`
	Actor       string      `json:"actor"`
	ActorKind   string      `json:"actor_kind"`
	Action      string      `json:"action"`
	TargetKind  string      `json:"target_kind"`
	TargetID    string      `json:"target_id"`
	PayloadHash format.Hash `json:"payload_hash"`
	PrevHash    format.Hash `json:"prev_hash"`
}

func fieldsOf(e *format.Event) eventFields {
	return eventFields{
		e.Tenant, e.Seq, e.OccurredAt, e.Actor, e.ActorKind, e.Action, e.TargetKind, e.TargetID, e.PayloadHash, e.PrevHash,
	}
}

func (f eventFields) event() *format.Event {
	subject := format.Subject{Actor: f.Actor, ActorKind: f.ActorKind, Action: f.Action, TargetKind: f.TargetKind, TargetID: f.TargetID}
	return &format.Event{
		Tenant:      f.Tenant,
		Seq:         f.Seq,
		OccurredAt:  f.OccurredAt,
		Subject:     subject,
		PayloadHash: f.PayloadHash,
		PrevHash:    f.PrevHash,
	}
}

func (l *ledger) add(subject format.Subject, meta []byte, payload format.Hash) {
	if l.LostAfter > 0 && l.next() > l.LostAfter {
		l.key = "new-event"
	}
	draft := l.Draft(day(l.next()), subject, meta)
	draft.PayloadHash = payload
	part := l.here("event")
	e := edited(l.Recipe, part, fieldsOf(draft)).event()
	e.Meta = l.edit(l.here("meta"), meta)
	e.MetaBlind = arbitrary(l.here("blind"))
	l.Append(e, func(message []byte) []byte { return l.signature(part, l.key, message) })
}

func arbitrary(name string) format.Hash { return sha256.Sum256([]byte(name)) }

func (l *ledger) line(seq uint64) []byte {
	e := *l.Events[seq-1]
	if seq == 9 || slices.Contains(l.Withheld, seq) {
		e = e.Withheld()
	}
	if seq == 9 {
		e.ErasedBy = 14
	}
	return l.edit(fmt.Sprint("line ", seq), e.AppendLine(nil))
}

func (l *ledger) invoice(verb, meta string) {
	subject := format.Subject{Actor: "agent-7", ActorKind: "agent", Action: "invoice." + verb, TargetKind: "invoice", TargetID: "17"}
	l.add(subject, []byte(meta), format.Hash{})
}

func (l *ledger) upkeep(action string, meta any) {
	l.add(format.Upkeep(action), format.Encode(meta), format.Hash{})
}

func (l *ledger) inRun(id uint64, action string, meta []byte, payload format.Hash) {
	l.add(format.RunSubject("agent-7", "agent", action, id), meta, payload)
}

func (l *ledger) open(suite *merkle.Suite, session string, previous uint64) {
	id := l.next()
	meta := edited(l.Recipe, l.here("open"), format.RunMeta{Suite: suite.Name, Session: session, Source: "sdk", Previous: previous})
	l.runs[id] = &run{Run: forger.NewRun(id, suite), meta: meta}
	l.inRun(id, format.ActionRunOpen, format.Encode(meta), format.Hash{})
}

// opening is the content of the step at a seq.
func opening(seq uint64) format.Opening {
	return format.Opening{Salt: arbitrary(fmt.Sprint("salt ", seq)), Data: fmt.Appendf(nil, "the input of event %d", seq)}
}

func (l *ledger) step(id uint64, kind, name string) {
	r := l.runs[id]
	nonce := arbitrary(l.here("nonce"))
	input := opening(l.next())
	step := r.Link(format.Step{
		StepLink: format.StepLink{Kind: kind, Nonce: hex.EncodeToString(nonce[:16])},
		Name:     name,
		Content:  map[string]format.Hash{"input": format.Commit(input.Salt, input.Data)},
	})
	text := l.edit(l.here("step"), format.Encode(step))
	r.steps = append(r.steps, l.next())
	l.inRun(id, format.RunPrefix+kind, text, r.Append(text))
}

// seal signs the statement by itself, since an edit may leave text that package format would not write.
func (l *ledger) seal(id uint64) {
	r := l.runs[id]
	envelope := r.Seal(format.Seal{Origin: l.Origin, RunMeta: r.meta, End: "closed"}).Sign(edKey(l.key))
	payload := l.edit(l.here("statement"), envelope.Payload)
	signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(envelope.PayloadType), envelope.PayloadType, len(payload), payload)
	signature := envelope.Signatures[0]
	envelope.Payload = payload
	envelope.Signatures = nil
	for _, name := range edited(l.Recipe, l.here("keys seal"), strings.Fields(l.key+" "+l.Algorithm)) {
		signature.KeyID = Key(name).Public().ID()
		signature.Sig = Key(name).Sign(signed)
		envelope.Signatures = append(envelope.Signatures, signature)
	}
	r.seal = l.next()
	l.inRun(id, format.ActionRunSeal, format.Encode(format.SealMeta{Envelope: envelope}), sha256.Sum256(payload))
}

func (l *ledger) checkpoint(size uint64) {
	note := l.note(fmt.Sprint(l.next()), size)
	l.upkeep(format.ActionCheckpoint, format.CheckpointMeta{Checkpoint: note, Proof: l.proof(size, l.Size()).Hashes})
}

func (l *ledger) anchor(kind string, evidence func(note string) any) {
	size := l.Size()
	note := l.note(fmt.Sprint(l.next()), size)
	a := format.Anchor{Checkpoint: note, Type: kind, Evidence: format.Encode(evidence(note))}
	l.anchors = append(l.anchors, anchor{a, size})
	subject := format.Upkeep(format.ActionAnchor)
	subject.TargetKind, subject.TargetID = "anchor", kind
	l.add(subject, format.Encode(format.ProvenAnchor{Anchor: a}), format.Hash{})
}

// note signs a checkpoint, which the witnesses see a minute after its last event.
func (l *ledger) note(which string, size uint64) string {
	type text struct {
		Origin string      `json:"origin"`
		Size   uint64      `json:"size"`
		Root   format.Hash `json:"root"`
	}
	c := format.Checkpoint(edited(l.Recipe, "text "+which, text(l.Checkpoint(size))))
	names := strings.Fields("checkpoint " + l.Algorithm)
	if strings.HasPrefix(which, "held") && slices.Contains(l.Renewed, size) {
		names[0] = "new-checkpoint"
	}
	if l.Authority != "" {
		names = append(names, "witness-a", "witness-b")
	}
	unsigned := c.Sign()
	note := unsigned
	for i, name := range edited(l.Recipe, "keys "+which, names) {
		key, err := witnessKey(name)
		if !strings.HasPrefix(name, "witness-") || err != nil {
			note += strings.TrimPrefix(c.Sign(Key(name)), unsigned)
			continue
		}
		at := edited(l.Recipe, "cosigned "+which+" "+name, uint64(day(size).Unix())+60+uint64(i))
		note += cosignature(name, key, unsigned, at)
	}
	return edited(l.Recipe, "note "+which, note)
}

// cosignature returns a witness's line for a note that has no signatures.
func cosignature(name string, key format.WitnessKey, unsigned string, at uint64) string {
	keyID := Hex(strings.Split(key.String(), "+")[1])
	message := fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", at, strings.TrimSuffix(unsigned, "\n"))
	line := slices.Concat(keyID, binary.BigEndian.AppendUint64(nil, at), Key(name).Sign(message))
	return "— " + key.Name() + " " + base64.StdEncoding.EncodeToString(line) + "\n"
}

func (l *ledger) proof(from, to uint64) format.Proof { return Must(l.Proof(from, to)) }
