package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/testkit"
)

// A test may be a subtest.
type test struct{ Package, Test string }

// A log says what became of the tests of some runs.
type log struct {
	passed  map[test]bool
	skipped map[test]string // with the message
}

func readLogs(files []string) (log, error) {
	var all []byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return log{}, err
		}
		all = append(all, text...)
	}
	return parseLog(all)
}

// message matches a line that a test has logged. The last before a skip gives its reason.
var message = regexp.MustCompile(`^\s+\w+\.go:\d+: (.*)`)

func parseLog(text []byte) (log, error) {
	l := log{passed: map[test]bool{}, skipped: map[test]string{}}
	lastMessage := map[test]string{}
	for line := range bytes.Lines(text) {
		var event struct{ Package, Test, Action, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			return log{}, fmt.Errorf("this is no line of `go test -json`: %q: %w", line, err)
		}
		if event.Test == "" {
			continue
		}
		t := test{event.Package, event.Test}
		switch event.Action {
		case "output":
			if match := message.FindStringSubmatch(event.Output); match != nil {
				lastMessage[t] = match[1]
			}
		case "pass":
			l.passed[t] = true
		case "skip":
			l.skipped[t] = lastMessage[t]
		}
	}
	return l, nil
}

// left returns the tests that are left for .ci/run, and what each needs.
func (l log) left() map[test]string {
	left := map[test]string{}
	for t, why := range l.skipped {
		if needs, isLeft := strings.CutPrefix(why, testkit.LeftForCI); isLeft {
			left[t] = needs
		}
	}
	return left
}

func (l log) note() string {
	left := l.left()
	byNeed := map[string]int{}
	byMessage := map[string]int{}
	for t, why := range l.skipped {
		if needs, isLeft := left[t]; isLeft {
			byNeed[needs]++
		} else {
			byMessage[why]++
		}
	}
	note := fmt.Sprintf("\nLeft for .ci/run: the tests of sdk/typescript, bench and release, and %d that are slow or need more than Go:\n",
		len(left))
	note += table(byNeed)
	if len(byMessage) > 0 {
		note += "Skipped on this machine:\n" + table(byMessage)
	}
	return note
}

// table lists the largest count first.
func table(counts map[string]int) (lines string) {
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return counts[b] - counts[a] })
	for _, name := range names {
		lines += fmt.Sprintf("%5d  %s\n", counts[name], name)
	}
	return lines
}

func (l log) packages() []string {
	packages := map[string]bool{}
	for t := range l.left() {
		packages[t.Package] = true
	}
	return slices.Sorted(maps.Keys(packages))
}

// pattern has an alternative for each test. Go splits -run at "|", and then each alternative at "/".
func (l log) pattern() string {
	alternatives := map[string]bool{}
	for t := range l.left() {
		alternatives[testkit.RunPattern(t.Test)] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(alternatives)), "|")
}

func (l log) check(declared []test) error {
	var missing []string
	for t, why := range l.skipped {
		if !l.passed[t] {
			missing = append(missing, fmt.Sprintf("%s %s was skipped: %s", t.Package, t.Test, why))
		}
	}
	for _, t := range declared {
		_, wasSkipped := l.skipped[t]
		if !l.passed[t] && !wasSkipped {
			missing = append(missing, fmt.Sprintf("%s %s has passed in no run", t.Package, t.Test))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	slices.Sort(missing)
	return fmt.Errorf("every test must pass in CI:\n%s", strings.Join(missing, "\n"))
}
