package server

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// A request is never the server's failure, is refused without a trace, and leaves a ledger that verifies.
func FuzzRequest(f *testing.F) {
	config, lend := Defaults(), scratch.Ledgers(f)
	config.Log = slog.New(slog.DiscardHandler)

	hash := `"` + format.Hash{1}.String() + `"`
	steps := `"steps":[{"kind":"tool_call","time":"2026-06-02T10:00:00Z","name":"n","call_id":"c","attrs":{"paths":["a"],"n":1.5},"content":{"input":"x"},"key":"k","covers":["j"],"final":true},` +
		`{"kind":"other","user":"ana","commitments":{"output":{"hash":` + hash + `,"salt":` + hash + `}}}]`
	seeds := [][2]string{
		{"POST /v1/events", `{"events":[{"actor":"a","actor_kind":"agent","action":"x","target_kind":"k","target_id":"i","meta":{"n":1},"payload_hash":` + hash + `}]}`},
		{"POST /v1/runs", `{"session":"s","source":"o","actor":"a","actor_kind":"user","suite":"sha256"}`},
		{"POST /v1/runs/2/steps", `{` + steps + `,"vault":[]}`},
		{"POST /v1/runs/2/seal", `{"end":"completed"}`},
		{"POST /v1/steps", `{"session":"s","source":"o",` + steps + `}`},
		{"POST /v1/observations", `{"session":"s","source":"o",` + steps + `,"start":"startup","end":"other","failed":true}`},
		{"POST /v1/transitions", `{"session":"t","event":"created","detail":"d"}`},
		{"POST /v1/checkpoints", `{"witnessed":false}`},
		{"POST /v1/proofs/inclusion", `{"seq":3,"withhold_meta":true,"checkpoint":""}`},
		{"POST /v1/proofs/consistency", `{"from":1,"to":3,"checkpoints":[]}`},
		{"POST /v1/runs/2/capsule", `{"only":"0"}`},
		{"POST /v1/exports", `{"from_seq":1,"to_seq":3,"withhold_meta":true,"segment_events":2}`},
		{"POST /v1/tokens", `{"owner":"ana","scope":"read"}`},
		{"GET /v1/events", "from_seq=2&period=2026&since=2026-06-02T10:00:00Z&path=a&user=ana&command=ls&limit=1"},
		{"GET /v1/runs", "session=s&open=true&limit=1"},
		{"GET /v1/transitions", "session=s&cursor=1"},
		{"GET /v1/runs/2/secrets", "only=0"},
	}
	for i, seed := range seeds {
		f.Add(uint8(i), []byte(seed[1]), uint16(0), uint8(0))
	}
	tenants := 0
	f.Fuzz(func(t *testing.T, route uint8, text []byte, at uint16, how uint8) {
		s := newServer(t.Context(), lend(t), config)
		t.Cleanup(s.console.Close)
		handler := s.handler()
		tenants++
		tenant := fmt.Sprint("t", tenants)
		own := Must(s.ledger.Tenant(tenant, ledger.Host()))
		token, _, err := own.CreateToken(ctx, "ana", admin)
		OK(t, err)
		call := func(route string, body []byte) *httptest.ResponseRecorder {
			method, path, _ := strings.Cut(route, " ")
			r, got := httptest.NewRequest(method, path, bytes.NewReader(body)), httptest.NewRecorder()
			if r.Header.Set("Authorization", "Bearer "+token); method == http.MethodGet {
				r.URL.RawQuery = string(body)
			}
			handler.ServeHTTP(got, r)
			return got
		}
		Equal(t, call("POST /v1/steps", []byte(`{"session":"s","source":"o","steps":[{"kind":"prompt"}]}`)).Code, http.StatusOK, "the status of the first step")
		name := seeds[int(route)%len(seeds)][0]
		if strings.HasSuffix(name, "capsule") {
			call("POST /v1/runs/2/seal", nil)
		}
		before := Must(own.Size(ctx))
		got := call(name, fuzzing.Change(text, at, how))
		Equal(t, got.Code < 500, true, "the server has not failed with "+got.Body.String())
		if got.Code != http.StatusOK && !strings.Contains(name, "proofs") {
			Equal(t, Must(own.Size(ctx)), before, "the size after "+got.Body.String())
		}
		Equal(t, Must(recovery.Check(ctx, s.ledger, record.CheckOptions{Tenants: []string{tenant}})).Verdict, verify.Verified, "the verdict")
	})
}
