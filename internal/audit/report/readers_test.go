package report

import (
	"testing"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/evidence"
	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func TestAReadingNamesASessionOnlyIfItOpenedNoOther(t *testing.T) {
	var group account.Account
	for i, session := range []string{"first", "first", "second"} {
		step := new(account.Step)
		step.Seq = uint64(i + 1)
		step.Session = session
		group.Loose = append(group.Loose, step)
	}
	for steps, want := range map[uint64]string{2: "first", 3: ""} {
		reading := &evidence.Record{InPeriod: true}
		reading.Event = new(format.Event)
		reading.Action = format.ActionVaultRead
		reading.Meta = format.Encode(format.VaultReadMeta{Kind: format.ReadCalls, Seqs: format.Ranges{{1, steps}}, Steps: steps})
		var rd readers
		rd.takeEvent(reading)
		rd.findSessions(&group)
		Equal(t, rd.Readings.Items[0].At.session, want, "the session of the reading")
	}
}
