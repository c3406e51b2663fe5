package cli

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/api/spool"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// An outage is a laptop that has spooled two calls, for a server that has stopped.
type outage struct {
	server, ana host
	url, token  string
}

func newOutage(t *testing.T) outage {
	o := outage{server: newHost(t), ana: laptop(t)}
	o.token = o.server.token("--owner", "ana")
	var process *exec.Cmd
	o.url, process = o.server.serving()
	o.install(o.url, o.token)
	OK(t, process.Process.Signal(os.Interrupt))
	OK(t, process.Wait())
	o.call(o.url, o.token, "first")
	o.call(o.url, o.token, "second")
	return o
}

func (o outage) install(url, token string) {
	o.ana.ok("", "hook", "install", "--spool", "--server", url, "--token-file", o.ana.write("token", token))
}

func (o outage) call(url, token, id string) {
	o.ana.ok(fmt.Sprintf(remoteCall, id), "hook", "claude", "--spool", "--server", url, "--token-file", o.ana.write("token", token))
}

func (o outage) restart() {
	o.server.serving("--listen", strings.TrimPrefix(o.url, "http://"))
}

// doctor runs with no DEEDLOG_DIR, as on a host that has no ledger.
func (h host) doctor(args ...string) outcome {
	cmd := program(h.t, h.home, "deedlog", append([]string{"doctor"}, args...)...)
	cmd.Env = append(cmd.Env, h.env...)
	return finish(cmd, "")
}

func callIDs(h host, filter ...string) string {
	var ids []string
	for _, step := range h.steps(filter...) {
		ids = append(ids, step.CallID)
	}
	return strings.Join(ids, " ")
}

func says(t *testing.T, o outcome, code int, want string) {
	t.Helper()
	if o.code != code || !strings.Contains(o.stdout+o.stderr, want) {
		t.Fatalf("got exit code %d and\n%s%s\nwant %d and %q", o.code, o.stdout, o.stderr, code, want)
	}
}

func TestSpooledStepsFollowANewURL(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	// The old port must not be given out again.
	defer Must(net.Listen("tcp", strings.TrimPrefix(o.url, "http://"))).Close()
	url, _ := o.server.serving()
	says(t, o.ana.run("", "spool", "status", "--server", url), 0, "2 steps wait")
	o.install(url, o.token)
	Equal(t, callIDs(o.server), "first second", "the calls")
	says(t, o.ana.run("", "spool", "status"), 0, "0 steps wait")
}

func TestSpooledStepsFollowANewTokenOfTheSameOwner(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.server.ok("", "token", "revoke", o.token)
	o.restart()
	// Nothing is installed again, so the hook has to find them.
	o.call(o.url, o.server.token("--owner", "ana"), "third")
	Equal(t, callIDs(o.server), "third first second", "the calls")
}

func TestSpooledStepsFollowARetiredTenantToItsSuccessor(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.server.ok("", "recover", "--retire", "default=next", "--nothing-later")
	o.restart()
	says(t, o.ana.doctor("--scope", "user"), 1, "2 steps are on this host alone")
	o.install(o.url, o.server.token("--owner", "ana", "--tenant", "next"))
	Equal(t, callIDs(o.server, "--tenant", "next"), "first second", "the calls")
}

func TestSpooledStepsThatMayBeAnothersAreReportedAndNotSent(t *testing.T) {
	t.Parallel()
	for _, another := range []string{"owner", "tenant", "ledger"} {
		o := newOutage(t)
		owner, tenant := "ana", "default"
		switch another {
		case "owner":
			owner = "bob"
		case "tenant":
			tenant = "other"
		case "ledger":
			o.server = newHost(t)
		}
		o.restart()
		token := o.server.token("--owner", owner, "--tenant", tenant)
		o.install(o.url, token)
		o.call(o.url, token, "third")
		send := []string{"spool", "send", "--server", o.url, "--token-file", "token"}
		says(t, o.ana.run("", send...), 0, "Sent 0 steps. 2 steps wait")
		says(t, o.ana.doctor("--scope", "user"), 1, "2 steps are left in")
		Equal(t, callIDs(o.server, "--tenant", tenant), "third", "the calls of another "+another)

		stranger := o.ana.write("project/package.json", "{}")
		says(t, o.ana.run("", append(send, "--from", "project")...), 2, "no step waits")
		Must(os.Stat(stranger))

		folder := listed[spoolStatus](o.ana, "spool", "status")[0].Folders[0].Path
		says(t, o.ana.run("", append(send, "--from", folder)...), 0, "Sent 2 steps. 0 steps wait")
		says(t, o.ana.doctor("--scope", "user"), 0, "Recording works.")
	}
}

func TestStepsOfAnUnknownOwnerAreNotSentUnderAnotherToken(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.ana = laptop(t)
	call := func(token, id string) {
		o.ana.env = []string{"DEEDLOG_TOKEN=" + token}
		o.ana.ok(fmt.Sprintf(remoteCall, id), "hook", "claude", "--spool", "--server", o.url, "--tenant", "default")
	}
	call(o.token, "ana's")
	o.restart()
	call(o.server.token("--owner", "bob"), "bob's")
	Equal(t, callIDs(o.server), "bob's", "the calls")
	call(o.token, "ana's next")
	Equal(t, callIDs(o.server), "bob's ana's ana's next", "the calls")
}

// The server may have recorded a step whose answer was lost.
func TestAStepThatIsSentUnderTwoTokensIsRecordedOnce(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	folder, copied := listed[spoolStatus](o.ana, "spool", "status")[0].Folders[0].Path, t.TempDir()
	OK(t, os.CopyFS(copied, os.DirFS(folder)))
	o.restart()
	o.install(o.url, o.token)
	o.ana.write("token", o.server.token("--owner", "ana"))
	says(t, o.ana.run("", "spool", "send", "--server", o.url, "--token-file", "token", "--from", copied), 0, "Sent 2 steps")
	Equal(t, callIDs(o.server), "first second", "the calls")
}

func TestAHookSendsWhatVersion1HasSpooled(t *testing.T) {
	t.Parallel()
	o := outage{server: newHost(t), ana: laptop(t)}
	url, _ := o.server.serving()
	address := (&call{globals: globals{serverFlags: serverFlags{server: url}}}).serverAddress()
	folder := filepath.Join(o.ana.home, ".local/state/deedlog/spool", address+".default")
	OK(t, os.CopyFS(folder, os.DirFS(filepath.Join(releases, "1/spool"))))
	o.ana.env = []string{"DEEDLOG_TOKEN=" + o.server.token()}
	o.ana.ok(fmt.Sprintf(remoteCall, "new"), "hook", "claude", "--spool", "--server", url, "--tenant", "default")
	Equal(t, callIDs(o.server), "spooled new", "the calls")
}

func TestTheFrozenSpoolOfVersion2Opens(t *testing.T) {
	t.Parallel()
	o := outage{server: laptop(t), ana: laptop(t)}
	o.server.dir = filepath.Join(o.server.home, "ledger")
	o.server.ok("", "init", "--name", "frozen")
	root := filepath.Join(o.ana.home, ".local/state/deedlog/spool")
	OK(t, os.CopyFS(root, os.DirFS(filepath.Join(releases, "spool-2"))))
	Equal(t, Must(spool.All(root))[0].Owner, "ana@example.com", "the owner")
	url, _ := o.server.serving()
	o.install(url, o.server.token("--owner", "ana@example.com"))
	Equal(t, callIDs(o.server), "spooled", "the calls")
}
