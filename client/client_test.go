package client

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/server"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/verify"
)

var ctx = context.Background()

// A link is a proxy before a real server. It sees what is sent, and can fail.
type link struct {
	t          *testing.T
	ledger     *deedlog.Ledger
	url, token string

	mu    sync.Mutex
	sent  []byte
	fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)
}

func newLink(t *testing.T) *link {
	dir := t.TempDir()
	OK(t, deedlog.Init(ctx, dir, "example"))
	l := &link{t: t, ledger: Must(deedlog.Open(ctx, dir, deedlog.Options{}))}
	listener, config := Must(net.Listen("tcp", "127.0.0.1:0")), server.Defaults()
	config.Log = slog.New(slog.DiscardHandler)
	engine := scratch.Engine(t, dir, "")
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(t.Context(), listener, engine, config) })
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := Must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(body))
		l.mu.Lock()
		fault := l.fault
		l.sent = append(l.sent, body...)
		l.mu.Unlock()
		if fault != nil {
			fault(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { proxy.Close(); serving.Wait(); l.ledger.Close() })
	token, _, err := l.ledger.CreateToken(ctx, "acme", "ana", deedlog.ScopeAdmin)
	OK(t, err)
	l.url, l.token = proxy.URL, token
	return l
}

func (l *link) client(opts Options) *Client { return Must(New(l.url+"/", l.token, opts)) }

func (l *link) fail(fault func(http.ResponseWriter, *http.Request, http.Handler)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fault = fault
}

func down(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.WriteHeader(http.StatusBadGateway)
}

func losesTheReply(_ http.ResponseWriter, r *http.Request, forward http.Handler) {
	forward.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func loginPage(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, "{}") }

func (l *link) vaultOn() []byte {
	key, recipient, err := vault.NewIdentity(false)
	OK(l.t, errors.Join(err, l.ledger.SetVault(ctx, recipient)))
	return key
}

// steps lists each step's name and attrs.
func (l *link) steps() string {
	var all []string
	for e, err := range l.client(Options{}).Events(ctx, deedlog.EventFilter{StepsOnly: true}) {
		var step format.Step
		OK(l.t, errors.Join(err, format.Decode(e.Meta, &step)))
		all = append(all, step.Name+string(step.Attrs))
	}
	return strings.Join(all, " ")
}

func said(name string) deedlog.Step {
	return deedlog.Step{Kind: deedlog.Prompt, Name: name, Content: map[string][]byte{"input": []byte("hush-hush-" + name)}}
}

func TestContentStaysOnThisHostAndCanBeDisclosed(t *testing.T) {
	l := newLink(t)
	c := l.client(Options{})
	run := Must(c.OpenRun(ctx, deedlog.RunOptions{Session: "s"}))
	Must(run.Add(ctx, said("unkept")))
	// The client notices each change of the vault.
	var keys [][]byte
	for _, name := range []string{"first", "second"} {
		keys = append(keys, l.vaultOn())
		Must(run.Add(ctx, said(name)))
	}
	large := said("large")
	large.Content["output"] = make([]byte, maxVaulted)
	Must(run.Add(ctx, large))
	Must(run.Seal(ctx, ""))
	_, err := run.Add(ctx, said("late"))
	Equal(t, errors.Is(err, deedlog.ErrSealed), true, "ErrSealed")
	Equal(t, l.steps(), `unkept first second large{"unvaulted":"too-large"}`, "the steps")
	for _, form := range []string{"hush", base64.StdEncoding.EncodeToString([]byte("hush-hush"))} {
		Equal(t, bytes.Contains(l.sent, []byte(form)), false, "the content was sent")
	}

	disclosure := Must(run.Disclose(ctx, deedlog.DiscloseOptions{Only: "0-2", Identities: keys, Originals: func(yield func(deedlog.Step, error) bool) {
		yield(said("unkept"), nil)
	}}))
	report := Must(verify.Reader(ctx, bytes.NewReader(Must(run.Capsule(ctx, deedlog.CapsuleOptions{})).File), verify.Options{Trust: Must(c.Trust(ctx)), Disclosure: disclosure.File}))
	Equal(t, report.Verdict, verify.Verified, fmt.Sprint("the verdict, with ", report.Findings))
	Equal(t, bytes.Contains(l.sent, []byte("AGE-SECRET")), false, "a secret key was sent")
}

