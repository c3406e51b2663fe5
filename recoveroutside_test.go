package deedlog

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/verify"
)

// oneWitness returns a ledger whose witness has cosigned 3 events. A witness that does not show
// its checkpoints has only the route that every C2SP witness has.
func oneWitness(t *testing.T, shows bool) (*fixture, *testWitness) {
	f := newFixture(t)
	f.clock.Store(time.Now().UnixNano())
	f.append("acme", 3)
	w := newWitness(t, f)
	if !shows {
		proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(w.URL)))
		w.URL = services.Serve(t, func(out http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				http.NotFound(out, r)
				return
			}
			proxy.ServeHTTP(out, r)
		})
	}
	f.anchor(Witnesses{Add: []Witness{w.Witness}})
	return f, w
}

var fromBackup = RecoverOptions{Snapshot: true, NothingLater: true}

func TestARecoveryAsksTheWitnesses(t *testing.T) {
	t.Parallel()
	for _, shows := range []bool{true, false} {
		f, w := oneWitness(t, shows)
		restore := f.backUpAll()
		Equal(t, f.recover(fromBackup), "recording acme:whole", "with nothing lost")
		f.append("acme", 4)
		reached := f.anchor(Witnesses{}).Size
		restore()
		done := Must(f.Recover(ctx, fromBackup))
		Equal(t, fmt.Sprint(done.Recording, " ", done.Tenants[0].State, " ", done.Tenants[0].Reached), fmt.Sprint("false behind ", reached), "the recovery")
		Equal(t, strings.HasPrefix(done.Warnings[1], "The witness "), true, done.Warnings[1])
		w.down.Store(true)
		Equal(t, f.recover(RecoverOptions{NothingLater: true}), "halted acme:behind", "once the witness is down")
		w.down.Store(false)

		for _, signed := range []bool{false, true} {
			restore()
			f.append("acme", 9)
			if signed {
				f.checkpoint("acme")
			}
			Equal(t, f.recover(fromBackup), "halted acme:forked", "after a second history")
		}
	}
}

func TestAWitnessThatIsDownLeavesARecoveryUnsure(t *testing.T) {
	t.Parallel()
	f, w := oneWitness(t, true)
	w.down.Store(true)
	Equal(t, f.recover(RecoverOptions{}), "recording acme:whole", "a ledger that was recording")
	OK(t, f.engine.Store.SetRecovering(ctx, true))
	Equal(t, f.recover(RecoverOptions{}), "halted acme:unsure", "a ledger that is halted")
	Equal(t, f.recover(RecoverOptions{NothingLater: true}), "recording acme:whole", "with the operator's word")
}

func TestARecoveryReadsThePublishedTiles(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"remembered", "a folder", "a URL"} {
		f, place, opts := newFixture(t), t.TempDir(), fromBackup
		f.append("acme", 3)
		want := "halted acme:behind later:behind"
		switch how {
		case "remembered":
			Must(f.Publish(ctx, "acme", place, PublishOptions{}))
		case "a folder":
			opts.Tiles = []string{place}
		default:
			opts.Tiles, want = []string{services.Serve(t, http.FileServer(http.Dir(place)).ServeHTTP)}, "halted acme:behind"
		}
		restore := f.backUpAll()
		for _, tenant := range []string{"acme", "later"} {
			f.append(tenant, 2)
			Must(f.Publish(ctx, tenant, place, PublishOptions{}))
		}
		restore()
		Equal(t, f.recover(opts), want, "the recovery with tiles in "+how)
		for _, mistyped := range []string{place + "x", place + "/acme"} {
			_, err := f.Recover(ctx, RecoverOptions{Tiles: []string{mistyped}})
			Refused(t, err, "cannot be used")
		}
	}
}

func TestAllThatSurvivedIsExportedAndTheQuorumStands(t *testing.T) {
	t.Parallel()
	f, _ := oneWitness(t, true)
	withoutWitness := Must(f.engine.Keyring.Read()).Trust
	withoutWitness.Witnesses, withoutWitness.WitnessQuorum = nil, 0
	f.append("acme", 20)
	f.checkpoint("acme")
	f.append("acme", 2)
	survived, restore := Must(f.Size(ctx, "acme")), f.backUp()
	f.append("acme", 10) // which the witness never sees, so it would cosign what is left
	restore()
	Equal(t, f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}}), "recording acme:retired", "the recovery")

	path := f.newPath()
	exported := Must(f.Export(ctx, path, ExportOptions{Tenants: []string{"acme"}}))[0]
	Equal(t, exported.ToSeq, survived, "the end of the export")
	Equal(t, strings.Contains(exported.Warnings[0], "requirement-unmet. They did cosign the events up to 3."), true, exported.Warnings[0])
	Equal(t, strings.HasPrefix(f.verdictOn(path), "not-established requirement-unmet"), true, f.verdictOn(path))
	Equal(t, verdict(Must(verify.Path(ctx, path, verify.Options{Trust: format.Encode(withoutWitness)}))), "verified", "the verdict with no quorum")
	f.verified(ExportOptions{Tenants: []string{"acme"}, ToSeq: 3})
}

func TestATenantThatWasRetiredWholeOutlastsItsKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.clock.Store(time.Now().UnixNano())
	f.append("acme", 3)
	f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}})
	Must(f.AddKey(ctx, "checkpoint", "ml-dsa-44"))
	Must(f.Anchor(ctx, "acme2", Witnesses{Add: []Witness{newWitness(t, f).Witness}}, AnchorOptions{}))
	Equal(t, completeness(f.verified(ExportOptions{Tenants: []string{"acme"}})), "proven 3 witnesses", "its export")
}

func TestNoCheckpointIsSignedOverAForkOrDamage(t *testing.T) {
	f := newFixture(t)
	f.append("acme", 2)
	f.checkpoint("acme")
	toFork := f.branchOff(5)
	f.append("acme", 2)
	toFork()
	f.recover(RecoverOptions{Retire: map[string]string{"acme": "acme2"}})
	Equal(t, f.verified(ExportOptions{Tenants: []string{"acme"}}).Ranges["acme"].ToSeq, 2, "the end of a forked tenant's evidence")

	f.append("beta", 6)
	f.tamper(`UPDATE deedlog_events SET actor = 'x' WHERE tenant = 'beta' AND seq = 5`)
	f.recover(RecoverOptions{Retire: map[string]string{"beta": "beta2"}})
	Equal(t, f.verified(ExportOptions{Tenants: []string{"beta"}}).Ranges["beta"].ToSeq, 4, "the end of a damaged tenant's evidence")
}

func TestReadingDoesNotPassOverAnotherHistory(t *testing.T) {
	t.Parallel()
	f, _ := oneWitness(t, true)
	restore := f.backUpAll()
	f.append("acme", 9)
	f.anchor(Witnesses{})
	restore()
	f.append("acme", 1)
	_, err := f.Export(ctx, f.newPath(), ExportOptions{ForReading: true})
	Refused(t, err, "it has seen another history")
}
