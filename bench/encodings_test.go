package bench

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	. "github.com/deedlog/deedlog/internal/testkit"
)

var deterministicCBOR = Must(cbor.CoreDetEncOptions().EncMode())

var encoders = []struct {
	name   string
	inNode int // the field of encode.js
	encode func(any) []byte
}{
	{"JCS", 0, func(v any) []byte { return Must(format.MarshalMeta(v)) }},
	{"sorted JSON", 1, func(v any) []byte {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(v); err != nil {
			panic(err)
		}
		return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	}},
	{"CBOR", 2, func(v any) []byte { return Must(deterministicCBOR.Marshal(v)) }},
	{"CBOR, whole numbers as integers", 2, func(v any) []byte { return Must(deterministicCBOR.Marshal(withIntegers(v))) }},
}

// withIntegers does to an object's numbers what JavaScript, which has one type for them, must do.
func withIntegers(v any) any {
	switch v := v.(type) {
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			return int64(v)
		}
	case map[string]any:
		changed := make(map[string]any, len(v))
		for key, member := range v {
			changed[key] = withIntegers(member)
		}
		return changed
	}
	return v
}

// A source makes objects of four members, of one awkward kind.
type source struct {
	name   string
	member func(r *rand.Rand) (key string, value any)
}

func word(r *rand.Rand, letters string) string {
	runes, text := []rune(letters), ""
	for range 1 + r.IntN(6) {
		text += string(runes[r.IntN(len(runes))])
	}
	return text
}

func keys(letters string) func(*rand.Rand) (string, any) {
	return func(r *rand.Rand) (string, any) { return word(r, letters), true }
}

func values(value func(*rand.Rand) any) func(*rand.Rand) (string, any) {
	return func(r *rand.Rand) (string, any) { return word(r, "abcdefgh"), value(r) }
}

var sources = []source{
	{"ASCII keys", keys("abzABZ_-. ")},
	{"keys that are numbers", keys("0123456789")},
	{"keys in and beyond the Basic Multilingual Plane", keys("aé€\uFB33\uFF21😀𐀀")},
	{"control characters, quotes and HTML", values(func(r *rand.Rand) any { return word(r, "a\x00\x01\b\t\n\f\r\x1f\x7f\"\\/<>&") })},
	{"line and paragraph separators", values(func(r *rand.Rand) any { return word(r, "abcdefghé😀\u2028\u2029") })},
	{"integers within 2^53", values(func(r *rand.Rand) any { return r.Int64N(1<<53)>>r.IntN(53) - 100 })},
	{"decimal fractions", values(func(r *rand.Rand) any { return json.Number(fmt.Sprintf("%d.%02d", r.IntN(1000), r.IntN(100))) })},
	{"doubles of any size", values(func(r *rand.Rand) any {
		return json.Number(strconv.FormatFloat(math.Ldexp(r.Float64()+1, r.IntN(2096)-1074), 'e', -1, 64))
	})},
	{"edges, such as -0.0, 1.0, 1e21 and 5e-324", values(func(r *rand.Rand) any {
		edges := strings.Fields("-0.0 0 1.0 0.5 65504.0 5.960464477539063e-8 1e-6 1e-7 1e20 1e21 1e23 9007199254740992 5e-324 1.7976931348623157e308")
		return json.Number(edges[r.IntN(len(edges))])
	})},
}

func encodings(b *bench) {
	b.Method = "Speed is that of encoding a Go map on one core; JCS is the recorder's own function, with its checks of the input. A warm-up and 5 repeats. " +
		"For agreement, Go and Node each parse the same seeded JSON texts, 1,000 of each kind, and their encodings are compared byte for byte."
	step := format.Step{
		StepLink: format.StepLink{Run: 1234, Index: 56, Kind: "tool_call", Prev: merkle.SHA256.Leaf(nil)}, Time: "2026-06-02T10:00:00.000000000Z",
		Name: "Bash", CallID: "call56", User: "ana", Attrs: []byte(`{"cwd":"/srv/app","program":"make"}`), Content: map[string]format.Hash{"command": merkle.SHA256.Leaf([]byte(note))},
	}
	t := b.table("encodings")
	for _, c := range []struct {
		name string
		text []byte
	}{{"an event", fmt.Appendf(nil, eventJSON, 17, note)}, {"a step", format.Encode(step)}} {
		var value any
		OK(b, json.Unmarshal(c.text, &value))
		value = withIntegers(value)
		b.repeat(func() {
			for _, e := range encoders[:3] {
				t.add(e.name, c.name, micros, perCall(func() { e.encode(value) }))
			}
		})
		for _, e := range encoders[:3] {
			t.count(e.name, "size of "+c.name, "bytes", float64(len(e.encode(value))))
		}
	}
	b.agreement()
}

func (b *bench) agreement() {
	NodeModules(b, "bench")
	b.sdk()
	r, n := rand.New(rand.NewPCG(1, 1)), pick(1000, 50)
	var texts [][]byte
	for _, s := range sources {
		for range n {
			object := map[string]any{}
			for range 4 {
				key, value := s.member(r)
				object[key] = value
			}
			texts = append(texts, Must(json.Marshal(object)))
		}
	}
	var out strings.Builder
	node := exec.CommandContext(b.Context(), Tool(b, "node"), "encode.js")
	node.Stdin, node.Stdout = bytes.NewReader(bytes.Join(texts, []byte("\n"))), &out
	b.run(node)
	inNode := strings.Split(strings.TrimSpace(out.String()), "\n")
	Equal(b, len(inNode), len(texts), "the number of Node's lines")
	for kind, s := range sources {
		for _, e := range encoders {
			agreed := 0
			for i := kind * n; i < (kind+1)*n; i++ {
				var value any
				OK(b, json.Unmarshal(texts[i], &value))
				if hex.EncodeToString(e.encode(value)) == strings.Fields(inNode[i])[e.inNode] {
					agreed++
				} else if e.name == "JCS" {
					b.Errorf("Go and Node differ on the JCS of %s", texts[i])
				}
			}
			b.table("agreement").count(s.name, e.name, "%", 100*float64(agreed)/float64(n))
		}
	}
}
