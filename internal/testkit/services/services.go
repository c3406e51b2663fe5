// Package services starts, on loopback, the servers that deedlog's anchors, keys and
// buckets are tested against. Each ends with its test, which skips if it is not installed.
package services

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// Serve serves a handler, and returns its URL.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// Down returns the URL of a service that hangs up on every request.
func Down(t testing.TB) string {
	return Serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

// Fence returns the environment that keeps an SDK from looking for credentials, or
// anything else, beyond loopback. The test fails if one tries.
func Fence(t testing.TB) []string {
	trap := Serve(t, func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request was meant for %s %s", r.Host, r.URL)
		w.WriteHeader(http.StatusForbidden)
	})
	return []string{
		"HTTP_PROXY=" + trap, "HTTPS_PROXY=" + trap, "GCE_METADATA_HOST=" + trap[len("http://"):],
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=testsecret", "AWS_REGION=us-east-1",
	}
}

func command(t testing.TB, dir, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), Tool(t, tool), args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

// start starts a server, and returns its URL once that answers.
func start(t testing.TB, cmd *exec.Cmd, port string) string {
	t.Helper()
	log := Must(os.Create(filepath.Join(cmd.Dir, "server.log")))
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	EndWithTests(cmd)
	OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	url := "http://127.0.0.1:" + port
	answered := false
	defer func() {
		if !answered {
			t.Logf("the log of %s:\n%s", cmd, Must(os.ReadFile(log.Name())))
		}
	}()
	Eventually(t, url+" answers", func() bool {
		_, err := Must(outbound.New(url, 0)).Do(t.Context(), "", "", nil)
		answered = err == nil
		return answered
	})
	return url
}
