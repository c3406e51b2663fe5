package conformance_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
	"github.com/deedlog/deedlog/internal/verifier/explain"
	"github.com/deedlog/deedlog/internal/verifier/filekind"
	"github.com/deedlog/deedlog/verify"
)

func mustSay(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s does not say %q:\n%s", what, want, text)
	}
}

func TestAdviceAsksForNoCheckpointThatWasGiven(t *testing.T) {
	all := reports(t)
	asksForOne := regexp.MustCompile(`(?i)ask the operator for a (new )?checkpoint|a checkpoint that you kept`)
	for name, r := range all {
		if len(r.Checkpoints) > 0 && len(r.Ranges) == 1 {
			Equal(t, asksForOne.FindString(sentences(*r)), "", "what is asked for in "+name)
		}
	}
	for name, want := range map[string]string{
		"archive/whole":                                   "Ask the operator for a checkpoint",
		"completeness/deeds-follow":                       "before this evidence does. Ask the operator for a later one",
		"completeness/period-with-a-checkpoint-within-it": "which closes the period. Ask the operator for a later one",
		"completeness/mid-chain":                          "Name the period that it must hold with --period",
		"completeness/one-tenant-of-two":                  "None of your checkpoints is of tenant beta",
		"completeness/period-closed-years-ahead":          "is dated after the time of this check",
		"completeness/earlier-checkpoint-unjoined":        "Ask the operator for the proof that is named above",
		"completeness/tenant-left-out":                    "the evidence of each tenant whose checkpoint you hold",
		"revoked/new-checkpoint-too-small":                "does not settle this",
	} {
		mustSay(t, name, sentences(*all[name]), want)
	}
}

// The forger records event N at noon on N June.
func TestDamageIsNamedWithItsTimeAndSession(t *testing.T) {
	keys, node := forge.NewKeys(), startNode(t)
	at := func(seq int) string { return fmt.Sprintf("2026-06-%02d 12:00:00 UTC", seq) }
	const first, second = `, in the session "s-1"`, `, in the session "s-2"`
	around5 := "This lies between the intact events 4 (" + at(4) + second + ") and 6 (" + at(6) + second + ")."
	const ownWord = "By its own word, which may be false, event "
	sessions := edits{"open 2": set("session", `"s-1"`), "open 4": set("session", `"s-2"`)}

	for _, c := range []struct {
		edits edits
		want  string
	}{
		{edits{"line 5": set("actor", `"mallory"`)}, ownWord + "5 is dated " + at(5) + first + ". " + around5},
		{edits{"line 5": sub("2026-06-05T", "1999-06-05T")}, ownWord + "5 is dated 1999-06-05 12:00:00 UTC" + first + ". " + around5},
		{edits{"line 5": is("")}, "\n" + around5},
		{edits{"line 5": is("not JSON, and long enough to be read\n")}, "\n" + around5},
		{edits{"line 4": is("\n"), "line 5": is("\n")}, "events 3 (" + at(3) + first + ") and 6 (" + at(6) + ")."},
		{edits{"step 5": set("index", "7")}, "\nEvent 5 is dated " + at(5) + first + ".\n"},
		{edits{"line 1": flip("sig")}, "This lies before the intact event 2 (" + at(2) + first + ")."},
		{edits{"line 7": flip("sig")}, "This lies after the intact event 6 (" + at(6) + second + ")."},
		{edits{"line 2": set("session", `"`+strings.Repeat("😀", 900)+`"`)}, `session "` + strings.Repeat("😀", 200) + `…".`},
	} {
		for part, change := range sessions {
			c.edits[part] = change
		}
		in, files := planned{recipe: recipe{To: 7}, edits: c.edits}.build(keys)
		dir := t.TempDir()
		write(t, dir, files)
		goes := goVerify(in.Args(dir))
		Equal(t, differ(goes, node.verify(in.Args(dir))), "", "the difference between the verifiers")
		var r verify.Report
		OK(t, json.Unmarshal([]byte(goes.Stdout), &r))
		mustSay(t, "Go", sentences(r), c.want)
		unwrapped := func(text string) string { return strings.Join(strings.Fields(text), "") }
		mustSay(t, "TypeScript", unwrapped(ask[string](node, "text", goes.Stdout)), unwrapped(c.want))
	}
}

