package snapshot

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

type repo struct {
	t    *testing.T
	root string
	last *Folder
	opts Options
}

func newRepo(t *testing.T) *repo {
	top := Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("HOME", filepath.Join(top, "home"))
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	OK(t, os.Unsetenv("GIT_CONFIG_GLOBAL"))
	r := &repo{t: t, root: filepath.Join(top, "tree")}
	OK(t, os.MkdirAll(r.path(".git"), 0o700))
	return r
}

func (r *repo) path(name string) string { return filepath.Join(r.root, name) }

func (r *repo) writeText(name, text string) {
	OK(r.t, os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	OK(r.t, os.WriteFile(r.path(name), []byte(text), 0o600))
}

func (r *repo) write(names ...string) {
	for _, name := range names {
		r.writeText(name, "1")
	}
}

func (r *repo) remove(name string) { OK(r.t, os.RemoveAll(r.path(name))) }

// changes scans as if a minute had passed, so that listings are reused, and keeps the snapshot as a hook would.
func (r *repo) changes() string {
	r.opts.MaxNames, r.opts.Now = 1000, time.Now().Add(time.Minute)
	before := r.last
	r.last = Must(Decode(Must(Take(r.t.Context(), r.root, before, r.opts)).Encode(0)))
	time.Sleep(5 * time.Millisecond) // for the file system's clock
	if before == nil {
		return ""
	}
	found := Compare(before, r.last)
	var words []string
	for _, path := range slices.Sorted(maps.Keys(found)) {
		words = append(words, string(found[path])+" "+path)
	}
	return strings.Join(words, ", ")
}

func TestChanges(t *testing.T) {
	r := newRepo(t)
	r.write("a", "b", "mode", "reports/1", "reports/old/2", "swap", "../outside/x")
	r.changes()
	Equal(t, r.changes(), "", "the changes when nothing has happened")

	was := Must(os.Stat(r.path("a"))).ModTime()
	r.writeText("a", "2")
	OK(t, os.Chtimes(r.path("a"), was, was))
	OK(t, os.Chmod(r.path("mode"), 0o700))
	Equal(t, r.changes(), "modified a, modified mode", "the changes that keep size and mtime")

	r.remove("reports")
	r.remove("swap")
	r.write("swap/in", ".git/HEAD")
	OK(t, os.Rename(r.path("b"), r.path("c")))
	OK(t, os.Symlink("../outside", r.path("link")))
	Equal(t, r.changes(), "deleted b, created c, created link, deleted reports/1, deleted reports/old/2, deleted swap, created swap/in", "the changes")

	r.write("../outside/y")
	Equal(t, r.changes(), "", "the changes behind a link")
	r.remove("")
	Equal(t, r.changes(), "deleted a, deleted c, deleted link, deleted mode, deleted swap/in", "the changes once the tree is gone")
}

func TestAChangeOfTheRulesIsNoChangeOfFiles(t *testing.T) {
	r := newRepo(t)
	r.write("build/a", "x.log", "src/b", "y.tmp", "doomed/c")
	r.writeText(".gitignore", "build\n*.log\n")
	r.changes()
	r.writeText(".gitignore", "src\n*.tmp\ndoomed\n")
	r.write("new.log")
	r.remove("doomed")
	Equal(t, r.changes(), "modified .gitignore, deleted doomed/c, created new.log", "the changes")
	r.remove("build/a")
	r.remove("src/b")
	Equal(t, r.changes(), "deleted build/a", "the changes under the new rules")
}

func TestAFolderThatHasJustChangedIsListedAgain(t *testing.T) {
	r := newRepo(t)
	f := Must(Take(t.Context(), r.root, nil, Options{MaxNames: 10, Now: time.Now()}))
	Equal(t, f.stamp, noStamp, "its stamp")
}

func TestAFolderThatCannotBeRead(t *testing.T) {
	if os.Getuid() == 0 {
		// Root reads any folder, so the test runs again without that power.
		args := []string{"--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all", os.Args[0], "-test.run=^" + t.Name() + "$"}
		if os.Getenv("WITHOUT_OVERRIDE") == "" {
			again := exec.CommandContext(t.Context(), Tool(t, "setpriv"), args...)
			again.Env = append(os.Environ(), "WITHOUT_OVERRIDE=1")
			if out, err := again.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			return
		}
	}
	r := newRepo(t)
	r.write("closed/a", "closed/b", "listed/c", "never/d")
	chmod := func(name string, mode os.FileMode) { OK(t, os.Chmod(r.path(name), mode)) }
	chmod("never", 0)
	r.changes()
	r.remove("closed/b")
	chmod("closed", 0)
	chmod("listed", 0o400)
	Equal(t, r.changes(), "", "the changes while they are closed")
	for _, name := range []string{"closed", "listed", "never"} {
		chmod(name, 0o700)
	}
	Equal(t, r.changes(), "deleted closed/b", "the changes once they are open")
}

func TestRulesThatAreNoTextFiles(t *testing.T) {
	r := newRepo(t)
	r.write("pipe/a", "huge/b", ".git/info/x")
	r.writeText("huge/.gitignore", "b\n")
	OK(t, os.Truncate(r.path("huge/.gitignore"), 1<<36))
	mkfifo := exec.CommandContext(t.Context(), Tool(t, "mkfifo"), "pipe/.gitignore", ".git/index", ".git/config", ".git/info/exclude", "pipe/.git")
	mkfifo.Dir = r.root
	OK(t, mkfifo.Run())
	r.write("x.o", strings.Repeat("a", 200))
	r.writeText(".gitignore", "*.o\n"+strings.Repeat("*a", 100)+"*b*\n")
	Equal(t, strings.Join(r.files(), " "), ".gitignore "+strings.Repeat("a", 200)+" huge/.gitignore huge/b pipe/a", "the files")
}

func TestBoundsAndFoldersLeftOut(t *testing.T) {
	r := newRepo(t)
	r.write("a", "ledger/1", "ledger/2")
	_, err := Take(t.Context(), r.root, nil, Options{MaxNames: 4})
	Equal(t, errors.Is(err, ErrTooManyFiles), true, "whether five names are too many")
	over, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err = Take(over, r.root, nil, Options{MaxNames: 5})
	Equal(t, errors.Is(err, context.DeadlineExceeded), true, "whether time has run out")
	r.opts.LeaveOut = []string{r.path("ledger")}
	Equal(t, strings.Join(r.files(), " "), "a", "the files")
}

func FuzzDecode(f *testing.F) {
	inner := &Folder{entries: []entry{{name: "b", flags: counts, stamp: 7}}}
	seed := (&Folder{entries: []entry{{name: "a", flags: isFolder, listing: inner}, {name: "c", flags: isIgnored}}}).Encode(0)
	f.Add(seed[:len(seed)-checksumSize])
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = Decode(body)
		data := binary.LittleEndian.AppendUint32(bytes.Clone(body), crc32.ChecksumIEEE(body))
		if folder, err := Decode(data); err == nil {
			Equal(t, string(folder.Encode(0)), string(data), "the snapshot, written again")
			Equal(t, len(Compare(folder, folder)), 0, "its changes from itself")
		}
	})
}
