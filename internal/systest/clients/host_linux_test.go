package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// A host is a user's home folder inside a box, with a ledger and a model. Commands work in the user's project.
type host struct {
	testhost.Host
	client client
	model  *model

	root, ledger string
	// built is deedlog for the test's own use, and program the copy that hooks run.
	built, program string
	// flags are added to the client's command line.
	flags []string

	// serveFlags are added to the server's command line.
	serveFlags []string

	server    *testhost.Server
	url       string
	tokenFile string
}

func newHost(t *testing.T) *host {
	// Not t.TempDir: a client's children may still write when the test ends. The box's parent removes it.
	root := Must(os.MkdirTemp("", "")) //nolint:usetesting // see above
	h := &host{model: newModel(t), root: root, built: testhost.Program(t, "deedlog")}
	h.Host = testhost.Host{
		T:    t,
		Home: filepath.Join(root, "home"),
		Work: filepath.Join(root, "project"),
		Temp: root,
		// deedlog is not on this PATH, so that a hook can find it only by its own path.
		Env: []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/bash"},
	}
	h.ledger = filepath.Join(root, "ledger")
	h.tokenFile = filepath.Join(root, "ana.token")
	OK(t, os.Mkdir(h.Home, 0o700))
	writeFile(t, filepath.Join(h.Work, "README.md"), "hi\n")
	h.setLoginShell("/bin/bash")
	h.Exits(0, h.Command("git", "init", "-q"))

	// Every shell has to get this path right.
	h.program = h.Install(filepath.Join(root, "o'neil's $tools", "deedlog"))
	h.OK("init", "--dir", h.ledger)
	return h
}

func (h *host) setLoginShell(shell string) {
	writeFile(h.T, "/etc/passwd", fmt.Sprintf("root:x:0:0::%s:%s\n", h.Home, shell))
}

// serve starts a server on the ledger, and makes a token for it.
func (h *host) serve() {
	writeFile(h.T, h.tokenFile, h.OK("token", "create", "--dir", h.ledger, "--owner", "ana@example.com"))
	h.listen("127.0.0.1:0")
}

func (h *host) listen(address string) {
	h.server = h.Serve(append([]string{"--dir", h.ledger, "--listen", address}, h.serveFlags...)...)
	h.url = h.server.URL
}

func (h *host) token() string { return strings.TrimSpace(readFile(h.T, h.tokenFile)) }

// installOnly runs `hook install` for the client.
func (h *host) installOnly(args ...string) testhost.Result {
	h.T.Helper()
	if h.client.scope != "" {
		args = append(args, "--scope", h.client.scope)
	}
	if h.client.name == copilotOnClaudesHooks.name && slices.Contains(args, "--server") {
		args = append(args, "--log-events", "off") // a project cannot turn Claude Code's on
	}
	return h.Exits(0, h.Command(h.program, append([]string{"hook", "install", h.client.agent}, args...)...))
}

// install sets up hooks for a new server, and does whatever else the client asks of a user.
func (h *host) install(args ...string) testhost.Result {
	h.T.Helper()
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
		return filepath.Join(h.Work, h.client.file)
	}
	return filepath.Join(h.Home, h.client.file)
}

// set adds members to a JSON file, and to its objects.
func (h *host) set(path, members string) {
	settings := map[string]any{}
	if text := readFile(h.T, path); text != "" {
		OK(h.T, json.Unmarshal([]byte(text), &settings))
	}
	var more map[string]any
	OK(h.T, json.Unmarshal([]byte(members), &more))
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
	writeFile(h.T, path, string(Must(json.Marshal(settings, jsontext.Multiline(true)))))
}

func (h *host) replace(path, old, replacement string) {
	h.T.Helper()
	text := readFile(h.T, path)
	Equal(h.T, strings.Contains(text, old), true, "whether "+path+" has "+old)
	writeFile(h.T, path, strings.ReplaceAll(text, old, replacement))
}

func (h *host) appendTo(path, text string) { writeFile(h.T, path, readFile(h.T, path)+text) }

// replaceProgram puts another file where the hooks' program was.
func (h *host) replaceProgram(text string) {
	OK(h.T, os.Remove(h.program))
	OK(h.T, os.WriteFile(h.program, []byte(text), 0o755))
}

func (h *host) steps(filter ...string) []format.Step {
	h.T.Helper()
	return h.Steps(append(filter, "--dir", h.ledger)...)
}

// doctorSays runs doctor, which must exit with a code and print a text.
func (h *host) doctorSays(code int, want string) {
	h.T.Helper()
	Has(h.T, h.Exits(code, h.Deedlog("doctor")).Stdout, want)
}
