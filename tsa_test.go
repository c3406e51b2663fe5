package deedlog

import (
	"bytes"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/ledger/store"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/verify"
)

func (f *fixture) pass(d time.Duration) { f.clock.Add(int64(d)) }

func (f *fixture) newTSA(t *testing.T) (TSA, *services.Authority) {
	a := services.NewAuthority()
	return TSA{URL: a.Serve(t, func() time.Time { return time.Unix(0, f.clock.Load()) }), Root: a.Root}, a
}

func (f *fixture) anchor(to Service) *Anchored {
	f.t.Helper()
	a, err := f.Anchor(ctx, "acme", to, AnchorOptions{})
	OK(f.t, err)
	return a
}

// falseAnchor records what Anchor would refuse, as whoever holds the keys can.
func (f *fixture) falseAnchor(token func(note []byte) []byte) {
	note := f.checkpoint("acme")
	OK(f.t, f.engine.Log("acme").Write(ctx, func(tx *store.Tx) error {
		response := token(note)
		// The token follows the response's header and its status.
		evidence := format.TimestampEvidence{Token: response[4+2+response[5]:]}
		tx.Append(store.Draft{Subject: format.Upkeep(format.ActionAnchor), Meta: format.Encode(format.ProvenAnchor{
			Anchor: format.Anchor{Checkpoint: string(note), Type: format.AnchorTimestamp, Evidence: format.Encode(evidence)},
			Proof:  Must(tx.Consistency(Must(format.ParseNote(string(note))).Checkpoint)),
		})})
		return nil
	}))
}

func timing(r *verify.Report) string {
	g := r.Ranges["acme"]
	if g.Timed == nil {
		return fmt.Sprint(r.Claims.Time, " ", g.TimedToSeq, " ", g.TimeDoubt)
	}
	return fmt.Sprint(r.Claims.Time, " to ", g.TimedToSeq, " at ", g.Timed.At[5:16], " waited ", time.Duration(g.Timed.LongestWaitSeconds)*time.Second)
}

func TestTimestampsProveTime(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	authority, _ := f.newTSA(t)
	run := f.sealedRun(RunOptions{}, said("hello"))
	Equal(t, timing(f.read(Must(run.Capsule(ctx, CapsuleOptions{})).File, verify.Options{})), "not-established 0 ", "before any")
	without := Must(f.Trust(ctx))
	f.pass(10 * time.Minute)
	first := f.anchor(authority)
	Equal(t, fmt.Sprint(first.Size, first.Seq, first.TrustChanged), "3 5 true", "the anchor")
	r := f.verified(ExportOptions{})
	Equal(t, timing(r), "proven to 3 at 06-02T00:10 waited 10m0s", "an archive")
	Equal(t, fmt.Sprint(r.Ranges["acme"].Timed.Authorities), "[CN=Test TSA]", "the authority")

	// The wait of the ledger's own upkeep, here three hours, is not counted.
	f.pass(160 * time.Minute)
	f.append("acme", 1)
	f.pass(20 * time.Minute)
	f.append("acme", 1)
	Equal(t, timing(f.verified(ExportOptions{})), "proven to 3 at 06-02T00:10 waited 10m0s", "with events that are not timed")
	Equal(t, f.anchor(authority).TrustChanged, false, "a second change of the trust file")
	Equal(t, timing(f.verified(ExportOptions{})), "proven to 8 at 06-02T03:10 waited 20m0s", "two anchors")
	Equal(t, timing(f.verified(ExportOptions{FromSeq: 8})), "proven to 8 at 06-02T03:10 waited 0s", "from the middle")
	Equal(t, timing(f.verified(ExportOptions{FromSeq: 9})), "not-established 0 ", "after what is timed")
	Equal(t, timing(f.verified(ExportOptions{ToSeq: 2})), "proven to 2 at 06-02T00:10 waited 10m0s", "before the anchor's event")

	capsule := Must(run.Capsule(ctx, CapsuleOptions{})).File
	Equal(t, timing(f.read(capsule, verify.Options{})), "proven to 3 at 06-02T00:10 waited 10m0s", "a capsule alone")
	Equal(t, timing(f.read(Must(f.ProveEvent(ctx, "acme", 7, ProveOptions{})).File, verify.Options{})), "proven to 7 at 06-02T03:10 waited 20m0s", "one event")
	r = f.read(capsule, verify.Options{Trust: without})
	Equal(t, fmt.Sprint(verdict(r), " ", r.Event.UncheckedAnchors, " ", timing(r)), "verified 1 not-established 0 ", "with no root")
	Equal(t, timing(f.read(capsule, verify.Options{Period: "2026"})), "not-established 0 ", "in a report that is not verified")

	f.append("other", 1)
	Equal(t, f.verified(ExportOptions{}).Claims.Time, verify.Unproven, "with a tenant that has no anchor")
	OK(t, f.RotateKey(ctx))
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}}).Claims.Time, verify.Proven, "after a rotation")
	Equal(t, f.check(), "verified", "the ledger")
}

