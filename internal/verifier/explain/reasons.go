package explain

import "github.com/deedlog/deedlog/internal/verifier/sequence"

// meanings says what each reason means, to someone who is no engineer.
var meanings = map[string]string{
	sequence.ManifestMissing:      "A file of events has come without its signed description.",
	sequence.EventsMissing:        "A file of events is missing.",
	sequence.BadManifest:          "The signed description of a file is damaged.",
	sequence.ManifestSigInvalid:   "The description of a file is not signed by a key that you trust.",
	sequence.OriginMismatch:       "This belongs to another ledger or tenant.",
	sequence.BadLine:              "An event is damaged and cannot be read.",
	sequence.LineNotCanonical:     "An event was rewritten after it was exported.",
	sequence.SeqGap:               "Events are missing, repeated or out of order.",
	sequence.PrevMismatch:         "An event does not follow from the one before it.",
	sequence.HashMismatch:         "An event was changed after it was recorded.",
	sequence.EventSigMissing:      "An event's signature was removed.",
	sequence.EventSigInvalid:      "An event is not signed by the key that you trust for it.",
	sequence.TimeRegressed:        "An event is dated earlier than the one before it.",
	sequence.MetaMissing:          "An event's details were removed, and no recorded erasure allows that.",
	sequence.CheckpointSigInvalid: "A checkpoint's signature is false.",
	sequence.AnchorInvalid:        "A timestamp is false, or is not of this evidence.",
	sequence.CheckpointMissing:    "The evidence has lost its end.",
	sequence.CountMismatch:        "A file holds more or fewer events than were exported.",
	sequence.EventsSHA256Mismatch: "A file was changed after it was exported.",
	sequence.SegmentLinkMismatch:  "The files do not join up into one record.",
	sequence.LogInconsistent:      "There are two different versions of the history.",
	sequence.TailTruncated:        "Events that are known to exist are left out.",
	sequence.NoEvents:             "There is no evidence here.",
	sequence.IndexMismatch:        "The ledger's listings do not show what its events say.",

	sequence.LeafHashMismatch:   "A step of an agent's run is not the one that was recorded.",
	sequence.EventCountMismatch: "A run has more or fewer steps than its seal says.",
	sequence.ChainBreak:         "A step of a run is missing or out of order.",
	sequence.ChainHeadMismatch:  "A run does not end with the step that its seal names.",
	sequence.RootMismatch:       "A run's steps are not those that were sealed.",
	sequence.SignatureInvalid:   "A run's seal is not signed by the key that you trust for it.",
	sequence.RunInvalid:         "A run was not opened, continued and sealed in the proper order.",

	sequence.BadCapsule:         "The capsule is damaged and cannot be read.",
	sequence.BadProof:           "The proof is damaged and cannot be read.",
	sequence.InclusionInvalid:   "This is not shown to be in the ledger's log.",
	sequence.DisclosureMismatch: "What is disclosed is not what was recorded.",

	sequence.BadPackage:          "The package's signed list of its files is missing or damaged.",
	sequence.PackageSealInvalid:  "The package's list of its files is not the one that the ledger sealed.",
	sequence.PackageFileMismatch: "A document was changed or removed after the package was sealed.",
	sequence.PackageMismatch:     "The documents and the archive in the package do not belong together.",

	sequence.PackageFileUnlisted:    "A file lies among the package's, and is no part of it.",
	sequence.CheckpointUnverifiable: "A checkpoint is signed by no key in your trust file.",
	sequence.RequirementUnmet:       "A signature that your trust file requires is absent.",
	sequence.KeyNotPinned:           "The ledger changed its key after your trust file was made.",
	sequence.KeyRevoked:             "This rests on a key that was revoked, so someone else may have made it.",
	sequence.CheckpointUnjoined:     "Your checkpoint could not be compared with this evidence.",
	sequence.PeriodIncomplete:       "The evidence does not reach over the whole period.",
	sequence.DisclosureUnmatched:    "A disclosed step is outside this evidence, so it could not be checked.",
}

const newTrustFile = "Ask the operator for the current trust file (`deedlog trust`), " +
	"confirm its fingerprint with them, and check again."

// advice says what to do about the reasons that have an innocent explanation.
var advice = map[string]string{
	sequence.NoEvents: "Give the folder or zip file that `deedlog export` wrote. " +
		"If this holds a capsule or a proof, give that file itself.",
	sequence.OriginMismatch: "Check that the evidence, the trust file and your checkpoints are all of one ledger, " +
		"and that no folder was renamed.",
	sequence.TailTruncated: "If your checkpoint is newer than this export, ask for a new export, " +
		"or for that proof to give with --proof. Otherwise ask why it stops early.",
	sequence.CheckpointUnverifiable: newTrustFile,
	sequence.KeyNotPinned:           newTrustFile,
	sequence.KeyRevoked:             newCheckpoint + " If the ledger does not have this history, there is no such proof.",
	sequence.RequirementUnmet: "If that key or witness has been replaced or retired, get the current trust file. " +
		"If the evidence is older than it, ask the operator for a new checkpoint (`deedlog checkpoint --witnessed`) " +
		"and a proof that joins the two (`deedlog prove`), and give them with --checkpoint and --proof. " +
		"Otherwise ask why the signature is gone.",
	sequence.CheckpointUnjoined: "Ask the operator for the proof that is named above, and give it with --proof; " +
		"or send them your checkpoint, and ask for evidence made with `--checkpoint` and that file.",
	sequence.PeriodIncomplete: "Ask the operator for an export made with `--period`, once the period has ended.",
	sequence.PackageFileUnlisted: "If you put those files there, move them out, or check the zip file as it came. " +
		"Otherwise do not rely on them.",
	sequence.DisclosureUnmatched: "Ask the operator for the capsule of that run, or an export that holds it.",
}
