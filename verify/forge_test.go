package verify_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/deedlog/deedlog/internal/archive/forger"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

func newKey(seed byte) format.PrivateKey {
	return format.PrivateKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, 32)))
}

var oldKey, nextKey, checkpointKey, strangerKey = newKey(1), newKey(2), newKey(3), newKey(4)

// A forge holds every key, and writes this history, one event a day from 1 June:
//
//	1 invoice.approve   5 run.tool_result    9 audit.key_rotation
//	2 run.open          6 run.seal          10 invoice.pay
//	3 run.prompt        7 invoice.reject    11 audit.erasure, of 7
//	4 run.tool_call     8 audit.checkpoint  12 audit.heartbeat
//
// Each hook changes one thing, and all that follows from it is signed properly.
type forge struct {
	tenant   string
	suite    *merkle.Suite
	step     func(*format.Step)
	seal     func(*format.Seal, *format.PrivateKey)
	note     func(*format.CheckpointMeta)
	event    func(*format.Event, *format.PrivateKey) // before it is hashed
	signed   func(*format.Event)
	manifest func(*format.Manifest, *format.PrivateKey)

	log    *forger.Log
	events []*format.Event // the log's, once it is built
	key    format.PrivateKey
}

func at[T any](seq uint64, change func(*format.Event, T)) func(*format.Event, T) {
	return func(e *format.Event, v T) {
		if e.Seq == seq {
			change(e, v)
		}
	}
}

// eventAt changes one event before it is hashed and signed.
func eventAt(seq uint64, change func(*format.Event)) forge {
	return forge{event: at(seq, func(e *format.Event, _ *format.PrivateKey) { change(e) })}
}

func (f *forge) origin() string { return "example/" + f.tenant }

func (f *forge) add(subject format.Subject, meta []byte, payload format.Hash) *format.Event {
	seq := f.log.Size() + 1
	e := f.log.Draft(time.Date(2026, 6, int(seq), 12, 0, 0, 0, time.UTC), subject, meta)
	e.MetaBlind, e.PayloadHash = format.Hash{byte(seq)}, payload
	key := f.key
	if f.event != nil {
		f.event(e, &key)
	}
	f.log.Append(e, key.Sign)
	return e
}

func (f *forge) addRun() {
	subject := func(action string) format.Subject { return format.RunSubject("agent-7", "agent", action, 2) }
	meta := format.RunMeta{Suite: f.suite.Name, Session: "s1", Source: "sdk"}
	f.add(subject(format.ActionRunOpen), format.Encode(meta), format.Hash{})
	steps := forger.NewRun(2, f.suite)
	for i, kind := range []string{"prompt", "tool_call", "tool_result"} {
		step := steps.Link(format.Step{StepLink: format.StepLink{Kind: kind, Nonce: strings.Repeat("b0", 16)}})
		if f.step != nil && i == 1 {
			f.step(&step)
		}
		text := format.Encode(step)
		f.add(subject(format.RunPrefix+kind), text, steps.Append(text))
	}
	seal, key := steps.Seal(format.Seal{Origin: f.origin(), RunMeta: meta, End: "closed"}), f.key
	if f.seal != nil {
		f.seal(&seal, &key)
	}
	envelope := seal.Sign(key)
	f.add(subject(format.ActionRunSeal), format.Encode(format.SealMeta{Envelope: envelope}), sha256.Sum256(envelope.Payload))
}

func withhold(e *format.Event) { *e = e.Withheld() }

// build writes the history.
func (f forge) build() *forge {
	if f.tenant == "" {
		f.tenant = "acme"
	}
	if f.suite == nil {
		f.suite = merkle.Blake3Keccak256
	}
	f.key, f.log = oldKey, forger.NewLog("example", f.tenant)
	invoice := func(action string) *format.Event {
		return f.add(format.Subject{Actor: "agent-7", ActorKind: "agent", Action: action, TargetKind: "invoice", TargetID: "17"},
			[]byte(`{"note":"Zoë","total":12.5}`), format.Hash{})
	}
	upkeep := func(action string, meta any) { f.add(format.Upkeep(action), format.Encode(meta), format.Hash{}) }

	invoice("invoice.approve")
	f.addRun()
	erased := invoice("invoice.reject")
	withhold(erased)
	erased.ErasedBy = 11
	note := format.CheckpointMeta{Checkpoint: string(f.checkpoint(6)), Proof: f.proof(6, 7).Hashes}
	if f.note != nil {
		f.note(&note)
	}
	upkeep(format.ActionCheckpoint, note)
	upkeep(format.ActionKeyRotation, format.RotationMeta{Key: nextKey.Public()})
	f.key = nextKey
	invoice("invoice.pay")
	upkeep(format.ActionErasure, format.Erasure{Seqs: [][2]uint64{{7, 7}}, Reason: "request"})
	upkeep(format.ActionHeartbeat, struct{}{})
	f.events = f.log.Events
	for _, e := range f.events {
		if f.signed != nil {
			f.signed(e)
		}
	}
	return &f
}

