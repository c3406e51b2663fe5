package deedlog

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/audit/operator"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/server/console/activity"
	"github.com/deedlog/deedlog/internal/source"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/stories"
)

// This file tests the listings that the console reads, which run from the latest backwards.

func inJune(day int) time.Time { return time.Date(2026, 6, day, 0, 0, 0, 0, time.UTC) }

func shellCall(id, command string, at time.Time) Step {
	s := source.NewStep(ToolCall, "Bash")
	s.Set("cwd", "/srv/app")
	s.Uses("Bash", format.Encode(map[string]string{"command": command}))
	return Step{Kind: ToolCall, Name: "Bash", CallID: id, Time: at, Attrs: s.Fit()[0].Attrs}
}

func toolList(at time.Time, tools ...string) Step {
	return Step{Kind: Other, Name: "tools/list", Time: at, Attrs: map[string]any{"server": "db", "tools": tools}}
}

// incidents returns sessions with findings, with tools that change, with several people and days, and with times that are equal.
func incidents(random *rand.Rand, n int) (told []stories.Told) {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for i := range n {
		session := fmt.Sprint("incident-", i)
		at := inJune(2 + random.IntN(3)).Add(23 * time.Hour)
		for j := range 1 + random.IntN(6) {
			at = at.Add(time.Duration(random.IntN(3)) * 25 * time.Minute)
			command := oneOf("rm -rf reports", "sudo rm -rf /", "git push -f", "cat .env", "ls docs")
			call := shellCall(fmt.Sprint("c", j), command, at)
			reply := Step{Kind: LLMCall, Name: oneOf("m", "large", "small"), Time: at}
			for _, step := range []Step{call, reply} {
				step.User = oneOf("", "", "ana")
				told = append(told, stories.Told{Sender: oneOf("ana", "bo", stories.Host), Source: "sdk", Session: session, Step: step})
			}
		}
		list := toolList(at, oneOf("a1", "a2", "a3")+" drop", oneOf("b1 query", "b2 query", "c1 count"))
		told = append(told, stories.Told{Sender: oneOf("ana", "bo"), Source: source.MCP, Session: "mcp-" + session, Step: list})
	}
	return told
}

var wholeDays = []Selection{
	{}, {Person: "ANA"}, {Person: "ana", Own: true}, {Own: true}, {Person: "lead"}, {Person: "lead", Own: true},
	{Person: "absent"}, {Client: "claude"}, {Client: "sdk", Person: "bo"}, {Host: "pc-of-bo"}, {Host: "pc-of-bo", Person: "ana"},
	{Since: inJune(3)}, {Until: inJune(4)}, {Since: inJune(3), Until: inJune(4), Person: "bo", Own: true}, {Session: "incident-1"},
}

func take[T any](n int, items iter.Seq2[T, error]) (page []T) {
	for item, err := range items {
		if page = append(page, Must(item, err)); len(page) == n {
			break
		}
	}
	return page
}

func reversed[T any](items []T) []T {
	slices.Reverse(items)
	return items
}

// pagesAgree compares a listing with what is wanted: as a whole, and a page from each of its items on.
func pagesAgree[V any](t T, what string, want []V, after func(*V) iter.Seq2[V, error]) {
	t.Helper()
	Equal(t, asJSON(all(after(nil))), asJSON(want), what)
	const size = 2
	for i := range want {
		Equal(t, asJSON(take(size, after(&want[i]))), asJSON(want[i+1:min(i+1+size, len(want))]), fmt.Sprint(what, " after item ", i))
	}
}

func (f *fixture) latestCallsAgree(want accountReader, got activity.Account) {
	filters := []CallFilter{
		{Tool: "drop"}, {Program: "git"}, {Outcome: OutcomeDenied}, {Path: "docs"}, {Path: "/srv/app/reports/q1.csv"},
		{Path: "/srv/app", Outcome: OutcomeOK, Selection: Selection{Person: "bo"}},
		{Selection: Selection{Since: inJune(2).Add(23*time.Hour + 25*time.Minute), Until: inJune(4).Add(23*time.Hour + 50*time.Minute)}},
	}
	for _, s := range wholeDays {
		filters = append(filters, CallFilter{Selection: s})
	}
	for _, filter := range filters {
		pagesAgree(f.t, "the calls for "+asJSON(filter), reversed(all(want.Calls(ctx, filter))), func(c *Call) iter.Seq2[Call, error] {
			if c == nil {
				return got.LatestCalls(ctx, filter, account.End)
			}
			return got.LatestCalls(ctx, filter, account.PositionOf(c))
		})
	}
}

