//go:build js

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"syscall/js"

	"github.com/deedlog/deedlog/internal/audit"
	"github.com/deedlog/deedlog/internal/server/console/given"
	"github.com/deedlog/deedlog/internal/server/console/page"
	"github.com/deedlog/deedlog/verify"
)

// open reads one tenant of the evidence into its account. An earlier one is given up.
func (r *reader) open(ctx context.Context, tenant js.Value, tell progress) (any, error) {
	r.screens = nil
	if r.checked == nil || r.checked.Report.Verdict != verify.Verified {
		return nil, errors.New("only a verified archive or package can be read")
	}
	verified, err := r.checked.OfTenant(ctx, tenant.String())
	if err != nil {
		return nil, err
	}
	r.tell = tell
	verified.Progress = func(done, total int64) { r.tell(done, total) }
	account, err := verified.Account(ctx)
	if err != nil {
		return nil, err
	}
	console := &given.Console{
		Records:       &audit.Records{Evidence: verified},
		Account:       account,
		Name:          r.name,
		HasCheckpoint: r.hasCheckpoint,
		IsInPage:      true,
		Progress:      verified.Progress,
	}
	site := console.Site()
	site.CheckHost = func(string) error { return nil } // no request comes from a network
	site.Observe = func(served page.Served) { r.lastErr = served.Err }
	r.screens = site.ForOne(console.Viewer(), console.Routes())
	return js.Undefined(), nil
}

// get answers a link of the console, such as "/sessions?person=ana".
func (r *reader) get(ctx context.Context, link js.Value, tell progress) (any, error) {
	if r.screens == nil {
		return nil, errors.New("no evidence is open")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	r.tell = tell
	body := parts{js.Global().Get("Array").New()}
	w := &reply{Writer: bufio.NewWriterSize(body, 1<<20), header: http.Header{}}
	if err := r.serve(w, request); err != nil {
		return nil, err
	}
	if err := w.Flush(); err != nil {
		return nil, err
	}
	_, download, _ := mime.ParseMediaType(w.header.Get("Content-Disposition")) // a screen has none
	return map[string]any{
		"location": w.header.Get("Location"),
		"filename": download["filename"],
		"body":     js.Global().Get("Blob").New(body.array, map[string]any{"type": w.header.Get("Content-Type")}),
	}, nil
}

// serve returns the cause if the console breaks off an answer that it has begun, which it does with a panic.
func (r *reader) serve(w http.ResponseWriter, request *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = cmp.Or(r.lastErr, fmt.Errorf("%v", cause))
		}
	}()
	r.lastErr = nil
	r.screens.ServeHTTP(w, request)
	return nil
}

// A reply is an [http.ResponseWriter]. It keeps no status, since a refusal is a screen like any other.
type reply struct {
	*bufio.Writer
	header http.Header
}

func (r *reply) Header() http.Header { return r.header }

func (*reply) WriteHeader(int) {}

// parts adds what is written to a JavaScript array.
type parts struct{ array js.Value }

func (p parts) Write(data []byte) (int, error) {
	p.array.Call("push", arrayOf(data))
	return len(data), nil
}
