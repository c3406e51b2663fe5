package mcpproxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/mcp"
	"github.com/deedlog/deedlog/internal/sys/sse"
)

const sessionHeader = "Mcp-Session-Id"

var errHeldBack = errors.New("it could not be recorded; `deedlog doctor` says why")

// An exchange is one request to the endpoint, and its response.
type exchange struct {
	*httpProxy
	number  uint64
	id      string // the server's name for the session, or ""
	session *mcp.Session
	opens   bool // whether it initializes a session that has no id yet
	status  int  // 0 until the server has answered
}

func (p *httpProxy) exchange(w http.ResponseWriter, r *http.Request, body []byte) {
	x := &exchange{httpProxy: p, number: p.exchanges.Add(1), id: r.Header.Get(sessionHeader)}
	x.opens = x.id == "" && mcp.Initializes(body)
	if x.opens {
		x.session = mcp.NewSession(p.Name, p.Record)
	} else {
		x.session = p.sessions.get(x.id)
	}
	// A request with no body can still ask for something, as DELETE does.
	if r.Method != http.MethodGet && r.Method != http.MethodOptions && len(bytes.TrimSpace(body)) == 0 {
		if err := x.session.Note(mcp.Client, "HTTP "+r.Method, ""); err != nil {
			p.warn("a request of the client was held back, because it could not be recorded", err)
			reply(w, http.StatusServiceUnavailable, mcp.Failure(errHeldBack))
			return
		}
	}
	pass, refusal := p.admit(x.session, mcp.Route{From: mcp.Client, Exchange: x.number}, body)
	switch {
	case refusal != nil:
		reply(w, http.StatusOK, refusal)
		return
	case !pass:
		reply(w, http.StatusServiceUnavailable, mcp.Failure(errHeldBack))
		return
	}
	// Deferred, because a stream that breaks off ends this handler with a panic.
	defer x.finish(r.Method)
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	target := *p.Upstream
	target.RawQuery = strings.Trim(target.RawQuery+"&"+r.URL.RawQuery, "&")
	p.forward(w, r, &target, x.respond)
}

func (p *httpProxy) forward(w http.ResponseWriter, r *http.Request, target *url.URL, respond func(*http.Response) error) {
	(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = target, ""
			// Neither a compressed response nor a tunnel could be recorded.
			r.Out.Header.Set("Accept-Encoding", "identity")
			r.Out.Header.Del("Connection")
			r.Out.Header.Del("Upgrade")
		},
		Transport: p.transport, FlushInterval: -1, ModifyResponse: respond, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				err = fmt.Errorf("the server at %s: %w", p.Upstream.Host, err)
				p.Warn(err)
				reply(w, http.StatusBadGateway, mcp.Failure(err))
			}
		},
	}).ServeHTTP(w, r)
}

func (x *exchange) respond(response *http.Response) error {
	if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
		return errors.New("it redirects, which would take the client past the proxy; give --upstream the final URL")
	}
	if isCompressed(response.Header) {
		return errors.New("it compressed its answer, though it was asked not to")
	}
	x.status = response.StatusCode
	if id := response.Header.Get(sessionHeader); x.opens && id != "" {
		x.id, x.opens = id, false
		x.sessions.put(id, x.session)
	}
	if media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); media == "text/event-stream" {
		response.Body = &eventStream{
			Closer: response.Body,
			in:     sse.NewReader(response.Body, source.MaxLine),
			admit:  x.admitReply,
			warn:   x.Warn,
		}
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, source.MaxLine+1))
	if len(body) > source.MaxLine {
		err = errors.Join(errLongMessage, x.session.Oversized(mcp.Server))
	}
	// An error page is no message, and one about a login may repeat a credential.
	isLogin := x.status == http.StatusUnauthorized || x.status == http.StatusForbidden
	if err == nil && (x.status/100 == 2 || !isLogin && mcp.Answers(body)) {
		err = x.admitReply(body)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

func (x *exchange) admitReply(data []byte) error {
	if pass, _ := x.admit(x.session, mcp.Route{From: mcp.Server, Exchange: x.number}, data); !pass {
		return errHeldBack
	}
	return nil
}

func (x *exchange) finish(method string) {
	accepted := x.status/100 == 2
	// Only within a session can a response still come, on a resumed stream.
	if x.id == "" || !accepted {
		x.warn("listing unanswered requests", x.session.Abandon(x.number, x.status))
	}
	switch {
	case x.opens && !accepted:
		x.sessions.finish(x.session, "error")
	case x.opens:
		// A server that keeps no sessions has what follows in the shared one.
		x.sessions.get("").Learn(x.session.Name())
		x.sessions.finish(x.session, "completed")
	case x.id != "" && accepted && method == http.MethodDelete:
		x.sessions.end(x.id, "requested")
	case x.id != "" && x.status == http.StatusNotFound && method == http.MethodPost:
		x.sessions.end(x.id, "other")
	}
}
