package format

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// quickIsPlain fails if a quick way says what the JSON library does not.
func quickIsPlain(t *testing.T, text []byte) (taken bool) {
	t.Helper()
	plain := jsontext.Value(bytes.Clone(text))
	if taken = isKnownCanonical(text, nil); taken && (plain.Canonicalize() != nil || !bytes.Equal(plain, text)) {
		t.Fatalf("%q is taken for canonical, and the library makes %q of it", text, plain)
	}
	if link, ok := parseStepLinkFast(text); ok {
		if want, err := parseStepLink(text); err != nil || link != want {
			t.Fatalf("%q is taken for %+v, and parses as %+v, error %v", text, link, want, err)
		}
	}
	return taken
}

var simpleStep = `{"":{},"attrs":{"a":[[],-0.5,0,10,true,false,null,"é` + "\u2028\x7f" + `"],"a ":1,"b":{"run":9}},"index":1,"kind":"k","nonce":"n","prev":"` +
	strings.Repeat("ab", 32) + `","run":3}`

func TestWhatIsTakenForCanonicalIsCanonical(t *testing.T) {
	_, linked := parseStepLinkFast([]byte(simpleStep))
	Equal(t, quickIsPlain(t, []byte(simpleStep)) && linked, true, "a usual step is taken")
	// Each byte is replaced by every other, and by some texts, and has those put before it.
	edits := []string{"", `"a":1,`, `"run":3,`, `\u0061`, "\xed\xa0\x80", "\U00010000", "\uffff", "e1", ".0", "null", "[]", "{}"}
	for c := range 256 {
		edits = append(edits, string([]byte{byte(c)}))
	}
	for i := range len(simpleStep) {
		quickIsPlain(t, []byte(simpleStep[:i]))
		for _, with := range edits {
			quickIsPlain(t, []byte(simpleStep[:i]+with+simpleStep[i+1:]))
			quickIsPlain(t, []byte(simpleStep[:i]+with+simpleStep[i:]))
		}
	}
	for _, value := range []string{`"3"`, "3.5", "-3", "null", "true", "[3]", "9007199254740993"} {
		for _, member := range []string{`"index":1`, `"kind":"k"`, `"nonce":"n"`, `"run":3`} {
			name, _, _ := strings.Cut(member, ":")
			quickIsPlain(t, []byte(strings.Replace(simpleStep, member, name+":"+value, 1)))
		}
	}
	Equal(t, quickIsPlain(t, []byte(`{"a":`+strings.Repeat("[", 10001)+strings.Repeat("]", 10001)+`}`)), false, "what nests too deep for the library is taken")
}

func TestNumbersThatAreTakenForCanonical(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	digits := func() (s string) {
		for range random.IntN(1 + random.IntN(24)) {
			s += string("0000123456789999"[random.IntN(16)])
		}
		return s
	}
	for range 100_000 {
		sign := []string{"", "-"}[random.IntN(2)]
		for _, number := range []string{digits(), digits() + "." + digits(), "0." + strings.Repeat("0", random.IntN(9)) + digits()} {
			if quickIsPlain(t, fmt.Appendf(nil, `{"a":%s%s}`, sign, number)) {
				taken++
			}
		}
	}
	Equal(t, taken > 50_000, true, "many are taken")
}

func FuzzIsKnownCanonical(f *testing.F) {
	f.Add([]byte(simpleStep))
	f.Add([]byte(`{"a":0.000001,"b":999999999999999}`))
	f.Fuzz(func(t *testing.T, text []byte) { quickIsPlain(t, text) })
}
