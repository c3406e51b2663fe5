package format_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/verify"
)

var honestParts = sync.OnceValue(func() map[string]string {
	byName := map[string]string{}
	_, files := forge.NewKeys().Build(forge.Recipe{
		Kind: verify.Package, Algorithm: format.ECDSAP256, Authority: "p256", To: 17, Cover: 20, Proofs: [][2]uint64{{3, 20}}, Disclosed: []uint64{5, 7},
		Edit: func(part string, text []byte) []byte { byName[part] = string(text); return text },
	})
	for name, text := range files {
		byName[name] = string(text)
	}
	return byName
})

// honest returns the parts of a package and of what its auditor holds, by how their names start.
func honest(f *testing.F, start string) (parts []string) {
	byName := honestParts()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if strings.HasPrefix(name, start) {
			parts = append(parts, byName[name])
		}
	}
	Equal(f, len(parts) > 0, true, "there is a part "+start)
	return parts
}

// values reads JSON as a tool would that knows nothing of deedlog.
func values(text []byte) (v any) {
	Must(0, json.Unmarshal(text, &v))
	return v
}

// saysOnly fails if what was parsed holds a value that the text does not, as a hash of zeros for null.
// Only what is empty may come from nothing.
func saysOnly(t *testing.T, parsed, text any) {
	switch parsed := parsed.(type) {
	case map[string]any:
		members, _ := text.(map[string]any)
		for name, value := range parsed {
			saysOnly(t, value, members[name])
		}
	case []any:
		items, _ := text.([]any)
		Equal(t, len(parsed), len(items), "the length of a list")
		for i := range parsed {
			saysOnly(t, parsed[i], items[i])
		}
	default:
		Equal(t, parsed == text || text == nil && reflect.ValueOf(parsed).IsZero(), true, fmt.Sprintf("%v is read as %v, and that", text, parsed))
	}
}

func FuzzManifests(f *testing.F) {
	fuzzing.JSON(f, slices.Concat(honest(f, "evidence/archive/acme/seg-000000000017-000000000017.m"), honest(f, "evidence/deedlog-")), func(t *testing.T, file []byte) {
		if m, err := format.ParseManifest(file); err == nil {
			Equal(t, string(m.File()), string(file), "the manifest, written again,")
			if tree, err := m.Tree(); err == nil {
				Equal(t, tree.Size(), m.FromSeq-1, "the size of its tree")
			}
		}
		if p, err := format.ParsePackage(file); err == nil {
			Equal(t, string(format.Encode(p))+"\n", string(file), "the package, written again,")
			for _, listed := range p.Files {
				Equal(t, slices.Contains(strings.Split(listed.Name, "/"), "..") || listed.Name[0] == '/', false, "a name leads out")
			}
		}
	})
}

func FuzzTrust(f *testing.F) {
	fuzzing.JSON(f, honest(f, "trust.json"), func(t *testing.T, file []byte) {
		trust, fingerprint, err := format.ParseTrust(file)
		if err != nil {
			return
		}
		saysOnly(t, values(format.Encode(trust)), values(file))
		Equal(t, fingerprint, sha256.Sum256(format.Encode(values(file))), "the fingerprint")
		_, _, err = format.ParseTrust(format.Encode(trust))
		OK(t, err)
	})
}

func FuzzProofAndDisclosure(f *testing.F) {
	oddOrigin := strings.Replace(honest(f, "disclosure")[0], "example/", `\u0001/`, 1)
	fuzzing.JSON(f, slices.Concat(honest(f, "proof-"), honest(f, "disclosure"), []string{oddOrigin}), func(t *testing.T, file []byte) {
		if p, err := format.ParseProof(file); err == nil {
			Equal(t, string(format.Encode(p)), string(format.Encode(values(file))), "the proof, written again,")
		}
		if d, err := format.ParseDisclosure(file); err == nil {
			Equal(t, string(Must(format.ParseDisclosure(d.File())).File()), string(d.File()), "the disclosure, written twice,")
			for i, step := range values(file).(map[string]any)["steps"].([]any) {
				Equal(t, reflect.DeepEqual(values(d.Steps[i].Step), step.(map[string]any)["step"]), true, "the step is the file's")
			}
		}
	})
}

func FuzzNote(f *testing.F) {
	key := forge.Key("checkpoint")
	signed := format.Checkpoint{Origin: "example/acme", Size: 7, Root: format.Hash{1}}
	fuzzing.Text(f, []string{signed.Sign(key), signed.Sign(key, forge.Key("stranger"), key)}, func(t *testing.T, text string) {
		note, err := format.ParseNote(text)
		if err != nil {
			return
		}
		head, _, _ := strings.Cut(note.WithLine(nil), "\n\n—")
		Equal(t, strings.HasPrefix(text, head+"\n\n—"), true, "it starts with its checkpoint")
		if by, _ := note.SignedBy(key.Public()); by {
			Equal(t, note.Checkpoint, signed, "the checkpoint that is signed")
		}
	})
}

