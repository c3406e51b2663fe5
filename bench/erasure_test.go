package bench

import (
	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func erasure(b *bench) {
	b.Method = "Through the library, unless a command is named, on a ledger of sessions with one sealed run of 100 steps each, with the vault off. " +
		"Each repeat erases another run. The smaller size has a warm-up and 5 repeats, and the larger 3 repeats."
	ctx, t := b.Context(), b.table("erasure")
	for _, n := range []int{small(), large()} {
		h, column := b.sessions(n), counted(n, "events")
		ledger := h.open()
		b.repeatFor(n, func() {
			add := func(row string, work func()) { t.add(row, column, ms, millis(work)) }
			run := Must(ledger.Session(ctx, tenant, sessionID(b.round+1))).Runs[0]
			add("erasing a run, before the scrub", func() {
				erased := Must(ledger.Erase(ctx, tenant, deedlog.EraseOptions{Scope: deedlog.Scope{Run: run}, DeferScrub: true}))
				Equal(b, erased.Events, sessionSteps, "the number of erased events")
			})
			add("the scrub, during which writers wait", func() { Equal(b, Must(ledger.Scrub(ctx)), true, "whether it scrubbed") })
			add("the search for a person, during which they do not", func() {
				Must(ledger.Erase(ctx, tenant, deedlog.EraseOptions{Scope: deedlog.Scope{Person: "bo"}, DryRun: true}))
			})
			add("`deedlog steps --command`, which reads every step", func() { h.run("deedlog steps --command ls") })
		})
		OK(b, ledger.Close())
		t.count("the database", column, mib, h.sizeMiB("ledger/ledger.db"))
	}
}
