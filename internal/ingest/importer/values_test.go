package importer

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// withValues returns a file of each client, whose last step is a model's call with this time and count.
func withValues(id int, time, count string) []string {
	transcript := line("assistant", fmt.Sprint(id), `"timestamp":`+time+`,"message":{"usage":{"output_tokens":`+count+`}}`)
	answer := strings.Replace(item(message("assistant", fmt.Sprint(id))), `"2026-05-01T10:00:00Z"`, time, 1)
	counts := fmt.Sprintf(`{"type":"token_count","info":{"total_token_usage":{"n":%d},"last_token_usage":{"output_tokens":%s}}}`, id, count)
	return []string{
		strings.Replace(transcript, `"s"`, fmt.Sprintf(`"s%d"`, id), 1),
		strings.Replace(header(""), threadID, fmt.Sprint("t", id), 1) + answer + enveloped("event_msg", counts),
	}
}

// about returns the warnings that have a word, without the file's name.
func about(word string, sum Summary) string {
	var found []string
	for _, warning := range sum.Warnings {
		if _, text, _ := strings.Cut(warning, ".jsonl"); strings.Contains(text, word) {
			found = append(found, strings.TrimLeft(text, ": "))
		}
	}
	return strings.Join(found, "\n")
}

// The spellings themselves are tested in package source.
func TestWarningsAboutTimes(t *testing.T) {
	const right = "2026-06-02T10:00:00.500000000Z"
	f, id := newFixture(t), 0
	for time, want := range map[string]struct{ time, warning string }{
		`"2026-06-02 12:00:00.5+02"`: {time: right},
		`"2026-06-02 10:00:00.5"`:    {right, "has no zone, and was taken as UTC"},
		`null`:                       {},
		`1780394400`:                 {warning: "cannot be read"},
	} {
		id++
		for i, file := range withValues(id, time, "5") {
			warning := about("the time in", f.text(file))
			steps := f.steps()
			step := steps[len(steps)-1]
			Equal(t, step.Time, want.time, "the time of "+time)
			Equal(t, warning != "", want.warning != "", "a warning about "+time)
			if want.warning != "" {
				Equal(t, strings.Contains(warning, fmt.Sprint("line ", i+1, " ", want.warning)), true, warning)
			}
			isMarked := strings.Contains(string(step.Attrs), `"unreadable":["time"]`)
			Equal(t, isMarked, want.warning == "cannot be read", "the mark for "+time)
		}
	}
}

func TestWarningsAboutCounts(t *testing.T) {
	const marked = ` ["output_tokens"]`
	f, id := newFixture(t), 0
	for count, want := range map[string]string{`"5.0"`: "5 ", `0`: " ", `5.5`: marked} {
		id++
		for i, file := range withValues(id, `"2026-06-02T10:00:00Z"`, count) {
			warning := about("output_tokens", f.text(file))
			steps := f.steps()
			attrs := steps[len(steps)-1].AllAttrs()
			Equal(t, string(attrs["output_tokens"])+" "+string(attrs["unreadable"]), want, "the count and the mark of "+count)
			wantWarning := ""
			if want == marked {
				wantWarning = fmt.Sprintf("the output_tokens in line %d cannot be read, so the step is recorded without it. "+
					"It should be a whole number.", 2*i+1)
			}
			Equal(t, warning, wantWarning, "the warning about "+count)
		}
	}
}
