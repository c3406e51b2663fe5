package deedlog

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/store"
	"github.com/deedlog/deedlog/internal/sys/errkind"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func (f *fixture) token(owner string) (string, TokenInfo) {
	token, info, err := f.CreateToken(ctx, "acme", owner, "")
	OK(f.t, err)
	return token, info
}

func TestATokensLife(t *testing.T) {
	f := newFixture(t)
	token, ana := f.token("ana")
	Equal(t, f.onDisk([][]byte{[]byte(token[len(token)-26:])}), 0, "the token on the disk")
	Equal(t, Must(f.Tokens(ctx, "acme"))[0].UsedAt.IsZero(), true, "it is unused")
	f.setClock("2026-06-05")
	Equal(t, Must(f.engine.Authenticate(ctx, token)), TokenInfo{ID: ana.ID, Tenant: "acme", Owner: "ana", Scope: "write", Origin: "created", LapsesAt: f.engine.Now().UTC().AddDate(0, 0, 90), CreatedAt: f.engine.Now().AddDate(0, 0, -3).UTC(), UsedAt: f.engine.Now().UTC(), RevokedBy: 0}, "the token")
	Equal(t, Must(f.Tokens(ctx, "acme"))[0].UsedAt, f.engine.Now().UTC(), "its last use")
	for _, wrong := range []string{"", token + "A", token[:len(token)-26] + strings.Repeat("A", 26), "deedlog_aaaaaaaaaaaa" + token[20:]} {
		_, err := f.engine.Authenticate(ctx, wrong)
		Equal(t, errors.Is(err, ErrBadToken), true, "ErrBadToken for "+wrong)
	}
	_, err := f.RevokeToken(ctx, "beta", ana.ID)
	Refused(t, err, "has no token")

	other := f.host(t)
	Must(as(other, ana).Append(ctx, event("a")))
	Equal(t, [2]uint64{Must(f.RevokeToken(ctx, "acme", token)).RevokedBy, Must(f.RevokeToken(ctx, "acme", ana.ID)).RevokedBy}, [2]uint64{3, 3}, "the revocation")
	_, authErr := f.engine.Authenticate(ctx, token)
	_, err = as(other, ana).Append(ctx, event("b"))
	Equal(t, errors.Is(authErr, ErrBadToken) && errors.Is(err, ErrBadToken), true, "it is refused")
	Equal(t, f.actions(), "deedlog.token_create a deedlog.token_revoke", "the events")
}

func TestAnEditedTokenIsRefused(t *testing.T) {
	for _, change := range []string{"scope = 'admin'", "tenant = 'beta'", "owner = 'bo'", "role = 'investigator'", "origin = ''"} {
		f := newFixture(t)
		token, _ := f.token("ana")
		f.tamper(`UPDATE deedlog_tokens SET ` + change)
		_, err := f.engine.Authenticate(ctx, token)
		Refused(t, err, "changed outside deedlog")
	}
}

func TestTokensKeepToTheirOwnRunsAndKeys(t *testing.T) {
	f := newFixture(t)
	ana, bo, anaAgain := f.sender("ana", ""), f.sender("bo", ""), f.sender("ana", "")
	opts, step := RunOptions{Session: "s"}, Step{Kind: Prompt, Key: "k"}
	OK(t, f.as(bo).Observe(ctx, opts, Observation{Steps: []Step{step}}))
	// Bo's key hides nothing of Ana's, and her end does not stop his session.
	OK(t, f.as(ana).Observe(ctx, opts, Observation{Steps: []Step{step}, End: "exit"}))
	run, receipts, err := f.as(anaAgain).Record(ctx, opts, step)
	Equal(t, fmt.Sprint(run, receipts[0].Seq, err), "0 0 <nil>", "the same step under her next token")
	Equal(t, f.states(), "running running stopped", "the session's state, and his and hers")
	var runs []RunInfo
	for run := range f.Runs(ctx, "acme", RunFilter{}) {
		runs = append(runs, run)
	}
	Equal(t, fmt.Sprint(len(runs), runs[0].Token == bo.ID, runs[0].Sealed, runs[1].Sealed), "2 true false true", "the runs")

	_, addErr := f.as(ana).Add(ctx, runs[0].ID, step)
	_, sealErr := f.as(ana).Seal(ctx, runs[0].ID, "")
	_, stopErr := f.as(f.sender("cy", "")).Transition(ctx, Change{Session: "s", Event: SessionStopped})
	for _, err := range []error{addErr, sealErr, stopErr} {
		Equal(t, errkind.Of(err), errkind.Forbidden, fmt.Sprint("the kind of ", err))
	}
	// The session is still his once the ledger itself has stopped it.
	Must(f.SealIdle(ctx, "acme", "sdk", 0))
	for e := range f.Events(ctx, "acme", EventFilter{Run: runs[0].ID, Action: "run.seal"}) {
		Equal(t, e.Actor, "deedlog", "the actor of a seal that he did not send")
	}
	Equal(t, f.check(), "verified", "the check")
	Must(f.as(bo).Transition(ctx, Change{Session: "s", Event: SessionResumed}))
}

func TestARetryRecordsOnce(t *testing.T) {
	f := newFixture(t)
	_, by := f.token("ana")
	request := ledger.Request{Key: "k", Digest: [32]byte{1}}
	mend := f.failInserts("deedlog_events")
	_, err := f.as(by).For(request).Append(ctx, event("a"))
	Refused(t, err, "disk is full")
	mend()

	hosts := []*Ledger{f.Ledger, f.host(t)}
	receipts := make([]Receipt, 20)
	var wg sync.WaitGroup
	for i := range receipts {
		wg.Go(func() { receipts[i] = Must(as(hosts[i%2], by).For(request).Append(ctx, event("a")))[0] })
	}
	wg.Wait()
	for _, r := range receipts {
		Equal(t, r, Receipt{Seq: 2, Hash: Must(f.engine.Store.Head(ctx, "acme")).Hash}, "each receipt")
	}
	request.Refusal = errors.New("the vault has changed")
	Must(f.as(by).For(request).Append(ctx, event("a")))
	request.Digest = [32]byte{2}
	_, err = f.as(by).For(request).Append(ctx, event("b"))
	Equal(t, errors.Is(err, store.ErrKeyReused), true, "another request under the key is refused")
	Equal(t, f.actions(), "deedlog.token_create a", "the events")
}

func TestAFinishedRunAndItsLateSteps(t *testing.T) {
	f := newFixture(t)
	for _, step := range []Step{{Kind: Other, Final: true}, {Kind: Other}} {
		run, _, err := f.Record(ctx, "acme", RunOptions{Session: "trace"}, step)
		OK(t, err)
		Equal(t, Must(f.as(host).SealIfIdle(ctx, run.ID(), time.Minute)), false, "sealed in the grace period")
		f.clock.Add(int64(time.Minute))
		Equal(t, fmt.Sprint(Must(f.as(host).SealIfIdle(ctx, run.ID(), time.Minute)), Must(f.as(host).SealIfIdle(ctx, run.ID(), 0))), "true false", "sealed after it, and again")
	}
	var runs []string
	for run := range f.Runs(ctx, "acme", RunFilter{}) {
		runs = append(runs, fmt.Sprint(run.ID, " ", run.End, " ", run.Previous))
	}
	Equal(t, strings.Join(runs, ", "), "1 finished 0, 4 finished 1", "the runs")
	f.verified(ExportOptions{})
}
