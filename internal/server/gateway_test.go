package server

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/deedlog/deedlog/internal/api"
	"github.com/deedlog/deedlog/internal/server/gateway"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/models"
	"github.com/deedlog/deedlog/record"
)

var messages = models.Forms[0]

func TestTheGatewayRecordsEachCallAndResultOnce(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	for i, form := range models.Forms {
		first, second := asking(fmt.Sprint(i, "a"), "ls", "pwd"), asking(fmt.Sprint(i, "b"), "ls")
		s.converse(form, form.Request(form.Name), first)
		s.converse(form, form.Request(form.Name, first), second)
		s.converse(form, form.Request(form.Name, first, second), asking(fmt.Sprint(i, "c")))
		s.converse(form, form.Request(form.Name, first, second), asking(fmt.Sprint(i, "d"))) // a retry

		n := i + 1
		Equal(t, s.kinds(), fmt.Sprintf("map[llm_call:%d tool_call:%d tool_result:%d]", 4*n, 3*n, 3*n), "the steps after "+form.Name)
		session := record.Selection{Session: s.calls(record.CallFilter{})[3*i].Session}
		want := "[ls] 2 gateway_only, [pwd] 2 gateway_only, [ls] 2 gateway_only"
		Equal(t, s.checked(record.CallFilter{Selection: session}), want, "the calls of "+form.Name)
		counts := record.Counts{ModelCalls: 4, InputTokens: 4 * 140, CacheReadTokens: 4 * 40, OutputTokens: 4 * 10}
		byModel := Must(s.Summary(ctx, "acme", record.SummaryOptions{Selection: session, By: "model"}))
		Equal(t, fmt.Sprint(byModel), fmt.Sprint([]record.Summary{{Model: models.Model, Sessions: 1, Counts: counts}}), "the tokens of "+form.Name)
	}
	Equal(t, s.rulesFound(), "", "the findings about an agent that has no hooks")
	s.verifies()
}

func TestTextStreamsAtOnceAndACallEndsOnlyOnceItIsDurable(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	for i, form := range models.Forms {
		if !form.Streams {
			continue
		}
		reply, next := asking(fmt.Sprint(i), "ls"), make(chan struct{})
		s.answers(func(w http.ResponseWriter, _ *http.Request) {
			form.Serve(w, reply, func(frame string) {
				if strings.Contains(frame, reply.Words) {
					<-next
				}
			})
		})
		before, mend := len(s.steps()), s.failWrites()
		response, err := http.DefaultClient.Do(s.modelRequest(form, form.Request(form.Name)))
		OK(t, err)
		var got bytes.Buffer
		for !strings.Contains(got.String(), reply.Words) {
			Must(io.CopyN(&got, response.Body, 1))
		}
		close(next)
		Must(io.Copy(&got, response.Body))
		OK(t, response.Body.Close())
		mend()

		Has(t, got.String(), "deedlog could not record this")
		Has(t, got.String(), `"error":{`)
		for _, end := range []string{`"index":1,"type":"content_block_stop"`, "arguments.done", "functionCall", "finish_reason"} {
			Equal(t, strings.Contains(got.String(), end), false, "whether "+form.Name+" has passed "+end)
		}
		if strings.HasPrefix(form.Name, "Chat") {
			Equal(t, strings.Contains(got.String(), `ls\"}`), false, "whether the piece that completes the arguments has passed")
		}
		Equal(t, len(s.steps()), before, "the steps after "+form.Name)
	}
}

func TestWhatCannotBeRecordedIsRefusedInItsAPIsForm(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	mend := s.failWrites()
	for _, form := range models.Forms {
		s.says(form, asking("b", "rm -r x"))
		a := do(s.modelRequest(form, form.Request("hello", asking("a", "ls"))))
		Equal(t, a.status == http.StatusServiceUnavailable, !form.Streams, "whether "+form.Name+" has the status 503")
		kind := map[byte]string{'M': `"type":"api_error"`, 'R': `"type":"server_error"`, 'C': `"type":"server_error"`, 'G': `"status":"UNAVAILABLE"`}
		Has(t, a.body, kind[form.Name[0]])
		Equal(t, !form.Streams && strings.Contains(a.body, "rm -r"), false, "whether the call has passed")
	}
	mend()
	s.converse(messages, messages.Request("hello", asking("a", "ls")), asking("b"))
	Equal(t, s.kinds(), "map[llm_call:1 tool_result:1]", "the steps once the ledger takes them")
}

