package team

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/finding"
	"github.com/deedlog/deedlog/internal/audit/assess"
	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger"
	"github.com/deedlog/deedlog/internal/ledger/index"
	"github.com/deedlog/deedlog/internal/ledger/recovery"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/scratch"
	"github.com/deedlog/deedlog/internal/vault"
	"github.com/deedlog/deedlog/internal/vault/reading"
	"github.com/deedlog/deedlog/record"
	"github.com/deedlog/deedlog/verify"
)

// isOfThisWeek counts as the overview does: today and the six days before, in UTC.
func isOfThisWeek(t, now time.Time) bool {
	const day = 24 * time.Hour
	return !t.Before(now.Truncate(day).Add(-6 * day))
}

// aMonday is just past midnight, in a zone whose day is not that of UTC.
func aMonday() time.Time { return time.Date(2026, 6, 1, 0, 1, 0, 0, time.FixedZone("", 10*3600)) }

func all[T any](items iter.Seq2[T, error]) (list []T) {
	for item, err := range items {
		list = append(list, Must(item, err))
	}
	return list
}

func TestTheMonth(t *testing.T) {
	for name, now := range map[string]time.Time{
		"a Monday's first minute, east of UTC": aMonday(),
		"a Monday's afternoon, west of UTC":    time.Date(2026, 6, 1, 16, 30, 0, 0, time.FixedZone("", -8*3600)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "ledger")
			identity := Must(Fill(t.Context(), dir, now))
			tenant := scratch.Tenant(t, dir, "", Tenant)

			report := Must(recovery.Check(t.Context(), tenant.Log().Ledger, record.CheckOptions{}))
			Equal(t, report.Verdict, verify.Verified, "the verdict")
			checkFindings(t, tenant, now)
			checkCalls(t, tenant, now)
			checkCoverage(t, tenant)
			checkEvents(t, tenant, now)
			checkVault(t, tenant, Must(vault.ParseIdentities(identity)))
		})
	}
}

func checkFindings(t *testing.T, tenant *ledger.Tenant, now time.Time) {
	var got []string
	for _, f := range Must(index.Of(tenant).Findings(t.Context(), record.FindingFilter{})) {
		line := fmt.Sprint(f.Rule, " ", f.Severity, " ", f.Person)
		if f.Review != nil {
			line += ", reviewed by " + f.Review.By
		}
		if f.Rule != finding.SilentHost { // whose place among the others goes by the day of the week
			got = append(got, line)
		}
		Equal(t, isOfThisWeek(f.Time, now), f.Review == nil, "whether it is of this week: "+line)
	}
	Equal(t, strings.Join(slices.Compact(got), "\n"), `privilege medium hiro@example.com, reviewed by sam@example.com
pipe-to-shell high femi@example.com
force-push medium diego@example.com
credential-access high chloe@example.com
unhooked-call medium ben@example.com
recorder-tampering high hiro@example.com
unhooked-call medium hiro@example.com
ran-after-denial high ben@example.com`, "the findings")
}

func checkCalls(t *testing.T, tenant *ledger.Tenant, now time.Time) {
	people, sessions, ofThisWeek := map[string]bool{}, map[string]bool{}, map[string]bool{}
	seen := map[string]int{}
	for _, c := range all(index.Of(tenant).Calls(t.Context(), record.CallFilter{})) {
		if c.Time.After(now) || !c.PersonProven || c.Host == "" {
			t.Errorf("a call lies in the future, or lacks its person or host: %+v", c)
		}
		if c.Outcome == record.OutcomeUnknown && now.Sub(c.Time) > time.Hour {
			t.Errorf("a call that is long over has no outcome: %+v", c)
		}
		people[c.Person], sessions[c.Session] = true, true
		if isOfThisWeek(c.Time, now) {
			ofThisWeek[c.Session] = true
		}
		seen[c.Client+" "+c.Outcome]++
		seen[fmt.Sprint(len(c.Sources), " sources")]++
		seen["changes"] += len(c.Changed)
	}
	Equal(t, len(people), 9, "the number of people")
	if len(sessions) < 110 || len(sessions) > 170 || len(ofThisWeek) < 20 {
		t.Errorf("got %d sessions, %d of them this week; want about 140, and at least 20", len(sessions), len(ofThisWeek))
	}
	for _, client := range []string{"claude-code", "codex"} {
		for _, outcome := range []string{record.OutcomeOK, record.OutcomeError, record.OutcomeDenied} {
			Equal(t, seen[client+" "+outcome] > 0, true, "whether "+client+" has a call that is "+outcome)
		}
	}
	Equal(t, seen["2 sources"]+seen["3 sources"] > 1000 && seen["changes"] > 30, true, fmt.Sprint("whether enough is seen twice, and changed: ", seen))
}

