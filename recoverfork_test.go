package deedlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// snapshot returns a ledger of 3 events that shows no sign of the checkpoint of 8 that it once signed.
func snapshot(t *testing.T) (f, stale *fixture, lost []byte) {
	f = newFixture(t)
	f.append("acme", 3)
	restore, stale := f.backUp(), f.lagging(t)
	f.append("acme", 5)
	lost = f.checkpoint("acme")
	stale.closed(restore)
	return f, stale, lost
}

func TestRetiringASnapshotSignsNoOtherHistory(t *testing.T) {
	f, stale, lost := snapshot(t)
	want := Must(f.engine.Store.Tree(ctx, "acme").Frontier(3)).Root()
	stale.setClock("2026-06-03")
	Equal(t, stale.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "the recovery")
	last := Must(format.ParseNote(string(stale.checkpoint("acme"))))
	Equal(t, fmt.Sprint(last.Size, last.Root), fmt.Sprint(3, want), "its last checkpoint")

	done := Must(stale.Recover(ctx, RecoverOptions{Checkpoints: [][]byte{lost}}))
	Equal(t, done.Tenants[0].Reached, 8, "what it is then known to have reached")
	Equal(t, strings.Join(done.Warnings, ""), "A checkpoint of 8 events of the retired tenant acme was signed, and its successor records only 3. Tell the auditor.", "the warning")
}

func TestASnapshotThatIsNamedIsABackup(t *testing.T) {
	_, stale, _ := snapshot(t)
	stale.append("beta", 1)
	Equal(t, stale.recover(RecoverOptions{Snapshot: true}), "halted acme:unsure beta:unsure", "the recovery")
	opts := RecoverOptions{Retire: map[string]string{"acme": "acme2"}, NoOtherTenant: true}
	_, err := stale.Recover(ctx, opts)
	Refused(t, hinted(err), "add --nothing-later.\nOtherwise retire beta, each")
	opts.Retire["beta"] = "beta2"
	Equal(t, stale.recover(opts), "recording acme:retired beta:retired", "the recovery")
	Equal(t, Must(stale.engine.Log("acme").Retirement(ctx)).Unsure, true, "the successor admits the doubt")
}

func TestACheckpointIsRememberedThoughAnArchiveIsRefused(t *testing.T) {
	_, stale, lost := snapshot(t)
	_, err := stale.Recover(ctx, RecoverOptions{Checkpoints: [][]byte{lost}, Archives: []string{stale.newPath()}})
	Equal(t, err != nil, true, "it fails")
	Equal(t, stale.recover(RecoverOptions{}), "halted acme:behind", "the next recovery")
}

func TestAnArchiveIsRememberedThoughAnEarlierOneIsRefused(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 3)
	restore, stale := f.backUp(), f.lagging(t)
	f.append("acme", 5)
	later := f.export(ExportOptions{})
	stale.closed(restore)
	_, err := stale.Recover(ctx, RecoverOptions{Archives: []string{stale.newPath(), later}})
	Equal(t, err != nil, true, "it fails")
	Equal(t, stale.recover(RecoverOptions{}), "halted acme:behind", "the next recovery")
}

func TestARestoreDoesNotUndoARetirement(t *testing.T) {
	for _, unsure := range []bool{false, true} {
		f := newFixture(t)
		f.append("acme", 3)
		restore := f.backUp()
		opts := RecoverOptions{Snapshot: unsure, NoOtherTenant: true, Retire: map[string]string{"acme": "acme2"}}
		Equal(t, f.recover(opts), "recording acme:retired", "the retirement")
		f.closed(restore)
		opts = RecoverOptions{NothingLater: true, Retire: map[string]string{"acme2": "acme3"}}
		done := Must(f.Recover(ctx, opts))
		Equal(t, fmt.Sprint(done.Recording, done.Warnings), "false [Tenant acme was retired, and the event that says so is lost. Name an archive of its successor, or retire it again.]", "the recovery")
		opts.Retire["acme"] = "acme4"
		Equal(t, f.recover(opts), "recording acme:retired acme2:retired acme3:whole", "the second retirement")
		Equal(t, Must(f.engine.Log("acme").Retirement(ctx)).Unsure, unsure, "the doubt")
	}
}

func TestAHostThatLagsDoesNotLiftAnothersHalt(t *testing.T) {
	f, stale, lost := snapshot(t)
	Equal(t, f.recover(RecoverOptions{}), "halted acme:behind", "the host that knows")
	f.shareDatabase(stale)
	Equal(t, stale.recover(RecoverOptions{}), "halted acme:behind", "the host that lags")
	Equal(t, stale.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "its retirement")
	Equal(t, Must(stale.engine.Log("acme").Retirement(ctx)).Root, Must(format.ParseNote(string(lost))).Root, "the lost root")
}

func TestWhatIsLackingCannotBeMadeUp(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 1)
	OK(t, f.sql(`UPDATE deedlog_ledger SET lacking = '00 {"acme":{"reached":9,"endless":false}}'`))
	Equal(t, f.recover(RecoverOptions{}), "recording acme:whole", "the recovery")
}
