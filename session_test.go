package deedlog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func (f *fixture) change(session string, e SessionEvent) error {
	_, err := f.Transition(ctx, "acme", Change{Session: session, Event: e})
	return err
}

// history lists the transitions of session s as "event:detail".
func (f *fixture) history() string {
	var list []string
	for t, err := range f.History(ctx, "acme", HistoryFilter{Session: "s"}) {
		OK(f.t, err)
		list = append(list, strings.TrimSuffix(string(t.Event)+":"+t.Detail, ":"))
	}
	return strings.Join(list, " ")
}

func TestEveryEventInEveryState(t *testing.T) {
	f := newFixture(t)
	const c, l, g, s, x, r = SessionCreated, SessionLaunched, SessionStopping, SessionStopped, SessionFailed, SessionResumed
	for state, want := range map[string]struct {
		way   []SessionEvent
		leads string
	}{
		"":         {nil, "created>created"},
		"created":  {[]SessionEvent{c}, "launched>running stopped>stopped failed>failed"},
		"running":  {[]SessionEvent{c, l}, "stopping>stopping stopped>stopped failed>failed"},
		"stopping": {[]SessionEvent{c, l, g}, "stopped>stopped failed>failed"},
		"stopped":  {[]SessionEvent{c, l, s}, "resumed>running"},
		"failed":   {[]SessionEvent{c, x}, "resumed>running"},
	} {
		var leads []string
		for _, e := range []SessionEvent{c, l, g, s, x, r} {
			session := fmt.Sprint(state, "/", e)
			for _, step := range want.way {
				OK(t, f.change(session, step))
			}
			before := f.actions()
			if err := f.change(session, e); err != nil {
				Equal(t, errors.Is(err, ErrIllegalTransition) && f.actions() == before, true, "a refusal that leaves no trace")
				continue
			}
			leads = append(leads, fmt.Sprint(e, ">", Must(f.Session(ctx, "acme", session)).State))
		}
		Equal(t, strings.Join(leads, " "), want.leads, "what follows "+state)
	}
	f.verified(ExportOptions{})
	Equal(t, f.check(), "verified", "the live ledger")
}

func TestATransitionsEventAndRow(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	OK(t, f.change("sé", SessionCreated))
	got := Must(f.Transition(ctx, "acme", Change{Session: "sé", Event: SessionLaunched, Detail: "startup", Actor: "cron", ActorKind: "system"}))
	Equal(t, got, Transition{Session: "sé", Seq: 2, Event: SessionLaunched, From: "created", To: "running", Detail: "startup", At: f.engine.Now().UTC(), AuditSeq: 4, Token: ""}, "the transition")
	var lines []string
	for e := range f.Events(ctx, "acme", EventFilter{Session: "sé"}) {
		lines = append(lines, fmt.Sprintf("%d %s %s %s %s %x", e.Seq, e.Actor, e.Action, e.TargetID, e.Meta, eventOf(e).PayloadHash[:]))
	}
	Equal(t, strings.Join(lines, "\n"), fmt.Sprintf(
		`3 sdk session.created sé {"detail":"","event":"created","from":"","seq":1,"to":"created"} %x`+"\n"+
			`4 cron session.launched sé {"detail":"startup","event":"launched","from":"created","seq":2,"to":"running"} %x`,
		sha256.Sum256([]byte("3:sé1:17:created0:7:created0:30:2026-06-02T00:00:00.000000000Z")),
		sha256.Sum256([]byte("3:sé1:28:launched7:created7:running7:startup30:2026-06-02T00:00:00.000000000Z"))), "the events")

	for want, c := range map[string]Change{
		"fixed codes":        {Session: "sé", Event: SessionStopped, Detail: "sk-live-4f9a"},
		"not an event":       {Session: "sé", Event: "paused"},
		"session is missing": {Event: SessionCreated},
		"not valid UTF-8":    {Session: "\xff", Event: SessionCreated},
	} {
		_, err := f.Transition(ctx, "acme", c)
		Refused(t, err, want)
	}
}

