package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// Firefox prints pages. It is driven through Marionette, whose messages are JSON arrays, each after its length and a colon.
type Firefox struct {
	t       testing.TB
	conn    net.Conn
	replies *bufio.Reader
}

// With these it picks a free port, and looks up no host.
const firefoxSettings = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
`

// StartFirefox starts a headless Firefox, which ends with the test.
func StartFirefox(t testing.TB) *Firefox {
	program, profile := Tool(t, "firefox-esr"), t.TempDir()
	OK(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	cmd := exec.CommandContext(t.Context(), program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir())
	OK(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	var port []byte
	Eventually(t, "Firefox's port", func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	})
	conn := Must(new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strings.TrimSpace(string(port))))
	t.Cleanup(func() { _ = conn.Close() })
	OK(t, conn.SetDeadline(time.Now().Add(Patience)))
	f := &Firefox{t: t, conn: conn, replies: bufio.NewReader(conn)}
	f.read() // its greeting
	f.call("WebDriver:NewSession", map[string]any{})
	return f
}

// Print returns a file as a PDF on A4, without backgrounds, as Firefox prints by default.
func (f *Firefox) Print(path string) []byte {
	f.call("WebDriver:Navigate", map[string]any{"url": (&url.URL{Scheme: "file", Path: path}).String()})
	var pdf struct{ Value []byte }
	OK(f.t, json.Unmarshal(f.call("WebDriver:Print", map[string]any{"page": map[string]any{"width": 21, "height": 29.7}}), &pdf))
	return pdf.Value
}

func (f *Firefox) call(command string, parameters map[string]any) (result json.RawMessage) {
	const request, id = 0, 1
	message := Must(json.Marshal([]any{request, id, command, parameters}))
	Must(fmt.Fprintf(f.conn, "%d:%s", len(message), message))
	var reply [4]json.RawMessage // its type, the id, an error and the result
	OK(f.t, json.Unmarshal(f.read(), &reply))
	Equal(f.t, string(reply[2]), "null", "the error of "+command)
	return reply[3]
}

func (f *Firefox) read() []byte {
	var length int
	Must(fmt.Fscanf(f.replies, "%d:", &length))
	message := make([]byte, length)
	Must(io.ReadFull(f.replies, message))
	return message
}
