package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestImportsThatGoOnAfterAKeyLeaveNothingToAdd(t *testing.T) {
	files := Must(filepath.Glob(filepath.Join(Shared(t, "agents/codex-rollouts"), "*.jsonl")))
	Equal(t, len(files), 5, "the rollouts")
	for _, file := range files {
		f, path := newFixture(t), filepath.Join(t.TempDir(), "rollout.jsonl")
		var grown string
		var opts Options
		for line := range strings.Lines(string(Must(os.ReadFile(file)))) {
			grown += line
			OK(t, os.WriteFile(path, []byte(grown), 0o600))
			opts.After = Must(Import(t.Context(), f.local(), []string{path}, opts)).LastKey
		}
		whole := f.paths(path)
		Equal(t, fmt.Sprint(whole.Steps, whole.Edited, whole.LastKey == opts.After), "0 [] true", "what a whole import finds in "+file)
	}
}

func TestAKeyThatTheFileLacksSkipsNothing(t *testing.T) {
	f, path := newFixture(t), filepath.Join(t.TempDir(), "rollout.jsonl")
	OK(t, os.WriteFile(path, []byte(rollout), 0o600))
	all := newFixture(t).paths(path)
	Equal(t, Must(Import(t.Context(), f.local(), []string{path}, Options{After: all.LastKey})).Steps, 0, "the steps after the last")
	Equal(t, Must(Import(t.Context(), f.local(), []string{path}, Options{After: "gone"})).Steps, all.Steps, "the steps")
}