func TestNoStateChangesWithoutItsEventAndRow(t *testing.T) {
	for _, table := range []string{"deedlog_events", "deedlog_session_history"} {
		f := newFixture(t)
		OK(t, f.change("s", SessionCreated))
		mend := f.failInserts(table)
		Refused(t, f.change("s", SessionLaunched), "disk is full")
		Refused(t, f.Observe(ctx, "acme", RunOptions{Session: "s"}, Observation{Steps: []Step{said("a")}, End: "exit"}), "disk is full")
		Equal(t, f.actions()+", "+f.history(), "session.created, created", "the events and the history")
		mend()
		OK(t, f.change("s", SessionLaunched))
		Equal(t, f.check(), "verified", "the live ledger")
	}
}

func TestATransitionInTheCallersTransaction(t *testing.T) {
	f := newFixture(t)
	launch := func(events []SessionEvent, result error) error {
		return f.Mutate(ctx, "acme", func(ctx context.Context, tx *Tx) error {
			Must(tx.ExecContext(ctx, `CREATE TABLE jobs (audit_seq INTEGER)`))
			for _, e := range events {
				made, _ := tx.Transition(Change{Session: "s", Event: e})
				Must(tx.ExecContext(ctx, `INSERT INTO jobs VALUES ($1)`, made.AuditSeq))
			}
			return result
		})
	}
	both := []SessionEvent{SessionCreated, SessionLaunched}
	Refused(t, launch(both, errors.New("no capacity")), "no capacity")
	Refused(t, launch([]SessionEvent{SessionCreated, SessionResumed}, nil), "illegal")
	Equal(t, f.actions()+f.history(), "", "what is left of them")
	OK(t, launch(both, nil))
	var sum int
	OK(t, f.QueryRowContext(ctx, `SELECT sum(audit_seq) FROM jobs`).Scan(&sum))
	Equal(t, fmt.Sprint(f.history(), " ", sum), "created launched 3", "the history and the caller's rows")
}

