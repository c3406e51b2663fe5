package faults

import (
	"fmt"
	"os"
	"path/filepath"

	. "github.com/deedlog/deedlog/internal/testkit"
	ledgers "github.com/deedlog/deedlog/internal/testkit/scratch"
)

const (
	agedTenant = "aged"
	agedName   = "long-ago@example.com"
	// agedSteps take two transactions to erase, and two to delete.
	agedSteps = 410
	// lastAged is the seal of their run.
	lastAged = agedSteps + 2
)

// addAgedTenant gives it one run that is due, and one under a hold.
func addAgedTenant(h *host) {
	past := ledgers.Past{Dir: h.Path("ledger"), Tenant: agedTenant, Days: 365}
	past.Record(h.T, "due", agedName, agedSteps)
	past.Record(h.T, "held", "in-dispute", 1)
	h.ok("hold", "place", "--session", "held", "--tenant", agedTenant)
}

// setPolicy names the archive by its path, which changes with each copy of the host, and with a power cut.
func setPolicy(h *host) {
	h.ok("retention", "set", "--tenant", agedTenant, "--events", "6mo", "--archive", h.Path("archive"), "--delete-due")
}

// wholeAged requires an export of what is left, with the archive of what is pruned, to verify from the first event on.
func wholeAged(h *host) (prunedTo int) {
	prunedTo = decode[struct {
		To int `json:"pruned_to"`
	}](h.ok("retention", "show", "--json", "--tenant", agedTenant))[0].To
	evidence := filepath.Join(h.T.TempDir(), "evidence")
	h.ok("export", evidence, "--tenant", agedTenant)
	if prunedTo > 0 {
		OK(h.T, os.CopyFS(evidence, os.DirFS(h.Path("archive"))))
	}
	r := h.verify(evidence)
	Equal(h.T, r.Code, 0, fmt.Sprint("the exit code of the verifier, which says ", r))
	Has(h.T, r.Stdout, `"from_seq":1,`)
	return prunedTo
}

func nothingAgedIsLost(h *host) {
	wholeAged(h)
	setPolicy(h)
}

func agedIsPruned(h *host) {
	Equal(h.T, wholeAged(h), lastAged, "the last pruned event")
	left := h.events("--tenant", agedTenant)
	Equal(h.T, left[0].Seq, lastAged+1, "the first event in the database")
	Equal(h.T, left[1].Meta["user"], any("in-dispute"), "the user of the held step")
	if traces := h.find([]byte(agedName)); traces != nil {
		h.T.Fatalf("the pruning is acknowledged, and has left %s", traces)
	}
}
