package bench

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

const tenant = "default"

// With this note an event is about 400 bytes, before hashes and signature.
var note = strings.Repeat("x", 250)

var event = deedlog.Event{
	Actor: "agent-7", ActorKind: "agent", Action: "invoice.approve", TargetKind: "invoice", TargetID: "17",
	Meta: map[string]any{"note": note, "total": 12.5},
}

const eventJSON = `{"actor":"agent-7","actor_kind":"agent","action":"invoice.approve","target_kind":"invoice","target_id":"%d","meta":{"note":"%s","total":12.5}}`

// The sizes of the ledgers that groups share, in events.
func small() int { return pick(100_000, 6*sessionEvents) }
func large() int { return 10 * small() }

// fixtures holds what is slow to make, and is made when a group first asks for it.
type fixtures struct {
	root string
	made map[string]bool
}

func (b *bench) once(name string, build func(dir string)) (dir string) {
	if dir = filepath.Join(b.root, name); !b.made[name] {
		OK(b, os.RemoveAll(dir))
		OK(b, os.Mkdir(dir, 0o700))
		b.Logf("making %s", name)
		build(dir)
		b.made[name] = true
	}
	return dir
}

// peakProgram returns the path of the program in the folder peak.
func (b *bench) peakProgram() string {
	dir := b.once("peak-program", func(dir string) {
		build := exec.CommandContext(b.Context(), "go", "build", "-o", dir, "./peak")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		b.run(build)
	})
	return filepath.Join(dir, "peak")
}

// sdk returns the folder of the built npm package.
func (b *bench) sdk() string {
	sdk := filepath.Dir(NodeModules(b, "sdk/typescript"))
	b.once("sdk", func(string) { b.run(exec.CommandContext(b.Context(), Tool(b, "npm"), "--prefix", sdk, "run", "build")) })
	return filepath.Join(sdk, "dist")
}

// run fails with what the program said.
func (b *bench) run(cmd *exec.Cmd) {
	b.Helper()
	OK(b, attempt(cmd))
}

func attempt(cmd *exec.Cmd) error {
	var said bytes.Buffer
	cmd.Stderr = &said
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd.Args, err, &said)
	}
	return nil
}

// peak runs a program, and returns its seconds and its peak resident memory in MiB.
func (b *bench) peak(cmd *exec.Cmd) (took, memory float64) {
	report := Must(os.Create(filepath.Join(b.root, "peak")))
	defer report.Close()
	cmd.Args = append([]string{"peak", cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.ExtraFiles = b.peakProgram(), []*os.File{report}
	took = seconds(func() { b.run(cmd) })
	return took, Must(strconv.ParseFloat(string(Must(os.ReadFile(report.Name()))), 64)) / 1024
}

// A home is the folder in which programs run, with the ledger and its trust.json.
type home struct {
	testhost.Host
	b *bench
}

func (b *bench) home(dir string, env ...string) home {
	testhost.Program(b.T, "deedlog-cloud")
	h := home{testhost.Host{T: b.T, Home: dir, Ledger: "ledger", Env: env}, b}
	h.Environ() // builds the other programs now, and not while a clock runs
	return h
}

func (h home) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	return h.Command(words[0], words[1:]...)
}

func (h home) run(line string) { h.b.run(h.command(line)) }

func (h home) output(line string) string {
	var out strings.Builder
	cmd := h.command(line)
	cmd.Stdout = &out
	h.b.run(cmd)
	return strings.TrimSpace(out.String())
}

func (h home) init() home {
	h.run("deedlog init")
	h.Write("trust.json", h.output("deedlog trust"))
	return h
}

func (h home) open() *deedlog.Ledger {
	return Must(deedlog.Open(h.b.Context(), h.Path("ledger"), deedlog.Options{}))
}

func (h home) sizeMiB(name string) float64 {
	return float64(Must(os.Stat(h.Path(name))).Size()) / (1 << 20)
}

// appendLines gives a file of [bench.lines] to deedlog append.
func (h home) appendLines(path string) {
	in := Must(os.Open(path))
	defer in.Close()
	cmd := h.command("deedlog append")
	cmd.Stdin = in
	h.b.run(cmd)
}

// lines returns a file of n plain events.
func (b *bench) lines(n int) string {
	return filepath.Join(b.once(fmt.Sprint("lines-", n), func(dir string) {
		f := Must(os.Create(filepath.Join(dir, "events.jsonl")))
		defer f.Close()
		w := bufio.NewWriter(f)
		for i := range n {
			fmt.Fprintf(w, eventJSON+"\n", i, note)
		}
		OK(b, w.Flush())
	}), "events.jsonl")
}

func plainName(n int) string { return fmt.Sprint("plain-", n) }

// plain has n plain events, and their archive in the folder evidence.
func (b *bench) plain(n int) home {
	return b.home(b.once(plainName(n), func(dir string) {
		h := b.home(dir).init()
		h.appendLines(b.lines(n))
		h.run("deedlog export evidence")
	}))
}

// A session is created, launched and stopped, around one run that is opened and sealed.
const (
	sessionSteps  = 100
	sessionEvents = sessionSteps + 5
)

// Real ids do not sort by age.
func sessionID(i int) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strconv.Itoa(i)))) }

// By their steps' own times, sessions start ten minutes apart.
func sessionStart(i int) time.Time {
	return time.Date(2020, 1, 1, 0, 10*i, 0, 0, time.UTC)
}

// steps returns the tool calls and results of session i. One in ten has a key.
func steps(i, n int) []deedlog.Step {
	all := make([]deedlog.Step, n)
	for j := range all {
		all[j] = deedlog.Step{
			Kind: deedlog.ToolCall, Time: sessionStart(i).Add(time.Duration(j) * time.Second), Name: "Bash", CallID: fmt.Sprint("call", j/2), User: "ana",
			Attrs: map[string]any{"cwd": "/srv/app", "program": "make"}, Content: map[string][]byte{"command": []byte(note)},
		}
		if j%2 == 1 {
			all[j].Kind, all[j].Status, all[j].Content = deedlog.ToolResult, "ok", map[string][]byte{"output": []byte(note)}
		} else if j%10 == 0 {
			all[j].Key = all[j].CallID
		}
	}
	return all
}

// fill records whole sessions, with about n events in all, and signs a checkpoint.
func (h home) fill(n int) home {
	b, ledger, sessions := h.b, h.open(), n/sessionEvents
	defer ledger.Close()
	OK(b, spread(pick(16, 1), sessions, func(_, i int) error {
		if i%5000 == 4999 {
			b.Logf("%d of %d sessions", i+1, sessions)
		}
		return ledger.Observe(b.Context(), tenant, deedlog.RunOptions{Session: sessionID(i)}, deedlog.Observation{Start: "startup", Steps: steps(i, sessionSteps), End: "exit"})
	}))
	Equal(b, Must(ledger.Size(b.Context(), tenant)), uint64(sessions*sessionEvents), "the number of events")
	Must(ledger.Checkpoint(b.Context(), tenant, deedlog.CheckpointOptions{}))
	return h
}

// sessions has about n events, in sessions. Groups may add a few more.
func (b *bench) sessions(n int) home {
	return b.home(b.once(fmt.Sprint("sessions-", n), func(dir string) { b.home(dir).init().fill(n) }))
}

// sealed is sessions, with an archive in the folder evidence.
func (b *bench) sealed(n int) home {
	h := b.sessions(n)
	b.once(fmt.Sprint("archive-", n), func(string) { h.run(fmt.Sprint("deedlog export evidence --to-seq ", n/sessionEvents*sessionEvents)) })
	return h
}
