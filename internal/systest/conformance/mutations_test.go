package conformance_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/forge"
)

var (
	mutations = flag.Uint64("mutations", 500, "how many mutants both verifiers judge")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first mutant")
	keep      = flag.String("keep", "", "a folder in which to keep the mutants on which they differ")
)

// seeded fixes the clock and the randomness of keys and timestamps.
func seeded(t *testing.T, seed uint64, work func()) {
	cryptotest.SetGlobalRandom(t, seed)
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)))
		work()
	})
}

// The verifiers must agree on all of the report but its sentences.
func TestBothJudgeMutantsAlike(t *testing.T) {
	node, outcomes, work := startNode(t), map[string]int{}, t.TempDir()
	var keys *forge.Keys
	seeded(t, 0, func() { keys = forge.NewKeys() })
	for seed := *firstSeed; seed < *firstSeed+*mutations; seed++ {
		var m forge.Mutant
		seeded(t, seed, func() { m = keys.Mutant(seed) })
		write(t, work, m.Files)
		goes := goVerify(m.Args(work))
		if difference := differ(goes, node.verify(m.Args(work))); difference != "" {
			t.Errorf("seed %d (%s): %s", seed, m.Changes, difference)
			if dir := filepath.Join(*keep, fmt.Sprint(seed)); *keep != "" {
				m.Files["args"] = []byte(strings.Join(m.Args(dir), " ") + "\n")
				write(t, dir, m.Files)
			}
		}
		outcomes[goes.outcome()]++
		OK(t, os.RemoveAll(work))
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%5d %s", outcomes[outcome], outcome)
	}
	Equal(t, len(outcomes) >= int(min(*mutations/20, 35)), true, "the mutants reach many checks")
}

// outcome is the first reason, or else the verdict.
func (a answer) outcome() string {
	report := a.stable()
	if findings, _ := report["findings"].([]any); len(findings) > 0 {
		return fmt.Sprint(findings[0].(map[string]any)["reason"])
	}
	if report == nil {
		return "refused"
	}
	return fmt.Sprint(report["verdict"])
}

// A mutant's own trust file seldom is another ledger's, so the rules for naming a mismatch get their own turn.
func TestBothJudgeMutantsAlikeUnderAnotherTrustFile(t *testing.T) {
	node, work, named := startNode(t), t.TempDir(), 0
	var keys *forge.Keys
	seeded(t, 0, func() { keys = forge.NewKeys() })
	for seed := *firstSeed; seed < *firstSeed+*mutations/5; seed++ {
		var m forge.Mutant
		seeded(t, seed, func() { m = keys.Mutant(seed) })
		m.Trust = "trust.json"
		m.Files[m.Trust] = trustOf([]string{"other", "example"}[seed%2])(nil)
		write(t, work, m.Files)
		goes := goVerify(m.Args(work))
		if difference := differ(goes, node.verify(m.Args(work))); difference != "" {
			t.Errorf("seed %d (%s): %s", seed, m.Changes, difference)
		}
		if goes.stable()["mismatch"] != nil {
			named++
		}
		OK(t, os.RemoveAll(work))
	}
	Equal(t, named > 0, true, "some mutants have a mismatch")
}
