package cli

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/api/spool"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// An outage is a laptop that has spooled two calls, for a server that has stopped.
type outage struct {
	server, ana host
	url, token  string
}

func newOutage(t *testing.T) outage {
	o := outage{server: newHost(t), ana: laptop(t)}
	o.token = o.server.Token("--owner", "ana")
	process := o.server.Serve()
	o.url = process.URL
	o.install(o.url, o.token)
	process.Stop()
	o.call(o.url, o.token, "first")
	o.call(o.url, o.token, "second")
	return o
}

func (o outage) install(url, token string) {
	o.ana.OK("hook", "install", "--spool", "--server", url, "--token-file", o.ana.Write("token", token))
}

func (o outage) call(url, token, id string) {
	o.ana.Feed(fmt.Sprintf(remoteCall, id)).OK("hook", "claude", "--spool", "--server", url, "--token-file", o.ana.Write("token", token))
}

func (o outage) restart() {
	o.server.Serve("--listen", strings.TrimPrefix(o.url, "http://"))
}

// doctor runs with no DEEDLOG_DIR, as on a host that has no ledger.
func (h host) doctor(args ...string) testhost.Result {
	return h.plain().Run(append([]string{"doctor"}, args...)...)
}

func callIDs(h host, filter ...string) string {
	var ids []string
	for _, step := range h.Steps(filter...) {
		ids = append(ids, step.CallID)
	}
	return strings.Join(ids, " ")
}

func TestSpooledStepsFollowANewURL(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	// The old port must not be given out again.
	defer Must(net.Listen("tcp", strings.TrimPrefix(o.url, "http://"))).Close()
	url := o.server.Serve().URL
	o.ana.Says(0, "2 steps wait", "spool", "status", "--server", url)
	o.install(url, o.token)
	Equal(t, callIDs(o.server), "first second", "the calls")
	o.ana.Says(0, "0 steps wait", "spool", "status")
}

func TestSpooledStepsFollowANewTokenOfTheSameOwner(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.server.OK("token", "revoke", o.token)
	o.restart()
	// Nothing is installed again, so the hook has to find them.
	o.call(o.url, o.server.Token("--owner", "ana"), "third")
	Equal(t, callIDs(o.server), "third first second", "the calls")
}

func TestSpooledStepsFollowARetiredTenantToItsSuccessor(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.server.OK("recover", "--retire", "default=next", "--nothing-later")
	o.restart()
	o.ana.doctor("--scope", "user").Says(t, 1, "2 steps are on this host alone")
	o.install(o.url, o.server.Token("--owner", "ana", "--tenant", "next"))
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
		token := o.server.Token("--owner", owner, "--tenant", tenant)
		o.install(o.url, token)
		o.call(o.url, token, "third")
		send := []string{"spool", "send", "--server", o.url, "--token-file", "token"}
		o.ana.Says(0, "Sent 0 steps. 2 steps wait", send...)
		o.ana.doctor("--scope", "user").Says(t, 1, "2 steps are left in")
		Equal(t, callIDs(o.server, "--tenant", tenant), "third", "the calls of another "+another)

		stranger := o.ana.Write("project/package.json", "{}")
		o.ana.Says(2, "no step waits", append(send, "--from", "project")...)
		Must(os.Stat(stranger))

		folder := listed[spoolStatus](o.ana, "spool", "status")[0].Folders[0].Path
		o.ana.Says(0, "Sent 2 steps. 0 steps wait", append(send, "--from", folder)...)
		o.ana.doctor("--scope", "user").Says(t, 0, "Recording works.")
	}
}

func TestStepsOfAnUnknownOwnerAreNotSentUnderAnotherToken(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.ana = laptop(t)
	call := func(token, id string) {
		o.ana.Env = []string{"DEEDLOG_TOKEN=" + token}
		o.ana.Feed(fmt.Sprintf(remoteCall, id)).OK("hook", "claude", "--spool", "--server", o.url, "--tenant", "default")
	}
	call(o.token, "ana's")
	o.restart()
	call(o.server.Token("--owner", "bob"), "bob's")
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
	o.ana.Write("token", o.server.Token("--owner", "ana"))
	o.ana.Says(0, "Sent 2 steps", "spool", "send", "--server", o.url, "--token-file", "token", "--from", copied)
	Equal(t, callIDs(o.server), "first second", "the calls")
}

func TestAHookSendsWhatVersion1HasSpooled(t *testing.T) {
	t.Parallel()
	o := outage{server: newHost(t), ana: laptop(t)}
	url := o.server.Serve().URL
	address := (&call{globals: globals{serverFlags: serverFlags{server: url}}}).serverAddress()
	folder := filepath.Join(o.ana.Home, ".local/state/deedlog/spool", address+".default")
	OK(t, os.CopyFS(folder, os.DirFS(filepath.Join(releases, "1/spool"))))
	o.ana.Env = []string{"DEEDLOG_TOKEN=" + o.server.Token()}
	o.ana.Feed(fmt.Sprintf(remoteCall, "new")).OK("hook", "claude", "--spool", "--server", url, "--tenant", "default")
	Equal(t, callIDs(o.server), "spooled new", "the calls")
}

func TestTheFrozenSpoolOfVersion2Opens(t *testing.T) {
	t.Parallel()
	o := outage{server: emptyHost(t), ana: laptop(t)}
	o.server.OK("init", "--name", "frozen")
	root := o.ana.Path(".local/state/deedlog/spool")
	OK(t, os.CopyFS(root, os.DirFS(filepath.Join(releases, "spool-2"))))
	Equal(t, Must(spool.All(root))[0].Owner, "ana@example.com", "the owner")
	url := o.server.Serve().URL
	o.install(url, o.server.Token("--owner", "ana@example.com"))
	Equal(t, callIDs(o.server), "spooled", "the calls")
}