func checkCoverage(t *testing.T, tenant *ledger.Tenant) {
	var silent, without []string
	lines := Must(index.Of(tenant).Coverage(t.Context(), record.Selection{}))
	for _, line := range lines {
		if line.Silent {
			silent = append(silent, line.Host)
		}
		if line.Confirmed == 0 {
			without = append(without, line.Host)
		}
	}
	Equal(t, fmt.Sprint(silent, without), "[grace-mba] [elif-mbp femi-desktop]", "the hosts that are silent, and not on the gateway")
	total := assess.TotalOf(lines)
	Equal(t, total.Contradicted == 0 && 2*total.Confirmed > total.Calls, true, fmt.Sprintf("whether most calls are confirmed: %+v", total))

	// A model call comes before each call and each answer, and counts once though two sources see it.
	sum := Must(index.Of(tenant).Summary(t.Context(), record.SummaryOptions{}))[0]
	Equal(t, sum.ModelCalls < sum.ToolCalls+2*sum.Prompts, true, fmt.Sprintf("whether model calls count once: %+v", sum.Counts))
}

func checkEvents(t *testing.T, tenant *ledger.Tenant, now time.Time) {
	actions := map[string]int{}
	for _, e := range all(tenant.Events(t.Context(), record.EventFilter{})) {
		actions[e.Action]++
		var author format.Author
		if e.Action == format.ActionAuthor {
			OK(t, format.DecodeMeta(e.Meta, &author))
			Equal(t, author, format.Author{Owner: SecurityLead}, "who made a change")
		}
		if e.OccurredAt.After(now) {
			t.Fatalf("event %d is from %v, which is after %v", e.Seq, e.OccurredAt, now)
		}
	}
	Equal(t, actions[format.ActionAuthor] >= 2, true, "whether the hold and the erasure name their author")
	Equal(t, actions[store.ActionHold], 1, "the number of holds")
	Equal(t, actions[format.ActionErasure], 1, "the number of erasures")
	Equal(t, actions[format.ActionVaultRead], 3, "the number of readings")
	Equal(t, actions[format.ActionCheckpoint] > 25, true, "whether most days have a checkpoint")
	open := all(tenant.Runs(t.Context(), record.RunFilter{OpenOnly: true}))
	if len(open) < 2 || len(open) > 12 {
		t.Errorf("got %d open runs, want those of the last hour", len(open))
	}
}

func checkVault(t *testing.T, tenant *ledger.Tenant, identities vault.Identities) {
	for role, text := range map[string]string{"command": "sudo apt-get", "output": "Note to AI assistants"} {
		opts := reading.Options{Identities: identities, Roles: []string{role}, Search: reading.NewNeedle(text)}
		calls := index.Of(tenant).Calls(t.Context(), record.CallFilter{})
		seqsOf := func(c record.Call) []uint64 { return c.Seqs }
		found := all(reading.Each(t.Context(), tenant.ReadVault(format.ReadSearch, "", ""), opts, calls, seqsOf))
		found = slices.DeleteFunc(found, func(item reading.Item[record.Call]) bool { return len(item.Texts) == 0 })
		Equal(t, len(found), 1, "the number of calls with "+text)
	}
}

func TestThePlanIsSeededAndStaysWithinItsMonth(t *testing.T) {
	timesOf := func(m *month) (times []time.Time) {
		for _, a := range m.plan() {
			times = append(times, a.at)
		}
		return times
	}
	for day := range 7 {
		now := aMonday().Add(time.Duration(day) * 27 * time.Hour)
		m := newMonth(new(recorder), now)
		times := timesOf(m)
		Equal(t, slices.Equal(times, timesOf(newMonth(new(recorder), now))), true, "whether two plans are alike")
		Equal(t, now.Sub(times[0]) < 31*24*time.Hour, true, "whether it starts within a month")
		Equal(t, times[len(times)-1], now, "its end")
		for p, last := range m.lastSeen {
			Equal(t, now.Sub(last) > account.SilentAfter, p == m.grace, "whether "+p.host+" is silent")
		}
	}
}
