package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	"github.com/deedlog/deedlog/record"
)

// A request is one exchange, from its headers to its line in the log.
type request struct {
	*server
	*http.Request
	pass
	ctx context.Context
	w   http.ResponseWriter

	id     string
	token  record.TokenInfo
	tenant *ledger.Tenant // as the token may use it
	body   []byte
	status int // 0 until the reply has begun
	isGRPC bool
}

// observed answers a handler's error, and counts and logs the request. The log has
// the route and not the URL, which may hold a command or a name.
func (s *server) observed(pattern string, handle func(*request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		start := time.Now()
		r := &request{server: s, Request: in, ctx: in.Context(), w: w, id: rand.Text()[:12]}
		w.Header().Set(api.HeaderRequest, r.id)
		err := r.guarded(handle)
		unanswered := err != nil && r.status == 0
		if unanswered && errors.Is(err, errOverloaded) {
			r.body = nil // which the gate no longer counts
			s.gate.delayRefusal(in.Context())
		}
		if unanswered && in.Context().Err() != nil && refusalOf(err).status == http.StatusServiceUnavailable {
			const clientLeft = 499 // as nginx logs it
			err = refusal{clientLeft, "client-left", errors.New("the client has closed its connection")}
		}
		broken := err != nil && r.status != 0
		if err != nil && !broken {
			r.refuse(err)
		}
		r.limitWrites(stallTimeout) // for what is still buffered
		took := time.Since(start)
		s.metrics.request(pattern, r.status, took)
		r.log(pattern, took, err, broken)
		if _, isTold := errors.AsType[toldAlready](err); broken && !isTold {
			panic(http.ErrAbortHandler) // so that half a reply does not pass for a whole one
		}
	})
}

// log writes the request's line. broken says that err came after the reply had begun.
func (r *request) log(pattern string, took time.Duration, err error, broken bool) {
	attrs := []slog.Attr{
		slog.String("id", r.id),
		slog.String("route", pattern),
		slog.Int("status", r.status),
		slog.Float64("ms", float64(took.Microseconds())/1000),
		slog.String("remote", r.RemoteAddr),
		slog.String("tenant", r.token.Tenant),
		slog.String("token", r.token.ID),
	}
	level := slog.LevelInfo
	switch {
	case broken && r.Context().Err() != nil && pattern == gatewayRoute.pattern:
		attrs = append(attrs, slog.String("code", "client-left")) // as when a person interrupts the model
	case broken, r.status >= http.StatusInternalServerError:
		level = slog.LevelError
		attrs = append(attrs, slog.Any("error", err))
	case err != nil:
		level = slog.LevelWarn
		// Only the code, since the message may quote what was sent.
		attrs = append(attrs, slog.String("code", refusalOf(err).code))
	case pattern == "GET /healthz":
		level = slog.LevelDebug
	}
	r.Log.LogAttrs(r.ctx, level, "request", attrs...)
}

// guarded turns a handler's panic into an error.
func (r *request) guarded(handle func(*request) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("deedlog has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return handle(r)
}

func (r *request) serve(route route) error {
	defer r.leave()
	if err := r.authorize(route); err != nil {
		return err
	}
	if r.Method == http.MethodPost {
		if err := r.readBody(); err != nil {
			return err
		}
	}
	if timeout, limited := timeouts[route.class]; limited {
		var cancel context.CancelFunc
		r.ctx, cancel = context.WithTimeout(r.ctx, timeout)
		defer cancel()
	}
	isRead := route.class == listing || route.class == accounting
	if isRead || isLarge(r.body) {
		if err := r.takeTurn(); err != nil {
			return err
		}
	}
	return route.handle(r)
}

// isLarge tells a batch, which takes milliseconds to parse, from a hook's step.
func isLarge(body []byte) bool { return len(body) > 64<<10 }

// run returns the id of the run that the path names.
func (r *request) run() (uint64, error) {
	id, err := strconv.ParseUint(r.PathValue("run"), 10, 63)
	if err != nil {
		return 0, errkind.NotFound.Errorf("%.40q is not a run's number", r.PathValue("run"))
	}
	return id, nil
}

// Write sends part of the reply, and gives the client a while to take it.
func (r *request) Write(p []byte) (int, error) {
	if r.status == 0 {
		r.begin(http.StatusOK)
	}
	r.limitWrites(stallTimeout + time.Duration(len(p)>>20)*time.Second) // a second more for each MiB
	defer r.unlimitWrites()
	return r.w.Write(p)
}

func (r *request) limitWrites(patience time.Duration) {
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(patience)) // every connection of net/http has deadlines
}

// unlimitWrites must follow each write. HTTP/2 ends a reply at its deadline even if nothing waits to be sent.
func (r *request) unlimitWrites() {
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Time{})
}

func (r *request) begin(status int) {
	r.giveUpTurn()
	r.status = status
	r.w.Header().Set("X-Content-Type-Options", "nosniff")
	r.w.Header().Set("Cache-Control", "no-store")
	r.w.WriteHeader(status)
}

func (r *request) send(contentType string, body []byte) error {
	return r.sendAs(http.StatusOK, contentType, body)
}

func (r *request) sendAs(status int, contentType string, body []byte) error {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	r.begin(status)
	_, err := r.Write(body)
	return err
}

const jsonType = "application/json"

func encode(v any) ([]byte, error) {
	text, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}

func (r *request) reply(v any) error {
	text, err := encode(v)
	if err != nil {
		return err
	}
	return r.send(jsonType, text)
}
