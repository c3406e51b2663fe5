package deedlog

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/verify"
)

// sender returns a new token.
func (f *fixture) sender(owner, scope string) TokenInfo {
	_, info, err := f.CreateToken(ctx, "acme", owner, scope)
	OK(f.t, err)
	return info
}

// asBefore makes a token's steps be stored as the first release stored its spans: with no
// owner in their meta, and under keys that name none.
func asBefore(sender TokenInfo) TokenInfo {
	return TokenInfo{ID: sender.ID, Tenant: sender.Tenant}
}

// send records a step, and returns its seq, or 0 if it was skipped.
func (f *fixture) send(sender TokenInfo, session string, step Step) uint64 {
	f.t.Helper()
	step.Kind = Other
	_, receipts, err := f.as(sender).Record(ctx, RunOptions{Session: session}, step)
	OK(f.t, err)
	return receipts[0].Seq
}

// names lists the names of the steps that a filter finds.
func (f *fixture) names(filter EventFilter) string {
	var names []string
	for e, err := range f.Events(ctx, "acme", filter) {
		OK(f.t, err)
		var step format.Step
		if format.DecodeMeta(e.Meta, &step) == nil && step.Name != "" {
			names = append(names, step.Name)
		}
	}
	return strings.Join(names, " ")
}

// plan returns the names of the steps that an erasure would take, and its warnings.
func (f *fixture) plan(opts EraseOptions) (names, warnings string) {
	opts.DryRun, opts.SkipHeld = true, true
	plan := Must(f.Erase(ctx, "acme", opts))
	var all []string
	for _, seqs := range plan.Seqs {
		all = append(all, strings.Fields(f.names(EventFilter{FromSeq: seqs[0], ToSeq: seqs[1]}))...)
	}
	return strings.Join(all, " "), strings.Join(plan.Warnings, " ")
}

// team has steps of several senders in one session, and an event of Ana's that is named like one.
func team(t *testing.T) *fixture {
	f := newFixture(t)
	ana, revoked, bo := f.sender("Ana", ""), f.sender("ana", ""), f.sender("bo", "")
	collector := f.sender("ops", ScopeRelay)
	f.send(ana, "s", Step{Name: "anas"})
	f.send(ana, "t", Step{Name: "hook", User: "root"})
	f.send(asBefore(revoked), "s", Step{Name: "old"})
	Must(f.RevokeToken(ctx, "acme", revoked.ID))
	Must(f.as(ana).Append(ctx, Event{Actor: "ci", ActorKind: "system", Action: "deploy", Meta: map[string]any{"name": "event"}}))
	f.send(bo, "s", Step{Name: "bos", User: "bo"})
	f.send(host, "s", Step{Name: "import"})
	f.send(collector, "u", Step{Name: "for-ana", User: "ana"})
	f.send(collector, "v", Step{Name: "for-cy", User: "cy"})
	f.send(collector, "w", Step{Name: "for-nobody"})
	return f
}

func TestWhoseStepsAreFoundErasedAndHeld(t *testing.T) {
	f := team(t)
	all := f.names(EventFilter{})
	for person, want := range map[string]struct{ found, erased, held, warning string }{
		"ANA":  {"anas hook old event for-ana", "anas hook old event for-ana", "anas hook old event import for-ana", "No person is named"},
		"root": {"hook", "hook", "hook", "No person is named"},
		"bo":   {"bos", "bos", "bos import", "No person is named"},
		"cy":   {"for-cy", "for-cy", "for-cy", "No person is named"},
		"ops":  {"for-ana for-cy for-nobody", "", "for-ana for-cy for-nobody", "Kept: 3 events that a relay"},
	} {
		Equal(t, f.names(EventFilter{User: person}), want.found, "what a search finds of "+person)
		erased, warnings := f.plan(EraseOptions{Scope: Scope{Person: person}, Mentions: true})
		Equal(t, erased, want.erased, "what is erased of "+person)
		Equal(t, strings.Contains(warnings, want.warning), true, "the warnings "+warnings)

		hold := Must(f.PlaceHold(ctx, "acme", Scope{Person: person}, ""))
		free, _ := f.plan(EraseOptions{Before: july})
		var held []string
		for _, name := range strings.Fields(all) {
			if !strings.Contains(" "+free+" ", " "+name+" ") {
				held = append(held, name)
			}
		}
		Equal(t, strings.Join(held, " "), want.held, "what is held of "+person)
		Must(f.LiftHold(ctx, "acme", hold, ""))
	}

	erased := Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}}))
	Equal(t, len(erased.UnnamedRuns), 2, "the runs of nobody, which are the import and one of the relay's")
	Equal(t, f.names(EventFilter{}), "bos import for-cy for-nobody", "what is left")
	for e := range f.Events(ctx, "acme", EventFilter{User: "ana"}) {
		t.Errorf("a search finds event %d of an erased owner", e.Seq)
	}
	f.verified(ExportOptions{})
}

