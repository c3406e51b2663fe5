// Check 6: who signed a checkpoint, and whether that is what the trust file requires.

import { asMalformed, attempt, Malformed } from "./errors.js";
import type { Flag } from "./findings.js";
import { parseCheckpoint, signersOf, type Checkpoint, type Signers } from "./note.js";
import type { Witnessed } from "./report.js";
import { timeAt } from "./time.js";
import { originProblem, type Trust } from "./trust.js";

export interface Judged extends Checkpoint, Signers {
  /** Whether its origin and its signatures gave no finding. */
  readonly authentic: boolean;
}

/** Checks a checkpoint's origin and signatures. `what` names it in a finding. */
export async function judge(
  checkpoint: Checkpoint,
  what: string,
  tenant: string,
  trust: Trust | undefined,
  flag: Flag,
): Promise<Judged> {
  const unsigned = { ...checkpoint, keys: [], cosigned: [], authentic: false };
  const foreign = originProblem(checkpoint.origin, tenant, trust);
  if (foreign) {
    flag("origin-mismatch", `${what} ${foreign}`);
    return unsigned;
  }
  if (!trust) return { ...unsigned, authentic: true };
  const signers = await signersOf(checkpoint, trust.checkpointKeys, trust.witnesses).catch(asMalformed);
  if (signers instanceof Malformed) {
    flag("checkpoint-sig-invalid", `${what}, of size ${checkpoint.size}: ${signers.message}`);
    return unsigned;
  }
  if (signers.keys.length === 0) {
    flag("checkpoint-unverifiable", `the trust file pins no key that signed ${what}, of size ${checkpoint.size}`);
    return unsigned;
  }
  return { ...checkpoint, ...signers, authentic: true };
}

/** {@link judge} for a note within the evidence. It gives undefined for one that cannot be read. */
export async function judgeNote(
  note: string,
  what: string,
  tenant: string,
  trust: Trust | undefined,
  flag: Flag,
): Promise<Judged | undefined> {
  const checkpoint = attempt(() => parseCheckpoint(note));
  if (!(checkpoint instanceof Malformed)) return judge(checkpoint, what, tenant, trust, flag);
  flag("checkpoint-sig-invalid", `${what} cannot be read: ${checkpoint.message}`);
  return undefined;
}

/** Says which required signatures a checkpoint lacks, if any. */
export function lacking({ keys, cosigned }: Judged, trust: Trust | undefined): string | undefined {
  if (!trust) return undefined;
  const missing = trust.requiredKeys.filter((key) => !keys.includes(key)).map(({ id }) => id);
  if (cosigned.length < trust.quorum) missing.push(`${trust.quorum} of the witnesses (it has ${cosigned.length})`);
  return missing.length > 0 ? missing.join(" and ") : undefined;
}

/** When the trust file's quorum cosigned a checkpoint, if it did. */
export function witnessedAt({ cosigned }: Judged, trust: Trust | undefined): Witnessed | undefined {
  const quorum = trust?.quorum ?? 0;
  const times = cosigned.map(({ at }) => at);
  const [at, newest] = [times[quorum - 1], times[times.length - quorum]];
  if (at === undefined || newest === undefined) return undefined;
  return { at: timeAt(at), newest_at: timeAt(newest), by: cosigned.map(({ name }) => name) };
}
