package witness

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func newSigner(algorithm string) format.Signer {
	return format.NewSigner(Must(format.GenerateKey(algorithm)))
}

var logKey = newSigner(format.Ed25519)

const origin = "example/acme"

// request asks for a history of this size, in which each leaf is story.
func request(story byte, old, size uint64, keys ...format.Signer) Request {
	tree := merkle.Tree{Suite: merkle.SHA256, Node: func(_ uint64, level uint) (format.Hash, error) {
		node := format.Hash{story}
		for range level {
			node = merkle.SHA256.Node(node, node)
		}
		return node, nil
	}}
	c := format.Checkpoint{Origin: origin, Size: size, Root: Must(tree.Frontier(size)).Root()}
	return Request{Must(format.ParseNote(c.Sign(append(keys, logKey)...))), logKey.Public(), old,
		func(from uint64) ([]format.Hash, error) { return tree.Consistency(from, size) }}
}

func trusting(required ...format.Signer) *Logs {
	trust := &format.Trust{Ledger: "example", CheckpointKeys: []format.CheckpointKey{{Key: logKey.Public()}}}
	for _, key := range required {
		trust.CheckpointKeys = append(trust.CheckpointKeys, format.CheckpointKey{Key: key.Public(), Required: true})
	}
	logs := new(Logs)
	Must(0, logs.AddLedger(trust))
	return logs
}

type running struct {
	*State
	t   *testing.T
	url string
}

func serve(t *testing.T, dir string, logs *Logs) running {
	state := Must(Open(dir, "w.example"))
	t.Cleanup(func() { state.Close() })
	return running{state, t, services.Serve(t, Handler(state, logs, slog.New(slog.DiscardHandler)).ServeHTTP)}
}

func (w running) ask(r Request) error {
	_, err := Ask(w.t.Context(), Must(outbound.New(w.url, 0)), w.Key, r)
	return err
}

// Both witnesses get the same requests.
func TestOnlyOneHistoryIsCosigned(t *testing.T) {
	for name, start := range map[string]func(*testing.T) running{
		"ours": func(t *testing.T) running { return serve(t, t.TempDir(), trusting()) },
		"litewitness": func(t *testing.T) running {
			url, key := services.Litewitness(t, Must(logKey.Public().VerifierKey(origin)))
			return running{&State{Key: Must(format.ParseWitnessKey(key))}, t, url}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			OK(t, w.ask(request(1, 0, 3)))
			OK(t, w.ask(request(1, 3, 3)))
			OK(t, w.ask(request(1, 3, 8)))
			OK(t, w.ask(request(1, 0, 13))) // a wrong guess is corrected
			OK(t, w.ask(request(1, 13, 14, newSigner("ml-dsa-87"), newSigner("ml-dsa-65"))))
			for _, fork := range []Request{request(2, 14, 20), request(2, 0, 20), request(2, 14, 14), request(1, 5, 9)} {
				Refused(t, w.ask(fork), "another history")
			}
			OK(t, w.ask(request(1, 14, 21)))

			stranger := request(1, 21, 22)
			stranger.Note = Must(format.ParseNote(stranger.Note.Sign(newSigner(format.Ed25519))))
			Refused(t, w.ask(stranger), "403")
			w.State = &State{Key: Must(format.ParseWitnessKey(Must(logKey.Public().VerifierKey(w.Key.Name()))))}
			Refused(t, w.ask(request(1, 21, 22)), "no cosignature by the key")
		})
	}
}

func TestLitewitnessVectors(t *testing.T) {
	v := SharedJSON[struct {
		LogVKey         string
		RequestsInOrder []struct {
			Body   string
			Status int
		}
	}](t, "standards/c2sp/litewitness-add-checkpoint.json")
	Equal(t, len(v.RequestsInOrder), 9, "the requests")
	v.RequestsInOrder[2].Status = http.StatusNotFound // as the specification has it, for an unknown log
	logs := new(Logs)
	OK(t, logs.AddKey(v.LogVKey))
	handler := Handler(serve(t, t.TempDir(), logs).State, logs, slog.New(slog.DiscardHandler))
	for i, r := range v.RequestsInOrder {
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, httptest.NewRequest(http.MethodPost, "/add-checkpoint", strings.NewReader(r.Body)))
		Equal(t, got.Code, r.Status, fmt.Sprint("the status of request ", i))
		Equal(t, got.Header().Get("Content-Type") == "text/x.tlog.size", r.Status == http.StatusConflict, "the type of a conflict")
	}
}

