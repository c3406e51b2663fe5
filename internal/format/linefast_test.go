package format

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// sameAsPlain fails if a guess is taken that the plain parser does not bear out.
func sameAsPlain(t *testing.T, line []byte) (guessed bool) {
	t.Helper()
	guess, guessed := parseLineFast(line)
	if plain, exact, err := parseLine(line); guessed && (err != nil || !exact || !reflect.DeepEqual(guess, plain)) {
		t.Fatalf("%q is guessed as %+v, and parses as %+v, exact %v, error %v", line, guess, plain, exact, err)
	}
	return guessed
}

func awkwardLines() (lines [][]byte) {
	for _, meta := range []string{
		`{}`, `{"a":[1.5,"é\n"]}`, `{"a":1,"meta_blind":"` + strings.Repeat("0", 64) + `"}`, `{"b":1,"a":2}`, `{"a":1,"a":1}`, `{"a":1e400}`, `{"a":1.0}`,
		`{},"x":{}`, ` {}`, `[]`, `null`, ``, "{\"a\":\"\xff\"}", `{"a":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + `}`,
	} {
		for _, actor := range []string{"agent-7", "", `a","actor":"b`, `\u0041`, "\x7f\u2028é", "\x00"} {
			e := Event{Tenant: "acme", Seq: 7, OccurredAt: "2026-06-02T10:00:00.000000000Z", Meta: []byte(meta), Hash: Hash{0xab}, Sig: []byte(meta)[:min(len(meta), 4)]}
			e.Subject = Subject{Actor: actor, ActorKind: "agent", Action: "a", TargetID: actor}
			lines = append(lines, e.AppendLine(nil))
		}
	}
	return lines
}

func TestAGuessedLineIsTheParsedLine(t *testing.T) {
	guessed, lines := 0, awkwardLines()
	for _, name := range Must(filepath.Glob("../../conformance/cases/*/*/*/*/*.jsonl")) {
		text := Must(os.ReadFile(name))
		lines = append(lines, bytes.SplitAfter(text, []byte("\n"))...)
	}
	for _, line := range lines {
		if sameAsPlain(t, line) {
			guessed++
		}
	}
	Equal(t, guessed > 500, true, "usual lines are guessed")

	// Each byte of a line is changed, dropped and doubled, and the line is cut there.
	line := lines[6]
	Equal(t, sameAsPlain(t, line), true, "the line is guessed")
	for i := range line {
		for _, with := range []string{"", `"`, `\`, ",", "0", "A", "=", " ", "\r", "\n", "\xff", string(line[i:i+1]) + string(line[i:i+1])} {
			sameAsPlain(t, []byte(string(line[:i])+with+string(line[i+1:])))
		}
		sameAsPlain(t, line[:i])
		sameAsPlain(t, line[i:])
	}
}

func FuzzParseLineFast(f *testing.F) {
	for _, line := range awkwardLines() {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) { sameAsPlain(t, line) })
}

func TestOnlyOneSpellingOfATimeParses(t *testing.T) {
	for _, valid := range []string{"2024-02-29T23:59:59.000000010Z", "0000-01-01T00:00:00.000000000Z"} {
		for i := range valid {
			for j := i; j <= len(valid); j++ {
				for _, with := range []string{"", "0", "1", "3", "6", "9", ",", ".", ":", "+", "-", " ", "t", "z", "Z", "00", "+00:00", "0Z"} {
					for _, text := range []string{valid[:i] + with + valid[j:], valid[:i] + valid[j:len(valid)-min(1, len(valid)-j)] + with + "Z"} {
						plain, plainErr := time.Parse(timeLayout, text)
						got, err := ParseTimestamp(text)
						Equal(t, err == nil, plainErr == nil && Timestamp(plain) == text, "whether "+text+" parses")
						Equal(t, err != nil || got.Equal(plain) && got.Location() == time.UTC, true, "the time of "+text)
					}
				}
			}
		}
	}
}
