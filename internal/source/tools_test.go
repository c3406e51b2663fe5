package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func newStep() Step { return NewStep(record.ToolCall, "") }

func programOf(s Step) string {
	name, _ := s.Attrs["program"].(string)
	return name
}

func TestOnlyAListedProgramIsNamed(t *testing.T) {
	for command, want := range map[string]string{
		"ls -la":                     "ls",
		"  /usr/bin/git status":      "git",
		"TOKEN=abc123 A=b curl -s":   "curl",
		"make;ls":                    "make",
		"TOKEN= secret curl":         "",
		"AUTH=Bearer SECRET curl x":  "",
		"ghp_16C7e42F292c6912E7710c": "",
		"wJalrXUtnFEMI/K7MDENG/bPxR": "",
		`TOKEN="abc secret" curl`:    "curl",
		`TOKEN=abc\ secret curl`:     "curl",
		"TOKEN=secret":               "",
		"$(cat secret) run":          "cat",
		"(cd a; make)":               "cd",
		"for f in *; do rm $f; done": "for",
		"ls 'unparsed":               "ls",
		"# a comment about a secret": "",
	} {
		s := newStep()
		s.Runs(command)
		Equal(t, programOf(s), want, "the program of "+command)
	}
}

func TestAnUnlistedProgramIsNamedOnTheHostThatHasIt(t *testing.T) {
	bin, project := t.TempDir(), t.TempDir()
	t.Setenv("PATH", bin)
	OK(t, os.WriteFile(filepath.Join(bin, "acmectl"), nil, 0o700))
	OK(t, os.WriteFile(filepath.Join(project, "deploy.sh"), nil, 0o700))
	for command, want := range map[string]string{
		"acmectl up":           "acmectl",
		"./deploy.sh prod":     "deploy.sh",
		project + "/deploy.sh": "deploy.sh",
		"acmectl 'unparsed":    "acmectl",
		"deploy.sh":            "",
		"./absent.sh":          "",
		project:                "",
	} {
		s := newStep()
		s.Set("cwd", Text(project))
		s.Runs(command)
		Equal(t, programOf(s), "", "on a server, the program of "+command)
		s.NameLocalProgram()
		Equal(t, programOf(s), want, "the program of "+command)
	}
}

func TestEveryLocalProgramOfAShapeIsNamed(t *testing.T) {
	bin, project := t.TempDir(), t.TempDir()
	t.Setenv("PATH", bin)
	OK(t, os.WriteFile(filepath.Join(bin, "acmectl"), nil, 0o700))
	OK(t, os.Mkdir(filepath.Join(project, "sub"), 0o700))
	OK(t, os.WriteFile(filepath.Join(project, "sub", "deploy"), nil, 0o700))
	s := newStep()
	s.Set("cwd", Text(project))
	s.Runs("cd sub && acmectl | sh; sudo ./deploy; ./absent; ssh host acmectl")
	s.NameLocalProgram()
	var programs []string
	for _, c := range s.Attrs["shape"].(record.Shape).Commands {
		programs = append(programs, c.Program+strings.Join(c.RunsOutputOf, ""))
	}
	Equal(t, fmt.Sprintf("%q", programs), `["cd" "acmectl" "shacmectl" "sudo" "deploy" "" "ssh" ""]`, "the programs")
	Equal(t, fmt.Sprint(s.Attrs["paths"]), "[sub/deploy]", "the paths")
}

func TestOnlyTheFirstPartOfALongStepHasItsShape(t *testing.T) {
	var patch strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&patch, "*** Delete File: folder/%d\n", i)
	}
	s := newStep()
	s.Runs("apply_patch <<E\n*** Begin Patch\n" + patch.String() + "*** End Patch\nE")
	parts := s.Fit()
	Equal(t, len(parts), 3, "the parts")
	for i, part := range parts {
		Equal(t, part.Attrs["shape"] != nil, i == 0, fmt.Sprint("whether there is a shape in part ", i))
	}
}

func TestThePathsOfAPatchInACommand(t *testing.T) {
	const patch = "*** Begin Patch\r\n  *** Update File: a.go\n@@\n *** Delete File: context\n+*** Add File: added\n*** Delete File: /b\n*** End Patch\n*** Add File: after\n"
	for command, want := range map[string]string{
		"apply_patch <<'EOF'\n" + patch:                       "[a.go /b]",
		"set -e\nmkdir d && cd d && apply_patch<<E\n" + patch: "[d d/a.go /b]",
		"(cd d && apply_patch <<E\n" + patch:                  "[…/a.go /b]",
		"cat <<E\napply_patch <<F\n" + patch:                  "<nil>",
		"cd 'sub dir' && apply_patch '" + patch:               "[sub dir/a.go /b]",
		"cat >doc.md <<EOF\nuse apply_patch:\n" + patch:       "[doc.md]",
	} {
		s := newStep()
		s.Runs(command)
		Equal(t, fmt.Sprint(s.Attrs["paths"]), want, "the paths of "+command)
	}
}
