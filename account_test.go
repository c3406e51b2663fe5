package deedlog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/stories"
)

func all[T any](items iter.Seq2[T, error]) (list []T) {
	for item, err := range items {
		list = append(list, Must(item, err))
	}
	return list
}

func asJSON(v any) string { return string(Must(json.Marshal(v, json.Deterministic(true)))) }

// A teller records stories through their senders' tokens.
type teller struct {
	*fixture
	tokens map[string]TokenInfo
}

func newTeller(t *testing.T) teller {
	return teller{newFixture(t), map[string]TokenInfo{stories.Host: host}}
}

// tell records each sender's steps of a session in one call.
func (f teller) tell(steps []stories.Told) {
	type destination struct{ sender, source, session string }
	var order []destination
	batches := map[destination][]Step{}
	for _, told := range steps {
		if _, exists := f.tokens[told.Sender]; !exists {
			_, token, err := f.CreateToken(ctx, "acme", told.Sender, ScopeWrite)
			f.tokens[told.Sender] = Must(token, err)
		}
		to := destination{told.Sender, told.Source, told.Session}
		if batches[to] == nil {
			order = append(order, to)
		}
		batches[to] = append(batches[to], told.Step)
	}
	for _, to := range order {
		_, _, err := f.as(f.tokens[to.sender]).Record(ctx, RunOptions{Source: to.source, Session: to.session}, batches[to]...)
		OK(f.t, err)
	}
}

type accountReader interface {
	Calls(context.Context, CallFilter) iter.Seq2[Call, error]
	Summary(context.Context, SummaryOptions) ([]Summary, error)
	Sessions(context.Context, SessionFilter) iter.Seq2[SessionInfo, error]
	Timeline(context.Context, string, TimelineOptions) ([]Row, error)
}

// answers asks questions of every sort.
func answers(r accountReader) (lines []string) {
	day := func(n, hour int) time.Time { return time.Date(2026, 6, n, hour, 0, 0, 0, time.UTC) }
	selections := []Selection{
		{}, {Session: "s1"}, {Session: "trace-0-s2"}, {Person: "ANA"}, {Person: "lead"}, {Person: "customer"}, {Client: "claude"}, {Host: "pc-of-bo"},
		{Person: "bo", Host: "pc-of-bo"},
		{Since: day(3, 0)}, {Until: day(3, 7)}, {Since: day(2, 13), Until: day(4, 9)}, {Since: day(2, 3), Until: day(2, 22), Person: "bo"},
	}
	for _, s := range selections {
		lines = append(lines, asJSON(all(r.Calls(ctx, CallFilter{Selection: s}))))
		for _, by := range []string{"", "person", "client", "model", "tool", "day"} {
			lines = append(lines, asJSON(Must(r.Summary(ctx, SummaryOptions{Selection: s, By: by}))))
		}
	}
	for _, f := range []CallFilter{{Tool: "drop"}, {Outcome: OutcomeDenied}, {Path: "docs"}, {Path: "/srv/app", Outcome: OutcomeOK}} {
		lines = append(lines, asJSON(all(r.Calls(ctx, f))))
	}
	for _, f := range []SessionFilter{{}, {Person: "bo", MinCalls: 2}, {Since: day(3, 0), MinDenied: 1}} {
		lines = append(lines, asJSON(all(r.Sessions(ctx, f))))
	}
	return append(lines, asJSON(Must(r.Timeline(ctx, "s1", TimelineOptions{Chatter: true}))))
}

// agreesWithEvidence compares the index with the account of an export, which is made from the steps alone.
func (f *fixture) agreesWithEvidence(when string) {
	f.t.Helper()
	records := Must(operator.OpenTenant(ctx, f.as(host), operator.OpenOptions{}))
	defer records.Close()
	fromEvidence := Must(records.Account(ctx))
	defer fromEvidence.Close()
	want := answers(fromEvidence)
	for i, got := range answers(index.Of(f.as(host))) {
		Equal(f.t, got, want[i], fmt.Sprint("answer ", i, " ", when))
	}
}

