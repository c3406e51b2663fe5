package store

import (
	"fmt"
	"sync"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// extendSession moves a session's state on, and its newest run of a token. It returns what it found of both.
func extendSession(tx *Tx, needs Needs) (found string, err error) {
	run, err := tx.NewestRun(needs.Source, needs.Session, needs.Token)
	if err != nil {
		return "", err
	}
	state, err := tx.NewestTransition(needs.Session)
	if err != nil {
		return "", err
	}
	found = fmt.Sprint(run.Session, " ", run.Actor, " ", run.Steps, " ", run.Peaks, ", ", state.Session, " ", state.Seq, " ", state.Actor)
	actor := needs.Token + "/hook"
	made := tx.Transition(actor, "agent", format.Transition{Session: needs.Session, Seq: state.Seq + 1, Event: "resumed", To: "running"})
	if run.ID == 0 {
		run = Run{ID: made.AuditSeq, Actor: actor, RunMeta: format.RunMeta{Source: needs.Source, Session: needs.Session, Suite: "sha256"}}
	} else {
		run.AddLeaf(Must(run.Tree()), format.Hash{1}, "")
	}
	tx.PutRun(run)
	return found, nil
}

func TestALargeGroupReadsAndWritesWhatLoneWritesDo(t *testing.T) {
	s, _ := newStore(t)
	for round := range 3 {
		// There are more sessions in each round, and two tokens in each session.
		all := make([]Needs, 2*manyRows+4*round)
		for i := range all {
			all[i] = Needs{Source: "hook", Session: fmt.Sprintf(`{"é\%d`, i/2), Token: fmt.Sprint("tok-aaaaaaaaaaa", 2+i%2), State: true}
		}
		alone, together := make([]string, len(all)), make([]string, len(all))
		write := func(tenant string, needs Needs, found *string) {
			OK(t, s.WriteNeeding(ctx, tenant, needs, func(tx *Tx) (err error) {
				*found, err = extendSession(tx, needs)
				return err
			}))
		}
		for i, needs := range all {
			write("alone", needs, &alone[i])
		}
		unlock := holdLock(t, s, "together")
		var writers sync.WaitGroup
		for i, needs := range all {
			writers.Go(func() { write("together", needs, &together[i]) })
			Eventually(t, "the write is queued", func() bool { return s.queued("together") == i+1 })
		}
		unlock()
		writers.Wait()
		for i := range all {
			Equal(t, together[i], alone[i], fmt.Sprint("what write ", i, " of round ", round, " finds"))
		}
	}
}

// A plan that was made while the table was empty stays until PostgreSQL next analyses that.
func TestASessionsStateIsFoundWithoutReadingEarlierEvents(t *testing.T) {
	s, _ := newPostgresStore(t)
	needs := Needs{Source: "hook", Session: "s", Token: "tok-aaaaaaaaaaaa"}
	OK(t, s.Write(ctx, "acme", func(tx *Tx) error {
		for range 10 {
			Must(tx.History("s"))
		}
		for range 500 {
			OK(t, appendOne(tx))
		}
		_, err := extendSession(tx, needs)
		return err
	}))
	OK(t, s.Write(ctx, "acme", func(tx *Tx) error {
		rowsRead := func() int {
			return Must(scanOne[int](tx.sql.row(`SELECT pg_stat_get_xact_tuples_returned('deedlog_events_pkey'::regclass)`)))
		}
		before := rowsRead()
		Equal(t, len(Must(tx.History("s"))), 1, "the transitions")
		Equal(t, rowsRead()-before, 1, "the events that were read")
		return nil
	}))
}