func TestAnOwnerIsFoundWithoutTheRowOfTheToken(t *testing.T) {
	f := newFixture(t)
	ana, collector := f.sender("ana", ""), f.sender("ana", "")
	f.send(asBefore(ana), "s", Step{Name: "old"})
	f.send(collector, "t", Step{Name: "relayed", User: "bo"})
	Must(f.MarkRelay(ctx, "acme", collector.ID))
	f.tamper(`DELETE FROM deedlog_tokens`) // as after a restore and a replay
	erased, _ := f.plan(EraseOptions{Scope: Scope{Person: "ana"}})
	Equal(t, erased, "old", "what is erased")
}

func TestAnOwnerWithSeveralAccountsIsErasedOnTheOperatorsWord(t *testing.T) {
	f := newFixture(t)
	ana := asBefore(f.sender("ana", ""))
	f.send(ana, "s", Step{User: "root"})
	f.send(ana, "s", Step{User: "dev"})
	erased := Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}, NoRelay: true}))
	Equal(t, len(erased.Runs), 1, "the runs that lost steps")
}

func TestErasingAnOwnerWarnsOfOneOtherUser(t *testing.T) {
	f := newFixture(t)
	f.send(f.sender("ops", ""), "s", Step{Name: "imported", User: "dee"})
	_, warnings := f.plan(EraseOptions{Scope: Scope{Person: "ops"}})
	Equal(t, strings.Contains(warnings, "name other users"), true, "the warnings "+warnings)
}

func TestATokenThatBecomesARelay(t *testing.T) {
	f := newFixture(t)
	token, by := f.token("ops")
	collector := by
	f.send(asBefore(collector), "s", Step{Name: "old", User: "ana", Key: "1"})
	f.send(collector, "t", Step{Name: "new", User: "bo", Key: "2"})
	ops := EraseOptions{Scope: Scope{Person: "ops"}}
	erased, warnings := f.plan(ops)
	Equal(t, erased, "old new", "what is erased before")
	Equal(t, strings.Contains(warnings, by.ID+" name other users"), true, "the warnings "+warnings)
	_, err := f.Erase(ctx, "acme", ops)
	Refused(t, hinted(err), "run `deedlog token relay "+by.ID)

	for range 2 {
		Equal(t, Must(f.MarkRelay(ctx, "acme", by.ID)).Scope, ScopeRelay, "the scope")
	}
	Equal(t, strings.Count(f.actions(), "deedlog.token_relay"), 1, "the events that record it")
	Equal(t, Must(f.engine.Authenticate(ctx, token)).Scope, ScopeRelay, "the scope with which it writes")
	erased, _ = f.plan(ops)
	Equal(t, erased, "", "what is erased after")
	by.Scope = ScopeRelay
	Equal(t, f.send(by, "s", Step{User: "ana", Key: "1"}), 0, "the seq of the old step, sent again")
	Equal(t, f.send(by, "t", Step{User: "bo", Key: "2"}), 0, "the seq of the new step, sent again")

	_, err = f.MarkRelay(ctx, "acme", f.sender("boss", ScopeAdmin).ID)
	Refused(t, err, "revoke it first")
	f.tamper(`UPDATE deedlog_tokens SET scope = 'write'`)
	_, err = f.MarkRelay(ctx, "acme", by.ID)
	Refused(t, err, "changed outside deedlog")
}

func TestTheOwnerIsShownAndWithheldWithTheStep(t *testing.T) {
	f := newFixture(t)
	ana := f.sender("ana@example.com", "")
	run := f.Run("acme", Must(f.as(ana).OpenRun(ctx, RunOptions{})))
	Must(f.as(ana).Add(ctx, run.ID(), said("a")))
	Must(f.as(ana).Seal(ctx, run.ID(), ""))
	shows := func(opts CapsuleOptions) bool {
		capsule := Must(run.Capsule(ctx, opts)).File
		Equal(t, verdict(f.read(capsule, verify.Options{})), "verified", "the capsule")
		return strings.Contains(string(capsule), "ana@example.com")
	}
	Equal(t, shows(CapsuleOptions{}), true, "a capsule names the owner")
	Equal(t, shows(CapsuleOptions{Only: "none"}), false, "one that withholds the step does")
	f.erase(EraseOptions{Scope: Scope{Person: "ana@example.com"}})
	Equal(t, shows(CapsuleOptions{}), false, "one of an erased step does")
	for e := range f.Events(ctx, "acme", EventFilter{}) {
		Equal(t, strings.Contains(string(Must(e.MarshalJSON())), "ana@"), false, "the owner is left in "+e.Action)
	}
}

func TestARelayRepeatsNoStepUnderAnotherSpellingOfItsUser(t *testing.T) {
	f := newFixture(t)
	collector := f.sender("ops", ScopeRelay)
	for source, again := range map[string]string{"otlp": "Eve", "claude-transcript": ""} {
		opts := RunOptions{Source: source, Session: "s"}
		for i, user := range []string{"eve", again} {
			_, receipts, err := f.as(collector).Record(ctx, opts, Step{Kind: Prompt, Key: "k", User: user})
			OK(t, err)
			Equal(t, receipts[0].Seq == 0, i == 1, "skipping the step of "+source+" for "+user)
		}
	}
}