func (f *fixture) latestFindingsAgree(want func(FindingFilter) []Finding, got activity.Account) {
	filters := []FindingFilter{
		{Open: true}, {Rule: "tool-changed"}, {Rule: "force-push", Open: true}, {Severity: "medium"}, {Severity: "high"},
		{Path: "/srv/app/reports/q1.csv"}, {Path: ".env"},
	}
	for _, s := range wholeDays {
		filters = append(filters, FindingFilter{Selection: s})
	}
	for _, filter := range filters {
		pagesAgree(f.t, "the findings for "+asJSON(filter), reversed(want(filter)), func(found *Finding) iter.Seq2[Finding, error] {
			if found != nil {
				found = &Finding{Time: found.Time, ID: found.ID}
			}
			return got.LatestFindings(ctx, filter, found)
		})
	}
}

func (f *fixture) latestSessionsAgree(want, got activity.Account) {
	activities := []account.Activity{{Model: "large"}, {Model: "m", Selection: Selection{Person: "bo", Until: inJune(4)}}}
	for _, s := range append(wholeDays, Selection{Session: "trace-0-s2"}, Selection{Session: "mcp-s1"}) {
		activities = append(activities, account.Activity{Selection: s})
	}
	for _, a := range activities {
		wanted := all(want.LatestSessions(ctx, a, account.End))
		pagesAgree(f.t, "the sessions for "+asJSON(a), wanted, func(s *account.ActiveSession) iter.Seq2[account.ActiveSession, error] {
			if s == nil {
				return got.LatestSessions(ctx, a, account.End)
			}
			return got.LatestSessions(ctx, a, s.Latest)
		})
	}
}

func (f *fixture) storiesAgree(want accountReader, got activity.Account) {
	for _, s := range all(want.Sessions(ctx, SessionFilter{})) {
		story := Must(got.Story(ctx, s.ID, TimelineOptions{}))
		Equal(f.t, asJSON(story.Rows), asJSON(Must(want.Timeline(ctx, s.ID, TimelineOptions{}))), "the story of "+s.ID)
	}
	for _, c := range all(want.Calls(ctx, CallFilter{})) {
		around := Must(got.AccountAround(ctx, c.Seqs[len(c.Seqs)-1]))
		i := slices.IndexFunc(around.Deeds, func(d *account.Deed) bool { return d.Position() == account.PositionOf(&c) })
		Equal(f.t, asJSON(around.Deeds[i].Call), asJSON(c), "the call in the account around its last step")
	}
	for _, seq := range []uint64{0, 1, 1 << 40, 1 << 63} {
		_, err := got.AccountAround(ctx, seq)
		Refused(f.t, err, "no step")
	}
}

// numbersHaveTheirRows follows each number of a summary to the rows behind it.
func (f *fixture) numbersHaveTheirRows(a activity.Account) {
	check := func(what account.Activity, counted Summary) {
		Equal(f.t, uint64(len(all(a.LatestSessions(ctx, what, account.End)))), counted.Sessions, "the sessions for "+asJSON(what))
		if what.Model == "" {
			calls := all(a.LatestCalls(ctx, CallFilter{Selection: what.Selection}, account.End))
			Equal(f.t, uint64(len(calls)), counted.ToolCalls, "the calls for "+asJSON(what))
		}
	}
	for _, s := range wholeDays {
		if s.Since.IsZero() {
			s.Since = inJune(1)
		}
		summaryBy := func(by string) []Summary { return Must(a.Summary(ctx, SummaryOptions{Selection: s, By: by})) }
		check(account.Activity{Selection: s}, summaryBy("")[0])
		for _, row := range summaryBy("model") {
			check(account.Activity{Selection: s, Model: row.Model}, row)
		}
		for _, row := range summaryBy("client") {
			narrower := s
			narrower.Client = row.Client
			check(account.Activity{Selection: narrower}, row)
		}
		for _, row := range summaryBy("day") {
			narrower := s
			narrower.Since = Must(time.Parse(time.DateOnly, row.Day))
			narrower.Until = narrower.Since.AddDate(0, 0, 1)
			check(account.Activity{Selection: narrower}, row)
		}
		for _, row := range summaryBy("person") {
			if row.Person != "" && (s.Person == "" || s.Own) {
				narrower := s
				narrower.Person, narrower.Own = row.Person, true
				check(account.Activity{Selection: narrower}, row)
			}
		}
	}
}

