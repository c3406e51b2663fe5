package deedlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/upkeep"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestALossAfterTheLastCheckpointIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	restore := f.backUp()
	f.append("acme", 50)
	restore()

	Equal(t, f.check(), "failed tail-truncated@2", "the check")
	_, err := f.Append(ctx, "acme", event("a"))
	Refused(t, err, "tenant acme once had 51 events, and now has 1")
	Equal(t, f.recover(RecoverOptions{NothingLater: true}), "halted acme:behind", "the recovery")
	Equal(t, f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "the retirement")
	end := Must(f.engine.Log("acme").Retirement(ctx))
	Equal(t, fmt.Sprint(end.KeptSeq, " of ", end.LastSeq), "1 of 51", "the events that the successor says are left")
	Equal(t, f.check(), "verified", "the check")
}

func TestAnotherEventInPlaceOfAnAcknowledgedOneIsAFork(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	toFork := f.branchOff(5)
	f.append("acme", 2)
	toFork()
	Equal(t, f.check(), "failed log-inconsistent@3", "the check")
	Equal(t, f.recover(RecoverOptions{}), "halted acme:forked", "the recovery")
}

func TestATornHeadIsNoAlarm(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 12)
	name := filepath.Join(f.dir, "keys", "marks", "acme.head")
	whole := string(Must(os.ReadFile(name)))
	for i, torn := range []string{"", whole[:40], strings.Replace(whole, "012", "092", 1), strings.Repeat("\x00", 200)} {
		f.closed(func() { OK(t, os.WriteFile(name, []byte(torn), 0o600)) })
		Equal(t, f.check(), "verified", "the check")
		f.append("acme", 1)
		Equal(t, Must(f.engine.Keyring.Head("acme")).Seq, uint64(13+i), "the head after the next write")
	}
}

func TestAHostThatSeesALossStopsTheOthers(t *testing.T) {
	for name, see := range map[string]func(*fixture) error{
		"a write": func(f *fixture) error { _, err := f.Append(ctx, "other", event("a")); return err },
		"a check": func(f *fixture) error {
			Equal(t, strings.HasPrefix(f.check(), "failed"), true, "the check fails")
			return ErrStale
		},
		"a health check": func(f *fixture) error { return f.engine.Ping(ctx) },
	} {
		f := newFixture(t)
		f.append("acme", 3)
		restore, lagging := f.backUp(), f.lagging(t)
		f.append("acme", 5)
		f.checkpoint("acme")
		f.append("beta", 1)
		restore()

		Equal(t, errors.Is(see(f), ErrStale), true, "ErrStale from "+name)
		f.shareDatabase(lagging)
		lagging.refusesToSign()
		Equal(t, lagging.check(), "failed tail-truncated@4", "the other host's check")
		Equal(t, lagging.recover(RecoverOptions{NothingLater: true}), "halted acme:behind beta:behind", "the other host's recovery")
	}
}

func TestAHostWithABackupsKeysStopsNoOther(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 3)
	other := f.lagging(t)
	other.closed(func() { OK(t, os.WriteFile(filepath.Join(other.dir, "keys", "from-backup"), nil, 0o600)) })
	other.refusesToSign()
	other.shareDatabase(f)
	f.append("acme", 1)
}

func TestARunningHostIsUnhealthyAtOnceAfterARestore(t *testing.T) {
	f := postgresFixture(t)
	f.append("acme", 1)
	restore := f.backUp()
	running := f.host(t)
	Must(running.Append(ctx, "acme", event("a")))
	OK(t, running.engine.Ping(ctx))
	restore()
	Refused(t, running.engine.Ping(ctx), "once had 2 events")
}

func TestARestoreOfOnlyACheckpointsEventStopsNothing(t *testing.T) {
	f := postgresFixture(t)
	f.append("acme", 2)
	restore, running := f.backUp(), f.host(t)
	note := Must(running.Checkpoint(ctx, "acme", CheckpointOptions{}))
	restore()
	Must(running.Append(ctx, "acme", event("a")))
	f.holds(note)
}

// These are the figures that the docs give.
const dueEvents, dueAge, dueLimit = 50, time.Minute, 500

func TestCheckpointsAreSignedDuringALongSession(t *testing.T) {
	f := newFixture(t)
	covered := func() uint64 {
		OK(t, upkeep.CheckpointIfDue(ctx, f.as(host)))
		return Must(f.engine.Log("acme").NewestCheckpointSize(ctx))
	}
	f.append("acme", dueEvents-1)
	Equal(t, covered(), 0, "the size after a few events")
	f.append("acme", 1)
	Equal(t, covered(), dueEvents, "the size after enough events")
	f.pass(time.Hour)
	Equal(t, covered(), dueEvents, "the size after a quiet hour")
	f.append("acme", 1)
	Equal(t, covered(), dueEvents, "the size at the next event")
	f.pass(dueAge)
	Equal(t, covered(), dueEvents+2, "the size once that has waited")
	f.append("acme", 2*dueLimit)
	Equal(t, covered(), dueEvents+2+dueLimit, "the size with a backlog")
}

func TestAnAgentDoesNotWaitForAnothersCheckpoint(t *testing.T) {
	f := newFixture(t)
	f.append("acme", dueEvents)
	unlock := Must(f.engine.Keyring.LockMark(ctx, "acme"))
	defer unlock()
	Refused(t, upkeep.CheckpointIfDue(ctx, f.as(host)), "another process has been signing")
}

func TestAClaimThatTheDatabaseMeetsStopsNoHost(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	lagging := f.lagging(t)
	f.append("acme", 3)
	note := f.checkpoint("acme")
	f.shareDatabase(lagging)
	_, err := lagging.Recover(ctx, RecoverOptions{Checkpoints: [][]byte{note}, Retire: map[string]string{"mistyped": "x"}})
	Refused(t, err, "no tenant")
	lagging.closed(func() {})
	lagging.append("acme", 1)
	lagging.holds(note)
}

func TestADatabaseFileThatIsReplacedTakesNoEvent(t *testing.T) {
	f := sqliteFixture(t)
	f.append("acme", 1)
	OK(t, os.Rename(ledger.DatabasePath(f.dir), filepath.Join(f.root, "moved.db")))
	OK(t, os.WriteFile(ledger.DatabasePath(f.dir), nil, 0o600))
	_, err := f.Append(ctx, "acme", event("a"))
	Refused(t, err, "was deleted or replaced")
	Refused(t, f.engine.Ping(ctx), "was deleted or replaced")
}
