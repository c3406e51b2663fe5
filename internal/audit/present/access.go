package present

import (
	"cmp"
	"fmt"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// UnknownAccess stands for an export or a sign-in whose details are gone.
const UnknownAccess = "Exported something, or signed in"

// Reading says what someone did who opened the vault.
func Reading(read format.VaultReadMeta) string {
	if len(read.Seqs) == 0 {
		return "Opened content"
	}
	steps := usertext.Count(read.Steps, "step", "steps")
	if read.Steps == 0 {
		steps = "any steps up to event " + usertext.Number(read.Seqs[len(read.Seqs)-1][1])
	}
	switch read.Kind {
	case format.ReadSearch:
		return "Searched the content of " + steps
	case format.ReadDisclosure:
		return fmt.Sprintf("Took the content of %s for a disclosure", steps)
	}
	return "Opened the content of " + steps
}

// Export says what someone took, and then of what, unless that was everything.
func Export(access format.Access) (text, note string) {
	texts := map[string]string{
		format.AccessArchive: "Exported an archive",
		format.AccessCSV:     "Downloaded calls as CSV",
		format.AccessCapsule: "Downloaded a capsule",
		format.AccessPackage: "Downloaded a package",
		format.AccessProof:   "Downloaded a proof",
	}
	if len(access.Of) > 0 {
		note = "Of " + access.Selection()
	}
	return cmp.Or(texts[access.Kind], "Exported: "+access.Kind), note
}