func TestTheRequiredKeysAreNeeded(t *testing.T) {
	large := []format.Signer{newSigner("ml-dsa-87"), newSigner("ml-dsa-65")}
	w := serve(t, t.TempDir(), trusting(large...))
	Refused(t, w.ask(request(2, 0, 5)), "lacks the required key")
	OK(t, w.ask(request(1, 0, 5, large...)))
}

func TestOfManyForksAtOnceOneIsCosigned(t *testing.T) {
	w := serve(t, t.TempDir(), trusting())
	var asking sync.WaitGroup
	var cosigned atomic.Int32
	for story := range byte(16) {
		asking.Go(func() {
			if w.ask(request(story, 0, 4+uint64(story))) == nil {
				cosigned.Add(1)
			}
		})
	}
	asking.Wait()
	Equal(t, cosigned.Load(), 1, "the histories that were cosigned")
}

func TestItsFolder(t *testing.T) {
	dir := t.TempDir()
	first := serve(t, dir, trusting())
	honest, fork := request(1, 0, 5), request(2, 5, 6)
	OK(t, first.ask(honest))
	_, err := Open(dir, "")
	Refused(t, err, "another witness is running")
	OK(t, first.Close())
	_, err = Open(dir, "other.example")
	Refused(t, err, "is named w.example")
	_, err = Open(t.TempDir(), "two words")
	Refused(t, err, "cannot be a witness's name")

	w := serve(t, dir, trusting())
	Equal(t, w.Key, first.Key, "its key")
	Refused(t, w.ask(fork), "another history")
	Refused(t, w.ask(request(3, 5, 6)), "another history")
	sentBack := "old 5\n" + strings.Repeat("A", 43) + "=\n\n" + honest.Note.Text
	Equal(t, Must(Must(outbound.New(w.url, 0)).Do(t.Context(), "add-checkpoint", "text/plain", []byte(sentBack))).Status, 422, "the status of a wrong proof")
	refused := w.path(idOf(origin), "refused")
	Equal(t, len(Must(os.ReadDir(refused))), 2, "the forks that are kept")
	Equal(t, string(Must(os.ReadFile(refused+"/6-"+fork.Note.Root.String()))), fork.Note.Text, "what is kept of the first")
	served := Must(Must(outbound.New(w.url, 0)).Do(t.Context(), idOf(origin).String()+"/checkpoint", "", nil))
	note := Must(format.ParseNote(string(served.Body)))
	Equal(t, note.Checkpoint == honest.Note.Checkpoint && Must(note.SignedBy(logKey.Public())) && Must(note.CosignedBy(w.Key)) != nil, true, note.Text)

	OK(t, os.WriteFile(w.path(idOf(origin), "checkpoint"), bytes.Replace(served.Body, []byte("\n5\n"), []byte("\n0\n"), 1), 0o600))
	Refused(t, w.ask(request(2, 0, 6)), "500")
}

func TestAWitnessThatLies(t *testing.T) {
	w := serve(t, t.TempDir(), trusting())
	earlier := Must(Ask(t.Context(), Must(outbound.New(w.url, 0)), w.Key, request(1, 0, 3))).Line
	var sizes atomic.Int32
	for want, answer := range map[string]func() (int, string){
		"is not valid":          func() (int, string) { return 200, earlier },
		"is no cosignature":     func() (int, string) { return 200, "ok" },
		"has no cosignature":    func() (int, string) { return 200, "" },
		"another size each":     func() (int, string) { return 409, fmt.Sprintln(sizes.Add(1)) },
		"409 Conflict":          func() (int, string) { return 409, "busy" },
		"over the limit of 1 M": func() (int, string) { return 200, strings.Repeat("x", 2<<20) },
	} {
		w.url = services.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			status, body := answer()
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
		Refused(t, w.ask(request(1, 0, 50)), want)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("old 0\n\n" + request(1, 0, 3).Note.Text)
	state := Must(Open(f.TempDir(), "w.example"))
	handler := Handler(state, trusting(), slog.New(slog.DiscardHandler))
	f.Fuzz(func(t *testing.T, body string) {
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, httptest.NewRequest(http.MethodPost, "/add-checkpoint", strings.NewReader(body)))
		kept := Must(state.newest(origin))
		Equal(t, got.Code < 500 && (kept == nil || kept.Size == 3), true, "only what the log signed is kept")
	})
}
