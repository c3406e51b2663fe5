package snapshot

import (
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func (r *repo) git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), Tool(r.t, "git"), append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Dir = r.root
	cmd.Env = []string{"HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if failed, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output does not wrap it
		r.t.Fatalf("git %v: %s", args, failed.Stderr)
	}
	OK(r.t, err)
	return string(out)
}

func (r *repo) filesOfGit() []string {
	out := r.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
	return slices.Sorted(strings.FieldsFuncSeq(out, func(c rune) bool { return c == 0 }))
}

func (r *repo) files() []string {
	r.changes()
	return slices.Sorted(maps.Keys(Compare(new(Folder), r.last)))
}

func (r *repo) agreesWithGit(what string) {
	r.t.Helper()
	Equal(r.t, strings.Join(r.files(), "\n"), strings.Join(r.filesOfGit(), "\n"), what)
}

func randomPatterns(random *rand.Rand) (text string) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range random.IntN(5) {
		var parts []string
		for range 1 + random.IntN(2)*random.IntN(4) {
			parts = append(parts, pick("a", "b", "ab", "a", "b", "*", "**", "**", "***", "*.o", "x.*", "?", "??", "a*", "*b", "a**b", "[ab]", "[!a]", "[^b]*",
				"[a-c].o", "[]x].o", "[a-]", "[[:upper:]]*", "[", `\#c`, "#c", `\!d`, `e\ `, "e", `\a`, "é", `a\`, "X.O"))
		}
		text += pick("", "", "!") + pick("", "", "/") + strings.Join(parts, "/") + pick("", "", "", "/", "  ") + pick("\n", "\n", "\r\n")
	}
	return text
}

// Each round starts from the snapshot of the one before, so listings that are reused are tested too.
func TestTheFilesAreThoseThatGitSees(t *testing.T) {
	r := newRepo(t)
	r.git("init", "-q")
	var all []string
	for _, folder := range []string{"", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "b/a/b/", "a/a/b/a/"} {
		for _, name := range []string{"ab", "x.o", "c.o", "Z", "#c", "!d", "e ", "é", "-"} {
			all = append(all, folder+name)
		}
	}
	r.write(all...)
	random := rand.New(rand.NewPCG(1, 2))
	ignoreFiles := []string{".gitignore", ".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude", "../home/.config/git/ignore"}
	rules, sizes := map[string]string{}, map[int]bool{}
	for round := range 400 {
		file := ignoreFiles[random.IntN(len(ignoreFiles))]
		rules[file] = randomPatterns(random)
		r.remove(file)
		r.writeText(file, rules[file])
		if round%25 == 24 {
			r.remove(".git/index")
			r.git("add", "-f", "--", all[random.IntN(len(all))], all[random.IntN(len(all))])
		}
		got, want := r.files(), r.filesOfGit()
		if !slices.Equal(got, want) {
			t.Fatalf("under %q the files are\n%q, and Git has\n%q", rules, got, want)
		}
		sizes[len(want)] = true
	}
	Equal(t, len(sizes) > 30, true, "whether the rules have varied")
}

func TestEachFormOfIndexAndOfSettings(t *testing.T) {
	for name, c := range map[string]struct{ init, then string }{
		"version 2": {"", "status"},
		"version 3": {"", "add -f -N late.o"},
		"version 4": {"", "update-index --index-version 4"},
		"split":     {"", "update-index --split-index"},
		"SHA-256":   {"--object-format=sha256", "status"},
		"any case":  {"", "config core.ignoreCase true"},
		"own file":  {"", "config --global core.excludesFile ~/mine#1"},
		"included":  {"", "config --global include.path more"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			r.git(strings.Fields("init -q " + c.init)...)
			long := "build/" + strings.Repeat("n", 200)
			r.write("a.go", "late.o", "UP.O", "x.tmp", "build/kept", "build/other", long, "z.o")
			r.writeText(".gitignore", "*.o\nbuild/\n")
			r.writeText("../home/mine#1", "*.tmp\n")
			r.writeText("../home/more", "[core]\n\texcludesfile = \"~/mine#1\" ; mine\n")
			r.git("add", "-f", "a.go", "build/kept", long, "z.o")
			r.git(strings.Fields(c.then)...)
			r.agreesWithGit("the files")
			Equal(t, slices.Contains(r.files(), "z.o"), true, "whether a tracked file counts")
		})
	}
}

func TestALinkedWorkTreeAndANestedRepository(t *testing.T) {
	r := newRepo(t)
	r.git("init", "-q")
	r.write("kept.o")
	r.git("add", "kept.o")
	r.git("commit", "-qm", "first")
	r.writeText(".git/info/exclude", "*.o\n")
	r.git("worktree", "add", "-q", "../linked")
	linked := &repo{t: t, root: filepath.Join(filepath.Dir(r.root), "linked")}
	linked.write("new.o", "new.c")
	linked.agreesWithGit("the linked tree's files")

	r.git("init", "-q", "inner")
	r.write("inner/own.o", "inner/own.tmp")
	r.writeText("inner/.git/info/exclude", "*.tmp\n")
	Equal(t, strings.Join(r.files(), " "), "inner/own.o kept.o", "the files")
}