func TestAResultIsRecordedWhileTheModelIsAtWork(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	s.answers(func(w http.ResponseWriter, _ *http.Request) {
		Eventually(t, "the result", func() bool { return len(s.steps()) > 0 })
		messages.Serve(w, asking("b"), nil)
	})
	Equal(t, do(s.modelRequest(messages, messages.Request("hello", asking("a", "ls")))).status, http.StatusOK, "the status")
	Equal(t, s.kinds(), "map[llm_call:1 tool_result:1]", "the steps")
}

func TestTheProvidersErrorsPassAndAreRecorded(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	ask := func() answer { return do(s.modelRequest(messages, messages.Request("hello"))) }
	last := func() string {
		step := s.steps()[len(s.steps())-1]
		return fmt.Sprint(step.Kind, " ", step.Name, " ", step.Status, " ", string(step.AllAttrs()["http_status"]))
	}
	s.answers(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		http.Error(w, "overloaded", 529)
	})
	a := ask()
	Equal(t, fmt.Sprint(a.status, " ", a.body, a.header.Get("Retry-After")), "529 overloaded\n7", "a refusal")
	Equal(t, last(), "llm_call alias error 529", "its step")

	s.answers(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=b")
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	a = ask()
	Equal(t, fmt.Sprint(a.status, a.header.Get("Location"), a.header.Get("Set-Cookie"), len(s.requests())), "3072", "a redirect, and the requests")

	const failed = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n"
	s.answersWith(failed)
	Equal(t, ask().body, failed, "an error in a stream")
	Equal(t, last(), "llm_call alias error ", "its step")

	s.answers(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	a = ask()
	Equal(t, a.status, http.StatusBadGateway, "the status for a provider that hangs up")
	Has(t, a.body, "the provider open failed")
	Equal(t, s.kinds(), "map[llm_call:4]", "the steps")
}

func TestAStreamThatIsCutOffKeepsTheCallsThatCouldRun(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	const lastPiece = `"partial_json":"d\":\"ls\"}"`
	s.answers(func(w http.ResponseWriter, _ *http.Request) {
		messages.Serve(w, asking("a", "ls"), func(frame string) {
			if strings.Contains(frame, "input_json_delta") {
				panic(http.ErrAbortHandler)
			}
		})
	})
	response, err := http.DefaultClient.Do(s.modelRequest(messages, messages.Request("hello")))
	OK(t, err)
	_, err = io.ReadAll(response.Body)
	OK(t, response.Body.Close())
	Refused(t, err, "unexpected EOF")
	Equal(t, s.kinds(), "map[llm_call:1]", "the steps of a reply that broke off in the midst of a call")

	s.answers(func(w http.ResponseWriter, r *http.Request) {
		messages.Serve(w, asking("b", "ls"), func(frame string) {
			if strings.Contains(frame, lastPiece) {
				<-r.Context().Done()
			}
		})
	})
	leaving, leave := context.WithCancel(ctx)
	defer leave()
	response, err = http.DefaultClient.Do(s.modelRequest(messages, messages.Request("hello")).WithContext(leaving))
	OK(t, err)
	for lines := bufio.NewReader(response.Body); !strings.Contains(Must(lines.ReadString('\n')), lastPiece); {
	}
	leave()
	OK(t, response.Body.Close())
	Eventually(t, "the call whose input the client had", func() bool { return s.kinds() == "map[llm_call:2 tool_call:1]" })
	Equal(t, s.steps()[1].Status, record.OutcomeInterrupted, "the status of its model call")
}

func TestEachSecretStaysWhereItBelongs(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	gemini, chat := models.Forms[len(models.Forms)-1], models.Forms[4]
	for _, c := range []struct {
		name    string
		form    models.Form
		query   string
		headers []string
		want    string
	}{
		{"open", messages, "", []string{api.HeaderToken, s.token, "X-Api-Key", callersKey, "Cookie", "a=b"}, "X-Api-Key " + callersKey},
		{"open", messages, "", []string{"Authorization", "Bearer " + s.token, "X-Api-Key", callersKey}, "X-Api-Key " + callersKey},
		{"open", gemini, "?key=" + callersKey, []string{api.HeaderToken, s.token}, "?key=" + callersKey},
		{"keyed", messages, "", []string{"X-Api-Key", s.token, "Authorization", "Bearer sk-ant-oat01-a"}, "X-Api-Key " + serversKey},
		{"keyed", chat, "", []string{"Authorization", "Bearer " + s.token}, "Authorization Bearer " + serversKey},
		{"keyed", chat, "", []string{"Api-Key", s.token}, "Api-Key " + serversKey},
		{"keyed", gemini, "?key=" + s.token + "&a=b", nil, "X-Goog-Api-Key " + serversKey + "?a=b"},
	} {
		s.says(c.form, asking("a", "curl -u ana:hunter2 example.com"))
		a := s.call("", "POST /gateway/"+c.name+c.form.Path+c.query, c.form.Request("a private prompt"), c.headers...)
		Equal(t, a.status, http.StatusOK, "the status, which says "+a.body)
		got, credentials := s.lastRequest(), ""
		for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Cookie", api.HeaderToken} {
			if value := got.header.Get(name); value != "" {
				credentials += name + " " + value
			}
		}
		_, query, hasQuery := strings.Cut(got.uri, "?")
		if hasQuery {
			credentials += "?" + query
		}
		Equal(t, credentials, c.want, "the credentials that the provider got")
		Equal(t, strings.Contains(got.uri, "/v1/v1/"), false, "whether the version is doubled in "+got.uri)
	}
	s.converse(chat, chat.Request("hello"), asking("b", "ls"), api.HeaderClient, s.token, api.HeaderHost, s.token, api.HeaderSession, s.token)
	s.answers(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Www-Authenticate", serversKey)
		http.Error(w, "the key "+serversKey+" is suspended", http.StatusForbidden)
	})
	stars := strings.Repeat("*", len(serversKey))
	for _, route := range []string{"POST /gateway/keyed" + chat.Path, "GET /gateway/keyed/v1/models"} {
		a := s.call(s.token, route, chat.Request("hello"))
		Equal(t, a.header.Get("Www-Authenticate")+" "+a.body, stars+" the key "+stars+" is suspended\n", "the refusal of "+route)
	}
	for _, secret := range []string{callersKey, serversKey, s.token, "hunter2", "private prompt", "Let me look"} {
		Equal(t, strings.Contains(s.snapshot("acme"), secret) || s.log.has(secret), false, "whether the ledger or the log has "+secret)
	}
	self := as[api.Self](s.ok("GET /v1/self", ""))
	Equal(t, fmt.Sprint(self.Gateways), "[{open false} {keyed true}]", "the gateways")
}