func (f *forge) state(size uint64) format.Checkpoint { return f.log.Checkpoint(size) }

func (f *forge) checkpoint(size uint64) []byte { return []byte(f.state(size).Sign(checkpointKey)) }

func (f *forge) tree() merkle.Tree { return f.log.Tree() }

func (f *forge) proof(from, to uint64) format.Proof { return Must(f.log.Proof(from, to)) }

// export writes a range in segments of four, under a cover of this size.
func (f *forge) export(from, to, cover uint64) fstest.MapFS {
	files := fstest.MapFS{}
	for events := range slices.Chunk(f.events[from-1:to], 4) {
		var text []byte
		for _, e := range events {
			text = e.AppendLine(text)
		}
		span := format.Span{From: from, To: from + uint64(len(events)) - 1}
		m := f.log.Manifest(span, text)
		if span.To == to {
			if m.Cover, m.Proofs = string(f.checkpoint(cover)), []format.Proof{}; cover > to {
				m.Proofs = append(m.Proofs, f.proof(to, cover))
			}
		}
		key := nextKey
		if f.manifest != nil {
			f.manifest(&m, &key)
		}
		files[f.tenant+"/"+span.EventsFile()] = &fstest.MapFile{Data: text}
		files[f.tenant+"/"+span.ManifestFile()] = &fstest.MapFile{Data: m.Sign(key)}
		from = span.To + 1
	}
	return files
}

func (f *forge) whole() fstest.MapFS { return f.export(1, 12, 12) }

func honest() *forge { return forge{}.build() }

func trustFile(change func(*format.Trust)) []byte {
	trust := format.Trust{
		Format: format.TrustFormat, Ledger: "example",
		EventKeys:      []format.EventKey{{Key: oldKey.Public(), LastSeq: map[string]uint64{"acme": 9, "beta": 9}}, {Key: nextKey.Public()}},
		CheckpointKeys: []format.CheckpointKey{{Key: checkpointKey.Public()}},
	}
	if change != nil {
		change(&trust)
	}
	return format.Encode(trust)
}

func trusting(checkpoints ...[]byte) verify.Options {
	return verify.Options{Trust: trustFile(nil), Checkpoints: checkpoints}
}

// The files of a whole export.
var (
	events1, manifest1 = segmentFiles(1, 4)
	events2, manifest2 = segmentFiles(5, 8)
	events3, manifest3 = segmentFiles(9, 12)
)

func segmentFiles(from, to uint64) (events, manifest string) {
	span := format.Span{From: from, To: to}
	return "acme/" + span.EventsFile(), "acme/" + span.ManifestFile()
}

// edited returns files with the first old in one of them replaced.
func edited(files fstest.MapFS, name, old, replacement string) fstest.MapFS {
	if !bytes.Contains(files[name].Data, []byte(old)) {
		panic(fmt.Sprintf("%s has no %q", name, old))
	}
	files = maps.Clone(files)
	files[name] = &fstest.MapFile{Data: bytes.Replace(files[name].Data, []byte(old), []byte(replacement), 1)}
	return files
}

func without(files fstest.MapFS, names ...string) fstest.MapFS {
	files = maps.Clone(files)
	for _, name := range names {
		delete(files, name)
	}
	return files
}

func run(t *testing.T, files fstest.MapFS, opts verify.Options) *verify.Report {
	t.Helper()
	report, err := verify.FS(t.Context(), files, opts)
	OK(t, err)
	return report
}

// found lists a report's findings as "reason@seq".
func found(r *verify.Report) string {
	var list []string
	for _, f := range r.Findings {
		list = append(list, strings.TrimSuffix(fmt.Sprintf("%s@%d-%d", f.Reason, f.Seq, f.ToSeq), "-0"))
	}
	return strings.Join(list, " ")
}
