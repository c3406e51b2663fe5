import type { Finding, Reason, Report } from "../verify/report.js";
import { getNewCheckpoint } from "./checkpoints.js";
import type { Place } from "./place.js";

/** What each reason means, to someone who is no engineer. */
export const meanings: Record<Reason, string> = {
  "manifest-missing": "A file of events has come without its signed description.",
  "events-missing": "A file of events is missing.",
  "bad-manifest": "The signed description of a file is damaged.",
  "manifest-sig-invalid": "The description of a file is not signed by a key that you trust.",
  "origin-mismatch": "This belongs to another ledger or tenant.",
  "bad-line": "An event is damaged and cannot be read.",
  "line-not-canonical": "An event was rewritten after it was exported.",
  "seq-gap": "Events are missing, repeated or out of order.",
  "prev-mismatch": "An event does not follow from the one before it.",
  "hash-mismatch": "An event was changed after it was recorded.",
  "event-sig-missing": "An event's signature was removed.",
  "event-sig-invalid": "An event is not signed by the key that you trust for it.",
  "time-regressed": "An event is dated earlier than the one before it.",
  "meta-missing": "An event's details were removed, and no recorded erasure allows that.",
  "checkpoint-sig-invalid": "A checkpoint's signature is false.",
  "anchor-invalid": "A timestamp is false, or is not of this evidence.",
  "checkpoint-missing": "The evidence has lost its end.",
  "count-mismatch": "A file holds more or fewer events than were exported.",
  "events-sha256-mismatch": "A file was changed after it was exported.",
  "segment-link-mismatch": "The files do not join up into one record.",
  "log-inconsistent": "There are two different versions of the history.",
  "tail-truncated": "Events that are known to exist are left out.",
  "no-events": "There is no evidence here.",
  "leaf-hash-mismatch": "A step of an agent's run is not the one that was recorded.",
  "event-count-mismatch": "A run has more or fewer steps than its seal says.",
  "chain-break": "A step of a run is missing or out of order.",
  "chain-head-mismatch": "A run does not end with the step that its seal names.",
  "root-mismatch": "A run's steps are not those that were sealed.",
  "signature-invalid": "A run's seal is not signed by the key that you trust for it.",
  "run-invalid": "A run was not opened, continued and sealed in the proper order.",
  "bad-capsule": "The capsule is damaged and cannot be read.",
  "bad-proof": "The proof is damaged and cannot be read.",
  "inclusion-invalid": "This is not shown to be in the ledger's log.",
  "disclosure-mismatch": "What is disclosed is not what was recorded.",
  "bad-package": "The package's signed list of its files is missing or damaged.",
  "package-seal-invalid": "The package's list of its files is not the one that the ledger sealed.",
  "package-file-mismatch": "A document was changed or removed after the package was sealed.",
  "package-mismatch": "The documents and the archive in the package do not belong together.",
  "package-file-unlisted": "A file lies among the package's, and is no part of it.",
  "checkpoint-unverifiable": "A checkpoint is signed by no key in your trust file.",
  "requirement-unmet": "A signature that your trust file requires is absent.",
  "key-not-pinned": "The ledger changed its key after your trust file was made.",
  "key-revoked": "This rests on a key that was revoked, so someone else may have made it.",
  "checkpoint-unjoined": "Your checkpoint could not be compared with this evidence.",
  "period-incomplete": "The evidence does not reach over the whole period.",
  "disclosure-unmatched": "A disclosed step is outside this evidence, so it could not be checked.",
};

export const newTrustFile =
  "Ask the operator for the current trust file (`deedlog trust`), confirm its fingerprint with them, and check again.";

export const absentTenant =
  "Ask the operator for the evidence of each tenant whose checkpoint you hold, " +
  "and check each with its own checkpoints. If they have none, ask why.";

/** What to do about a finding, if it has an innocent explanation. */
export function adviceOn(r: Report, { reason, tenant, seq }: Finding, place: Place): string | undefined {
  if (seq === 0 && (reason === "tail-truncated" || reason === "checkpoint-unjoined")) return absentTenant;
  switch (reason) {
    case "no-events":
      return "Give the folder or zip file that the operator's `deedlog export` wrote. If this holds a capsule, a proof or another zip file, give that file itself.";
    case "origin-mismatch":
      return "Check that the evidence, the trust file and your checkpoints are all of one ledger, and that no folder was renamed.";
    case "tail-truncated":
      return (
        "If your checkpoint is newer than this export, ask for a new export, " +
        `or for the proof that is named above, and give that ${place.asProof}. Otherwise ask why it stops early.`
      );
    case "checkpoint-unverifiable":
    case "key-not-pinned":
      return newTrustFile;
    case "key-revoked":
      return `${getNewCheckpoint(r, tenant, place)} If the ledger does not have this history, there is no such proof.`;
    case "requirement-unmet":
      return (
        "If that key or witness has been replaced or retired, get the current trust file. " +
        "If it was added after this evidence was made, a checkpoint can stand in for it. " +
        `${getNewCheckpoint(r, tenant, place, "deedlog checkpoint --witnessed")} Otherwise ask why the signature is gone.`
      );
    case "checkpoint-unjoined":
      return (
        `Ask the operator for the proof that is named above, and give it ${place.asProof}; ` +
        "or send them your checkpoint, and ask for evidence that is made with it."
      );
    case "period-incomplete":
      return "Ask the operator for an export of the whole period (`deedlog export --period`), once that has ended.";
    case "package-file-unlisted":
      return "If you put those files there, move them out, or check the zip file as it came. Otherwise do not rely on them.";
    case "disclosure-unmatched":
      return "Ask the operator for the capsule of that run, or an export that holds it.";
    default:
      return undefined;
  }
}