func TestValuesAreRecordedAsTheLedgerWould(t *testing.T) {
	l := newLink(t)
	c := l.client(Options{})
	values := map[string]any{"big": 1e20, "text": "é\x00<", "none": nil}
	event := deedlog.Event{Actor: "a", ActorKind: "user", Action: "x", Meta: values, PayloadHash: [32]byte{1}}
	Must(l.ledger.Append(ctx, "acme", event))
	receipts := Must(c.Append(ctx, event, deedlog.Event{Actor: "a", ActorKind: "user", Action: "bare"}))
	var got []deedlog.Entry
	for e, err := range c.Events(ctx, deedlog.EventFilter{Action: "x"}) {
		OK(t, err)
		got = append(got, e)
	}
	Equal(t, string(got[1].Meta), string(got[0].Meta), "the meta")
	Equal(t, fmt.Sprint(got[1].Receipt, got[1].Actor), fmt.Sprint(receipts[0], format.TokenID(l.token)+"/a"), "the receipt and the actor")

	_, seqs, err := c.Record(ctx, deedlog.RunOptions{Session: "../?#"}, deedlog.Step{Kind: deedlog.Other, Attrs: values, Key: "\xff"},
		deedlog.Step{Kind: deedlog.Other, Key: "\xfe"}, deedlog.Step{Kind: deedlog.Other, Key: "\xff"})
	OK(t, err)
	Equal(t, l.steps(), string(got[0].Meta)+" ", "the steps")
	Equal(t, [2]uint64{seqs[2].Seq, Must(c.Session(ctx, "../?#")).Steps}, [2]uint64{0, 2}, "a skipped step's seq, and the session's steps")
	event.Actor = "\xff"
	_, err = c.Append(ctx, event)
	Refused(t, err, "UTF-8")
}

func TestALostReplyIsNotRecordedTwice(t *testing.T) {
	l := newLink(t)
	faults := []func(http.ResponseWriter, *http.Request, http.Handler){down, losesTheReply, losesTheReply}
	l.fail(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		next := faults[0]
		if faults = faults[1:]; len(faults) == 0 {
			l.fail(nil)
		}
		next(w, r, forward)
	})
	_, receipts, err := l.client(Options{}).Record(ctx, deedlog.RunOptions{Session: "s"}, said("once"))
	OK(t, err)
	Equal(t, fmt.Sprint(receipts[0].Seq > 0, " ", l.steps()), "true once", "the receipt and the steps")
}

