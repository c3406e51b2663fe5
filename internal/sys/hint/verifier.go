package hint

import "github.com/deedlog/deedlog/internal/sys/remedy"

var verifierHints = table{
	remedy.GetTrustFile:        "\nAsk the ledger's operator for the output of `deedlog trust`",
	remedy.GetCheckpoint:       "\nIt should be the output of `deedlog checkpoint`, saved as UTF-8",
	remedy.GetDisclosure:       "\nIt should be the output of `deedlog disclose`",
	remedy.GiveEvidence:        "; give what `deedlog export`, `package`, `capsule` or `prove` wrote",
	remedy.GiveEvidenceFile:    "; give what `deedlog export`, `capsule` or `prove` wrote",
	remedy.GiveAsDisclosure:    ", which `match` checks against an archive or a capsule",
	remedy.GiveAsTrustFile:     ", which goes after --trust",
	remedy.GiveBothCheckpoints: " with --checkpoint",
}
