package explain

// A place is where the auditor verifies. It has the words that differ between the programs and the page.
// Commands that are the operator's to run are named in both.
type place struct {
	// These follow a verb such as "give it".
	asTrustFile, asCheckpoint, asProof, asCheckpointAndProof, asPeriod string

	withDayReceived string // starts a sentence
	moreFindings    string
	ownReport       string
	askChain        string
}

var inProgram = place{
	asTrustFile:          "with --trust FILE",
	asCheckpoint:         "with --checkpoint FILE",
	asProof:              "with --proof",
	asCheckpointAndProof: "with --checkpoint and --proof",
	asPeriod:             "with --period",
	withDayReceived:      "With --as-of and that day",
	moreFindings:         "Add --json to list the first 1,000.",
	ownReport:            "`deedlog report --evidence` makes your own.",
	askChain:             "`deedlog confirm` asks it, and gives a file for --checkpoint.",
}

var onPage = place{
	asTrustFile:          `in the box "Trust file"`,
	asCheckpoint:         `in the box "Checkpoints"`,
	asProof:              `in the box "Proofs"`,
	asCheckpointAndProof: `in the boxes "Checkpoints" and "Proofs"`,
	asPeriod:             `in the box "Period"`,
	withDayReceived:      `With that day in the box "Checkpoint received"`,
	moreFindings:         "The report as JSON lists the first 1,000.",
	ownReport:            "This page makes your own report from the signed events.",
	askChain:             `this page asks none. If someone whom you trust gets that checkpoint from the chain, give it in the box "Checkpoints".`,
}
