package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/testhost"
)

// audit does what an auditor would: it verifies an export against the trust file and every checkpoint
// that was ever printed, and looks up every receipt in it. It returns the events of the tenant default.
func (h *host) audit() []event {
	h.T.Helper()
	evidence := filepath.Join(h.T.TempDir(), "evidence")
	h.ok("export", evidence, "--all-tenants")
	if _, err := os.Stat(filepath.Join(evidence, "default")); err != nil {
		h.ok("export", evidence, "--tenant", "default") // it is retired
	}
	if r := h.verify(evidence, h.notes...); r.Code != 0 {
		h.T.Fatalf("the export does not verify: %v", r)
	}
	tenants := readArchive(evidence)
	if lost := h.lost(tenants); lost != nil {
		h.T.Fatalf("%d of %d acknowledged events are lost or changed, from %+v on", len(lost), len(h.receipts), lost[0])
	}
	return tenants["default"]
}

func (h *host) lost(tenants map[string][]event) (lost []receipt) {
	for _, r := range h.receipts {
		if events := tenants[r.Tenant]; r.Seq > len(events) || events[r.Seq-1].receipt != r {
			lost = append(lost, r)
		}
	}
	return lost
}

func (h *host) verify(evidence string, notes ...string) testhost.Result {
	h.T.Helper()
	args := []string{evidence, "--json", "--trust", h.Save(h.ok("trust"))}
	for _, note := range notes {
		args = append(args, "--checkpoint", h.Save(note))
	}
	return h.try("deedlog-verify", "", args...)
}

func readArchive(folder string) map[string][]event {
	tenants := map[string][]event{}
	for _, segment := range Must(filepath.Glob(filepath.Join(folder, "*", "*.jsonl"))) {
		for _, e := range decode[event](string(Must(os.ReadFile(segment)))) {
			tenants[e.Tenant] = append(tenants[e.Tenant], e)
		}
	}
	return tenants
}

// shortfall says why evidence is not a whole export of these tenants and of any other that it has, or returns "".
func (h *host) shortfall(evidence string, tenants ...string) (why string, verified bool) {
	h.T.Helper()
	type span struct {
		From int `json:"from_seq"`
		To   int `json:"to_seq"`
	}
	r := h.verify(evidence)
	if r.Code != 0 {
		return r.String(), false
	}
	ranges := decode[struct {
		Ranges map[string]span `json:"ranges"`
	}](r.Stdout)[0].Ranges
	for _, r := range h.receipts {
		got, there := ranges[r.Tenant]
		if (there || slices.Contains(tenants, r.Tenant)) && (got.From != 1 || got.To < r.Seq) {
			return fmt.Sprintf("it lacks event %d of tenant %s", r.Seq, r.Tenant), true
		}
	}
	return "", true
}
