package mcp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/internal/source/sourcetest"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A watched is a session with what it has observed.
type watched struct {
	*Session
	seen []source.Observation
}

func watch(name Name) *watched {
	w := new(watched)
	w.Session = NewSession(name, func(o source.Observation) error {
		w.seen = append(w.seen, o)
		return nil
	})
	return w
}

func (w *watched) newest(attrs ...string) string {
	return sourcetest.Outline(w.seen[len(w.seen)-1].Steps, attrs...)
}

func TestASessionsStartAndEnd(t *testing.T) {
	w := watch(Name{})
	Equal(t, w.Recorded(), false, "whether it is recorded at first")
	OK(t, w.Record(Route{From: Client}, []byte("hello")))
	Equal(t, w.newest("from", "message"), "other unparsed_message from=client message=1", "the first step")
	Equal(t, w.Recorded(), true, "whether it is recorded")
	OK(t, w.End("error", true, new(3)))
	Equal(t, w.newest("exit_code"), "other session_end error exit_code=3", "the last step")
	for i, want := range []string{`mcp "startup" "" false`, `mcp "" "error" true`} {
		o := w.seen[i]
		Equal(t, fmt.Sprintf("%s %q %q %t", o.Source, o.Start, o.End, o.Failed), want, "the observation")
	}
}

func TestWhatAServerIsCalled(t *testing.T) {
	const hello = `{"id":1,"result":{"serverInfo":{"name":"own"}}}`
	for _, c := range []struct{ given, answer, want string }{
		{"given", hello, "given"},
		{"", hello, "own"},
		{"", result("1", ""), "fallback"},
	} {
		name := Name{Given: c.given, Fallback: "fallback"}
		first, next := watch(name), watch(name)
		OK(t, first.Record(Route{From: Server}, []byte(c.answer)))
		next.Learn(first.Name())
		OK(t, next.Note(Client, "HTTP DELETE", ""))
		Equal(t, next.newest("server"), "other HTTP DELETE server="+c.want, "the step in the next session")
	}
}

func TestAbandonedRequests(t *testing.T) {
	for status, want := range map[int]string{
		0:   "other a unanswered",
		500: "other a unanswered http_status=500",
		403: "other a denied http_status=403 decided_by=server",
	} {
		w := watch(Name{})
		OK(t, w.Record(Route{From: Client, Exchange: 1}, []byte(call("1", "a"))))
		OK(t, w.Record(Route{From: Client, Exchange: 2}, []byte(call("1", "b"))))
		OK(t, w.Abandon(1, status))
		Equal(t, w.newest("http_status", "decided_by"), want, "the steps")
	}
}

func TestAToolsFingerprintIgnoresItsLayout(t *testing.T) {
	w := watch(Name{})
	OK(t, w.Record(Route{From: Server}, []byte(result("1", `"tools":[{ "name":"t", "description":"d" }]`))))
	sum := sha256.Sum256([]byte(`{"description":"d","name":"t"}`))
	Equal(t, w.newest("tools"), fmt.Sprintf("other tools/list ok tools=[%x t]", sum), "the step")
}

func TestAnElicitationIsAnApproval(t *testing.T) {
	got := outline(`<{"id":1,"method":"elicitation/create"}`, ">"+result("1", `"action":"decline"`))
	Equal(t, got, "approval elicitation/create 1, approval elicitation/create decline 1", "the steps")
}

func TestABatchOverTheLimitIsRefusedWhole(t *testing.T) {
	w, batch := watch(Name{}), []byte("["+strings.Repeat("1,", maxBatch)+"1]")
	err := w.Record(Route{From: Client}, batch)
	Refused(t, err, "over the limit")
	Equal(t, w.newest(), "other oversized_message error", "the steps")
	Equal(t, string(Refusal(batch, err)), string(Failure(err)), "the refusal")
}

func TestWhatAMessageAsksFor(t *testing.T) {
	const refusal = `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"deedlog did not forward this: no"}}`
	for _, c := range []struct {
		message, refusal     string
		initializes, answers bool
	}{
		{`{"id":1,"method":"initialize"}`, refusal, true, false},
		{"[" + call("1", "a") + `,{"method":"x"}]`, "[" + refusal + "]", false, false},
		{result("1", ""), "", false, true},
		{`{"id":null,"error":{}}`, "", false, false},
		{"", "", false, false},
	} {
		raw := []byte(c.message)
		Equal(t, string(Refusal(raw, errors.New("no"))), c.refusal, "the refusal of "+c.message)
		Equal(t, Initializes(raw), c.initializes, "whether it initializes: "+c.message)
		Equal(t, Answers(raw), c.answers, "whether it answers: "+c.message)
	}
}
