package e2e

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/fakes"
	"github.com/deedlog/deedlog/internal/testkit/services"
	"github.com/deedlog/deedlog/verify"
)

func TestTimeIsProvenAfterTheCertificateHasExpired(t *testing.T) {
	t.Parallel()
	Tool(t, "openssl")
	h, expiry := newLedger(t), time.Time{}
	run := h.session()
	a := services.NewAuthority(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(5 * time.Second); expiry = c.NotAfter })
	tsa, root := a.ServeOpenSSL(t, "ess_cert_id_alg = sha256"), h.Save(string(a.Root))
	h.Says(0, "Auditors need the new trust file", "anchor", "--tsa", tsa, "--tsa-root", root)
	h.Says(1, "not under the root", "anchor", "--tsa", tsa, "--tsa-root", h.Save(string(services.NewAuthority().Root)))
	h.Says(2, "--tsa and --tsa-root go together", "anchor", "--tsa", tsa)
	h.Says(2, "its root cannot be read", "anchor", "--tsa", tsa, "--tsa-root", h.trust())
	h.Says(2, "name a service", "anchor")
	h.Says(0, "CN=Test root", "anchor", "list")
	archive, capsule, trust := h.export(), h.Save(h.OK("capsule", run)), h.trust()

	time.Sleep(time.Until(expiry.Add(time.Second)))
	h.Says(1, "certificate", "anchor", "--tsa", tsa, "--tsa-root", root)
	Equal(t, h.count(format.ActionAnchor), 1, "the anchors")
	for evidence, words := range map[string]string{archive: "Time: the events of tenant default up to", capsule: "Time: this run existed by"} {
		r := h.verdict("verified", evidence, trust)
		Equal(t, r.Claims.Time == verify.Proven && r.Ranges["default"].TimedToSeq > 5, true, "time is proven")
		h.Says(0, words, "verify", evidence, "--trust", trust)
	}
}

// A chainStarter starts a node, and returns its URL.
type chainStarter func(testing.TB) string

func onEachChain(t *testing.T, test func(*testing.T, chainStarter)) {
	t.Parallel()
	for name, start := range map[string]chainStarter{"anvil": services.Anvil, "fake": fakes.Chain} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

func TestConfirmingOnTheAuditorsOwnNode(t *testing.T) { onEachChain(t, confirmOnOwnNode) }

func confirmOnOwnNode(t *testing.T, start chainStarter) {
	chain := start(t)
	h, auditor := newLedger(t), newHost(t)
	run, before := h.session(), h.trust()
	anchor := []string{"anchor", "--evm", chain, "--evm-key", h.Save(services.AnvilKeys[0])}
	h.Says(2, "and not the key itself", "anchor", "--evm", chain, "--evm-key", services.AnvilKeys[0])
	h.Says(0, "on chain 31337", anchor...)
	archive, capsule, trust := h.export(), h.Save(h.OK("capsule", run)), h.trust()
	confirm := func(args ...string) []string {
		return append([]string{"confirm", "--rpc", chain, "--trust", trust}, args...)
	}

	offline := auditor.verdict("verified", archive, trust)
	Equal(t, fmt.Sprint(offline.Claims.Completeness, " ", offline.Claims.Time, " ", offline.Ranges["default"].UncheckedAnchors), "not-established not-established 1", "what the offline verifier claims")
	auditor.Says(3, "in a final block", confirm()...)
	services.RPC(t, chain, "anvil_mine", 1)
	auditor.Says(3, "not final yet", confirm(archive)...)
	finalize(t, chain)
	auditor.Says(3, "pins no such contract", "confirm", "--rpc", chain, "--trust", before)
	auditor.Says(3, "cannot be reached", "confirm", "--rpc", services.Down(t), "--trust", trust)
	auditor.Says(3, "no anchor of example/other", confirm("--tenant", "other")...)
	Equal(t, auditor.verdict("verified", archive, trust, "--checkpoint", auditor.Save(auditor.OK(confirm(archive)...))).Claims.Completeness, verify.Proven, "completeness")
	auditor.Says(0, "The contract finds step 3 in run "+run, confirm(capsule, "--step", "3")...)

	h.record("later")
	h.OK(anchor...)
	finalize(t, chain)
	auditor.verdict("failed tail-truncated", archive, trust, "--checkpoint", auditor.Save(auditor.OK(confirm(archive)...)))
	Equal(t, auditor.verdict("verified", capsule, trust, "--checkpoint", auditor.Save(auditor.OK(confirm(capsule)...))).Event.Confirmed, true, "the capsule is confirmed")
	Equal(t, strings.Count(h.OK("anchor", "list"), "evm"), 1, "the contracts")

	// A fork that is anchored on another chain with the same id and addresses.
	elsewhere, fork := start(t), h.clone()
	fork.OK("anchor", "remove", offline.Ranges["default"].Unconfirmed.Address)
	fork.record("one")
	fork.OK("anchor", "--evm", elsewhere, "--evm-key", anchor[4])
	auditor.Says(3, "has no anchor of", confirm(fork.export())...)
	h.record("another")
	h.OK(anchor...)
	finalize(t, chain)
	auditor.Says(1, "REFUTED", confirm(fork.export())...)

	// A fork that names only an anchor from before it.
	fork = h.clone()
	fork.record("a", "b", "c", "d", "e", "f")
	h.record("one")
	h.OK(anchor...)
	finalize(t, chain)
	auditor.Says(1, "than the archive does", confirm(fork.export())...)

	h.OK("token", "create", "--scope", "read", "--tenant", "other")
	both := h.export("--all-tenants")
	auditor.Says(2, "confirm each, with --tenant", confirm(both)...)
	auditor.Says(0, "of tenant default since", confirm(both, "--tenant", "default")...)
	auditor.Says(3, "is not in the contract", confirm(both, "--tenant", "other")...)
}

// fullNode stands before another node as the node of a fast chain. It has only the newest state, and
// gives logs for 300 blocks at a time. Like Arbitrum, it has its contracts see other block numbers than its own.
func fullNode(t *testing.T, chain string) string {
	return services.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		body := Must(io.ReadAll(r.Body))
		var request struct {
			Method string
			Params []any
		}
		OK(t, json.Unmarshal(body, &request))
		refuse := func(why string) {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":%q}}`, why)
		}
		block := func(name string) int64 {
			return Must(strconv.ParseInt(request.Params[0].(map[string]any)[name].(string), 0, 64))
		}
		readsState := request.Method == "eth_call" || request.Method == "eth_getCode"
		switch {
		case readsState && request.Params[1] != "latest":
			refuse("missing trie node")
		case request.Method == "eth_getLogs" && block("toBlock")-block("fromBlock") >= 300:
			refuse("the block range is too large")
		default:
			answer := Must(Must(outbound.New(chain, 0)).Do(t.Context(), "", "application/json", body)).Body
			Must(w.Write(anchorsBlock.ReplaceAll(answer, []byte("${1}"+strings.Repeat("0", 63)+"1${2}"))))
		}
	})
}

