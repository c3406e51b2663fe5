package deedlog

import (
	"errors"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAHoldBlocksErasureUntilItIsLifted(t *testing.T) {
	everything := EraseOptions{Before: july.AddDate(1, 0, 0)}
	for scope, want := range map[Scope][2]string{ // what is erased under the hold, and after it
		{}:              {"", "2-4,7-8,10,12-14"},
		{Run: 1}:        {"7-8,10,12", "2-4,13,15"},
		{Session: "s1"}: {"7-8,10", "2-4,12-13,15"},
		{Person: "ana"}: {"4,8", "2-3,7,10,12-13,15"},
	} {
		f := people(t)
		id := Must(f.PlaceHold(ctx, "acme", scope, "matter 117"))
		for _, dry := range []bool{true, false} {
			blocked, err := f.Erase(ctx, "acme", EraseOptions{Before: everything.Before, DryRun: dry})
			Equal(t, errors.Is(err, ErrHeld) && blocked.Holds[0] == id, true, "the hold blocks it")
		}
		Equal(t, strings.HasSuffix(f.actions(), " deedlog.hold"), true, "the hold is the last event")
		Equal(t, f.erase(EraseOptions{Before: everything.Before, SkipHeld: true}), want[0], "what is erased around the hold")

		lifted := Must(f.LiftHold(ctx, "acme", id, "settled"))
		hold := Must(f.Holds(ctx, "acme"))[0]
		Equal(t, hold, Hold{ID: id, Scope: scope, Note: "matter 117", PlacedAt: hold.PlacedAt, LiftedBy: lifted.Seq}, "the hold")
		Equal(t, strings.HasSuffix(f.actions(), " deedlog.hold_lift"), true, "the lifting is the last event")
		_, err := f.LiftHold(ctx, "acme", id, "")
		Refused(t, err, "lifted already")
		Equal(t, f.erase(everything), want[1], "what is erased after it")
		f.verified(ExportOptions{})
	}
}

func TestAHoldCoversWhatComesLater(t *testing.T) {
	f := people(t)
	Must(f.PlaceHold(ctx, "acme", Scope{Session: "s3"}, ""))
	run := f.sealedRun(RunOptions{Session: "s3"}, said("a"))
	_, err := f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: run.ID()}})
	Refused(t, err, "1 of the events is under hold 13")
}

func TestAHoldThatComesDuringTheSearchCounts(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 256)
	placed := false
	_, err := f.Erase(ctx, "acme", EraseOptions{Before: july, Progress: func(int64, int64) {
		if !placed {
			placed = Must(f.PlaceHold(ctx, "acme", Scope{}, "")) != 0
		}
	}})
	Refused(t, err, "legal hold")
}

func TestADamagedHoldCoversEverything(t *testing.T) {
	f := people(t)
	id := Must(f.PlaceHold(ctx, "acme", Scope{Run: 1}, ""))
	f.append("acme", 1)
	f.tamper(`UPDATE deedlog_events SET meta = CAST('{"run":6}' AS BLOB) WHERE seq = $1`, id)
	_, err := f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Run: 1}})
	Refused(t, err, "legal hold")
}

func TestHoldsThatAreRefused(t *testing.T) {
	f := people(t)
	_, err := f.PlaceHold(ctx, "acne", Scope{}, "")
	Refused(t, err, "acne")
	_, err = f.PlaceHold(ctx, "acme", Scope{Run: 2}, "")
	Refused(t, err, "no run 2")
	_, err = f.LiftHold(ctx, "acme", 2, "")
	Refused(t, err, "no hold 2")
	_, err = f.Append(ctx, "acme", event("deedlog.hold_lift"))
	Refused(t, err, "deedlog.")
}
