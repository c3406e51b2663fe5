package limits

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/deedlog/deedlog/internal/cli" // so that a change to the programs voids a cached result
	. "github.com/deedlog/deedlog/internal/testkit"
)

const KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30

var programs string

func TestMain(m *testing.M) {
	programs = Must(os.MkdirTemp("", "deedlog-limits"))
	defer os.RemoveAll(programs)
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", programs, "../../../cmd/deedlog", "../../../cmd/deedlog-verify").CombinedOutput(); err != nil {
		panic(string(out))
	}
	m.Run()
}

// A host is a temporary home folder, in which programs run with this much memory and processor time.
type host struct {
	t               *testing.T
	home            string
	memory, seconds int
	stdin           io.Reader
}

// The Go runtime maps up to 100 MiB of the 256 that it never touches.
func newHost(t *testing.T) host {
	t.Parallel()
	return host{t: t, home: t.TempDir(), memory: 256 * MiB, seconds: 8}
}

// newLedger returns a host with a ledger, whose trust file is trust.json.
func newLedger(t *testing.T) host {
	h := newHost(t)
	h.says(0, "", "deedlog init --name example")
	h.file("trust.json", text(string(Must(h.command("deedlog trust").Output()))))
	return h
}

// holding has room for an input of this size, which a program keeps in memory up to its limit.
// The cap also counts what is freed, and a slice that grows by quarters has been 6.25 times as large in all.
func (h host) holding(size int) host {
	h.memory, h.seconds = h.memory+7*size, 30
	return h
}

func (h host) with(stdin io.Reader) host {
	h.stdin = stdin
	return h
}

func (h host) command(line string) *exec.Cmd {
	limits := fmt.Sprintf(`ulimit -c 0 && ulimit -s 1024 && ulimit -d %d && ulimit -t %d && exec "$@"`, h.memory/KiB, h.seconds)
	cmd := exec.Command("sh", append([]string{"-c", limits, "sh"}, strings.Fields(line)...)...)
	cmd.Dir, cmd.Stdin = h.home, h.stdin
	cmd.Env = []string{"HOME=" + h.home, "TMPDIR=" + h.home, "PATH=" + programs + ":" + os.Getenv("PATH"), "GOMAXPROCS=2"}
	EndWithTests(cmd)
	return cmd
}

// says runs a command that must print want, and exit with this code.
func (h host) says(code int, want, line string) {
	h.t.Helper()
	cmd := h.command(line)
	out, _ := cmd.CombinedOutput()
	h.t.Logf("%s: %v of processor time for %q", line, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), want)
	if said := strings.Join(strings.Fields(string(out)), " "); cmd.ProcessState.ExitCode() != code || !strings.Contains(said, want) {
		h.t.Errorf("%s ended with %v, and said %.600q; want the code %d and %q", line, cmd.ProcessState, said, code, want)
	}
}

// stopsAt is [host.says] for a stdin that goes on for ever, of which little more than limit may be read.
func (h host) stopsAt(limit int, start, unit string, code int, want, line string) {
	h.t.Helper()
	in := endless(unit)
	h.with(io.MultiReader(strings.NewReader(start), in)).says(code, want, line)
	Equal(h.t, in.given.Load() < int64(limit+2*MiB), true, fmt.Sprintf("that %s stopped at the limit, having read %d bytes,", line, in.given.Load()))
}

// serve starts a server, and returns its URL. It must still be running when the test ends.
func (h host) serve(line string) (url string) {
	cmd := h.command(line + " --listen 127.0.0.1:0")
	var log strings.Builder
	cmd.Stderr = &log
	out := bufio.NewReader(Must(cmd.StdoutPipe()))
	OK(h.t, cmd.Start())
	h.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGKILL)
		_ = cmd.Wait()
		used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		if h.t.Logf("%s: %v of processor time", line, used); cmd.ProcessState.ExitCode() != -1 {
			h.t.Errorf("%s ended by itself: %.3000s", line, &log)
		}
	})
	return strings.Fields(Must(out.ReadString('\n')))[0]
}

func (h host) path(name string) string { return filepath.Join(h.home, name) }

func (h host) file(name string, content io.Reader) {
	OK(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	f := Must(os.Create(h.path(name)))
	Must(io.Copy(f, content))
	OK(h.t, f.Close())
}

// sparse makes a file of zeros that takes no room.
func (h host) sparse(name string, size int64) {
	h.file(name, text())
	OK(h.t, os.Truncate(h.path(name), size))
}

// text joins strings and readers.
func text(parts ...any) io.Reader {
	readers := make([]io.Reader, len(parts))
	for i, part := range parts {
		if readers[i], _ = part.(io.Reader); readers[i] == nil {
			readers[i] = strings.NewReader(part.(string))
		}
	}
	return io.MultiReader(readers...)
}

// A repeater gives one unit again and again.
type repeater struct {
	block string
	size  int64
	given atomic.Int64
}

func times(n int, unit string) *repeater {
	return &repeater{block: strings.Repeat(unit, 1+32*KiB/len(unit)), size: int64(n) * int64(len(unit))}
}

func endless(unit string) *repeater { return times(math.MaxInt64/len(unit), unit) }

func (r *repeater) Read(p []byte) (int, error) {
	at := r.given.Load()
	if at == r.size {
		return 0, io.EOF
	}
	n := copy(p[:min(int64(len(p)), r.size-at)], r.block[at%int64(len(r.block)):])
	r.given.Add(int64(n))
	return n, nil
}

func TestTheCapIsReal(t *testing.T) {
	h := newLedger(t)
	h.with(endless("a")).says(2, "out of memory", "deedlog workspace write a")
}
