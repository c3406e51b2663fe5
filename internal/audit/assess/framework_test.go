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

// A package's framework.toml is refused if it has a built-in's id and an unknown hash. So put the old hash into
// earlierEditions whenever one of these changes.
func TestTheBuiltInFrameworksKeepTheirHashes(t *testing.T) {
	for id, want := range map[string]string{
		"aiuc-1":      "4d37537b4063d792185919bb97ae2370db1a88f215d16578afcc1657cf1e41e8",
		"eu-ai-act":   "a4dd54e0b678896808ff75ad5f4518f9ca8b6c436f49f374b0079cea9e1d31c7",
		"iso-27001":   "ea1666695499ab2e28861ce836081aed543d60b8a378eb9ac2f01d5ec954f654",
		"iso-42001":   "67c853005459119a157397831d6b76f069fc051df3b7bd5c4eca376391b3be0a",
		"nist-800-53": "439960f01dd67bed00bb7d2b165837b9bb92ba51cd3c6c41cc1799540e35cac6",
		"owasp-aisvs": "86f6d9ee7596ba91188a1b4e651877f88ce39b3174be1973a37ba7651aa0cb05",
		"soc2":        "8812686624e26bd96050e44a91f8ccf0f4a7436d7831fd2d245c95d55ac57d6f",
	} {
		Equal(t, Must(Parse(File(id))).SHA256.String(), want, "the hash of "+id)
		earlier := strings.Replace(string(File(id)), `, "second-witness"`, "", 1)
		Equal(t, Must(Parse([]byte(earlier))).BuiltIn, true, "whether the edition of "+id+" before that capability is built in")
	}
}