func TestNoSendersKeyHidesAnothersStep(t *testing.T) {
	f := newFixture(t)
	ana, bo, collector := f.sender("ana", ""), f.sender("bo", ""), f.sender("ops", ScopeRelay)
	anaAgain := f.sender("ana", "")
	type write struct {
		sender string
		by     TokenInfo
		user   string
	}
	writes := []write{
		{"host", host, ""}, {"ana", ana, ""}, {"ana", anaAgain, "x"}, {"bo", bo, ""},
		{"ops for ana", collector, "ana"}, {"ops for bo", collector, "bo"},
	}
	for i, first := range append(writes, write{"ana", asBefore(ana), ""}) {
		session := fmt.Sprint(i)
		f.send(first.by, session, Step{Key: "k", User: first.user})
		sent := map[string]bool{first.sender: true}
		for _, next := range append(writes, writes...) {
			skipped := f.send(next.by, session, Step{Key: "k", User: next.user}) == 0
			Equal(t, skipped, sent[next.sender] || sent["host"] && i < len(writes), fmt.Sprintf("in session %d, skipping a step of %s", i, next.sender))
			sent[next.sender] = true
		}
	}

	f.send(bo, "s", Step{Key: "a", Covers: []string{"b"}})
	skipped := func(by TokenInfo) bool { return f.send(by, "s", Step{Key: "b"}) == 0 }
	Equal(t, [3]bool{skipped(bo), skipped(ana), skipped(host)}, [3]bool{true, false, false}, "who skips a key that Bo has covered")
}

// states lists the state of session s, and then that of each sender if it has several.
func (f *fixture) states() string {
	info := Must(f.Session(ctx, "acme", "s"))
	text := info.State
	for _, cycle := range info.LifeCycles {
		text += " " + cycle.State
	}
	return text
}

func TestEachSenderHasItsOwnLifeCycle(t *testing.T) {
	f := newFixture(t)
	bo, ana, anaAgain, cy := f.sender("bo", ""), f.sender("ana", ""), f.sender("ana", ""), f.sender("cy", "")
	change := func(by TokenInfo, e SessionEvent) error {
		_, err := f.as(by).Transition(ctx, Change{Session: "s", Event: e})
		return err
	}
	observe := func(by TokenInfo, end string) {
		OK(t, f.as(by).Observe(ctx, RunOptions{Session: "s"}, Observation{Steps: []Step{said("a")}, End: end}))
	}
	OK(t, change(bo, SessionCreated))
	observe(ana, "")
	Equal(t, f.states(), "running created running", "the states once Ana has started")
	OK(t, change(bo, SessionFailed))
	Equal(t, f.states(), "running failed running", "the states once Bo has failed")
	Equal(t, errkind.Of(change(cy, SessionStopped)), errkind.Forbidden, "the refusal of a stranger")
	Equal(t, errors.Is(change(anaAgain, SessionCreated), ErrIllegalTransition), true, "Ana's next token finds it created")
	OK(t, change(anaAgain, SessionStopping))
	OK(t, change(host, SessionStopped))
	Equal(t, f.states(), "stopped failed stopped", "the states once the host has stopped it")

	observe(host, "")
	observe(anaAgain, "")
	observe(host, "exit")
	Equal(t, f.states(), "running failed running stopped", "the states after the host's own hooks")
	observe(bo, "")
	f.clock.Add(int64(time.Hour))
	observe(anaAgain, "")
	Must(f.SealIdle(ctx, "acme", "sdk", time.Minute))
	Equal(t, f.states(), "running stopped running stopped", "the states once only Bo is idle")

	// The history can be rebuilt from events whose meta is gone.
	f.erase(EraseOptions{Scope: Scope{Session: "s"}})
	history := f.history()
	f.tamper(`DELETE FROM deedlog_session_history WHERE seq = 4`)
	Refused(t, change(ana, SessionStopped), "changed outside deedlog")
	Equal(t, Must(f.Reindex(ctx, ReindexOptions{}))["acme"], 1, "the wrong rows")
	Equal(t, f.history(), history, "the history")
	Equal(t, f.states(), "running stopped running stopped", "the states")
	Equal(t, f.check(), "verified", "the check")
}

func TestASealedRunsSessionIsStoppedThoughAnotherSenderHasEndedIt(t *testing.T) {
	f := newFixture(t)
	ana, bo := f.sender("ana", ""), f.sender("bo", "")
	opts := RunOptions{Session: "s"}
	OK(t, f.as(ana).Observe(ctx, opts, Observation{Steps: []Step{said("a")}}))
	Must(f.as(ana).Seal(ctx, Must(f.Session(ctx, "acme", "s")).Runs[0], ""))
	OK(t, f.as(bo).Observe(ctx, opts, Observation{Steps: []Step{said("b")}, End: "exit"}))
	Must(f.SealIdle(ctx, "acme", "sdk", 0))
	Equal(t, f.states(), "stopped stopped stopped", "the states")
	stop := Must(f.engine.Store.Event(ctx, "acme", Must(f.Size(ctx, "acme"))))
	Equal(t, stop.Actor, "deedlog/"+ana.ID, "the actor of the ledger's own stop")
}
