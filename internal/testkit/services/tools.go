package services

import (
	"crypto/ed25519"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/mod/sumdb/note"

	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// Moto starts moto, which stands in for AWS KMS and S3.
func Moto(t testing.TB) string {
	port := FreePorts(1)[0]
	cmd := command(t, t.TempDir(), "moto_server", "-H", "127.0.0.1", "-p", port)
	cmd.Env = append(cmd.Env, Fence(t)...)
	return start(t, cmd, port)
}

// SeaweedFS starts an S3 server with Object Lock, for the credentials of [Fence]. Its
// first put takes about 15 seconds.
func SeaweedFS(t testing.TB) string {
	const identities = `{"identities": [{
		"name": "test",
		"credentials": [{"accessKey": "test", "secretKey": "testsecret"}],
		"actions": ["Admin", "Read", "Write", "List"]}]}`
	dir := t.TempDir()
	OK(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := strings.Fields(`server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1
		-s3 -s3.ip.bind=127.0.0.1 -s3.port.iceberg=0 -s3.config=s3.json -s3.localSocket=s3.sock
		-master.volumeSizeLimitMB=16 -master.peers=none -master.telemetry=false
		-volume.max=60 -filer.localSocket=filer.sock`)
	ports := FreePorts(8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%s", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%s", part, ports[2*i+1]))
	}
	cmd := command(t, dir, "weed", args...)
	cmd.Env = append(cmd.Env, Fence(t)...)
	return start(t, cmd, ports[0])
}

// AnvilKeys are the private keys of two accounts that anvil funds, and that everyone knows.
var AnvilKeys = [2]string{
	"ac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80",
	"59c6995e998f97a5a0044966f0945389dc9e86dae88c7a8412f4603b6b78690d",
}

// Anvil starts an EVM node. It mines each transaction at once, and a block is final once
// two more follow it.
func Anvil(t testing.TB) string {
	port := FreePorts(1)[0]
	cmd := command(t, t.TempDir(), "anvil", "--host", "127.0.0.1", "--port", port, "--slots-in-an-epoch", "1", "--quiet")
	return start(t, cmd, port)
}

// RPC makes one JSON-RPC call, which must succeed.
func RPC(t testing.TB, url, method string, params ...any) {
	t.Helper()
	request := Must(json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
	answer := Must(Must(outbound.New(url, 0)).Do(t.Context(), "", "application/json", request)).Body
	Has(t, string(answer), `"result"`)
}

// Litewitness starts that witness for the log with this key, and returns its URL and its own key.
func Litewitness(t testing.TB, logKey string) (url, key string) {
	const name = "lite.example"
	dir := t.TempDir()
	origin, _, _ := strings.Cut(logKey, "+")
	run(t, command(t, dir, "witnessctl", "add-log", "-db", "db", "-origin", origin))
	run(t, command(t, dir, "witnessctl", "add-key", "-db", "db", "-origin", origin, "-key", logKey))

	// It signs through an SSH agent. A socket's path must be short.
	sockets := Must(os.MkdirTemp("", "agent")) //nolint:usetesting // t.TempDir has the test's name in it
	listener := Must(net.Listen("unix", filepath.Join(sockets, "s")))
	t.Cleanup(func() { listener.Close(); os.RemoveAll(sockets) })
	public, private, err := ed25519.GenerateKey(nil)
	OK(t, err)
	keys := agent.NewKeyring()
	OK(t, keys.Add(agent.AddedKey{PrivateKey: private}))
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = agent.ServeAgent(keys, conn) // until the witness ends
		}
	}()
	port := FreePorts(1)[0]
	cmd := command(t, dir, "litewitness", "-db", "db", "-name", name, "-listen", "127.0.0.1:"+port,
		"-ssh-agent", listener.Addr().String(), "-key", ssh.FingerprintSHA256(Must(ssh.NewPublicKey(public))))
	return start(t, cmd, port), Must(note.NewEd25519VerifierKey(name, public))
}

// SoftHSM makes the token "ledger", with the PIN 1234 and the keys p256, ed25519 and rsa.
// It returns the module's path, and the variable that leads that to the token.
func SoftHSM(t testing.TB) (module, env string) {
	dir := t.TempDir()
	env = "SOFTHSM2_CONF=" + filepath.Join(dir, "softhsm2.conf")
	OK(t, os.WriteFile(filepath.Join(dir, "softhsm2.conf"), []byte("directories.tokendir = "+dir+"\n"), 0o600))
	module = filepath.Join(filepath.Dir(Tool(t, "softhsm2-util")), "../lib/softhsm/libsofthsm2.so")
	if _, err := os.Stat(module); err != nil {
		t.Skipf("this test needs SoftHSM's module: %v", err)
	}
	do := func(tool string, args ...string) {
		cmd := command(t, dir, tool, args...)
		cmd.Env = append(cmd.Env, env)
		run(t, cmd)
	}
	do("softhsm2-util", "--init-token", "--free", "--label", "ledger", "--pin", "1234", "--so-pin", "5678")
	for i, key := range [][]string{{"p256", "EC:prime256v1"}, {"ed25519", "EC:edwards25519"}, {"rsa", "rsa:2048"}} {
		do("pkcs11-tool", slices.Concat(strings.Fields("--token-label ledger --login --pin 1234 --keypairgen --module"),
			[]string{module, "--label", key[0], "--key-type", key[1], "--id", fmt.Sprint("0", i+1)})...)
	}
	return module, env
}

// choosyToken stands before another module. It refuses a read-only session as AWS CloudHSM
// does, or a read-write one as a write-protected token does, if the environment says so.
const choosyToken = `
#include <dlfcn.h>
#include <stdlib.h>

typedef unsigned long ulong;
enum { RW_SESSION = 2, FUNCTION_FAILED = 6, TOKEN_WRITE_PROTECTED = 0xe2, FUNCTIONS = 68, OPEN_SESSION = 12 };

static struct list { unsigned char version[2]; void *functions[FUNCTIONS]; } own;
static ulong (*open_session)(ulong, ulong, void *, void *, ulong *);

static ulong choose(ulong slot, ulong flags, void *application, void *notify, ulong *session) {
	if (!(flags & RW_SESSION) && getenv("REFUSE_READ_ONLY")) return FUNCTION_FAILED;
	if ((flags & RW_SESSION) && getenv("REFUSE_READ_WRITE")) return TOKEN_WRITE_PROTECTED;
	return open_session(slot, flags, application, notify, session);
}

ulong C_GetFunctionList(struct list **out) {
	ulong (*get)(struct list **) = dlsym(dlopen(MODULE, RTLD_NOW | RTLD_LOCAL), "C_GetFunctionList");
	struct list *real;
	ulong result = get(&real);
	own = *real;
	open_session = own.functions[OPEN_SESSION];
	own.functions[OPEN_SESSION] = choose;
	*out = &own;
	return result;
}
`

// ChoosyToken compiles a module that passes all to another, but refuses a kind of session
// where REFUSE_READ_ONLY or REFUSE_READ_WRITE is set. It returns the module's path.
func ChoosyToken(t testing.TB, module string) string {
	dir := t.TempDir()
	OK(t, os.WriteFile(filepath.Join(dir, "choosy.c"), []byte(choosyToken), 0o600))
	cmd := command(t, dir, "cc", "-shared", "-fPIC", fmt.Sprintf("-DMODULE=%q", module), "-o", "choosy.so", "choosy.c", "-ldl")
	run(t, cmd)
	return filepath.Join(dir, "choosy.so")
}
