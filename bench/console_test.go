package bench

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deedlog/deedlog"
	"github.com/deedlog/deedlog/client"
	"github.com/deedlog/deedlog/internal/format"
	agents "github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
)

func console(b *bench) {
	b.Method = "`deedlog serve`, over plain HTTP on loopback, on ledgers of a team's sessions over six months whose index is up to date. " +
		"A screen's sample is the median of 9 requests for its HTML, and the ledgers take turns within each of 5 repeats, after a warm-up. " +
		"A hook's sample is the median or 99th percentile of 100 processes, and the readers take turns within each of 3 repeats. " +
		"PostgreSQL has its default settings and shares the cores."
	postgres := NewPostgres(b)
	for _, store := range bothStores(postgres) {
		few := b.servedTeam(store, pick(100_000, 24*sessionSteps))
		many := b.servedTeam(store, pick(1_000_000, 48*sessionSteps))
		b.screens(store, [2]*servedTeam{few, many})
		few.close()
		b.hooksBesideAReader(store, many)
		many.close()
		b.longSessionScreen(store)
	}
}

type database struct {
	name string
	// empty returns a value for DEEDLOG_DB.
	empty func() string
}

// filledSite returns a site with no server yet, whose ledger has a checkpoint and an index.
func (b *bench) filledSite(store database, fill func(*deedlog.Ledger)) *site {
	url := store.empty()
	s := b.site(url, 0)
	ledger := Must(deedlog.Open(b.Context(), s.Path("ledger"), deedlog.Options{Postgres: url}))
	defer ledger.Close()
	fill(ledger)
	Must(ledger.Checkpoint(b.Context(), tenant, deedlog.CheckpointOptions{}))
	Must(ledger.Summary(b.Context(), tenant, deedlog.SummaryOptions{}))
	if url != "" {
		Must(Exec(url, "VACUUM ANALYZE")) // which the server would otherwise start while a clock runs
	}
	return s
}

// A servedTeam is a team's ledger, with a server to which two people have signed in.
type servedTeam struct {
	*site
	steps         int
	admin, member viewer
	writeToken    string
	// calls has the seq of a call in each of the sessions that [servedTeam.nextSession] goes through.
	calls  []uint64
	opened int
}

// openedSessions are more than a server keeps, so that each is built anew when its turn comes.
const openedSessions = 12

const member = "person-7@example.com"

func (b *bench) servedTeam(store database, steps int) *servedTeam {
	b.Logf("making %s on %s", counted(steps, "steps"), store.name)
	t := &servedTeam{steps: steps}
	t.site = b.filledSite(store, func(ledger *deedlog.Ledger) {
		b.recordTeam(ledger, steps)
		b.recordIncidents(ledger, steps)
		b.recordLifeCycles(ledger, steps)
		for i := range openedSessions {
			for c, err := range ledger.Calls(b.Context(), tenant, deedlog.CallFilter{Selection: deedlog.Selection{Session: sessionID(i)}}) {
				t.calls = append(t.calls, Must(c, err).Seqs[0])
				break
			}
		}
	})
	adminToken := t.output("deedlog token create --owner lead --scope admin")
	memberToken := t.output("deedlog token create --role member --owner " + member)
	t.writeToken = t.output("deedlog token create --owner " + member)
	t.serve()
	t.admin = t.signIn(adminToken)
	t.member = t.signIn(memberToken)
	t.admin.awaitCheck()
	return t
}

// recordIncidents gives every third session a forced push, and an MCP proxy's session beside it that lists tools.
// Half of those findings are reviewed.
func (b *bench) recordIncidents(ledger *deedlog.Ledger, n int) {
	const every = 3
	OK(b, spread(pick(16, 1), n/sessionSteps/every, func(_, i int) error {
		s := newSitting(i*every, startInTeam(i*every, n))
		list := s.step(deedlog.Other, "tools/list", "", "")
		list.Attrs["server"] = "tracker"
		list.Attrs["tools"] = []string{"5d41402a search", "7d793037 comment"}
		if _, _, err := ledger.Record(b.Context(), tenant, deedlog.RunOptions{Session: "mcp-" + s.id, Source: agents.MCP}, list); err != nil {
			return err
		}

		push := agents.NewStep(deedlog.ToolCall, "Bash")
		push.Uses("Bash", format.Encode(map[string]string{"command": "git push --force"}))
		call := s.step(deedlog.ToolCall, "Bash", "push", "")
		call.Attrs = push.Fit()[0].Attrs
		_, _, err := ledger.Record(b.Context(), tenant, deedlog.RunOptions{Session: s.id, Source: s.product.calls}, call)
		return err
	}))
	findings := Must(ledger.Findings(b.Context(), tenant, deedlog.FindingFilter{Rule: "force-push"}))
	Equal(b, len(findings), n/sessionSteps/every, "the number of findings")
	OK(b, spread(pick(16, 1), len(findings)/2, func(_, i int) error {
		_, err := ledger.Review(b.Context(), tenant, findings[2*i].ID, deedlog.ReviewOptions{Note: "a branch of their own"})
		return err
	}))
}

