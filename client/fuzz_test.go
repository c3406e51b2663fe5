package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/api/spool"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

// pretender returns a client of a server that answers as told, with the header of a real one.
func pretender(f *testing.F, opts Options, answer func(w http.ResponseWriter, body []byte)) *Client {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(api.HeaderRequest, "1")
		answer(w, Must(io.ReadAll(r.Body)))
	}))
	f.Cleanup(s.Close)
	opts.RetryFor = time.Nanosecond
	return Must(New(s.URL, format.NewToken(), opts))
}

// The server finds every spooled file too large, so that the client parses it to send less.
func FuzzSpooledFile(f *testing.F) {
	dir := f.TempDir()
	c := pretender(f, Options{Spool: dir}, func(w http.ResponseWriter, _ []byte) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	fuzzing.JSON(f, []string{`{"session":"s","source":"o","steps":[{"kind":"other","attrs":{"a":1},"encrypted":"YWdl"},{"kind":"other","encrypted":"YWdl"}],"vault":["a"]}`}, func(t *testing.T, file []byte) {
		name := filepath.Join(dir, "1-key.json")
		OK(t, os.WriteFile(name, file, 0o600))
		Equal(t, Must(c.SendSpool(t.Context())), 0, "what was sent")
		Equal(t, string(Must(os.ReadFile(name+spool.Refused))), string(file), "the file that is set aside")
	})
}

func FuzzReply(f *testing.F) {
	var reply atomic.Pointer[[]byte]
	c := pretender(f, Options{}, func(w http.ResponseWriter, _ []byte) { _, _ = w.Write(*reply.Load()) })
	hash := format.Hash{1}.String()
	fuzzing.JSON(f, []string{
		`{"run":2,"receipts":[{"seq":3,"hash":"` + hash + `"}]}`,
		`{"origin":"example/acme","run":2,"steps":[{"index":0,"step":"eyJjb250ZW50Ijp7ImlucHV0IjpudWxsfX0=","salts":"AAAA","encrypted":"YWdl"}]}`,
	}, func(t *testing.T, body []byte) {
		reply.Store(&body)
		if receipts, err := c.Append(t.Context(), deedlog.Event{Actor: "a", ActorKind: "agent", Action: "x"}); err == nil {
			Equal(t, len(receipts), 1, "the receipts for one event")
		}
		if _, receipts, err := c.Record(t.Context(), deedlog.RunOptions{Session: "s"}, deedlog.Step{Kind: deedlog.Prompt}); err == nil {
			Equal(t, len(receipts), 1, "the receipts for one step")
		}
		_, _ = c.Run(2).Seal(t.Context(), "")
		_, err := c.Run(2).Disclose(t.Context(), deedlog.DiscloseOptions{Originals: func(func(deedlog.Step, error) bool) {}})
		Equal(t, err != nil, true, "without a key or an original, nothing is disclosed")
	})
}
