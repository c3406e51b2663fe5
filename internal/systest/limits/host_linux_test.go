package limits

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

const KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30

func TestMain(m *testing.M) { testhost.Main(m, nil) }

// On a host, programs run with this much memory and processor time.
type host struct {
	testhost.Host
	memory, seconds int
}

// The Go runtime maps up to 100 MiB of the 256 that it never touches.
func newHost(t *testing.T) host {
	NotQuick(t, "huge inputs under resource limits")
	t.Parallel()
	return host{Host: testhost.New(t, "GOMAXPROCS=2"), memory: 256 * MiB, seconds: 8}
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
	h.memory += 7 * size
	h.seconds = 30
	return h
}

func (h host) with(stdin io.Reader) host {
	h.Stdin = stdin
	return h
}

func (h host) command(line string) *exec.Cmd {
	limits := fmt.Sprintf(`ulimit -c 0 && ulimit -s 1024 && ulimit -d %d && ulimit -t %d && exec "$@"`, h.memory/KiB, h.seconds)
	h.Wrapper = []string{"sh", "-c", limits, "sh"}
	words := strings.Fields(line)
	cmd := h.Command(words[0], words[1:]...)
	EndWithTests(cmd)
	return cmd
}

func (h host) logTime(line string, cmd *exec.Cmd) {
	h.T.Logf("%s: %v of processor time", line, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
}

// says runs a command that must print want, and exit with this code.
func (h host) says(code int, want, line string) {
	h.T.Helper()
	cmd := h.command(line)
	r := h.Finish(cmd)
	h.logTime(line, cmd)
	r.Says(h.T, code, want)
}

// stopsAt is [host.says] for a stdin that goes on for ever, of which little more than limit may be read.
func (h host) stopsAt(limit int, start, unit string, code int, want, line string) {
	h.T.Helper()
	in := endless(unit)
	h.with(io.MultiReader(strings.NewReader(start), in)).says(code, want, line)
	if read := in.given.Load(); read >= int64(limit+2*MiB) {
		h.T.Fatalf("%s read %d bytes, and its limit is %d", line, read, limit)
	}
}

// serve starts a server, and returns its URL. It must still be running when the test ends.
func (h host) serve(line string) (url string) {
	cmd := h.command(line + " --listen 127.0.0.1:0")
	server := h.Start(cmd)
	h.T.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		h.logTime(line, cmd)
		if cmd.ProcessState.ExitCode() != -1 {
			h.T.Errorf("%s ended by itself", line)
		}
	})
	return server.URL
}

func (h host) file(name string, content io.Reader) {
	OK(h.T, os.MkdirAll(filepath.Dir(h.Path(name)), 0o700))
	f := Must(os.Create(h.Path(name)))
	Must(io.Copy(f, content))
	OK(h.T, f.Close())
}

// sparse makes a file of zeros that takes no room.
func (h host) sparse(name string, size int64) {
	h.file(name, text())
	OK(h.T, os.Truncate(h.Path(name), size))
}

// text joins strings and readers.
func text(parts ...any) io.Reader {
	readers := make([]io.Reader, len(parts))
	for i, part := range parts {
		switch part := part.(type) {
		case string:
			readers[i] = strings.NewReader(part)
		default:
			readers[i] = part.(io.Reader)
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
	said := h.Exits(2, h.with(endless("a")).command("deedlog workspace write a")).Stderr
	// The runtime's words depend on which of its allocations meets the cap.
	if !Mentions(said, "out of memory") {
		Has(t, said, "runtime: cannot allocate memory")
	}
}
