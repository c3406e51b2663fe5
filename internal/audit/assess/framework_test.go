package assess

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestNISTIdsAreInNISTsCatalog(t *testing.T) {
	controls := string(Must(os.ReadFile(Shared(t, "standards/oscal/sp800-53r5-controls.tsv"))))
	parts := string(Must(os.ReadFile(Shared(t, "standards/oscal/sp800-53r5-baseline-part-ids.tsv"))))
	f := Must(Parse(File("nist-800-53")))
	Equal(t, len(f.Controls), 21, "the controls")
	for _, c := range f.Controls {
		_, row, found := strings.Cut(controls, "\n"+c.ID+"\t"+c.Label+"\t"+c.Title+"\t")
		row, _, _ = strings.Cut(row, "\n")
		Equal(t, found && strings.HasSuffix(row, "active"), true, c.ID+" is in the catalog, with its label and title")
		Equal(t, strings.Contains(parts, "\n"+c.ID+"\tassessment-objective\t"+c.Objective+"\n"), true, c.Objective+" is its objective")
	}
}

func TestTheBuiltInFrameworks(t *testing.T) {
	Equal(t, fmt.Sprint(BuiltIn()), "[aiuc-1 eu-ai-act iso-27001 iso-42001 nist-800-53 owasp-aisvs soc2]", "the frameworks")
	for _, id := range BuiltIn() {
		f := Must(Parse(File(id)))
		Equal(t, f.ID == id && f.BuiltIn && strings.Contains(f.Credit(), "model-labelled"), true, id+" says whose it is")
		Equal(t, strings.Contains(strings.ToLower(string(File(id))), "compliant"), false, id+" claims compliance")
		for _, c := range f.Controls {
			Equal(t, len(c.Capabilities) > 0 || c.Needs != "", true, c.ID+" says what would close its gap")
		}
	}
	docs := string(Must(os.ReadFile("../../../docs/reference/controls.md")))
	for _, id := range BuiltIn() {
		Has(t, docs, fmt.Sprintf("| `%s` | %d ", id, len(Must(Parse(File(id))).Controls)))
	}
	for _, c := range Capabilities {
		Equal(t, strings.Contains(docs, "| `"+c.Key+"`") || strings.Contains(docs, ", `"+c.Key+"` |"), true, c.Key+" is in the docs")
	}
}

const own = `id = "own"
title = """Our
  policy, für alle"""
[[control]]
id = "log-1"
title = "Signed"
capabilities = ["hash-chain"]
`

func TestAFrameworkAsUsersSaveIt(t *testing.T) {
	clean := Must(Parse([]byte(own)))
	Equal(t, fmt.Sprintln(clean.Title, clean.BuiltIn, clean.Controls[0].Objective), "Our policy, für alle (own, a user's own mapping) false log-1_obj\n", "the framework")
	utf16 := Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(own))
	for _, saved := range []string{"\ufeff" + own, strings.ReplaceAll(own, "\n", "\r\n"), utf16, "# a comment\n" + own + "\n\n"} {
		Equal(t, Must(Parse([]byte(saved))).SHA256, clean.SHA256, "its hash")
	}
	for _, c := range [][3]string{
		{`"own"`, `"soc2"`, "give it one of your own"},
		{`"own"`, `"Our Own"`, "not a valid framework name"},
		{`"log-1"`, `"8.15"`, "OSCAL takes no id"},
		{`"log-1"`, `"AU-9(3)"`, "OSCAL takes no id"},
		{`"hash-chain"`, `"hashchain"`, "no capability"},
		{`"hash-chain"`, `"hash-chain", "hash-chain"`, "listed twice"},
		{`"hash-chain"`, ``, "nothing to map"},
		{`title = "Signed"`, `title = " "`, "needs a title"},
		{`title = "Signed"`, "title = \"Signed\"\nneed = \"a review\"", `unknown key "control.need"`},
		{`title = "Signed"`, "title = \"Signed\"\nstatus = \"satisfied\"", "unknown key"},
		{`title = "Signed"`, "title = \"Signed\"\n[[control]]\nid = \"log-1\"", "used twice"},
		{`title = "Signed"`, "title = “Signed”", "line 6"},
		{"[[control]]", "catalog = \"my catalog.json\"\n[[control]]", "%20"},
		{"[[control]]", "retention_days = 0\n[[control]]", "from 1 to"},
		{"ü", "\xfc", "not UTF-8"},
		{"[[control]]", strings.Repeat("[[control]]\n", 1501), "limit of 1,500"},
	} {
		_, err := Parse([]byte(strings.Replace(own, c[0], c[1], 1)))
		Refused(t, err, c[2])
	}
}

// The hash is of a struct's JSON, and packages that users keep name it.
func TestAFrameworkKeepsItsHash(t *testing.T) {
	f := Must(Parse(Must(os.ReadFile("../../../testdata/releases/forms/framework-1.toml"))))
	Equal(t, f.SHA256.String(), "031450892b73b46f92710b6d16349d4524fe2f9705ca45e6df7543500fa926b0", "its hash")
}

// A package's framework.toml is refused if it has a built-in's id and another hash.
func TestTheBuiltInFrameworksKeepTheirHashes(t *testing.T) {
	for id, want := range map[string]string{
		"eu-ai-act":   "65515933e7f51b4b21c557790266868824750fc27b9c53f71e0d4cf5e3a41f8d",
		"iso-27001":   "cddb58c5f600475e4b06c3af136b3ab88b04bfd18ee34109c63be27edb6458cd",
		"iso-42001":   "ce1bb60499d55653c78dec64d9b0d80fc38c3ed5628df0e5280606b078a21bfe",
		"nist-800-53": "f3b523d0a57b23fd5c77fcc9c6ac28a893fea1c6312f0ea93a92fbd9ed250fc8",
		"soc2":        "73061d15986e474fefd972ccaa986766b2c020d05f2cb849aa8c7e1528dd1944",
	} {
		Equal(t, Must(Parse(File(id))).SHA256.String(), want, "the hash of "+id)
	}
}
