package source

import (
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

// agree reports whether the gateway and a hook in a folder have a digest in common.
func agree(asked, told, folder string) bool {
	digests := func(command string, folders func(*Step) []string) [][32]byte {
		s := NewStep(record.ToolCall, "Bash")
		s.CallID = "a"
		s.Commit("command", []byte(command))
		s.DigestCommand("s", folders(&s))
		return append(s.CdDigests, s.CommandDigest)
	}
	ofHook := digests(told, func(*Step) []string { return Spellings(folder) })
	return slices.ContainsFunc(digests(asked, (*Step).CdFolders), func(d [32]byte) bool { return slices.Contains(ofHook, d) })
}

func TestWhatClaudeCodeChangesIsNotCompared(t *testing.T) {
	for _, asked := range []string{
		"cd /app && ls", "a && cd /app && ls", "a || cd /app && ls", "a;\tcd /app && ls", "{ cd /app && ls; }", "echo `cd /app && ls`",
		"if a; then cd /app && ls; fi", "for a in b; do time cd /app && ls; done", "case a in b) cd /app && ls;; esac",
		"(cd /tmp && a); cd /app && cd /app && cd /srv && ls", `find -exec ls {} \\;`, `echo '\\\\;'`,
	} {
		told := strings.ReplaceAll(strings.Replace(asked, "cd /app && ", "", 1), `\\;`, `\;`)
		Equal(t, agree(asked, told, "/app"), true, "whether the hook agrees with "+asked)
	}
	Equal(t, agree("cd /c/my/app && ls", "ls", `C:\my\app`), true, "whether a hook on Windows agrees")
}

func TestAnyOtherCdIsCompared(t *testing.T) {
	for asked, told := range map[string]string{
		"cd /test && rm a; cd /tmp && ls": "cd /prod && rm a; cd /tmp && ls",
		"ssh db 'cd /prod && rm a'":       "ssh db 'cd /test && rm a'",
		"ssh db 'cd /app && rm a'":        "ssh db 'rm a'",
		"(cd /prod && rm a)":              "(rm a)",
		"cd /prod && rm a; ls":            "rm a; cd /prod && ls",
		"rm cd /app && ls":                "rm ls",
		"rm then cd /app && ls":           "rm then ls",
		"cd /$(rm a) && ls":               "ls",
	} {
		Equal(t, agree(asked, told, "/app"), false, "whether "+told+" agrees with "+asked)
	}
}
