package disk

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

const scriptVariable = "DISK_TEST_SCRIPT"

// With a script, the test binary is the program that is traced.
func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	for step := range strings.SplitSeq(script, "; ") {
		var err error
		switch words := strings.Fields(step); words[0] {
		case "write":
			err = os.WriteFile(words[1], []byte(words[2]), 0o600)
		case "sync":
			err = Must(os.Open(words[1])).Sync()
		case "rename":
			err = os.Rename(words[1], words[2])
		case "mkdir":
			err = os.Mkdir(words[1], 0o700)
		case "remove":
			err = os.Remove(words[1])
		}
		if errno := syscall.EIO; err != nil && strings.HasSuffix(err.Error(), errno.Error()) {
			os.Exit(int(errno))
		} else if err != nil {
			panic(err)
		}
	}
}

// run runs a script in a folder that has the file a.
func run(t *testing.T, script string, decide func(Call) Fault) (d *Disk, code int) {
	NotQuick(t, "the right to trace a process")
	if !Supported {
		t.Skip(ErrUnsupported)
	}
	cmd := exec.Command(Must(os.Executable()))
	cmd.Dir, cmd.Env = t.TempDir(), []string{scriptVariable + "=" + script, "GOCOVERDIR=" + t.TempDir()}
	OK(t, os.WriteFile(filepath.Join(cmd.Dir, "a"), []byte("old"), 0o600))
	d = Must(Watch(cmd.Dir))
	t.Cleanup(d.Close)
	return d, Must(Must(d.Start(cmd, decide)).Wait())
}

func list(folder string) string {
	var files []string
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files = append(files, name+"="+string(Must(os.ReadFile(filepath.Join(folder, name)))))
		}
		return nil
	})
	return strings.Join(files, " ")
}

func TestOnlyChangesInTheFolderAreSeen(t *testing.T) {
	var calls []Call
	outside := filepath.Join(t.TempDir(), "x")
	_, code := run(t, "write a new; write "+outside+" x; mkdir d; write d/b new; sync d/b; rename d/b c; sync .; remove a", func(c Call) Fault {
		calls = append(calls, c)
		return Fault{}
	})
	Equal(t, code, 0, "the exit code")
	Equal(t, fmt.Sprint(calls), "[{truncate a} {write a} {mkdir d} {create d/b} {write d/b} {sync d/b} {rename c} {sync .} {remove a}]", "the calls")
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		at    Op
		fault Fault
		code  int
		left  string
	}{
		{Write, Fault{Skip: true, Errno: syscall.EIO}, 5, "a=old b="},
		{Write, Fault{Errno: syscall.EIO}, 5, "a=old b=text"},
		{Write, Fault{Half: true}, 0, "a=text"},
		{Write, Fault{Half: true, Kill: true}, Killed, "a=old b=te"},
		{Rename, Fault{Skip: true, Kill: true}, Killed, "a=old b=text"},
		{Rename, Fault{Errno: syscall.EIO}, 5, "a=text"},
		{Rename, Fault{Skip: true}, 0, "a=old b=text"},
	} {
		d, code := run(t, "write b text; rename b a", func(call Call) Fault {
			if call.Op == c.at {
				return c.fault
			}
			return Fault{}
		})
		Equal(t, fmt.Sprint(code, " ", list(d.root)), fmt.Sprint(c.code, " ", c.left), fmt.Sprintf("the outcome of %+v at %s", c.fault, c.at))
	}
}

func TestAPowerCutShowsEachMissingSync(t *testing.T) {
	for _, c := range []struct {
		script string
		luck   Luck
		left   string
	}{
		{"write b new; sync b; rename b a; sync .", Luck{}, "a=new"},
		{"write b new; rename b a; sync .", Luck{}, "a="},
		{"write b new; sync b; rename b a", Luck{}, "a=old"},
		{"write b new; rename b a", Luck{Names: 1}, "a="},
		{"write b new; rename b a", Luck{Names: 1, Data: 1}, "a=new"},
		{"write a new; sync a; write a newer", Luck{}, "a=new"},
		{"mkdir d; write d/b new; sync d/b; sync d", Luck{}, "a=old"},
		{"mkdir d; write d/b new; sync d/b; sync d; rename d e; sync .", Luck{}, "a=old e/b=new"},
		{"remove a; write b new; sync b", Luck{}, "a=old"},
		{"remove a; sync .", Luck{}, ""},
	} {
		d, _ := run(t, c.script, func(Call) Fault { return Fault{} })
		after := t.TempDir()
		OK(t, d.PowerCut(after, c.luck))
		Equal(t, list(after), c.left, fmt.Sprintf("what is left of %q with %+v", c.script, c.luck))
	}
}