func TestOneOfManyRacingTransitionsWins(t *testing.T) {
	f := newFixture(t)
	other := f.open()
	defer other.Close()
	OK(t, f.change("s", SessionCreated))
	var racers sync.WaitGroup
	var won atomic.Int64
	for i := range 40 {
		racers.Go(func() {
			if _, err := []*Ledger{f.Ledger, other}[i%2].Transition(ctx, "acme", Change{Session: "s", Event: SessionLaunched}); err == nil {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	Equal(t, fmt.Sprint(won.Load(), " ", f.history()), "1 created launched", "the winners and the history")
}

func TestAnEditedHistoryIsFoundAndNeverSigned(t *testing.T) {
	f := newFixture(t)
	OK(t, errors.Join(f.change("s", SessionCreated), f.change("s", SessionFailed)))
	f.tamper(`UPDATE deedlog_session_history SET to_state = 'running' WHERE seq = 2`)
	Equal(t, f.check(), "failed index-mismatch@2", "the check")
	Refused(t, f.change("s", SessionStopping), "changed outside deedlog")
	f.tamper(`DELETE FROM deedlog_session_history WHERE seq = 2`)
	Equal(t, f.check(), "failed index-mismatch@0", "the check")
}

func TestObservationsImplyTransitions(t *testing.T) {
	f := newFixture(t)
	observe := func(o Observation, kind Kind) {
		o.Steps = []Step{{Kind: kind}}
		OK(t, f.Observe(ctx, "acme", RunOptions{Session: "s", Source: "live"}, o))
	}
	observe(Observation{}, ToolCall)
	observe(Observation{Start: "compact"}, Other)
	observe(Observation{End: "exit"}, Other)
	observe(Observation{}, ToolResult)
	Equal(t, f.history(), "created:no-start-seen launched:no-start-seen stopped:exit", "the history after a late result")
	observe(Observation{}, Prompt)
	observe(Observation{End: "error", Failed: true}, Other)
	observe(Observation{Start: "resume"}, Other)
	Equal(t, f.history(), "created:no-start-seen launched:no-start-seen stopped:exit resumed:no-start-seen failed:error resumed:resume", "the history")
	var runs []string
	for r := range f.Runs(ctx, "acme", RunFilter{}) {
		runs = append(runs, fmt.Sprint(r.ID, " after ", r.Previous, ": ", r.Steps, r.End))
	}
	Equal(t, strings.Join(runs, ", "), "3 after 0: 3closed, 9 after 3: 3closed, 17 after 9: 1", "the runs")
	f.verified(ExportOptions{})
}

func TestOnlyIdleRunsOfTheSourceAreSealed(t *testing.T) {
	f := newFixture(t)
	observe := func(session, source string) {
		OK(t, f.Observe(ctx, "acme", RunOptions{Session: session, Source: source}, Observation{Steps: []Step{said("a")}}))
	}
	observe("quiet", "live")
	observe("busy", "live")
	observe("other", "sdk")
	f.setClock("2026-06-03")
	observe("busy", "live")
	Equal(t, fmt.Sprint(Must(f.SealIdle(ctx, "acme", "live", time.Hour))), "[3]", "the sealed runs")
	Equal(t, len(Must(f.SealIdle(ctx, "acme", "live", time.Hour))), 0, "those of a second call")
	var states []string
	for s := range f.Sessions(ctx, "acme", SessionFilter{}) {
		states = append(states, fmt.Sprint(s.ID, " ", s.State, " ", s.Detail))
	}
	Equal(t, strings.Join(states, ", "), "quiet stopped no-end-seen, busy running no-start-seen, other running no-start-seen", "the sessions")
	Equal(t, f.verified(ExportOptions{}).Ranges["acme"].PartialRuns, 2, "the open runs")

	// The real end is still taken.
	OK(t, f.Observe(ctx, "acme", RunOptions{Session: "quiet", Source: "live"}, Observation{End: "exit"}))
	Equal(t, Must(f.Session(ctx, "acme", "quiet")).Detail, "exit", "the end")
}

func TestWhichIdleSessionsAreStopped(t *testing.T) {
	f := newFixture(t)
	OK(t, errors.Join(f.change("owned", SessionCreated), f.change("owned", SessionLaunched)))
	for _, session := range []string{"s", "owned"} {
		OK(t, f.Observe(ctx, "acme", RunOptions{Session: session, Source: "live"}, Observation{Steps: []Step{said("a")}}))
	}
	Must(f.Run("acme", Must(f.Session(ctx, "acme", "s")).Runs[0]).Seal(ctx, ""))
	Equal(t, len(Must(f.SealIdle(ctx, "acme", "live", 0))), 1, "the sealed runs")
	Equal(t, f.history(), "created:no-start-seen launched:no-start-seen stopped:no-end-seen", "a session whose run was sealed by hand")
	OK(t, f.change("owned", SessionFailed))
}

func TestSessionsAreListedOnceAcrossPages(t *testing.T) {
	f := newFixture(t)
	var writers sync.WaitGroup
	for i := range 300 {
		writers.Go(func() {
			opts := RunOptions{Session: fmt.Sprint(i)}
			for _, first := range [][]bool{{true}, {false}, {true, false, false}, {false, true, false}}[i%4] {
				if first {
					OK(t, f.change(opts.Session, SessionCreated))
				} else {
					Must(f.OpenRun(ctx, "acme", opts))
				}
			}
		})
	}
	writers.Wait()
	seen := map[string]bool{}
	for s, err := range f.Sessions(ctx, "acme", SessionFilter{}) {
		Equal(t, err == nil && !seen[s.ID], true, "a new session")
		seen[s.ID] = true
	}
	Equal(t, len(seen), 300, "the sessions")
}
