package forward

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/ledger/erase"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestANewSinkBeginsWithTheNextEventOfEveryTenant(t *testing.T) {
	f := newFixture(t)
	f.hook(read("c1", "/old"))
	c := f.start(Webhook(f.endpoint()))
	f.hook(read("c2", "/new"))
	f.record("later", "sdk", "s", read("c1", "/first"))
	events := c.sends("Read Read /new: Unknown; Read Read /first: Unknown")
	Equal(t, events[0].Metadata.TenantUID+" "+events[1].Metadata.TenantUID, "acme later", "the tenants")

	f.config.History = true
	c = f.start(Webhook(f.endpoint()))
	c.sends("") // since it is no longer new
	OK(t, f.ledger.Store.ForgetSink(t.Context(), "webhook"))
	c.sends("Read Read /old: Unknown; Read Read /new: Unknown; Read Read /first: Unknown")
}

func TestTheLowestCursor(t *testing.T) {
	f := newFixture(t)
	lowest := func(tenant string) string {
		sink, upTo, err := f.ledger.Store.LowestCursor(t.Context(), tenant)
		OK(t, err)
		return fmt.Sprint(sink, " ", upTo)
	}
	first := f.hook(read("c1", "/a"))
	Equal(t, lowest("acme"), " 0", "the cursor with no sink")
	f.start(Slack(f.endpoint(), record.SeverityHigh))
	webhook := f.start(Webhook(f.endpoint()))
	Has(t, f.log.String(), "does not forward to a sink that has a cursor")
	second := f.hook(read("c2", "/b"))
	webhook.catchUp()
	Equal(t, lowest("acme"), fmt.Sprint("slack ", first), "the lowest cursor")
	Equal(t, lowest("later"), "slack 0", "the cursor of a tenant that is new")
	OK(t, f.ledger.Store.ForgetSink(t.Context(), "slack"))
	Equal(t, lowest("acme"), fmt.Sprint("webhook ", second), "the cursor that is left")
}

func TestASinkThatFailsLosesNothingAndLeaksNothing(t *testing.T) {
	for _, status := range []int{307, 400, 401, 403, 404, 413, 429, 500, 503} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			f := newFixture(t)
			c := f.start(Webhook(f.endpoint()))
			f.hook(reads(2)...)
			f.answers(func(w http.ResponseWriter, _ string) bool {
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, secret, status)
				return true
			})
			c.sends("")
			Equal(t, c.metric("failures_total")+" "+c.metric("refused_total")+" "+c.metric("lag_events"), "1 0 3", "the metrics")
			Has(t, f.log.String(), fmt.Sprint("it answered ", status))
			Equal(t, strings.Contains(f.log.String(), secret), false, "whether the log has the secret")

			f.answers(nil)
			f.pass(longestPause)
			c.sends("Read Read /srv/app/file-0: Unknown; Read Read /srv/app/file-1: Unknown")
			Equal(t, c.metric("delivered_total")+" "+c.metric("lag_events")+" "+c.metric("lag_seconds"), "2 0 0", "the metrics")
			for _, r := range f.requests {
				Equal(t, r.URL.Path, "/"+secret, "the path of a request")
			}
		})
	}
}

func TestASinkThatCannotBeReachedIsTriedLessAndLessOften(t *testing.T) {
	f := newFixture(t)
	f.config.Interval = 20 * time.Second
	c := f.start(Webhook(f.endpoint()))
	f.service.Close()
	f.hook(reads(1)...)
	for _, want := range []string{"20s", "40s", "1m0s", "1m0s"} {
		f.log.Reset()
		c.catchUp()
		Has(t, f.log.String(), "in="+want+` error="it cannot be reached`)
		Equal(t, strings.Contains(f.log.String(), secret), false, "whether the log has the secret")
		f.pass(longestPause)
	}
}

