package conformance_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
)

// canonical returns what both make of a JSON text, and ends the test unless that is the same.
func canonical(t T, n *node, text string) string {
	t.Helper()
	goes := string(format.Encode(jsontext.Value(text)))
	Equal(t, string(ask[[]byte](n, "canonicalize", []byte(text))), goes, "the JCS in TypeScript of "+text)
	return goes
}

func TestJCSOfTheRFCsVectors(t *testing.T) {
	inputs, n := Must(filepath.Glob(Shared(t, "standards/jcs/input/*.json"))), startNode(t)
	Equal(t, len(inputs), 6, "the number of vectors")
	for _, input := range inputs {
		want := Must(os.ReadFile(Shared(t, "standards/jcs/output/"+filepath.Base(input))))
		Equal(t, canonical(t, n, string(Must(os.ReadFile(input)))), string(want), filepath.Base(input))
	}
	var numbers, want []string
	for _, file := range []string{"es6-numbers-10k.csv", "rfc8785-appendix-b.csv"} {
		for row := range strings.FieldsSeq(string(Must(os.ReadFile(Shared(t, "standards/jcs/"+file))))) {
			if bits, text, _ := strings.Cut(row, ","); text != "ERROR" {
				numbers, want = append(numbers, fmt.Sprintf("%.20e", math.Float64frombits(Must(strconv.ParseUint(bits, 16, 64))))), append(want, text)
			}
		}
	}
	Equal(t, len(numbers), 10024, "the number of numbers")
	Equal(t, canonical(t, n, "["+strings.Join(numbers, ",")+"]"), "["+strings.Join(want, ",")+"]", "the numbers")
}

// jsonString spells each character plainly or as an escape.
func jsonString(t *rapid.T, s string) string {
	text := `"`
	for _, r := range s {
		if r >= ' ' && r != '"' && r != '\\' && rapid.Bool().Draw(t, "plain") {
			text += string(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			text += fmt.Sprintf(`\u%04X`, unit)
		}
	}
	return text + `"`
}

var anyString = rapid.OneOf(
	rapid.StringOfN(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune("\x00\x1f\x7f\"\\/\u2028\ud7ff\ue000\ufb33\ufeff\ufffd\uffff\U00010000😀\U0010ffff"))), 0, 4, -1),
	rapid.SampledFrom([]string{"__proto__", "constructor", "toJSON", "1", "2", "10", "-1"}))

func jsonValue(t *rapid.T, depth int) string {
	var parts []string
	switch rapid.IntRange(0, 3+2*min(depth, 1)).Draw(t, "sort") {
	case 0:
		return rapid.SampledFrom(strings.Fields("null true false -0 -0.0 0e5 1e21 1E+20 999999999999999999999 1e-7 0.000001 9007199254740993 5e-324 2e-324")).Draw(t, "edge")
	case 1:
		return strconv.FormatFloat(rapid.Float64().Draw(t, "number"), rapid.SampledFrom([]byte("eEf")).Draw(t, "form"), -1, 64)
	case 2:
		return rapid.StringMatching(`-?(0|[1-9][0-9]{0,25})(\.[0-9]{1,25})?(e[+-]?[0-9]{1,2})?`).Draw(t, "literal")
	case 3:
		return jsonString(t, anyString.Draw(t, "string"))
	case 4:
		for range rapid.IntRange(0, 4).Draw(t, "length") {
			parts = append(parts, jsonValue(t, depth-1))
		}
		return "[ " + strings.Join(parts, ",\n") + "]"
	}
	for _, key := range rapid.SliceOfNDistinct(anyString, 0, 6, rapid.ID).Draw(t, "keys") {
		parts = append(parts, jsonString(t, key)+" :"+jsonValue(t, depth-1))
	}
	return "{" + strings.Join(parts, ",\t") + "}"
}

func TestJCSOfGeneratedValues(t *testing.T) {
	n := startNode(t)
	Equal(t, canonical(t, n, `{"\ufb33":-0,"😀":1e21,"9":null,"10":1e20}`), "{\"10\":100000000000000000000,\"9\":null,\"😀\":1e+21,\"\ufb33\":0}", "the known traps")
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			once := canonical(t, n, jsonValue(t, 3))
			Equal(t, canonical(t, n, once), once, "the JCS of JCS")
		}
	})
}

func TestEd25519EdgesGetTheStandardLibrarysVerdict(t *testing.T) {
	n, edges, valid := startNode(t), forge.Edges(), 0
	for _, e := range edges {
		want := ed25519.Verify(e.Key, e.Message, e.Sig)
		key := Must(format.ParsePublicKey("ed25519:" + base64.StdEncoding.EncodeToString(e.Key)))
		Equal(t, key.Verify(e.Message, e.Sig), want, "Go's verdict on "+e.Name)
		Equal(t, ask[[2]bool](n, "ed25519", e.Key, e.Message, e.Sig), [2]bool{want, want}, "TypeScript's, with WebCrypto and without, on "+e.Name)
		if want {
			valid++
		}
	}
	t.Logf("%d of %d are valid", valid, len(edges))
	Equal(t, valid > 30 && len(edges) > 900, true, "there are enough of both")
}
