package deedlog

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/deedlog/deedlog/internal/testkit"
)

// busy records one of everything from which something is derived, and returns a run that it leaves open.
func (f *fixture) busy() *Run {
	session := fmt.Sprint("s", f.exports.Add(1))
	early := Step{Kind: ToolCall, Name: "Bash", Time: time.Date(2020, 3, 4, 5, 6, 7, 0, time.UTC), Key: "k"}
	OK(f.t, f.Observe(ctx, "acme", RunOptions{Session: session}, Observation{Steps: []Step{said("a"), early}, Start: "startup"}))
	OK(f.t, f.Observe(ctx, "acme", RunOptions{Session: session}, Observation{End: "exit"}))
	f.append("acme", 3)
	f.append("beta", 1)
	f.sealedRun(RunOptions{Suite: "sha256"}, said("b"), said("c"), said("d"))
	open := Must(f.OpenRun(ctx, "acme", RunOptions{Session: session}))
	Must(open.Add(ctx, said("e")))
	return open
}

// listings prints all that the indexes and projections show.
func (f *fixture) listings() string {
	var out strings.Builder
	for run, err := range f.Runs(ctx, "acme", RunFilter{}) {
		fmt.Fprintln(&out, run, err)
		for e, err := range f.Events(ctx, "acme", EventFilter{Run: run.ID}) {
			fmt.Fprintln(&out, e.Seq, e.Hash, string(e.Meta), e.ErasedBy, err)
		}
	}
	for t, err := range f.History(ctx, "acme", HistoryFilter{}) {
		fmt.Fprintln(&out, t, err)
	}
	for e, err := range f.Events(ctx, "acme", EventFilter{Until: time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)}) {
		fmt.Fprintln(&out, e.Seq, err)
	}
	return out.String()
}

func (f *fixture) reindexed() uint64 { return Must(f.Reindex(ctx, ReindexOptions{}))["acme"] }

func TestReindexMendsWhatIsDerived(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.busy()
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Session: "s1"}}))
	OK(t, f.RotateKey(ctx))
	open := f.busy().ID()
	f.checkpoint("acme")
	want := f.listings()
	Equal(t, f.reindexed(), 0, "the wrong rows of a sound ledger")
	for _, statement := range []string{
		`UPDATE deedlog_events SET nodes = NULL`,
		`UPDATE deedlog_events SET nodes = zeroblob(32) WHERE seq = 3`,
		`UPDATE deedlog_events SET run = 1`,
		`UPDATE deedlog_events SET run = NULL`,
		`UPDATE deedlog_events SET step_time = NULL`,
		`UPDATE deedlog_runs SET steps = steps + 1`,
		`UPDATE deedlog_runs SET steps = -1, seal_seq = 0`,
		`UPDATE deedlog_runs SET token = 'other'`,
		`UPDATE deedlog_runs SET run = run + 1000`,
		`UPDATE deedlog_runs SET run = -run`,
		`DELETE FROM deedlog_runs`,
		`UPDATE deedlog_session_history SET to_state = 'running'`,
		`UPDATE deedlog_session_history SET audit_seq = audit_seq + 1000`,
		`DELETE FROM deedlog_session_history`,
		`UPDATE deedlog_tenants SET event_key = 'none'`,
		`DELETE FROM deedlog_tenants`,
	} {
		f.tamper(statement)
		if report, err := f.Check(ctx, CheckOptions{}); err == nil && verdict(report) == "verified" {
			t.Errorf("check passes after %s", statement)
		}
		Equal(t, f.reindexed() > 0, true, "rows were mended after "+statement)
		Equal(t, f.listings(), want, "the listings after "+statement)
		Equal(t, f.check(), "verified", "the check after "+statement)
	}
	Must(f.Run("acme", open).Add(ctx, said("f")))
	Must(f.Run("acme", open).Seal(ctx, ""))
	OK(t, f.RotateKey(ctx))
	f.verified(ExportOptions{})
}

func TestReindexPutsBackIndexesAndLeavesTheGuards(t *testing.T) {
	f := newFixture(t)
	f.busy()
	f.tamper(`UPDATE deedlog_events SET run = NULL`)
	f.tamper(`DELETE FROM deedlog_session_history`)
	const drop = `DROP INDEX deedlog_events_of_run`
	OK(t, f.sql(drop))
	f.reindexed()
	OK(t, f.sql(drop))
	Refused(t, f.sql(`UPDATE deedlog_events SET run = 7`), "cannot be changed")
	Refused(t, f.sql(`DELETE FROM deedlog_session_history`), "cannot be deleted")
}

func TestReindexLaundersNothing(t *testing.T) {
	t.Parallel()
	for statement, want := range map[string]string{
		`UPDATE deedlog_events SET payload_hash = zeroblob(32) WHERE action = 'run.prompt'`: "hash-mismatch",
		`UPDATE deedlog_events SET meta = NULL WHERE action = 'run.open'`:                   "meta-missing",
		`UPDATE deedlog_events SET meta = NULL WHERE action = 'run.prompt'`:                 "meta-missing",
		`UPDATE deedlog_events SET sig = zeroblob(64) WHERE seq = 2`:                        "event-sig-invalid",
		`DELETE FROM deedlog_events WHERE seq > 16`:                                         "once had events",
		`DELETE FROM deedlog_events WHERE seq > 13`:                                         "once had events",
	} {
		f := newFixture(t)
		f.busy()
		f.tamper(statement)
		_, err := f.Reindex(ctx, ReindexOptions{})
		Refused(t, err, want)
	}
}

func TestReindexOfManyEventsWhileWritersGoOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	long := Must(f.OpenRun(ctx, "acme", RunOptions{}))
	Must(long.Add(ctx, slices.Repeat([]Step{{Kind: Other}}, 10_000+10)...))
	Must(long.Add(ctx, Step{Kind: Other, Final: true}))
	f.tamper(`UPDATE deedlog_events SET run = NULL WHERE seq % 1000 = 0`)
	long = f.Run("acme", long.ID())
	var writing sync.WaitGroup
	done := make(chan struct{})
	writing.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				Must(long.Add(ctx, said("a")))
				f.busy()
			}
		}
	})
	wrong := f.reindexed()
	close(done)
	writing.Wait()
	Equal(t, wrong, 10, "the wrong rows")
	for run := range f.Runs(ctx, "acme", RunFilter{}) {
		Equal(t, run.Finished, run.ID == long.ID(), "the run has finished")
	}
	Must(long.Seal(ctx, ""))
	Equal(t, f.check(), "verified", "the check")
}