// anchorsBlock matches the answer of the function anchored around its block number, if it has a time.
var anchorsBlock = regexp.MustCompile(`("result":"0x[0-9a-f]{64})[0-9a-f]{64}(0{56}[1-9a-f][0-9a-f]{7}")`)

func TestConfirmingOnANodeWithoutOldState(t *testing.T) { onEachChain(t, confirmWithoutOldState) }

func confirmWithoutOldState(t *testing.T, start chainStarter) {
	chain := start(t)
	h, auditor, node := newLedger(t), newHost(t), fullNode(t, chain)
	run := h.session()
	anchor := []string{"anchor", "--evm", chain, "--evm-key", h.Save(services.AnvilKeys[0])}
	h.OK(anchor...)
	first, capsule, trust, fork := h.export(), h.Save(h.OK("capsule", run)), h.trust(), h.clone()
	confirm := func(rpc string, args ...string) []string {
		return append([]string{"confirm", "--rpc", rpc, "--trust", trust}, args...)
	}
	auditor.Says(3, "in a final block", confirm(node)...)
	services.RPC(t, chain, "anvil_mine", 1)
	auditor.Says(3, "not final yet", confirm(node, capsule)...)
	services.RPC(t, chain, "anvil_mine", 1)
	checkpoint := auditor.OK(confirm(chain)...)
	Equal(t, auditor.OK(confirm(node)...), checkpoint, "the checkpoint, as soon as it is final")

	// Many blocks later there are a final anchor of another tenant, and one of this tenant that is not final.
	services.RPC(t, chain, "anvil_mine", 600)
	h.OK("token", "create", "--scope", "read", "--tenant", "other")
	h.OK(append(anchor, "--tenant", "other")...)
	finalize(t, chain)
	h.record("later")
	h.OK(append(anchor, "--tenant", "default")...)
	second := h.export()
	Equal(t, auditor.OK(confirm(node)...), checkpoint, "the checkpoint, while a later one is not final")
	auditor.Says(3, "not final yet", confirm(node, second)...)
	auditor.Says(0, "since block 1,", confirm(node)...) // which is the number that the node makes up
	auditor.Says(0, "The contract finds step 3", confirm(node, capsule, "--step", "3")...)

	finalize(t, chain)
	Equal(t, auditor.OK(confirm(node, first)...), auditor.OK(confirm(chain, second)...), "the newest checkpoint")
	fork.record("a", "b", "c", "d", "e", "f")
	auditor.Says(1, "REFUTED", confirm(node, fork.export())...)
}