// recordLifeCycles has each session created, launched and stopped, as hooks do.
func (b *bench) recordLifeCycles(ledger *deedlog.Ledger, n int) {
	OK(b, spread(pick(64, 1), n/sessionSteps, func(_, i int) error {
		return ledger.Observe(b.Context(), tenant, deedlog.RunOptions{Session: sessionID(i)}, deedlog.Observation{Start: "startup", End: "exit"})
	}))
}

func (t *servedTeam) sendCall(session string, at time.Time) {
	c := Must(client.New(t.urls[0], t.writeToken, client.Options{}))
	call := deedlog.Step{Kind: deedlog.ToolCall, Name: "Read", CallID: rand.Text(), Time: at}
	OK(t.b, c.Observe(t.b.Context(), deedlog.RunOptions{Session: session}, deedlog.Observation{Steps: []deedlog.Step{call}}))
}

func (t *servedTeam) nextSession() int {
	t.opened++
	return t.opened % openedSessions
}

// A screen is a row of the table.
type screen struct {
	name string
	// address may have SESSION, PROXY and SEQ, which stand for another session or call each time.
	address string
	// shows is part of its HTML at the published sizes.
	shows     string
	forMember bool
	// afterStep is set if a hook's step comes before each request.
	afterStep bool
}

const (
	aWeek    = "?until=2026-04-01"
	fullPage = "before="
	halfway  = "before=1775001600000000_0" // 1 April
)

var screens = []screen{
	{name: "Overview, a week", address: aWeek, shows: "person-"},
	{name: "Overview, a month", address: aWeek + "&days=30", shows: "person-"},
	{name: "Overview, the latest week with any work", shows: "person-"},
	{name: "Overview, a week, just after a new step", address: aWeek, shows: "person-", afterStep: true},
	{name: "Overview, a member's own", address: aWeek, forMember: true},
	{name: "Sessions", address: "sessions", shows: fullPage},
	{name: "Sessions, of a person", address: "sessions?person=" + member, shows: fullPage},
	{name: "Sessions, of a model", address: "sessions?model=gpt-5", shows: fullPage},
	{name: "Sessions, from halfway", address: "sessions?" + halfway, shows: fullPage},
	{name: "Sessions, of a person who has none", address: "sessions?person=absent"},
	{name: "Sessions, a member's own", address: "sessions", shows: fullPage, forMember: true},
	{name: "One session", address: "session?id=SESSION", shows: "call?seq="},
	{name: "One session, of the MCP proxy", address: "session?id=PROXY"},
	{name: "Search", address: "search", shows: fullPage},
	{name: "Search, by program", address: "search?program=docker", shows: fullPage},
	{name: "Search, by folder", address: "search?path=/srv/project-2/store", shows: fullPage},
	{name: "Search, by outcome", address: "search?outcome=denied", shows: fullPage},
	{name: "Search, by person and outcome", address: "search?outcome=error&person=" + member, shows: fullPage},
	{name: "Search, from halfway", address: "search?" + halfway, shows: fullPage},
	{name: "Search, by a common program and a host that has no calls", address: "search?program=git&host=absent"},
	{name: "Search, for a text that no call has", address: "search?text=absent", shows: "The search stopped at"},
	{name: "Search, a member's own", address: "search", shows: fullPage, forMember: true},
	{name: "One call", address: "call?seq=SEQ"},
	{name: "Findings, the open ones", address: "findings", shows: fullPage},
	{name: "Findings, of a severity that none has", address: "findings?severity=high"},
	{name: "Evidence", address: "evidence"},
	{name: "Tokens", address: "tokens", shows: member},
	{name: "Holds", address: "holds"},
	{name: "Access", address: "access"},
}

// open returns a screen's time in ms.
func (t *servedTeam) open(s screen) float64 {
	i := t.nextSession()
	address := strings.NewReplacer(
		"SESSION", sessionID(i),
		"PROXY", "mcp-"+sessionID((t.steps/sessionSteps/3-1-i%(t.steps/sessionSteps/3))*3),
		"SEQ", fmt.Sprint(t.calls[i]),
	).Replace(s.address)
	who := t.admin
	if s.forMember {
		who = t.member
	}
	if s.afterStep {
		t.sendCall(rand.Text(), teamStart)
	}
	var page string
	took := millis(func() { page = who.open(address) })
	if *full {
		Equal(t.b, strings.Contains(page, s.shows), true, "whether "+address+" shows "+s.shows)
	}
	return took
}