func someStories(random *rand.Rand, n int) (told []stories.Told, calls []string) {
	for i := range n {
		story := stories.New(random, []string{"ana", "bo"}[i%2], fmt.Sprint("s", i))
		told = append(told, story.Steps...)
		calls = append(calls, story.Calls...)
	}
	random.Shuffle(len(told), func(i, j int) { told[i], told[j] = told[j], told[i] })
	return told, calls
}

func TestTheIndexIsTheAccountOfTheEvidence(t *testing.T) {
	t.Parallel()
	f := newTeller(t)
	told, want := someStories(rand.New(rand.NewPCG(3, 4)), 12)
	for part := range slices.Chunk(told, len(told)/4+1) {
		f.tell(part)
		f.agreesWithEvidence("while steps arrive")
	}
	var got []string
	for _, c := range all(f.Calls(ctx, "acme", CallFilter{})) {
		got = append(got, stories.Line(c))
	}
	slices.Sort(got)
	slices.Sort(want)
	Equal(t, strings.Join(got, "\n"), strings.Join(want, "\n"), "the calls")
	Equal(t, len(got) > 30, true, "there are over 30 calls")

	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "lead"}}))
	f.agreesWithEvidence("after an erasure")
	Must(f.MarkRelay(ctx, "acme", f.tokens["bo"].ID))
	f.agreesWithEvidence("once a token is a relay")
}

// accountRows counts the rows of a table of the index.
func (f *fixture) accountRows(table string) (n int) {
	OK(f.t, f.engine.Store.GuestReader().QueryRowContext(ctx, `SELECT count(*) FROM deedlog_account_`+table).Scan(&n))
	return n
}

func TestAnErasureReachesTheIndex(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := Must(f.OpenRun(ctx, "acme", RunOptions{Session: "s"}))
	Must(run.Add(ctx, Step{Kind: ToolCall, Name: "delete_db", CallID: "c", User: "ana"}))
	Must(run.Decide(ctx, Ruling{CallID: "c", By: "lead"}))
	Must(run.Add(ctx, Step{Kind: ToolResult, CallID: "c", Status: "ok", User: "ana"}))
	before := all(f.Calls(ctx, "acme", CallFilter{Selection: Selection{Person: "lead"}}))[0]
	Equal(t, *before.Approval, Decision{Decision: Deny, By: "lead", How: "user"}, "the approval")
	Equal(t, before.Person+" "+before.Outcome, "ana ok", "who made the call, and how it ended")

	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "lead"}}))
	Equal(t, f.accountRows("stale"), 0, "the sessions that wait to be built anew")
	Equal(t, len(all(f.Calls(ctx, "acme", CallFilter{Selection: Selection{Person: "lead"}}))), 0, "the calls that name the approver")
	after := all(f.Calls(ctx, "acme", CallFilter{}))[0]
	Equal(t, fmt.Sprint(after.Approval, after.Erased), "<nil> [approval]", "the approval and the mark")
	Equal(t, fmt.Sprint(Must(f.Session(ctx, "acme", "s")).Erased), "map[approval:1]", "the session's mark")
}

func TestWhatWasReadBeforeAnErasureIsNotIndexedAfterIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, Step{Kind: ToolCall, User: "ana"})
	state := Must(f.engine.Store.AccountState(ctx, "acme"))
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}, DeferScrub: true}))
	err := f.engine.Store.ChangeAccount(ctx, "acme", &state, func(tx store.AccountTx) error { return tx.AddLink("s", 1) })
	Equal(t, errors.Is(err, store.ErrAccountChanged), true, fmt.Sprint("the write is refused, with ", err))
	Equal(t, f.accountRows("links"), 0, "the rows written")
}

func TestAListingThatAReindexCutsShortSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, Step{Kind: ToolCall, User: "ana"})
	var last error
	for _, err := range f.Calls(ctx, "acme", CallFilter{}) {
		if last = err; err == nil {
			Must(f.Reindex(ctx, ReindexOptions{}))
		}
	}
	Refused(t, last, "this answer is not whole")
}