func TestWhatIsNoServerIsNoSuccess(t *testing.T) {
	l := newLink(t)
	observe := func(ctx context.Context, c *Client) error {
		return c.Observe(ctx, deedlog.RunOptions{Session: "s"}, deedlog.Observation{Steps: []deedlog.Step{said("a")}})
	}
	c := l.client(Options{RetryFor: 100 * time.Millisecond})
	l.fail(loginPage)
	Refused(t, observe(ctx, c), "does not answer as a deedlog server")
	l.fail(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	Refused(t, observe(ctx, c), "HTTP 307")
	l.fail(down)
	Equal(t, errors.Is(observe(ctx, c), ErrUnavailable), true, "ErrUnavailable")
	hurried, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	err := observe(hurried, l.client(Options{}))
	Equal(t, errors.Is(err, ErrUnavailable) && errors.Is(err, context.DeadlineExceeded), true, fmt.Sprint("the error ", err, " has both causes"))
	l.fail(nil)
	Refused(t, observe(ctx, l.client(Options{Tenant: "beta"})), "of the tenant acme")
	Must(c.RevokeToken(ctx, l.token))
	Equal(t, errors.Is(observe(ctx, l.client(Options{Spool: t.TempDir()})), deedlog.ErrBadToken), true, "a refusal is not spooled")
}

func TestTheSpool(t *testing.T) {
	l := newLink(t)
	key, opts := l.vaultOn(), Options{Spool: filepath.Join(t.TempDir(), "a", "spool")}
	observe := func(step deedlog.Step) {
		OK(t, l.client(opts).Observe(ctx, deedlog.RunOptions{Session: "s"}, deedlog.Observation{Steps: []deedlog.Step{step}}))
	}
	spooled := func() string { return fmt.Sprint(l.client(opts).Spooled()) }
	observe(said("a"))
	l.fail(losesTheReply)
	observe(said("b"))
	l.fail(down)
	observe(said("c"))
	observe(deedlog.Step{Kind: "unknown"})
	l.fail(loginPage)
	observe(said("d"))
	Equal(t, spooled(), "4 0 <nil>", "what waits")
	for _, name := range Must(filepath.Glob(filepath.Join(opts.Spool, "*.json"))) {
		Equal(t, bytes.Contains(Must(os.ReadFile(name)), []byte("hush")) || Must(os.Stat(name)).Mode().Perm() != 0o600, false, name+" gives content away")
	}

	l.fail(nil)
	var hooks sync.WaitGroup
	for range 4 {
		hooks.Go(func() { Must(l.client(opts).SendSpool(ctx)) })
	}
	observe(said("e"))
	hooks.Wait()
	Equal(t, l.steps(), `a b c{"late":true} d{"late":true} e`, "the steps")
	Equal(t, spooled(), "0 1 <nil>", "what waits, and what is set aside")
	c := l.client(Options{})
	Must(c.Run(Must(c.Session(ctx, "s")).Runs[0]).Disclose(ctx, deedlog.DiscloseOptions{Identities: [][]byte{key}}))

	l.fail(down)
	OK(t, os.RemoveAll(opts.Spool))
	OK(t, os.WriteFile(opts.Spool, nil, 0o600))
	Refused(t, l.client(opts).Observe(ctx, deedlog.RunOptions{Session: "s"}, deedlog.Observation{}), "not a directory")
}

func TestAProxysLimitDoesNotJamTheSpool(t *testing.T) {
	l := newLink(t)
	l.vaultOn()
	c := l.client(Options{Spool: t.TempDir()})
	observe := func(name string, size int) {
		step := said(name)
		step.Content["output"] = make([]byte, size)
		OK(t, c.Observe(ctx, deedlog.RunOptions{Session: "s"}, deedlog.Observation{Steps: []deedlog.Step{step}}))
	}
	observe("a", 1)
	l.fail(down)
	observe("b", 1<<20)
	l.fail(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.ContentLength > 1<<20 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	observe("c", 1<<20)
	Equal(t, l.steps(), `a b{"late":true,"unvaulted":"too-large"} c{"unvaulted":"too-large"}`, "the steps")
}

func TestExport(t *testing.T) {
	l := newLink(t)
	c := l.client(Options{})
	events := make([]deedlog.Event, 1500)
	for i := range events {
		events[i] = deedlog.Event{Actor: "a", ActorKind: "user", Action: "x"}
	}
	Must(c.Append(ctx, events...))
	listed := 0
	for range c.Events(ctx, deedlog.EventFilter{Action: "x"}) {
		listed++
	}
	Equal(t, listed, len(events), "the events over two pages")
	saved := Must(c.Checkpoint(ctx, deedlog.CheckpointOptions{}))
	for _, name := range []string{"folder", "file.zip"} {
		path := filepath.Join(t.TempDir(), name)
		exported := Must(c.Export(ctx, path, deedlog.ExportOptions{ToSeq: 1200, SegmentEvents: 500, Checkpoints: [][]byte{saved}}))
		Equal(t, fmt.Sprint(exported), "[{acme 1 1200 [] map[]}]", "what was exported")
		Equal(t, Must(verify.Path(ctx, path, verify.Options{Trust: Must(c.Trust(ctx)), Checkpoints: [][]byte{saved}})).Verdict, verify.Verified, "the verdict")
	}
	l.fail(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		w.Header().Set("Deedlog-Request", "x")
		_, _ = w.Write(bytes.ReplaceAll(reply.Body.Bytes(), []byte("acme/seg"), []byte("../x/seg")))
	})
	dir := t.TempDir()
	_, err := c.Export(ctx, filepath.Join(dir, "evidence"), deedlog.ExportOptions{})
	Refused(t, err, "stray file")
	Equal(t, len(Must(os.ReadDir(dir))), 0, "the files that are left")
}

func TestPlainHTTPToAnotherHostNeedsConsent(t *testing.T) {
	for server, refused := range map[string]bool{
		"http://deedlog.example": true, "HTTP://192.0.2.1:4318": true, "http://localhost.example": true, "http://127.0.0.1.example": true,
		"https://deedlog.example": false, "http://LocalHost:1": false, "http://127.0.0.2": false, "http://[::1]:1": false, "http://[::]:1": false,
	} {
		_, err := New(server, "token", Options{})
		Equal(t, errors.Is(err, ErrPlainHTTP), refused, "the refusal of "+server)
		_, err = New(server, "token", Options{AllowHTTP: true})
		OK(t, err)
	}
}