func TestTheGatewayRefusesWhatItCouldNotRecord(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	revoked, hello := s.newToken("acme", write), messages.Request("hello")
	s.call(revoked, "GET /v1/self", "")
	Must(s.RevokeToken(ctx, "acme", revoked))
	for _, c := range []struct {
		token, route, body string
		headers            []string
		want               string
	}{
		{"", "POST /gateway/keyed/v1/messages", hello, []string{"X-Api-Key", callersKey}, "401 the header Deedlog-Token"},
		{revoked, "POST /gateway/keyed/v1/messages", hello, nil, "401 authentication_error"},
		{s.newToken("acme", read), "POST /gateway/keyed/v1/messages", hello, nil, "403 the scope write"},
		{s.token, "POST /gateway/other/v1/messages", hello, nil, "404 it has open, keyed"},
		{s.token, "POST /gateway/open/v1/messages/batches", hello, nil, "404 does not relay"},
		{s.token, "GET /gateway/open/v1/responses/resp_1", "", nil, "404 does not relay"},
		{s.token, "POST /gateway/open/v1/threads/t/messages", hello, nil, "404 does not relay"},
		{s.token, "GET /gateway/open/v1/models/%2e%2e/files", "", nil, "404 does not relay"},
		{s.token, "POST /gateway/open/v1/messages", hello[:20], nil, "400 cannot read"},
		{s.token, "POST /gateway/open/v1beta/models/m:generateContent?alt=proto", "{}", nil, "400 only as JSON"},
		{s.token, "POST /gateway/open/v1/messages", "[]", nil, "400 cannot read"},
		{s.token, "POST /gateway/open/v1/responses", `{"background":true}`, nil, "400 background"},
		{s.token, "POST /gateway/open/v1/messages", hello, []string{"Content-Encoding", "br"}, "415 gzip, zstd or none"},
		{s.token, "POST /gateway/open/v1/messages", hello, []string{"Authorization", "Bearer sk-ant-oat01-a"}, "403 subscription"},
		{"", "GET /gateway/open/v1/responses", "", []string{"Connection", "Upgrade", "Upgrade", "websocket"}, "426 WebSocket"},
	} {
		a := s.call("", c.route, c.body, append(c.headers, api.HeaderToken, c.token)...)
		status, words, _ := strings.Cut(c.want, " ")
		Equal(t, fmt.Sprint(a.status), status, "the status of "+c.route+", which says "+a.body)
		Has(t, a.body, words)
	}
	Equal(t, len(s.requests())+len(s.steps()), 0, "the provider's requests, and the steps")
}

