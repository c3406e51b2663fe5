package source

import (
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestProgramNeverGuesses(t *testing.T) {
	for command, want := range map[string]string{
		"ls -la":                     "ls",
		"  /usr/bin/git status":      "git",
		"TOKEN=abc123 A= curl -s":    "curl",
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