func TestAPeriodIsTimedByAnAnchorAfterIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	authority, _ := f.newTSA(t)
	f.append("acme", 3)
	f.setClock("2026-07-01")
	f.append("acme", 4)
	f.anchor(authority)
	Equal(t, timing(f.verified(ExportOptions{Period: "2026-06", SegmentEvents: 3})), "proven to 4 at 07-01T00:00 waited 696h0m0s", "the period")
}

func TestAPeriodIsNotTimedByAnAnchorBeforeIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	authority, _ := f.newTSA(t)
	f.append("acme", 1)
	f.anchor(authority)
	f.append("acme", 1)
	f.setClock("2026-07-01")
	Equal(t, timing(f.verified(ExportOptions{Period: "2026-06"})), "not-established to 1 at 06-02T00:00 waited 0s", "the period")
}

func TestOnlyPinnedRootsCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first, _ := f.newTSA(t)
	second, _ := f.newTSA(t)
	run := f.sealedRun(RunOptions{}, said("hello"))
	f.anchor(first)
	name := Must(f.Pins(ctx))[0].Name
	f.pass(time.Hour)
	f.anchor(second)
	early := Must(run.Capsule(ctx, CapsuleOptions{})).File
	OK(t, f.Unpin(ctx, name))
	Refused(t, f.Unpin(ctx, name), "no such root")
	Equal(t, timing(f.read(early, verify.Options{})), "not-established 0 ", "a token under another root")
	Equal(t, timing(f.read(Must(run.Capsule(ctx, CapsuleOptions{})).File, verify.Options{})), "proven to 3 at 06-02T01:00 waited 1h0m0s", "a new capsule")
	r := f.verified(ExportOptions{})
	Equal(t, fmt.Sprint(r.Ranges["acme"].UncheckedAnchors, " ", timing(r)), "1 proven to 5 at 06-02T01:00 waited 1h0m0s", "the archive")
}

func TestDatesThatContradictATimestamp(t *testing.T) {
	t.Parallel()
	for off, want := range map[time.Duration]string{
		-5 * time.Minute:             "proven to 5 at 06-01T23:55 waited 0s",
		5 * time.Minute:              "proven to 5 at 06-02T00:05 waited 5m0s",
		-5*time.Minute - time.Second: "not-established 0 event 5 is dated 5m1s after a timestamp that covers it",
		5*time.Minute + time.Second:  "not-established 0 event 8 is dated 5m1s before a timestamp that was recorded ahead of it",
	} {
		f := newFixture(t)
		authority, a := f.newTSA(t)
		f.append("acme", 1)
		f.anchor(authority)
		f.append("acme", 2)
		f.falseAnchor(func(note []byte) []byte { return a.Response(note, f.engine.Now().Add(off)) })
		f.append("acme", 1)
		Equal(t, timing(f.verified(ExportOptions{})), want, off.String())
	}
}

func TestATokenOfSomethingElseFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	authority, a := f.newTSA(t)
	early := f.sealedRun(RunOptions{}, said("one"))
	f.anchor(authority)
	f.pass(time.Hour)
	late := f.sealedRun(RunOptions{}, said("two"))
	f.anchor(authority)
	var old, capsule format.Capsule
	OK(t, format.Decode(Must(early.Capsule(ctx, CapsuleOptions{})).File, &old))
	for want, splice := range map[string]func(){
		"failed anchor-invalid@8":    func() { capsule.Log.Anchors[0].Evidence = old.Log.Anchors[0].Evidence },
		"failed inclusion-invalid@8": func() { capsule.Log.Anchors[0] = old.Log.Anchors[0] },
	} {
		OK(t, format.Decode(Must(late.Capsule(ctx, CapsuleOptions{})).File, &capsule))
		splice()
		r := f.read(capsule.File(), verify.Options{})
		Equal(t, verdict(r)+" "+timing(r), want+" not-established 0 ", "a capsule with an older run's timestamp")
	}

	f.falseAnchor(func(note []byte) []byte { return a.Response(bytes.ToUpper(note), f.engine.Now()) })
	Equal(t, f.check(), "failed anchor-invalid@12", "the ledger")
	path := f.newPath()
	Must(f.Export(ctx, path, ExportOptions{}))
	r := Must(verify.Path(ctx, path, verify.Options{Trust: Must(f.Trust(ctx))}))
	Equal(t, verdict(r)+" "+timing(r), "failed anchor-invalid@12 not-established 0 ", "the archive")
}

func TestAServiceThatFailsRecordsNoAnchorAndBlocksNoWriter(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.append("acme", 2)
	authority, a := f.newTSA(t)
	impostor, _ := f.newTSA(t)
	trust, key := Must(f.Trust(ctx)), newWitness(t, f).Key
	slow := services.Serve(t, func(http.ResponseWriter, *http.Request) {
		f.append("acme", 1)
		<-t.Context().Done()
	})
	check := func(to Service, want string) {
		t.Helper()
		_, err := f.Anchor(ctx, "acme", to, AnchorOptions{Timeout: time.Second})
		Refused(t, err, want)
	}
	for url, want := range map[string]string{slow: "gave no answer in 1s", services.Down(t): "cannot be reached", services.Serve(t, http.NotFound): "404"} {
		check(TSA{url, authority.Root}, want)
		check(Witnesses{Add: []Witness{{url, key}}}, want)
		check(Chain{URL: url, Key: []byte(services.AnvilKeys[0]), Deploy: true}, want)
	}
	check(TSA{impostor.URL, authority.Root}, "not under the root")
	check(TSA{a.Serve(t, func() time.Time { return f.engine.Now().Add(-6 * time.Minute) }), a.Root}, "over five minutes apart")
	check(Witnesses{}, "has no witness")
	Equal(t, bytes.Count([]byte(f.actions()), []byte("invoice.approve")), 5, "the events")
	Equal(t, bytes.Contains([]byte(f.actions()), []byte("anchor")), false, "an anchor is recorded")
	Equal(t, string(Must(f.Trust(ctx))), string(trust), "the trust file")
	f.anchor(authority)
}

func TestAnchoringOnASchedule(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	authority, _ := f.newTSA(t)
	other := f.open()
	defer other.Close()
	due := func() (n int) {
		var hosts sync.WaitGroup
		anchors := make([]*Anchored, 2)
		for i, l := range []*Ledger{f.Ledger, other} {
			hosts.Go(func() { anchors[i] = Must(l.Anchor(ctx, "acme", authority, AnchorOptions{Every: time.Hour})) })
		}
		hosts.Wait()
		for _, a := range anchors {
			if a != nil {
				n++
			}
		}
		return n
	}
	waiting := func() time.Time { return Must(f.AnchorState(ctx, "acme", authority.Type())).WaitingSince }
	f.append("acme", 1)
	Equal(t, due(), 1, "the anchors at first")
	f.pass(time.Minute)
	f.append("acme", 1)
	Equal(t, due() == 0 && waiting().Equal(f.engine.Now()), true, "a new event waits")
	f.pass(time.Hour)
	Equal(t, due() == 1 && waiting().IsZero(), true, "it is anchored in its time")
	f.pass(2 * time.Hour)
	f.checkpoint("acme")
	Equal(t, due(), 0, "the anchors with nothing new")
	f.pass(24 * time.Hour)
	Equal(t, due(), 1, "the anchors of a heartbeat")
	authority, _ = f.newTSA(t)
	Equal(t, due(), 1, "the anchors by a new authority")
}
