package bench

import (
	"crypto/rand"
	"iter"
	"time"

	"github.com/deedlog/deedlog"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// A place is a session that a question is about.
type place struct {
	home
	ledger  *deedlog.Ledger
	session int
	run     uint64
	size    uint64 // of the checkpoint
}

// places returns sessions near the start, the middle and the end of a ledger, each with a page after it.
func places(h home, ledger *deedlog.Ledger, events int) (near [3][]place) {
	ctx, window := h.b.Context(), pick(20, 1)
	size, last := uint64(events/sessionEvents*sessionEvents), events/sessionEvents-window-2*page()
	for i := range near {
		for session := range window {
			session += i * last / 2
			near[i] = append(near[i], place{h, ledger, session, Must(ledger.Session(ctx, tenant, sessionID(session))).Runs[0], size})
		}
	}
	return near
}

func page() int { return pick(50, 2) }

// take reads a listing up to its nth row, and fails if it has fewer.
func take[T any](b *bench, n int, rows iter.Seq2[T, error]) {
	for _, err := range rows {
		OK(b, err)
		if n--; n == 0 {
			return
		}
	}
	b.Fatalf("the listing is %d rows short", n)
}

// whole reads a listing to its end, which must be after so many rows or more.
func whole[T any](b *bench, least int, rows iter.Seq2[T, error]) {
	for _, err := range rows {
		OK(b, err)
		least--
	}
	Equal(b, least <= 0, true, "whether the listing has its rows")
}

type question struct {
	kind, row string
	ask       func(place)
}

func (b *bench) questions() []question {
	ctx := b.Context()
	events := func(p place, f deedlog.EventFilter) iter.Seq2[deedlog.Entry, error] {
		return p.ledger.Events(ctx, tenant, f)
	}
	return []question{
		{"a proof", "an inclusion proof", func(p place) { Must(p.ledger.ProveEvent(ctx, tenant, p.run, deedlog.ProveOptions{})) }},
		{"a proof", "a consistency proof", func(p place) { Must(p.ledger.ProveConsistency(ctx, tenant, p.run, p.size)) }},
		{"a proof", "a run's capsule", func(p place) { Must(p.ledger.Run(tenant, p.run).Capsule(ctx, deedlog.CapsuleOptions{})) }},
		{"a listing", "a page of events", func(p place) { take(b, page(), events(p, deedlog.EventFilter{FromSeq: p.run})) }},
		{"a listing", "a page of runs", func(p place) { take(b, page(), p.ledger.Runs(ctx, tenant, deedlog.RunFilter{FromID: p.run})) }},
		{"a listing", "a page of sessions", func(p place) { take(b, page(), p.ledger.Sessions(ctx, tenant, deedlog.SessionFilter{FromSeq: p.run})) }},
		{"a listing", "a run's steps", func(p place) { whole(b, sessionSteps, events(p, deedlog.EventFilter{Run: p.run, StepsOnly: true})) }},
		{"a listing", "a session's events", func(p place) { whole(b, sessionEvents, events(p, deedlog.EventFilter{Session: sessionID(p.session)})) }},
		{"a listing", "a session's runs", func(p place) {
			whole(b, 1, p.ledger.Runs(ctx, tenant, deedlog.RunFilter{Session: sessionID(p.session)}))
		}},
		{"a listing", "`deedlog sessions SESSION`", func(p place) { p.home.run("deedlog sessions " + sessionID(p.session)) }},
		{"a listing by the steps' own time", "an hour's steps", func(p place) {
			since := sessionStart(p.session)
			whole(b, sessionSteps, events(p, deedlog.EventFilter{StepsOnly: true, Since: since, Until: since.Add(time.Hour)}))
		}},
	}
}

func scale(b *bench) {
	b.Method = "Through the library, unless a command is named, on ledgers of sessions with one sealed run of 100 steps each, in the page cache. " +
		"A sample is the median of a question about up to 20 sessions near the start, the middle or the end; a page has 50 rows. " +
		"The ledgers take turns, call by call, within each of 5 repeats, after a warm-up. A question that takes over 2 s is asked once, near the start."
	few, many := small(), pick(100, 10)*small()
	homes := [2]home{b.home(b.TempDir()).init().fill(few), b.home(b.TempDir()).init().fill(many)}
	smaller, larger := homes[0].open(), homes[1].open()
	defer smaller.Close()
	defer larger.Close()
	near := [2][3][]place{places(homes[0], smaller, few), places(homes[1], larger, many)}
	t, columns := b.table("scale"), [2]string{counted(few, "events"), counted(many, "events")}
	work := func(kind string) string { return kind + " at " + columns[1] + ", to that at " + columns[0] }
	// compare returns the median of each ledger's calls, in ms.
	compare := func(calls int, call func(ledger, i int)) [2]float64 {
		var took [2][]float64
		for i := range calls {
			for turn := range 2 {
				side := (i + turn) % 2
				took[side] = append(took[side], millis(func() { call(side, i) }))
			}
		}
		return [2]float64{median(took[0]), median(took[1])}
	}
	report := func(kind, row, ratio string, took [2]float64) {
		if ratio != atMiddle && ratio != atEnd {
			t.add(row, columns[0], ms, took[0])
			t.add(row, columns[1], ms, took[1])
		}
		t.add(row, ratio, times, took[1]/took[0]).atMost(1.5, work(kind))
	}

	for _, q := range b.questions() {
		first := compare(1, func(side, _ int) { q.ask(near[side][0][0]) })
		if *full && first[1] > 2000 {
			report(q.kind, q.row, atStart, first)
			continue
		}
		calls := min(len(near[0][0]), 1+int(2000/first[1]))
		b.repeat(func() {
			for at, ratio := range []string{atStart, atMiddle, atEnd} {
				report(q.kind, q.row, ratio, compare(calls, func(side, i int) { q.ask(near[side][at][i]) }))
			}
		})
	}

	// Appends come last, because they move the end.
	t = b.table("scale-appends")
	ctx, ledgers := b.Context(), [2]*deedlog.Ledger{smaller, larger}
	b.repeat(func() {
		session := deedlog.RunOptions{Session: rand.Text()}
		report("an append", "one event", "ratio", compare(pick(200, 1), func(side, _ int) { Must(ledgers[side].Append(ctx, tenant, event)) }))
		report("an append", "one step, with a key", "ratio", compare(pick(200, 1), func(side, _ int) {
			step := steps(0, 1)
			step[0].Key = rand.Text()
			OK(b, ledgers[side].Observe(ctx, tenant, session, deedlog.Observation{Steps: step}))
		}))
		report("an append", "a whole session", "ratio", compare(pick(20, 1), func(side, _ int) {
			OK(b, ledgers[side].Observe(ctx, tenant, deedlog.RunOptions{Session: rand.Text()}, deedlog.Observation{Start: "startup", Steps: steps(0, sessionSteps), End: "exit"}))
		}))
	})
	for side, h := range homes {
		t.count("the database", columns[side], mib, h.sizeMiB("ledger/ledger.db"))
	}
}

const atStart, atMiddle, atEnd = "ratio near the start", "in the middle", "near the end"
