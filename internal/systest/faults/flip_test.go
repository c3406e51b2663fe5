package faults

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// The truth is what an undamaged copy of a ledger holds and would sign.
type truth struct {
	events []event
	seals  map[string]string // the hash of each open run's statement, which has its count, head and root
	trust  string
}

// truthOf seals the host's runs.
func truthOf(h *host) truth {
	tr := truth{events: h.events(), seals: map[string]string{}, trust: h.ok("trust")}
	h.ok("seal", "--all")
	for _, e := range h.audit()[len(tr.events):] {
		if e.Action == "run.seal" {
			tr.seals[e.TargetID] = e.PayloadHash
		}
	}
	Equal(h.T, len(tr.seals), openRuns, "the number of seals")
	return tr
}

// root computes a log's root with the code of Go's checksum database, and none of ours.
func root(events []event) string {
	var stored []tlog.Hash
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for i, e := range events {
		stored = append(stored, Must(tlog.StoredHashes(int64(i), Hex(e.Hash), read))...)
	}
	return Must(tlog.TreeHash(int64(len(events)), read)).String()
}

// The outcomes that are allowed.
const (
	refused = "refused"
	signed  = "signed the truth"
)

// signers run a command on a damaged ledger, and fail the test if it has signed anything but the truth.
var signers = []struct {
	name string
	sign func(truth, *host) (outcome string)
}{{"checkpoint", truth.checkpoint}, {"seal", truth.seal}, {"export", truth.export}}

func (h *host) refuses(r testhost.Result) string {
	h.T.Helper()
	Equal(h.T, r.Stderr != "", true, "whether the refusal says why")
	return refused
}

func (tr truth) checkpoint(h *host) string {
	r := h.try("deedlog", "", "checkpoint")
	if r.Code != 0 {
		Equal(h.T, r.Stdout, "", "what a refusal prints")
		return h.refuses(r)
	}
	var origin, got string
	var size int
	Must(fmt.Sscan(r.Stdout, &origin, &size, &got))
	Equal(h.T, origin, "example/default", "the origin")
	events := tr.events
	if size > len(events) { // a day has ended since
		events = slices.Concat(events, h.events("--action", "audit.heartbeat", "--from-seq", fmt.Sprint(len(events)+1)))
	}
	Equal(h.T, size, len(events), "the size that was signed")
	Equal(h.T, got, root(events), "the root that was signed")
	return signed
}

func (tr truth) seal(h *host) string {
	r := h.try("deedlog", "", "seal", "--all", "--json")
	for _, printed := range decode[struct {
		Run int `json:"run"`
		Seq int `json:"seq"`
	}](r.Stdout) {
		seq, want := fmt.Sprint(printed.Seq), tr.seals[fmt.Sprint(printed.Run)]
		seals := decode[event](h.try("deedlog", "", "events", "--json", "--from-seq", seq, "--to-seq", seq).Stdout)
		// Where the damage hides the seal from listings, the hash is still in the file.
		if want == "" || !slices.ContainsFunc(seals, func(e event) bool { return e.PayloadHash == want }) && h.find(Hex(want)) == nil {
			h.T.Fatalf("run %d is sealed as %+v, and its true statement has the hash %q", printed.Run, seals, want)
		}
	}
	if r.Code != 0 {
		return h.refuses(r)
	}
	return signed
}

func (tr truth) export(h *host) string {
	evidence := filepath.Join(h.T.TempDir(), "evidence")
	if r := h.try("deedlog", "", "export", evidence, "--idle", "24h"); r.Code != 0 {
		Equal(h.T, len(Must(filepath.Glob(evidence))), 0, "the number of exports after a refusal")
		return h.refuses(r)
	}
	if r := h.try("deedlog-verify", "", evidence, "--trust", h.Save(tr.trust), "--checkpoint", h.Save(h.notes[0])); r.Code != 0 {
		h.T.Fatalf("what was exported does not verify: %v", r)
	}
	events := readArchive(evidence)["default"]
	Equal(h.T, len(events) >= len(tr.events), true, fmt.Sprintf("whether the %d events of the export are all %d", len(events), len(tr.events)))
	for i, want := range tr.events {
		Equal(h.T, fmt.Sprint(events[i]), fmt.Sprint(want), "an exported event")
	}
	return signed
}

// flips has each signer run on a ledger that damaged returns, with the same bit flipped.
func (tr truth) flips(t *testing.T, damaged func() *host) {
	replayable(t)
	count(t, "bits", 1)
	for _, s := range signers {
		count(t, s.name+" "+s.sign(tr, damaged()), 1)
	}
}