func metric(t *testing.T, server, name string) float64 {
	reply := Must(Must(outbound.New(server, 0)).Do(t.Context(), "metrics", "", nil))
	m := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (.*)$`).FindSubmatch(reply.Body)
	if m == nil {
		return -1
	}
	value, err := strconv.ParseFloat(string(m[1]), 64)
	OK(t, err)
	return value
}

func TestAServerAnchorsOnAScheduleAndIsFollowed(t *testing.T) {
	t.Parallel()
	service, uri, env := newFake(t, "aws", format.ECDSAP256)
	h, a := newLedger(t, env...), services.NewAuthority()
	h.OK("keys", "add", "checkpoint", uri)
	auditor := newHost(t, "DEEDLOG_TOKEN="+h.OK("token", "create", "--scope", "read"))
	fork := h.clone()
	var up atomic.Bool
	authority := httputil.NewSingleHostReverseProxy(Must(url.Parse(a.Serve(t, time.Now))))
	tsa := services.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		authority.ServeHTTP(w, r)
	})
	witness, witnessKey := auditor.witness("w.example", h.trust())
	served := h.Serve("--checkpoint-every", "300ms", "--anchor-every", "600ms", "--publish", "tiles",
		"--tsa", tsa, "--tsa-root", h.Save(string(a.Root)), "--witness", witness.URL, "--witness-key", witnessKey)
	server := served.URL
	const age, wait = `deedlog_anchor_age_seconds{type="rfc3161"}`, `deedlog_anchor_wait_seconds{type="rfc3161"}`

	Eventually(t, "failures are counted", func() bool { return metric(t, server, `deedlog_upkeep_failures_total{job="anchor-rfc3161"}`) >= 3 })
	stale := metric(t, server, age)
	Equal(t, stale > 0 && metric(t, server, wait) >= stale, true, "the first event waits")
	up.Store(true)
	Eventually(t, "it is anchored", func() bool { return metric(t, server, wait) == 0 && metric(t, server, age) < stale })
	Eventually(t, "it is witnessed", func() bool { return metric(t, server, `deedlog_anchor_wait_seconds{type="witness"}`) == 0 })

	service.denied.Store(true)
	h.record("while.down")
	Eventually(t, "the KMS is missed", func() bool {
		return metric(t, server, `deedlog_upkeep_failures_total{job="checkpoint"}`) > 0 && metric(t, server, wait) > 0
	})
	Has(t, auditor.OK("report", "--server", server), "not signed yet by the required key")
	service.denied.Store(false)
	Eventually(t, "it catches up", func() bool { return metric(t, server, wait) == 0 })

	trust := auditor.Save(auditor.OK("trust", "--server", server))
	Equal(t, auditor.verdict("verified", auditor.export("--server", server), trust).Claims.Time, verify.Proven, "time")
	Has(t, auditor.OK("checkpoint", "--witnessed", "--server", server), "— w.example")
	tiles := services.Serve(t, http.FileServer(http.Dir(h.Path("tiles"))).ServeHTTP) + "/default"
	Eventually(t, "it is published", func() bool {
		return auditor.Deedlog("monitor", "--once", "--tiles", tiles, "--trust", trust, "--state", "state").Run() == nil
	})

	// The monitor follows one URL, behind which the history changes.
	var target atomic.Pointer[url.URL]
	target.Store(Must(url.Parse(server)))
	front := services.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		httputil.NewSingleHostReverseProxy(target.Load()).ServeHTTP(w, r)
	})
	follow := []string{"monitor", "--server", front, "--trust", trust, "--state", "state", "--every", "50ms"}
	monitor := auditor.Start(auditor.Deedlog(follow...))
	auditor.Says(2, "another monitor", follow...)
	kept := func() []byte { return Must(os.ReadFile(auditor.Path("state"))) }
	before := string(kept())
	h.record("more")
	Eventually(t, "it keeps the newest", func() bool { return string(kept()) != before })
	shorter := fork.clone()
	fork.record(strings.Fields(strings.Repeat("other ", 200))...)
	target.Store(Must(url.Parse(fork.Serve().URL)))
	Refused(t, monitor.Wait(), "exit status 1")
	served.Stop()
	auditor.verdict("verified", h.export(), trust, "--checkpoint", "state")
	auditor.verdict("failed log-inconsistent", fork.export(), trust, "--checkpoint", "state")

	OK(t, os.Remove(auditor.Path("state.fork")))
	served = shorter.Serve()
	auditor.Says(1, "and now has only", "monitor", "--server", served.URL, "--trust", trust, "--state", "state")
	auditor.Says(3, "cannot be read", "monitor", "--tiles", services.Down(t), "--trust", trust, "--state", "other", "--give-up-after", "100ms", "--every", "20ms")
	auditor.Says(3, "pins no key", "monitor", "--tiles", tiles, "--trust", newLedger(t).trust(), "--state", "other")
	auditor.with("DEEDLOG_TOKEN="+h.OK("token", "create", "--scope", "read")).Says(3, "refuses the token", "monitor", "--server", served.URL, "--trust", trust, "--state", "other")
}

func TestTilesThatTrailAreNoFork(t *testing.T) {
	t.Parallel()
	h := newLedger(t)
	h.OK("publish", "tiles")
	h.record("later")
	follow := []string{"monitor", "--once", "--tiles", "tiles/default", "--trust", h.trust(), "--state", h.Save(h.OK("checkpoint"))}
	h.Says(3, "not published yet", follow...)
	h.OK("publish", "tiles")
	h.Says(0, "no fork was seen", follow...)
}

func TestAWitnessThatComesLateAndThenDisputes(t *testing.T) {
	t.Parallel()
	h := newLedger(t)
	add := func(name string, more ...string) {
		witness, witnessKey := newHost(t).witness(name, h.trust())
		h.OK(append([]string{"anchor", "--witness", witness.URL, "--witness-key", witnessKey}, more...)...)
	}
	served := h.Serve("--anchor-every", "200ms")
	const wait = `deedlog_anchor_wait_seconds{type="witness"}`
	Equal(t, metric(t, served.URL, wait), -1, "the metric with no witness")
	add("a.example")
	h.record("later")
	Eventually(t, "the server asks it", func() bool { return h.count(format.ActionAnchor) > 1 && metric(t, served.URL, wait) == 0 })
	served.Stop()

	add("b.example", "--witness-quorum", "1")
	thief := h.clone()
	thief.OK("anchor", "remove", "b.example")
	thief.record("other")
	thief.OK("anchor")
	h.record("honest")
	anchors := h.count(format.ActionAnchor)
	h.Says(1, "the anchor is recorded, but a witness has seen another history", "anchor")
	Equal(t, h.count(format.ActionAnchor), anchors+1, "the anchors")
}

func TestAServerHasEachCheckpointCosigned(t *testing.T) {
	t.Parallel()
	h := newLedger(t)
	witness, witnessKey := newHost(t).witness("w.example", h.trust())
	h.OK("anchor", "--witness", witness.URL, "--witness-key", witnessKey)
	h.Serve("--checkpoint-every", "100ms")
	for want := 2; want <= 3; want++ {
		h.record("later")
		Eventually(t, "the checkpoint is cosigned", func() bool { return h.count(format.ActionAnchor) == want })
	}
	time.Sleep(400 * time.Millisecond) // in which an idle server must add nothing
	Equal(t, h.count(format.ActionCheckpoint), 3, "the checkpoints")
	Equal(t, h.count(format.ActionAnchor), 3, "the anchors")
}

func TestAServerWaitsForASlowWitness(t *testing.T) {
	NotQuick(t, "a long wait")
	t.Parallel()
	h := newLedger(t)
	witness, witnessKey := newHost(t).witness("w.example", h.trust())
	proxy := httputil.NewSingleHostReverseProxy(Must(url.Parse(witness.URL)))
	var slow atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slow.Load() {
			time.Sleep(5500 * time.Millisecond)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	h.OK("anchor", "--witness", front.URL, "--witness-key", witnessKey)
	slow.Store(true)
	h.record("later")
	h.Serve("--checkpoint-every", "100ms")
	Eventually(t, "the checkpoint is cosigned", func() bool { return h.count(format.ActionAnchor) == 2 })
}

func TestReadingWorksWhileAWitnessIsDown(t *testing.T) {
	t.Parallel()
	h := newLedger(t)
	witness, witnessKey := newHost(t).witness("w.example", h.trust())
	h.OK("anchor", "--witness", witness.URL, "--witness-key", witnessKey)
	Equal(t, strings.Contains(h.OK("report"), "not witnessed yet"), false, "the report says so while the witness is up")
	witness.Stop()
	h.record("later")

	period := time.Now().UTC().Format("2006")
	h.Says(0, "are not witnessed yet", "runs", "--period", period)
	Has(t, h.OK("report"), "<title>NOT YET CONFIRMED")
	Has(t, h.OK("report", "report.html", "--json"), `"verdict":"not-established"`)
	h.Says(1, "0 of the witnesses cosigned", "export", "evidence")
	h.Says(1, "0 of the witnesses cosigned", "oscal", "documents", "--framework", "soc2")
	served := h.Serve()
	reader := newHost(t, "DEEDLOG_TOKEN="+strings.TrimSpace(h.OK("token", "create", "--scope", "read")))
	Has(t, reader.OK("report", "--server", served.URL), "are not witnessed yet")
}