// consoleAgreesWithEvidence compares what the console reads, from the index and from an export, with the export's plain listings.
func (f *fixture) consoleAgreesWithEvidence() {
	records := Must(operator.OpenTenant(ctx, f.as(host), operator.OpenOptions{}))
	defer records.Close()
	fromEvidence := Must(records.Account(ctx))
	defer fromEvidence.Close()
	plainFindings := func(filter FindingFilter) []Finding {
		list := Must(fromEvidence.NewFindings(filter))
		OK(f.t, fromEvidence.AddFindings(ctx, list))
		return list.Finish(fromEvidence.AsOf())
	}
	for _, a := range []activity.Account{fromEvidence, index.Of(f.as(host))} {
		f.latestCallsAgree(fromEvidence, a)
		f.latestFindingsAgree(plainFindings, a)
		f.latestSessionsAgree(fromEvidence, a)
		f.storiesAgree(fromEvidence, a)
		f.numbersHaveTheirRows(a)
		for _, s := range wholeDays {
			want := asJSON(Must(fromEvidence.Pile.Coverage(ctx, s, fromEvidence.AsOf())))
			Equal(f.t, asJSON(Must(a.Coverage(ctx, s))), want, "the coverage "+asJSON(s))
			for _, by := range account.Groupings {
				opts := SummaryOptions{Selection: s, By: by}
				Equal(f.t, asJSON(Must(a.Summary(ctx, opts))), asJSON(Must(fromEvidence.Pile.Summary(ctx, opts))), "the summary "+asJSON(opts))
			}
		}
	}
}

func TestTheConsoleReadsTheAccountOfTheEvidence(t *testing.T) {
	NotQuick(t, "pages through every listing from every position")
	t.Parallel()
	for seed := range uint64(2) {
		f := newTeller(t)
		random := rand.New(rand.NewPCG(seed, 25))
		told, _ := someStories(random, 8)
		told = append(told, incidents(random, 12)...)
		random.Shuffle(len(told), func(i, j int) { told[i], told[j] = told[j], told[i] })
		f.tell(told[:len(told)/2])
		f.consoleAgreesWithEvidence()

		f.tell(told[len(told)/2:])
		findings := Must(f.Findings(ctx, "acme", FindingFilter{}))
		Equal(t, len(findings) > 20, true, "there are over 20 findings")
		Equal(t, len(Must(f.Findings(ctx, "acme", FindingFilter{Rule: "tool-changed"}))) > 2, true, "over two tools have changed")
		for i := 0; i < len(findings); i += 2 {
			Must(f.Review(ctx, "acme", findings[i].ID, ReviewOptions{Note: "fine"}))
		}
		f.consoleAgreesWithEvidence()

		Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}}))
		f.consoleAgreesWithEvidence()
	}
}

func TestASummaryOfWeeksIsThatOfTheirDeeds(t *testing.T) {
	t.Parallel()
	f, random := newFixture(t), rand.New(rand.NewPCG(9, 10))
	someTime := func() time.Time { return inJune(1).Add(time.Duration(random.IntN(30*4)) * 6 * time.Hour) }
	for session := range 30 {
		var steps []Step
		at := someTime()
		for range 1 + random.IntN(4) {
			at = at.Add(time.Duration(random.IntN(3)) * 30 * time.Hour)
			steps = append(steps, Step{Kind: ToolCall, Name: "a", User: fmt.Sprint("p", random.IntN(2)), Time: at})
		}
		f.sealedRun(RunOptions{Session: fmt.Sprint("s", session)}, steps...)
	}
	records := Must(operator.OpenTenant(ctx, f.as(host), operator.OpenOptions{}))
	defer records.Close()
	deeds := Must(records.Account(ctx))
	defer deeds.Close()
	for range 40 {
		ends := []time.Time{{}, someTime(), someTime(), someTime().Truncate(24 * time.Hour)}
		s := Selection{Since: ends[random.IntN(len(ends))], Until: ends[random.IntN(len(ends))]}
		for _, opts := range []SummaryOptions{{Selection: s, By: "person"}, {Selection: Selection{Person: "p1", Since: s.Since, Until: s.Until}}} {
			Equal(t, asJSON(Must(f.Summary(ctx, "acme", opts))), asJSON(Must(deeds.Pile.Summary(ctx, opts))), "the summary "+asJSON(opts))
		}
	}
}

func TestTheConsoleReadsALedgerThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	f := newTeller(t)
	f.tell(incidents(rand.New(rand.NewPCG(1, 2)), 2))
	mend := f.failInserts("deedlog_account_sessions")
	defer mend()
	f.consoleAgreesWithEvidence()
	Equal(t, f.accountRows("sessions"), 0, "the sessions in the index")

	x := index.Of(f.as(host))
	before := Must(x.Revision(ctx, "incident-0"))
	f.sealedRun(RunOptions{Session: "incident-0"}, said("more"))
	Equal(t, Must(x.Revision(ctx, "incident-0")) != before, true, "the revision has changed")
}

func TestOwnLeavesOutWhatAPersonOnlyApprovedOrHadDone(t *testing.T) {
	t.Parallel()
	f := newTeller(t)
	push := func(sender, session, user string) stories.Told {
		step := shellCall(sender+" as "+user, "git push -f", inJune(2))
		step.User = user
		return stories.Told{Sender: sender, Source: "sdk", Session: session, Step: step}
	}
	approval := Step{Kind: Approval, CallID: "bo as bo", Status: "approved", User: "ana", Time: inJune(2)}
	f.tell([]stories.Told{
		push("ana", "shared", "ana"), push("bo", "shared", "ana"), push(stories.Host, "imported", "ana"), push("relay", "relayed", "ana"),
		push("bo", "approved", "bo"), {Sender: "ana", Source: "sdk", Session: "approved", Step: approval},
	})
	Must(f.MarkRelay(ctx, "acme", f.tokens["relay"].ID))

	x := index.Of(f.as(host))
	for s, want := range map[Selection]int{{Person: "Ana"}: 5, {Person: "Ana", Own: true}: 3} {
		calls := all(x.LatestCalls(ctx, CallFilter{Selection: s}, account.End))
		Equal(t, len(calls), want, "the calls for "+asJSON(s))
		Equal(t, Must(x.Summary(ctx, SummaryOptions{Selection: s}))[0].ToolCalls, uint64(want), "the count for "+asJSON(s))
		if s.Own {
			Equal(t, len(Must(x.Findings(ctx, FindingFilter{Selection: s}))), want, "the findings for "+asJSON(s))
			Equal(t, len(all(x.LatestSessions(ctx, account.Activity{Selection: s}, account.End))), want, "the sessions for "+asJSON(s))
			Equal(t, slices.ContainsFunc(calls, func(c Call) bool { return c.Person != "ana" }), false, "another's call is listed")
		}
	}
}

func TestASessionWhoseStepsAreAllErasedIsListed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "s"}, Step{Kind: ToolCall, User: "ana"})
	Must(f.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}}))
	listed := all(index.Of(f.as(host)).LatestSessions(ctx, account.Activity{}, account.End))
	Equal(t, len(listed), 1, "the sessions")
	Equal(t, fmt.Sprint(listed[0].ID, " ", listed[0].Erased), "s map[tool_call:1]", "the session")
}

func TestAStoryIsKeptUntilItsRevisionChanges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	run := Must(f.OpenRun(ctx, "acme", RunOptions{Session: "s"}))
	seq := Must(run.Add(ctx, Step{Kind: ToolCall, Name: "secret_tool", User: "ana"}))[0].Seq
	other := f.open()
	defer other.Close()
	look := func() (string, *account.Account, string) {
		x := index.Of(f.as(host))
		story := Must(x.Story(ctx, "s", TimelineOptions{}))
		rows := asJSON(story.Rows)
		clear(story.Rows) // which are the caller's own
		return Must(x.Revision(ctx, "s")), story.Account, rows
	}

	revision, kept, rows := look()
	f.sealedRun(RunOptions{Session: "another"}, said("hello"))
	sameRevision, same, sameRows := look()
	Equal(t, sameRevision+sameRows, revision+rows, "the revision and the rows after another session's steps")
	Equal(t, same, kept, "the account")
	Equal(t, Must(index.Of(f.as(host)).AccountAround(ctx, seq)), kept, "the account around the step")

	inTrace := Step{Kind: ToolCall, Name: "traced_tool", Attrs: map[string]any{"conversation": "s"}}
	for _, c := range []struct {
		what   string
		change func()
		shows  string
	}{
		{"a step", func() { Must(run.Add(ctx, Step{Kind: ToolCall, Name: "next_tool"})) }, "next_tool"},
		{"a seal", func() { Must(run.Seal(ctx, "")) }, "next_tool"},
		{"a new part", func() { f.sealedRun(RunOptions{Session: "trace", Source: "otlp"}, inTrace) }, "traced_tool"},
		{"a transition", func() { Must(f.Transition(ctx, "acme", Change{Session: "s", Event: SessionCreated})) }, "created"},
		{"another process's erasure", func() { Must(other.Erase(ctx, "acme", EraseOptions{Scope: Scope{Person: "ana"}})) }, "erased"},
	} {
		c.change()
		before := revision
		revision, _, rows = look()
		Equal(t, revision != before, true, "the revision has changed after "+c.what)
		Has(t, rows, c.shows)
	}
	Equal(t, Mentions(rows, "secret_tool"), false, "the story has what was erased")
}