func FuzzSeal(f *testing.F) {
	key := forge.Key("old")
	sealed := format.Seal{Origin: "example/acme", Run: 2, RunMeta: format.RunMeta{Suite: "sha256", Session: "s"}, Count: 3, End: "completed"}
	envelope := sealed.Sign(key.(format.PrivateKey))
	fuzzing.JSON(f, [][]byte{format.Encode(envelope), envelope.Payload}, func(t *testing.T, text []byte) {
		whole, other := format.Envelope{}, envelope
		if format.DecodeMeta(text, &whole) == nil && whole.SignedBy(key.Public()) {
			Equal(t, Must(whole.Seal()), sealed, "the seal that is signed")
		}
		other.Payload = text
		if seal, err := other.Seal(); err == nil {
			Equal(t, string(seal.Sign(key.(format.PrivateKey)).Payload), string(text), "the statement, written again,")
		}
	})
}

func FuzzOwnMeta(f *testing.F) {
	fuzzing.JSON(f, slices.Concat(honest(f, "meta 14"), honest(f, "meta 10"), honest(f, "step 5")), func(t *testing.T, meta []byte) {
		if erasure, err := format.ParseErasure(meta); err == nil {
			for _, r := range erasure.Seqs {
				Equal(t, r[0] > 0 && erasure.Seqs.Has(r[0]) && erasure.Seqs.Has(r[1]), true, "the erasure has the ends of its range")
			}
		}
		if parsed, note, err := format.ParseCheckpointMeta(meta); err == nil {
			Equal(t, note.Text, parsed.Checkpoint, "the note")
		}
		if link, err := format.ParseStepLink(meta); err == nil {
			saysOnly(t, values(format.Encode(link)), source(meta, "run", "index", "kind", "prev", "nonce"))
		}
		wrapped := fmt.Appendf(nil, `{"leaf":"%s","step":%s}`, format.Hash{}, meta)
		if step, err := format.ParseCapsuleStep(wrapped); err == nil {
			saysOnly(t, values(format.Encode(step)), values(wrapped))
		}
	})
}

// source returns some members of an object, whose others may be numbers past a double.
func source(text []byte, names ...string) map[string]any {
	all, some := map[string]jsontext.Value{}, map[string]any{}
	Must(0, json.Unmarshal(text, &all))
	for _, name := range names {
		some[name] = values(all[name])
	}
	return some
}

func FuzzCallersMeta(f *testing.F) {
	fuzzing.JSON(f, []string{`{"b":[1.50,-0,1e21,9007199254740992,5e-324],"a":{"\u20ac":"\ud83d\ude00\n","":null}}`}, func(t *testing.T, text []byte) {
		meta, err := format.CanonicalMeta(text)
		if err != nil || len(text) == 0 || string(text) == "null" {
			return
		}
		Equal(t, reflect.DeepEqual(values(meta), values(text)), true, "the meta says what its caller said")
		Equal(t, bytes.Equal(format.Encode(values(meta)), meta), true, "it is canonical")
	})
}

func FuzzKeyText(f *testing.F) {
	trust, _, err := format.ParseTrust([]byte(honest(f, "trust.json")[0]))
	OK(f, err)
	seeds := []string{trust.Witnesses[0].Key.String(), Must(trust.EventKeys[0].Key.VerifierKey("w")), trust.Contracts[0].Address.String(), format.Hash{0xab}.String()}
	for _, name := range []string{"old", format.ECDSAP256, "ml-dsa-44"} {
		seeds = append(seeds, forge.Key(name).Public().String())
	}
	fuzzing.Text(f, seeds, func(t *testing.T, text string) {
		for _, v := range []interface {
			fmt.Stringer
			UnmarshalText([]byte) error
		}{new(format.PublicKey), new(format.WitnessKey), new(format.Address), new(format.Hash)} {
			if v.UnmarshalText([]byte(text)) == nil {
				Equal(t, v.String(), text, "the text, written again,")
			}
		}
		if key, err := format.ParsePublicKey(text); err == nil {
			key.Verify([]byte(text), []byte(text)) // a key that parses can be used
		}
	})
}

func FuzzPeriodsRangesAndNames(f *testing.F) {
	seeds := []string{"2026", "2026-Q2", "2024-02-29", "2026-04-01..2026-07-01", "9, 3,7-9", "2026-06-02T10:00:00.000000000Z", format.Span{From: 1, To: 8}.EventsFile(), format.NewToken()}
	fuzzing.Text(f, seeds, func(t *testing.T, text string) {
		if p, err := format.ParsePeriod(text); err == nil {
			Equal(t, Must(format.ParsePeriod(p.String())), p, "the period, written again,")
			Equal(t, p.String()[:4], text[:4], "the year of its start")
		}
		if ranges, err := format.ParseRanges(text); err == nil && len(ranges) <= 20 {
			Equal(t, slices.Equal(Must(format.ParseRanges(ranges.String())), ranges), true, "the ranges, written again, are the same")
			for part := range strings.SplitSeq(text, ",") {
				r := Must(format.ParseRanges(part))[0]
				Equal(t, ranges.Has(r[0]) && ranges.Has(r[1]), true, "they have "+part)
			}
		}
		if at, err := format.ParseTimestamp(text); err == nil {
			Equal(t, format.Timestamp(at), text, "the timestamp, written again,")
		}
		if span, ok := format.ParseSegmentName(text); ok {
			Equal(t, text == span.EventsFile() || text == span.ManifestFile(), true, "the name is its span's")
		}
		if id := format.TokenID(text); id != text {
			Equal(t, len(id), 16, "the length of a token's id, which must not hold its secret,")
		}
	})
}