func TestBothShowDisclosedContentAlike(t *testing.T) {
	node := startNode(t)
	r := reportOn(t, "disclosure/against-a-capsule")
	const members, text, asIs = " bytes, JSON shown value by value:\n", " bytes, a JSON string shown as its text:\n", " bytes:\n"
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for _, c := range []struct{ role, content, want string }{
		{"output", "", "is empty.\n"},
		{"output", "one\n\n\ttwo\r\n", asIs + "| one\n| \n| \ttwo⟦CR⟧\n"},
		{"output", `"one\ntwo \"2\" \\n"`, text + "| one\n| two \"2\" \\n\n"},
		{"command", `"$EDITOR\n"`, asIs + `| "$EDITOR\n"` + "\n"},
		{"output", `""`, asIs + "| \"\"\n"},
		{"output", `{"stdout":"a\nb","2":[{"x":"y"}],"1":true}`, members + ".stdout\n| a\n| b\n.2[0].x\n| y\n.1 = true\n"},
		{"output", `[12345678901234567890.10, 1e999, "1", "", {}, [], null]`,
			members + ".[0] = 12345678901234567890.10\n.[1] = 1e999\n.[2]\n| 1\n.[3] = \"\"\n.[4] = {}\n.[5] = []\n.[6] = null\n"},
		{"output", `{"a.b":1,"":2,"x = 1\n\u202e":3}`, members + ".[\"a.b\"] = 1\n.[\"\"] = 2\n.[\"x = 1\\n⟦U+202E⟧\"] = 3\n"},
		{"input", `{"command":"rm -rf /","\u0063ommand":"ls"}`, asIs + `| {"command":"rm -rf /","\u0063ommand":"ls"}` + "\n"},
		{"input", `"\udcff"`, asIs + `| "\udcff"` + "\n"},
		{"input", `{"a":1} rm`, asIs + `| {"a":1} rm` + "\n"},
		{"input", deep, asIs + "| " + deep[:90] + "\n+ "},
		{"output", "\x1b[2J\u202e\u00a0\u3164\U000e0100\ufeff⟦CR⟧",
			"| ⟦U+001B⟧[2J⟦U+202E⟧⟦U+00A0⟧⟦U+3164⟧⟦U+E0100⟧⟦U+FEFF⟧⟦U+27E6⟧CR⟧\n"},
		{"output", "é😀\xff\xe2\x82\xc0\xaf\xed\xa0\x80", "not all of them text:\n| é😀⟦0xFF⟧⟦0xE2⟧⟦0x82⟧⟦0xC0⟧⟦0xAF⟧⟦0xED⟧⟦0xA0⟧⟦0x80⟧\n"},
		{"output", "\nWhat is proven\n" + strings.Repeat(" ", 90) + "VERIFIED", "| What is proven\n| " + strings.Repeat(" ", 90) + "\n+ VERIFIED\n"},
	} {
		r.Disclosed[0].Content = map[string][]byte{c.role: []byte(c.content)}
		for verifier, all := range map[string]string{
			"Go":         explain.Text(&r),
			"TypeScript": ask[string](node, "text", string(Must(json.Marshal(r)))),
		} {
			mustSay(t, verifier, strings.ReplaceAll(all, "\n    ", "\n"), c.want)
			Equal(t, strings.Contains(all, "A mark in"), strings.Contains(c.want, "⟦"), "whether marks are explained by "+verifier)
		}
	}
}

func recorded(name string) string { return filepath.Join(suite, "cases", "recorded", name) }

