package explain

import (
	"github.com/deedlog/deedlog/internal/verifier/sequence"
	"github.com/deedlog/deedlog/verify"
)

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

const absentTenant = "Ask the operator for the evidence of each tenant whose checkpoint you hold, " +
	"and check each with its own checkpoints. If they have none, ask why."

// adviceOn says what to do about a finding that has an innocent explanation, and is empty for any other.
func adviceOn(r *verify.Report, f verify.Finding) string {
	if isOfAbsentTenant(f) {
		return absentTenant
	}
	switch f.Reason {
	case sequence.NoEvents:
		return "Give the folder or zip file that the operator's `deedlog export` wrote. " +
			"If this holds a capsule, a proof or another zip file, give that file itself."
	case sequence.OriginMismatch:
		return "Check that the evidence, the trust file and your checkpoints are all of one ledger, and that no folder was renamed."
	case sequence.TailTruncated:
		return "If your checkpoint is newer than this export, ask for a new export, " +
			"or for the proof that is named above, and give that with --proof. Otherwise ask why it stops early."
	case sequence.CheckpointUnverifiable, sequence.KeyNotPinned:
		return newTrustFile
	case sequence.KeyRevoked:
		return getNewCheckpoint(r, f.Tenant, "deedlog checkpoint") + " If the ledger does not have this history, there is no such proof."
	case sequence.RequirementUnmet:
		return "If that key or witness has been replaced or retired, get the current trust file. " +
			"If it was added after this evidence was made, a checkpoint can stand in for it. " +
			getNewCheckpoint(r, f.Tenant, "deedlog checkpoint --witnessed") + " Otherwise ask why the signature is gone."
	case sequence.CheckpointUnjoined:
		return "Ask the operator for the proof that is named above, and give it with --proof; " +
			"or send them your checkpoint, and ask for evidence that is made with it."
	case sequence.PeriodIncomplete:
		return "Ask the operator for an export of the whole period (`deedlog export --period`), once that has ended."
	case sequence.PackageFileUnlisted:
		return "If you put those files there, move them out, or check the zip file as it came. Otherwise do not rely on them."
	case sequence.DisclosureUnmatched:
		return "Ask the operator for the capsule of that run, or an export that holds it."
	}
	return ""
}

// isOfAbsentTenant reports whether a finding is about a checkpoint of a tenant that the evidence does not have.
func isOfAbsentTenant(f verify.Finding) bool {
	return f.Seq == 0 && (f.Reason == sequence.TailTruncated || f.Reason == sequence.CheckpointUnjoined)
}
