package clients

import (
	"encoding/pem"
	"errors"
	"flag"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// boxVariable is set inside a box.
const boxVariable = "DEEDLOG_TEST_IN_BOX"

func TestMain(m *testing.M) {
	// These tests spend much of their time waiting for a timer or for a client's screen.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	testhost.Main(m, nil)
}

// inBox runs a test again in namespaces of its own, and there calls its body. It skips
// the test unless the clients and the named tools are installed.
func inBox(t *testing.T, body func(*host), tools ...string) {
	if os.Getenv(boxVariable) != "" {
		furnishBox(t)
		body(newHost(t))
		return
	}
	NotQuick(t, "the agents' real clients")
	NodeModules(t, ".ci/clients")
	t.Parallel()
	path := "/usr/bin:/bin"
	for _, tool := range append(tools, "node", "git") {
		path += ":" + filepath.Dir(Tool(t, tool))
	}
	testhost.Program(t, "deedlog-verify")
	programs := filepath.Dir(testhost.Program(t, "deedlog"))
	temp := Must(os.MkdirTemp("", "box")) //nolint:usetesting // the paths of sockets in it must be short
	defer os.RemoveAll(temp)

	pattern := RunPattern(t.Name())
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run="+pattern)
	cmd.Env = []string{boxVariable + "=1", testhost.ProgramsVariable + "=" + programs, "PATH=" + path, "TMPDIR=" + temp}
	cmd.Env = append(cmd.Env, "DEEDLOG_SCREENSHOTS="+os.Getenv("DEEDLOG_SCREENSHOTS"))
	cmd.SysProcAttr = namespaces()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Skipf("this test needs Linux namespaces, as root or in a user namespace: %v", err)
	}
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		Pdeathsig:  syscall.SIGKILL,
	}
	if os.Getuid() != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return attr
}

// anotherHost is a name for loopback, which deedlog cannot know to be this host.
const anotherHost = "ledger.example"

// furnishBox gives new namespaces their loopback, /proc and /etc.
func furnishBox(t *testing.T) {
	Equal(t, os.Getpid(), 1, "the process id, which shows that these namespaces are the test's own")
	OK(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	OK(t, unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
	// Debian leads to programs such as which through these links.
	links := map[string]string{}
	for _, link := range Must(filepath.Glob("/etc/alternatives/*")) {
		if target, err := os.Readlink(link); err == nil {
			links[link] = target
		}
	}
	OK(t, unix.Mount("tmpfs", "/etc", "tmpfs", 0, "mode=755"))
	OK(t, os.Mkdir("/etc/alternatives", 0o755))
	for link, target := range links {
		OK(t, os.Symlink(target, link))
	}

	socket := Must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
	defer unix.Close(socket)
	loopback := Must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP)
	OK(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))

	writeFile(t, "/etc/hosts", "127.0.0.1 localhost "+anotherHost+"\n")
	writeFile(t, "/etc/group", "root:x:0:\n")
	// Copilot does not start with no certificate authority at all.
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw})
	writeFile(t, "/etc/ssl/certs/ca-certificates.crt", string(certificate))
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	OK(t, os.WriteFile(path, []byte(text), 0o644))
}

// readFile takes a missing file for an empty one.
func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if !errors.Is(err, os.ErrNotExist) {
		OK(t, err)
	}
	return string(text)
}
