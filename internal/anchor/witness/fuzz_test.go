package witness

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fuzzing"
)

func FuzzReply(f *testing.F) {
	state, r, truth := Must(Open(f.TempDir(), "w.example")), request(1, 0, 3), httptest.NewRecorder()
	Handler(state, trusting(), slog.New(slog.DiscardHandler)).ServeHTTP(truth, httptest.NewRequest(http.MethodPost, "/add-checkpoint", strings.NewReader("old 0\n\n"+r.Note.Text)))
	line := truth.Body.String()
	var reply atomic.Pointer[outbound.Reply]
	witness := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(reply.Load().Status)
		_, _ = w.Write(reply.Load().Body)
	}))
	defer witness.Close()
	service := Must(outbound.New(witness.URL, 0))
	f.Add(uint8(0), uint16(0), uint8(0), "")
	f.Add(uint8(0), uint16(0), uint8(0), "— other AAAAAAAA\n")
	f.Add(uint8(1), uint16(0), uint8(255), "2\n")
	f.Fuzz(func(t *testing.T, status uint8, at uint16, cut uint8, patch string) {
		body := string(fuzzing.Patch([]byte(line), at, cut, patch))
		reply.Store(&outbound.Reply{Status: []int{200, 409, 403, 422, 500}[status%5], Body: []byte(body)})
		cosignature, err := Ask(t.Context(), service, state.Key, r)
		Equal(t, err == nil || status%5 != 0 || body != line, true, "the true reply is taken")
		if err == nil {
			Equal(t, cosignature.Line, line, "the cosignature")
			Must(Must(format.ParseNote(r.Note.Text + cosignature.Line)).CosignedBy(state.Key))
		}
	})
}