func TestBothKnowAFileAsPeopleSaveIt(t *testing.T) {
	node := startNode(t)
	check := func(what string, file []byte, want filekind.Kind) {
		head := file[:min(len(file), filekind.HeadSize)]
		Equal(t, filekind.Of(head), want, "Go's kind of "+what)
		Equal(t, ask[filekind.Kind](node, "kind", head), want, "TypeScript's kind of "+what)
	}
	for name, want := range map[string]filekind.Kind{
		"capsule/capsule.json":           filekind.Capsule,
		"capsule/consistency.json":       filekind.ConsistencyProof,
		"capsule/disclosure.json":        filekind.Disclosure,
		"capsule/later.checkpoint":       filekind.Checkpoint,
		"capsule/trust.json":             filekind.Trust,
		"inclusion-proof/inclusion.json": filekind.InclusionProof,

		"archive/evidence/default/seg-000000000001-000000000007.jsonl":         filekind.PartOfArchive,
		"archive/evidence/default/seg-000000000001-000000000007.manifest.json": filekind.PartOfArchive,
	} {
		file := Must(os.ReadFile(recorded(name)))
		check(name, file, want)
		check(name+" with CR LF", crlf(file), want)
		check(name+" in UTF-16", inUTF16(file), want)
		check(name+" after a mark and blank lines", append([]byte("\ufeff\n \n"), file...), want)
		check(name+" with spaces", bytes.ReplaceAll(file, []byte(`":`), []byte("\" :\n  ")), want)
	}
	long := strings.Repeat("A", 2*filekind.HeadSize)
	for text, want := range map[string]filekind.Kind{
		`{"steps":[{"content":{"input":{"data":"` + long:   filekind.Disclosure,
		`{"steps":[{"step":{"content":{}},"leaf":"` + long: filekind.Capsule,
		`{"note":"\"hashes\":","a":{"hashes":[]}}`:         filekind.Unknown,
		`{"verdict":"verified"}`:                           filekind.Verdict,
		"<!DOCTYPE html>\n<html>":                          filekind.WebPage,
		"\ufefftime,session,tool\r\n1,2,3\r\n":             filekind.Table,
		"%PDF-1.7":                                         filekind.Document,
		"age-encryption.org/v1\n":                          filekind.Encrypted,
		"\x89PNG\r\n\x1a\n\x00":                            filekind.Picture,
		"\x1f\x8b\x08":                                     filekind.OtherArchive,
		"some notes, and no evidence\n":                    filekind.Unknown,
		"":                                                 filekind.Unknown,
	} {
		check(fmt.Sprintf("%.40q", text), []byte(text), want)
	}
}

func TestBothNameEachFileInTheWrongPlace(t *testing.T) {
	node := startNode(t)
	const evidence, trust, checkpoint, proof, disclosure = "as the evidence", "with --trust", "with --checkpoint", "with --proof", "as the disclosure"
	right := map[string]string{
		"archive/evidence":               evidence,
		"package/package.zip":            evidence,
		"capsule/capsule.json":           evidence,
		"inclusion-proof/inclusion.json": evidence,
		"capsule/trust.json":             trust,
		"capsule/later.checkpoint":       checkpoint,
		"capsule/consistency.json":       proof,
		"capsule/disclosure.json":        disclosure,
	}
	refuses := func(args []string, sentences ...string) {
		for verifier, a := range map[string]answer{"Go": goVerify(args), "TypeScript": node.verify(args)} {
			Equal(t, a.Exit, 2, "the exit code of "+verifier)
			for _, sentence := range sentences {
				if !regexp.MustCompile(sentence).MatchString(a.Stderr) {
					t.Errorf("%s on %s does not say %q: %s", verifier, args, sentence, a.Stderr)
				}
			}
		}
	}
	sentence := func(name, given string) string {
		return filepath.Base(name) + " was given " + given + ", but is an? [a-z ]+; give it " + right[name]
	}
	capsule := recorded("capsule/capsule.json")
	for name, place := range right {
		path := recorded(name)
		for given, args := range map[string][]string{
			evidence:   {path},
			trust:      {capsule, "--trust", path},
			checkpoint: {capsule, "--checkpoint", path},
			proof:      {capsule, "--proof", path},
			disclosure: {"match", path, capsule},
		} {
			proofAsEvidence := place == proof && given == evidence
			if given != place && !proofAsEvidence {
				refuses(args, sentence(name, given))
			}
		}
	}
	refuses([]string{recorded("capsule/trust.json"), "--trust", recorded("package/package.zip")},
		sentence("capsule/trust.json", evidence), sentence("package/package.zip", trust))

	proofAlone := []string{recorded("consistency-proof/consistency.json"), "--checkpoint", recorded("consistency-proof/later.checkpoint")}
	refuses(proofAlone, `give the \w+ of size \d+ as well`)
}

func TestAWrongFileIsNoAlarmAndAGivenDayIsNotAskedFor(t *testing.T) {
	seen := map[string]int{}
	for name, r := range reports(t) {
		headline, _ := explain.Outline(r)
		switch {
		case r.TotalFindings == 1 && r.Findings[0].Reason == "no-events":
			seen["no evidence"]++
			Has(t, headline, "no evidence was found")
		case r.TotalFindings == 1 && r.Findings[0].Reason == "disclosure-unmatched":
			seen["another run"]++
			Has(t, headline, "It may be of another run or tenant")
		}
		r.AsOfGiven = false
		if strings.Contains(sentences(*r), "With --as-of") {
			seen["a day"]++
			r.AsOfGiven = true
			Equal(t, strings.Contains(sentences(*r), "--as-of"), false, name+" asks for the day that was given")
		}
	}
	Equal(t, len(seen), 3, "the kinds of case that were seen")
}
