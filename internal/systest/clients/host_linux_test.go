package clients

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A host is a user's home folder and project inside a box, with a ledger and a model.
type host struct {
	t      *testing.T
	client client
	model  *model

	root, home, project, ledger string
	// built is deedlog for the test's own use, and program the copy that hooks run.
	built, program string
	// env is the user's environment, and flags are added to the client's command line.
	env, flags []string

	server    *exec.Cmd
	url       string
	tokenFile string
}

func newHost(t *testing.T, built string) *host {
	// Not t.TempDir: a client's children may still write when the test ends. The box's parent removes it.
	root := Must(os.MkdirTemp("", "")) //nolint:usetesting // see above
	h := &host{t: t, model: newModel(t), root: root, built: built}
	h.home = filepath.Join(root, "home")
	h.project = filepath.Join(root, "project")
	h.ledger = filepath.Join(root, "ledger")
	h.tokenFile = filepath.Join(root, "ana.token")
	h.env = []string{"HOME=" + h.home, "TMPDIR=" + root, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/bash"}
	OK(t, os.Mkdir(h.home, 0o700))
	writeFile(t, filepath.Join(h.project, "README.md"), "hi\n")
	h.setLoginShell("/bin/bash")
	h.succeeds(h.command("git", "init", "-q"))

	// Every shell has to get this path right.
	h.program = filepath.Join(root, "o'neil's $tools", "deedlog")
	OK(t, os.Mkdir(filepath.Dir(h.program), 0o755))
	OK(t, os.Link(built, h.program))
	h.deedlog("init", "--dir", h.ledger)
	return h
}

func (h *host) setLoginShell(shell string) {
	writeFile(h.t, "/etc/passwd", fmt.Sprintf("root:x:0:0::%s:%s\n", h.home, shell))
}

func (h *host) command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(h.t.Context(), 4*time.Minute)
	h.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = h.project
	cmd.Env = append([]string{}, h.env...)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit code %d\n%s%s", o.code, o.stdout, o.stderr)
}

func (h *host) finish(cmd *exec.Cmd) outcome {
	h.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		h.t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (h *host) succeeds(cmd *exec.Cmd) outcome {
	h.t.Helper()
	o := h.finish(cmd)
	if o.code != 0 {
		h.t.Fatalf("%s: %s", cmd, o)
	}
	return o
}

func (h *host) deedlog(args ...string) string {
	h.t.Helper()
	return h.succeeds(h.command(h.built, args...)).stdout
}

// serve starts a server on the ledger, and makes a token for it.
func (h *host) serve() {
	writeFile(h.t, h.tokenFile, h.deedlog("token", "create", "--dir", h.ledger, "--owner", "ana@example.com"))
	h.listen("127.0.0.1:0")
}

func (h *host) listen(address string) {
	h.server = h.command(h.built, "serve", "--dir", h.ledger, "--listen", address)
	out := bufio.NewReader(Must(h.server.StdoutPipe()))
	OK(h.t, h.server.Start())
	h.url = strings.TrimSpace(Must(out.ReadString('\n')))
}

func (h *host) stopServer() {
	OK(h.t, h.server.Process.Signal(os.Interrupt))
	OK(h.t, h.server.Wait())
}

func (h *host) token() string { return strings.TrimSpace(readFile(h.t, h.tokenFile)) }

// installOnly runs `hook install` for the client.
func (h *host) installOnly(args ...string) outcome {
	h.t.Helper()
	if h.client.scope != "" {
		args = append(args, "--scope", h.client.scope)
	}
	if h.client.name == copilot.name && slices.Contains(args, "--server") {
		args = append(args, "--log-events", "off") // a project cannot turn Claude Code's on
	}
	return h.succeeds(h.command(h.program, append([]string{"hook", "install", h.client.agent}, args...)...))
}

// install sets up hooks for a new server, and does whatever else the client asks of a user.
func (h *host) install(args ...string) outcome {
	h.t.Helper()
	if h.server == nil {
		h.serve()
	}
	o := h.installOnly(append([]string{"--server", h.url, "--token-file", h.tokenFile}, args...)...)
	h.trustHooks()
	return o
}

// settings returns the path of the file that has the client's hooks by default.
func (h *host) settings() string {
	if h.client.scope == "project" {
		return filepath.Join(h.project, h.client.file)
	}
	return filepath.Join(h.home, h.client.file)
}

// set adds members to a JSON file, and to its objects.
func (h *host) set(path, members string) {
	settings := map[string]any{}
	if text := readFile(h.t, path); text != "" {
		OK(h.t, json.Unmarshal([]byte(text), &settings))
	}
	var more map[string]any
	OK(h.t, json.Unmarshal([]byte(members), &more))
	for name, value := range more {
		present, _ := settings[name].(map[string]any)
		added, _ := value.(map[string]any)
		if present == nil || added == nil {
			settings[name] = value
			continue
		}
		for key, value := range added {
			present[key] = value
		}
	}
	writeFile(h.t, path, string(Must(json.Marshal(settings, jsontext.Multiline(true)))))
}

func (h *host) replace(path, old, replacement string) {
	h.t.Helper()
	text := readFile(h.t, path)
	Equal(h.t, strings.Contains(text, old), true, "whether "+path+" has "+old)
	writeFile(h.t, path, strings.ReplaceAll(text, old, replacement))
}

func (h *host) appendTo(path, text string) { writeFile(h.t, path, readFile(h.t, path)+text) }

// replaceProgram puts another file where the hooks' program was.
func (h *host) replaceProgram(text string) {
	OK(h.t, os.Remove(h.program))
	OK(h.t, os.WriteFile(h.program, []byte(text), 0o755))
}

func (h *host) steps(filter ...string) (steps []format.Step) {
	h.t.Helper()
	for line := range strings.Lines(h.deedlog(append([]string{"steps", "--json", "--dir", h.ledger}, filter...)...)) {
		var step format.Step
		OK(h.t, format.DecodeMeta([]byte(line), &step))
		steps = append(steps, step)
	}
	return steps
}

// doctorSays runs doctor, which must exit with a code and print a text.
func (h *host) doctorSays(code int, want string) {
	h.t.Helper()
	o := h.finish(h.command(h.built, "doctor"))
	if o.code != code || !strings.Contains(o.stdout, want) {
		h.t.Fatalf("doctor gave %s\nwant exit code %d and %q", o, code, want)
	}
}

// eventually waits for something that a client does in its own time.
func (h *host) eventually(what string, happened func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !happened(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("waited in vain for %s", what)
		}
	}
}