func TestAnIndexThatCannotBeWrittenGivesTheSameAnswers(t *testing.T) {
	t.Parallel()
	f := newTeller(t)
	told, _ := someStories(rand.New(rand.NewPCG(5, 6)), 3)
	f.tell(told)
	mend := f.failInserts("deedlog_account_sessions")
	f.agreesWithEvidence("while writes fail")
	Equal(t, f.accountRows("sessions"), 0, "the sessions in the index")
	Equal(t, Must(f.FindSession(ctx, "acme", "s1")), "s1", "the session")
	mend()
	f.agreesWithEvidence("once writes work again")
	Equal(t, f.accountRows("sessions") >= 3, true, "the index has the sessions")
}

func TestReindexRebuildsTheAccount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, Step{Kind: ToolCall, Name: "a"})
	Equal(t, len(all(f.Calls(ctx, "acme", CallFilter{}))), 1, "the calls")
	OK(t, f.sql(`UPDATE deedlog_account_blocks SET body = terms`))
	for _, err := range f.Calls(ctx, "acme", CallFilter{}) {
		Refused(t, hinted(err), "deedlog reindex")
	}
	Must(f.Reindex(ctx, ReindexOptions{}))
	Equal(t, f.accountRows("sessions"), 1, "the sessions that are indexed at once")
	Equal(t, len(all(f.Calls(ctx, "acme", CallFilter{}))), 1, "the calls afterwards")
}

func TestReadersAndWritersAtOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	other := f.open()
	defer other.Close()
	const each = 15
	var work sync.WaitGroup
	for _, l := range []*Ledger{f.Ledger, f.Ledger, other} {
		work.Go(func() {
			for i := range uint64(each) {
				_, _, err := l.Record(ctx, "acme", RunOptions{Session: fmt.Sprint("s", i%3)}, Step{Kind: ToolCall, Name: "a"})
				if err != nil {
					t.Error(err)
				}
				summaries, err := l.Summary(ctx, "acme", SummaryOptions{})
				if err != nil || summaries[0].ToolCalls <= i {
					t.Errorf("after %d calls of its own, a writer got %v, %v", i+1, summaries, err)
				}
			}
		})
	}
	work.Wait()
	Equal(t, Must(f.Summary(ctx, "acme", SummaryOptions{}))[0], Summary{Sessions: 3, Counts: Counts{ToolCalls: 3 * each}}, "the summary")
}

func TestALongSessionIsListedInOrder(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t), rand.New(rand.NewPCG(7, 8))
	const sessions, calls = 3, 700
	for session := range sessions {
		var steps []Step
		for range calls {
			at := f.engine.Now().Add(time.Duration(random.IntN(600)) * 20 * time.Second)
			steps = append(steps, Step{Kind: ToolCall, Name: "a", Time: at})
		}
		f.sealedRun(RunOptions{Session: fmt.Sprint("s", session)}, steps...)
	}
	listed := all(f.Calls(ctx, "acme", CallFilter{}))
	Equal(t, len(listed), sessions*calls, "the number of calls")
	Equal(t, slices.IsSortedFunc(listed, func(a, b Call) int { return a.Time.Compare(b.Time) }), true, "they are in order")
	rest := all(index.Of(f.as(host)).CallsFrom(ctx, CallFilter{}, account.PositionOf(&listed[1234])))
	Equal(t, asJSON(rest), asJSON(listed[1234:]), "the calls from a cursor on")
}

func TestTheStartOfASessionsID(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, session := range []string{"s1", "s10", "build-a", "build-b"} {
		f.sealedRun(RunOptions{Session: session}, Step{Kind: Prompt})
	}
	f.sealedRun(RunOptions{Session: "trace", Source: "otlp"}, Step{Kind: Prompt, Attrs: map[string]any{"conversation": "chat-7"}})
	for name, want := range map[string]string{"s1": "s1", "build-b": "build-b", "t": "trace", "ch": "chat-7", "none": "none"} {
		Equal(t, Must(f.FindSession(ctx, "acme", name)), want, "the session for "+name)
	}
	_, err := f.FindSession(ctx, "acme", "build")
	Refused(t, err, "several sessions start with")
}