func (b *bench) screens(store database, teams [2]*servedTeam) {
	t := b.table("console-" + strings.ToLower(store.name))
	few, many := counted(teams[0].steps, "steps"), counted(teams[1].steps, "steps")
	b.repeat(func() {
		for _, s := range screens {
			side := func(on *servedTeam) func() float64 {
				return func() float64 {
					took := make([]float64, pick(9, 1))
					for i := range took {
						took[i] = on.open(s)
					}
					return median(took)
				}
			}
			took := b.turns(side(teams[0]), side(teams[1]))
			t.add(s.name, few, ms, took[0])
			t.add(s.name, many, ms, took[1])
			t.add(s.name, "ratio", times, took[1]/took[0]).atMost(2, "a screen at "+many+", to that at "+few+", on "+store.name)
		}
	})
}

// hooksBesideAReader has the reader follow the hooks' own session too, so that it writes the index all the time.
func (b *bench) hooksBesideAReader(store database, on *servedTeam) {
	t := b.table("console-hooks")
	agent := b.home(b.TempDir(), "DEEDLOG_TOKEN="+on.writeToken)
	for _, way := range []struct {
		name string
		hook func(session string)
	}{
		{"through the server", func(session string) {
			cmd := agent.hook(session, "PreToolUse", "")
			cmd.Args = append(cmd.Args, "--server", on.urls[0])
			b.run(cmd)
		}},
		{"on the ledger's host", func(session string) { b.run(on.hook(session, "PreToolUse", "")) }},
	} {
		row := store.name + ", " + way.name
		b.repeatLong(func() {
			beside := func(reader string, pause time.Duration) func() float64 {
				return func() float64 {
					session := rand.Text()
					way.hook(session)
					defer on.admin.keepReading(session, pause)()
					took := latencies(pick(100, 2), func() { way.hook(session) })
					t.add(row+": median", reader, ms, median(took))
					t.add(row+": 99th percentile", reader, ms, percentile(99, took))
					return median(took)
				}
			}
			const brisk, restless = "ten screens a second", "screens with no pause"
			took := b.turns(beside("no reader", never), beside(brisk, 100*time.Millisecond), beside(restless, 0))
			t.add(row+": the median, to that with no reader", brisk, times, took[1]/took[0]).
				atMost(1.15, "a hook beside a reader of ten screens a second, to one with no reader")
			t.add(row+": the median, to that with no reader", restless, times, took[2]/took[0])
		})
	}
}

const never = time.Duration(-1)

// keepReading starts a request after each interval, or as soon as the one before it has ended, until it is stopped.
func (v viewer) keepReading(session string, interval time.Duration) (stop func()) {
	addresses := []string{"session?id=" + session, aWeek, "sessions", "search", "findings"}
	var reader errgroup.Group
	var isOver atomic.Bool
	reader.Go(func() error {
		for i := 0; interval != never && !isOver.Load(); i++ {
			next := time.Now().Add(interval)
			if _, err := v.ask(addresses[i%len(addresses)], nil, http.StatusOK); err != nil {
				return err
			}
			time.Sleep(time.Until(next))
		}
		return nil
	})
	return func() {
		isOver.Store(true)
		OK(v.b, reader.Wait())
	}
}

var (
	refreshLink = regexp.MustCompile(`id="session" data-refresh="([^"]+)"`)
	callLink    = regexp.MustCompile(`call\?seq=\d+`)
)

func (b *bench) longSessionScreen(store database) {
	session := newSitting(0, teamStart)
	s := b.filledSite(store, func(ledger *deedlog.Ledger) { OK(b, session.record(b, ledger, pick(10_000, 80)/turnCalls)) })
	adminToken := s.output("deedlog token create --owner lead --scope admin")
	address := "session?id=" + session.id
	polling := http.Header{"Deedlog-Refresh": {"1"}}

	t := b.table("console-session")
	b.repeat(func() {
		fresh := &site{home: s.home}
		fresh.serve()
		defer fresh.close()
		v := fresh.signIn(adminToken)
		measure := func(row string, n int, work func()) { t.add(row, store.name, ms, median(latencies(pick(n, 1), work))) }

		var page string
		measure("its first page, from a server that has just started", 1, func() { page = v.open(address) })
		measure("its last page, after that", 5, func() { v.open(address + "&page=last") })
		measure("one of its calls", 5, func() { v.open(callLink.FindString(page)) })
		poll := html.UnescapeString(refreshLink.FindStringSubmatch(page)[1])
		measure("asking for news, when there are none", 5, func() { Must(v.ask(poll, polling, http.StatusNoContent)) })
		b.run(s.hook(session.id, "PreToolUse", ""))
		measure("the same after a new step, with the page", 1, func() { Must(v.ask(poll, polling, http.StatusOK)) })
	})
}
