package source

import (
	"fmt"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestProgramNeverGuesses(t *testing.T) {
	for command, want := range map[string]string{
		"ls -la":                     "ls",
		"  /usr/bin/git status":      "git",
		"TOKEN=abc123 A=b curl -s":   "curl",
		"TOKEN= secret curl":         "",
		"make;ls":                    "make",
		`TOKEN="abc secret" curl`:    "",
		`TOKEN=abc\ secret curl`:     "",
		"TOKEN=secret":               "",
		"$(cat secret) run":          "",
		"# a comment about a secret": "",
	} {
		Equal(t, program(command), want, "the program of "+command)
	}
}

func TestThePathsOfAPatchInACommand(t *testing.T) {
	const patch = "*** Begin Patch\r\n  *** Update File: a.go\n@@\n *** Delete File: context\n+*** Add File: added\n*** Delete File: /b\n*** End Patch\n*** Add File: after\n"
	for command, want := range map[string]string{
		"apply_patch <<'EOF'\n" + patch:                       "[a.go /b]",
		"set -e\nmkdir d && cd d && apply_patch<<E\n" + patch: "[d/a.go /b]",
		"cat <<E\napply_patch <<F\n" + patch:                  "<nil>",
		"cd 'sub dir' && apply_patch '" + patch:               "[sub dir/a.go /b]",
		"cat >doc.md <<EOF\nuse apply_patch:\n" + patch:       "<nil>",
	} {
		s := Step{Attrs: map[string]any{}, Content: map[string][]byte{}}
		s.Runs(command)
		Equal(t, fmt.Sprint(s.Attrs["paths"]), want, "the paths of "+command)
	}
}