func TestEveryServerWaitsAsLongAsTheSinkAsks(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	f.hook(reads(1)...)
	f.answers(func(w http.ResponseWriter, _ string) bool {
		w.Header().Set("Retry-After", "3000")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	c.sends("")
	f.answers(nil)
	f.pass(30 * time.Minute)
	c.sends("")
	f.start(Webhook(f.endpoint())).sends("")
	f.pass(30 * time.Minute)
	c.sends("Read Read /srv/app/file-0: Unknown")
}

func TestTheFormsOfRetryAfter(t *testing.T) {
	waitFor := func(text string) time.Duration {
		return retryAfterIn(outbound.Reply{Header: http.Header{"Retry-After": {text}}})
	}
	for text, want := range map[string]time.Duration{
		"7": 7 * time.Second, "": 0, "-1": 0, "soon": 0, "4000000000": time.Hour,
		"Wed, 21 Oct 2015 07:28:00 GMT": 0, time.Now().AddDate(1, 0, 0).UTC().Format(http.TimeFormat): time.Hour,
	} {
		Equal(t, waitFor(text), want, "the wait for "+text)
	}
}

func TestASinkThatTakesOneRequestAtATimeGetsEachEventOnce(t *testing.T) {
	f := newFixture(t)
	sink := Webhook(f.endpoint())
	sink.mostParcels = 4
	f.start(sink)
	f.hook(reads(10)...)
	isBusy := true
	f.answers(func(w http.ResponseWriter, _ string) bool {
		isBusy = !isBusy
		if isBusy {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return isBusy
	})
	for range 3 {
		f.start(sink).catchUp() // a new process, which knows only the cursor
	}
	events := f.events()
	Equal(t, fmt.Sprint(len(events), len(timesSent(events))), "10 10", "the events and their uids")
}

func TestAfterACrashOnlyTheLastRequestIsRepeatedWithTheSameUIDs(t *testing.T) {
	f := newFixture(t)
	sink := Webhook(f.endpoint())
	sink.mostParcels = 2
	doomed := f.open()
	c := f.startOn(doomed, sink)
	f.hook(reads(5)...)
	f.answers(func(_ http.ResponseWriter, body string) bool {
		if strings.Contains(body, "file-2") {
			_ = doomed.Close() // the sink takes the request, and the cursor is never saved
		}
		return false
	})
	c.catchUp()
	f.answers(nil)
	f.hook(read("later", "/later"))
	f.pass(claimTime)
	f.start(sink).catchUp()

	events := f.events()
	times := timesSent(events)
	var got []string
	for _, e := range events {
		got = append(got, fmt.Sprint(e.File.Name, " ", times[e.Metadata.UID]))
	}
	Equal(t, strings.Join(got, ", "), "file-0 1, file-1 1, file-2 2, file-3 2, file-2 2, file-3 2, file-4 1, later 1", "how often each was sent")
}

func TestAServerThatStopsLeavesNoClaim(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	f.hook(reads(1)...)
	ctx, stop := context.WithCancel(t.Context())
	f.answers(func(w http.ResponseWriter, _ string) bool {
		stop()
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	c.run(ctx)
	f.answers(nil)
	f.start(Webhook(f.endpoint())).sends("Read Read /srv/app/file-0: Unknown")
}

func TestARecordThatIsRefusedGetsANoticeAndHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	first := f.hook(reads(9)...)
	f.refuses(http.StatusForbidden, "file-4")
	c.catchUp()
	events := f.events()
	Equal(t, fmt.Sprint(len(events), len(timesSent(events))), "9 9", "the events and their uids")
	notice := events[4]
	Equal(t, notice.ActivityName, "Refused", "the fifth event's activity")
	Equal(t, notice.Unmapped.Seq, first+4, "the notice's seq")
	Equal(t, c.metric("delivered_total")+" "+c.metric("refused_total")+" "+c.metric("failures_total"), "8 1 0", "the metrics")
	Has(t, f.log.String(), fmt.Sprintf("tenant=acme seq=%d", first+4))
}

func TestASinkThatStopsRefusingJustBeforeTheNoticeGetsTheRecord(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	f.hook(read("c1", "/a"))
	isBack := false
	f.answers(func(w http.ResponseWriter, body string) bool {
		isBack = isBack || strings.Contains(body, `"Refused"`)
		if !isBack {
			w.WriteHeader(http.StatusForbidden)
		}
		return !isBack
	})
	c.catchUp()
	Has(t, outline(f.events()), "Read Read /a")
	Equal(t, c.metric("delivered_total")+" "+c.metric("refused_total"), "1 0", "the metrics")
}

func TestARecordIsNotGivenUpForAFaultThatTheSinkNamesAsItsOwn(t *testing.T) {
	f := newFixture(t)
	f.reply = `{"text":"Success","code":0}`
	c := f.start(Splunk(f.endpoint(), secret))
	f.hook(read("c1", "/a"))
	// Of the nodes behind one address, the one that lacks the token happens to get each request with the record.
	f.answers(func(w http.ResponseWriter, body string) bool {
		hasRecord := strings.Contains(body, "Read /a")
		if hasRecord {
			http.Error(w, `{"text":"Invalid token","code":4}`, http.StatusForbidden)
		}
		return hasRecord
	})
	c.catchUp()
	f.answers(nil)
	f.pass(longestPause)
	c.catchUp()
	Has(t, strings.Join(f.take(), ""), "Read /a")
	Equal(t, c.metric("refused_total"), "0", "the number refused")
}

func TestATenantOnWhichASinkKeepsFailingHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	f.hook(read("c1", "/disliked"))
	f.record("zeta", "sdk", "s", read("c1", "/plain"))
	f.refuses(http.StatusNotAcceptable, "disliked")
	c.sends("")
	f.pass(longestPause)
	c.sends("Read Read /plain: Unknown")
	f.answers(nil)
	f.pass(longestPause)
	c.sends("Read Read /disliked: Unknown")
}

func TestWhatIsErasedWhileASinkIsDownIsNotSent(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	f.record("acme", "claude-hook", "private", shell("c1", "rm -rf diary"))
	f.hook(read("c1", "/kept"))
	f.refuses(http.StatusServiceUnavailable, "")
	c.sends("")
	Must(erase.Erase(t.Context(), f.tenant("acme"), record.EraseOptions{Scope: record.Scope{Session: "private"}, Reason: "asked"}))
	f.answers(nil)
	f.pass(longestPause)
	c.sends("Read Read /kept: Unknown")
}

func TestNoWriterAndNoOtherServerGoesByARequestThatHangs(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	other := f.startOn(f.open(), Webhook(f.endpoint()))
	f.hook(read("c1", "/a"))
	hangs, ends := make(chan struct{}), make(chan struct{})
	hangOnce := sync.OnceFunc(func() {
		close(hangs)
		<-ends
	})
	f.answers(func(http.ResponseWriter, string) bool {
		hangOnce()
		return false
	})
	var sending sync.WaitGroup
	sending.Go(c.catchUp)
	<-hangs
	f.hook(read("c2", "/b"))
	other.catchUp()
	close(ends)
	sending.Wait()
	other.sends("Read Read /a: Unknown; Read Read /b: Unknown")
}

func TestServersOnOnePostgreSQLSendEachEventOnce(t *testing.T) {
	t.Parallel()
	f := fixtureIn(t, SharedPostgres(t).Empty())
	sink := Webhook(f.endpoint())
	sink.mostParcels = 3
	servers := []testCourier{f.start(sink), f.startOn(f.open(), sink), f.startOn(f.open(), sink)}
	for i := range 5 {
		f.record(fmt.Sprint("tenant-", i%2), "sdk", fmt.Sprint("s", i), reads(10)...)
		var rounds sync.WaitGroup
		for _, c := range servers {
			rounds.Go(c.catchUp)
		}
		rounds.Wait()
	}
	events := f.events()
	Equal(t, fmt.Sprint(len(events), len(timesSent(events))), "50 50", "the events and their uids")
	Equal(t, strings.Contains(f.log.String(), "ERROR"), false, "whether the log has an error")
	_, upTo, err := f.ledger.Store.LowestCursor(t.Context(), "tenant-1")
	Equal(t, Must(upTo, err), Must(f.tenant("tenant-1").Size(t.Context())), "the lowest cursor")
}

func TestABacklogIsSentWindowByWindow(t *testing.T) {
	f := newFixture(t)
	c := f.start(Webhook(f.endpoint()))
	f.hook(shell("c1", "make"))
	filler := make([]record.Event, windowEvents)
	for i := range filler {
		filler[i] = record.Event{Actor: "cron", ActorKind: "system", Action: "tick"}
	}
	Must(f.tenant("acme").Append(t.Context(), filler...))
	f.hook(result("c1", "ok"))
	events := c.sends("Launch Bash make: Unknown; Terminate Bash make: Success")
	Equal(t, events[0].Metadata.Sequence, windowEvents, "the end of the first window")
}