func TestAListingBackwardsHasTheCallsOfASessionThatGrowsMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const sessions = 40 // which are more than a page of blocks
	callAt := func(minute int) Step {
		return Step{Kind: ToolCall, Name: "a", Time: inJune(2).Add(time.Duration(minute) * time.Minute)}
	}
	for i := range sessions {
		f.sealedRun(RunOptions{Session: fmt.Sprint("s", i)}, callAt(i))
	}
	x := index.Of(f.as(host))
	var listed []Call
	for c, err := range x.LatestCalls(ctx, CallFilter{}, account.End) {
		if listed = append(listed, Must(c, err)); len(listed) == 1 {
			f.sealedRun(RunOptions{Session: "s3"}, callAt(50))
			OK(t, x.Update(ctx))
		}
	}
	Equal(t, len(listed), sessions, "the calls")
	Equal(t, slices.IsSortedFunc(listed, func(a, b Call) int { return b.Time.Compare(a.Time) }), true, "they are in order")
}

func TestARareCombinationOfCommonTerms(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var steps []Step
	for hour := range 300 {
		step := Step{Kind: ToolCall, Name: fmt.Sprint("tool", hour%7), User: fmt.Sprint("p", hour%5), Time: inJune(2).Add(time.Duration(hour) * time.Hour)}
		steps = append(steps, step)
	}
	f.sealedRun(RunOptions{Session: "s"}, steps...)
	x := index.Of(f.as(host))
	filter := CallFilter{Tool: "tool3", Selection: Selection{Person: "p1", Client: "sdk", Session: "s"}}
	want := slices.DeleteFunc(all(x.Calls(ctx, CallFilter{})), func(c Call) bool { return c.Tool != "tool3" || c.Person != "p1" })
	Equal(t, len(want), 8, "the calls that have both")
	Equal(t, asJSON(all(x.Calls(ctx, filter))), asJSON(want), "the calls")
	Equal(t, asJSON(all(x.LatestCalls(ctx, filter, account.End))), asJSON(reversed(want)), "the calls from the latest")
}

func TestASessionThatIsMentionedLongBeforeItsOwnSteps(t *testing.T) {
	NotQuick(t, "records 50,000 events")
	t.Parallel()
	f := newFixture(t)
	f.sealedRun(RunOptions{Session: "trace", Source: "otlp"}, Step{Kind: ToolCall, Name: "a", Attrs: map[string]any{"conversation": "s"}})
	for range 50 { // so that the index comes to the two in different rounds
		f.append("acme", 1000)
	}
	f.sealedRun(RunOptions{Session: "s"}, Step{Kind: ToolCall, Name: "b"})
	Equal(t, len(all(f.Calls(ctx, "acme", CallFilter{}))), 2, "the calls")
}

func TestAnIndexOfOtherRulesIsBuiltAnew(t *testing.T) {
	t.Parallel()
	f := newTeller(t)
	f.tell(incidents(rand.New(rand.NewPCG(3, 4)), 30))
	want := asJSON(all(f.Calls(ctx, "acme", CallFilter{})))
	terms := f.accountRows("terms")
	Equal(t, terms > 2000, true, "the terms take several commits to delete")
	f.closed(func() { OK(t, f.sql(`UPDATE deedlog_account_state SET rules = 'older'`)) })
	OK(t, f.sql(`UPDATE deedlog_account_blocks SET body = terms`))
	Equal(t, asJSON(all(f.Calls(ctx, "acme", CallFilter{}))), want, "the calls")
	Equal(t, f.accountRows("terms"), terms, "the terms")
}