func TestOtherRoutesAndBodies(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	pass := func(route, body, contentType, reply string, headers ...string) {
		t.Helper()
		s.answers(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = io.WriteString(packed, reply)
			_ = packed.Close()
		})
		a := s.call(s.token, strings.Replace(route, " ", " "+gateway.Prefix+"keyed", 1), body, headers...)
		Equal(t, fmt.Sprint(a.status, a.body, s.lastRequest().body), "200"+reply+body, "the status, the reply and the request of "+route)
	}
	pass("GET /v1/models", "", jsonType, `{"data":[]}`)
	pass("POST /v1/messages/count_tokens", messages.Request("hello", asking("a", "ls")), jsonType, `{"input_tokens":3}`)
	Equal(t, s.kinds(), "map[]", "the steps of requests that call no model")

	pass("POST /v1/embeddings", `{"model":"embed","input":"a"}`, jsonType, `{"data":[],"usage":{"prompt_tokens":3}}`)
	Equal(t, Must(s.Summary(ctx, "acme", record.SummaryOptions{}))[0].Counts, record.Counts{ModelCalls: 1, InputTokens: 3}, "an embedding")

	encoder := Must(zstd.NewWriter(nil))
	packed := string(encoder.EncodeAll([]byte(messages.Request("hello", asking("a", "ls"))), nil))
	pass("POST /v1/messages", packed, "text/event-stream", strings.Join(messages.Frames(asking("b")), ""), "Content-Encoding", "zstd")
	Equal(t, s.kinds(), "map[llm_call:2 tool_result:1]", "the steps after a request in zstd")

	pass("POST /v1/chat/completions", `{}`, "text/html", "<h1>Welcome</h1>")
	pass("POST /v1/chat/completions", `{"stream":true}`, "text/event-stream", "data: {\"choices\":NaN}\n\ndata: ?\n\n")
	pass("POST /v1/chat/completions", `{"stream":true}`, "text/plain", "{\"message\":{}}\n")
	pass("POST /v1/models/m:streamGenerateContent", `{}`, jsonType, `[{"candidates":[]},{"cand`)
	Equal(t, s.kinds(), "map[llm_call:6 other:4 tool_result:1]", "the steps after four replies that cannot be read")
}

func TestTheGatewayStreamsOverHTTP2(t *testing.T) {
	t.Parallel()
	s := newRelaySite(t)
	for i, isCut := range []bool{false, true} {
		reply, next := asking(fmt.Sprint(i), "ls"), make(chan struct{})
		s.answers(func(w http.ResponseWriter, _ *http.Request) {
			messages.Serve(w, reply, func(frame string) {
				if !strings.Contains(frame, reply.Words) {
					return
				}
				<-next
				if isCut {
					panic(http.ErrAbortHandler)
				}
			})
		})
		response, err := overHTTP2(s.modelRequest(messages, messages.Request("hello")))
		OK(t, err)
		var got bytes.Buffer
		for !strings.Contains(got.String(), reply.Words) {
			Must(io.CopyN(&got, response.Body, 1))
		}
		close(next)
		_, err = io.Copy(&got, response.Body)
		OK(t, response.Body.Close())
		Equal(t, err != nil, isCut, fmt.Sprint("whether the stream has broken off, with ", err))
		Equal(t, got.String() == strings.Join(messages.Frames(reply), ""), !isCut, "whether the reply is whole")
	}
	Equal(t, s.kinds(), "map[llm_call:2 tool_call:1]", "the steps")
}
