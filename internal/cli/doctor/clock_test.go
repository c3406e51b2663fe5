package doctor_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/cli/doctor"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestAWrongClockIsWarnedOf(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		events []time.Duration
		now    time.Duration
		want   string
	}{
		{nil, 900 * day, ""},
		{[]time.Duration{0, 300 * day, 600 * day}, 900 * day, ""},
		{[]time.Duration{day}, day - time.Minute, ""},
		{[]time.Duration{0, 900 * day}, 990 * day, ""},
		{[]time.Duration{day}, 0, "nothing is anchored"},
		{[]time.Duration{0, 900 * day}, day, "recover --retire default"},
		{[]time.Duration{0}, 900 * day, "If this clock is ahead"},
		{[]time.Duration{0, 900 * day, 901 * day}, 902 * day, "no event for over a year after 2000-01-01"},
	} {
		dir := t.TempDir()
		OK(t, deedlog.Init(t.Context(), dir, ""))
		// Each bubble's clock starts at the same moment.
		at := func(offset time.Duration, work func(*testing.T, *deedlog.Ledger)) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(offset)
				ledger := Must(deedlog.Open(t.Context(), dir, deedlog.Options{}))
				defer ledger.Close()
				work(t, ledger)
			})
		}
		for _, offset := range c.events {
			at(offset, func(t *testing.T, ledger *deedlog.Ledger) {
				Must(ledger.Append(t.Context(), "default", record.Event{Actor: "ci", ActorKind: "system", Action: "deploy"}))
			})
		}
		at(c.now, func(t *testing.T, _ *deedlog.Ledger) {
			var warnings string
			for _, f := range doctor.Examine(t.Context(), doctor.Options{Target: doctor.Target{Dir: dir, Tenant: "default"}}).Findings {
				if f.About == "clock" && f.Grade == doctor.Warning {
					warnings += f.Text
				}
			}
			Equal(t, strings.Contains(warnings, c.want) && (warnings == "") == (c.want == ""), true, fmt.Sprint(c, " gives ", warnings))
		})
	}
}
