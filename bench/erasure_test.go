package bench

import (
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/internal/ledger"
	. "github.com/deedlog/deedlog/internal/testkit"
)

// aged makes a ledger of about n events with an index, of which the first tenth are 400 days old.
func (b *bench) aged(database string, n int) home {
	h := b.home(b.TempDir(), "DEEDLOG_DB="+database).init()
	sessions, done := n/sessionEvents, 0
	for _, part := range []struct{ sessions, daysAgo int }{{max(sessions/10, 1), 400}, {sessions, 0}} {
		then := func() time.Time { return time.Now().AddDate(0, 0, -part.daysAgo) }
		l := Must(ledger.Open(b.Context(), h.Path("ledger"), ledger.Options{Postgres: database, Now: then}))
		t := Must(l.Tenant(tenant, ledger.Host()))
		OK(b, spread(pick(16, 1), part.sessions-done, func(_, i int) error {
			seen := deedlog.Observation{Start: "startup", Steps: steps(done+i, sessionSteps), End: "exit"}
			return t.Observe(b.Context(), deedlog.RunOptions{Session: sessionID(done + i)}, seen)
		}))
		done = part.sessions
		OK(b, l.Close())
	}
	h.run("deedlog checkpoint")
	h.run("deedlog summary")
	return h
}

// beside calls hook again and again while a command runs. It returns the command's ms, and the slowest hook's.
func (h home) beside(line string, hook func()) (took, slowest float64) {
	ended := make(chan error, 1)
	go func() {
		var err error
		took = millis(func() { err = attempt(h.command(line)) })
		ended <- err
	}()
	hooks := []float64{millis(hook)}
	for len(ended) == 0 {
		hooks = append(hooks, millis(hook))
	}
	OK(h.b, <-ended)
	return took, slices.Max(hooks)
}

func erasure(b *bench) {
	b.Method = "The ledger keeps commands, has its index, and has sessions of 100 steps, of which a tenth are 400 days old. " +
		"One hook process after another records a Read meanwhile: into the ledger on SQLite, and through a server on PostgreSQL. " +
		"Each of 5 repeats after a warm-up erases another session. The rest is measured once."
	postgres := NewPostgres(b)
	for _, store := range bothStores(postgres) {
		for _, n := range pick([]int{small(), large()}, []int{small()}) {
			b.eraseIn(store, n)
		}
	}
}

func (b *bench) eraseIn(store database, n int) {
	database := store.empty()
	h, t := b.aged(database, n), b.table("erasure")
	column := fmt.Sprint(store.name, ", ", counted(n, "events"))
	agent, stopServer := h, func() {}
	if database != "" {
		server := h.Serve()
		stopServer = server.Stop
		agent = b.home(b.TempDir(), "DEEDLOG_SERVER="+server.URL, "DEEDLOG_TOKEN="+h.Token())
	}
	session := rand.Text()
	hook := func() { b.run(agent.hook(session, "PreToolUse", "")) }
	usual := median(latencies(pick(100, 1), hook))
	t.add("a hook's usual time", column, ms, usual)
	addSlowest := func(row string, slowest float64) {
		if ratio := t.add(row, column, times, slowest/usual); n == large() {
			ratio.atMost(20, "the slowest hook during an erasure or a pruning, to a hook's usual time")
		}
	}
	b.repeat(func() {
		took, slowest := h.beside("deedlog erase --session "+sessionID(n/sessionEvents/2+b.round+1), hook)
		t.add("`erase --session`, with its scrub", column, ms, took)
		addSlowest("the slowest hook meanwhile, to the usual", slowest)
	})

	// A server would wait a week after such a gap, so the command has the work to itself.
	h.run("deedlog retention set --events 1y --archive archive --delete-due")
	took, slowest := h.beside("deedlog retention apply", hook)
	pruned := float64(max(n/sessionEvents/10, 1) * sessionEvents)
	t.add("events that `retention apply` erases, archives and prunes", column, perSecond, pruned/took*1e3)
	addSlowest("the slowest hook during that, to the usual", slowest)
	stopServer()
	t.count("the archive, for each pruned event", column, "B", h.bytesOf("archive")/pruned)
	t.add("the search for a person, during which no writer waits", column, ms, millis(func() { h.run("deedlog erase --person bo --dry-run") }))
	t.add("`steps --command`, which reads every step", column, ms, millis(func() { h.run("deedlog steps --command ls") }))
	t.add("`scrub --rewrite`, during which writers wait", column, ms, millis(func() { h.run("deedlog scrub --rewrite") }))
}
