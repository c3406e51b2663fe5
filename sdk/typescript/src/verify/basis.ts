// Check 10: whether evidence rests on keys that are revoked, or only on keys that are retired.

import type { Judged } from "./checkpoints.js";
import type { Findings } from "./findings.js";
import type { Key } from "./keys.js";
import type { Trust } from "./trust.js";

/** What vouches for the end of one tenant's evidence. Hashes tie all that is earlier to that end. */
export interface Basis {
  readonly tenant: string;
  /** The event that a checkpoint must cover. */
  readonly lastSeq: number;
  /** Those of an archive's last manifest, a package's seal, or the events of a capsule or a proof. */
  readonly eventKeys: readonly (Key | undefined)[];
  readonly cover: Judged | undefined;
  /** The auditor's checkpoints that are shown to be of this history. */
  readonly joined: readonly Judged[];
}

/** Flags what a thief of a revoked key may have made, and returns the tenants that rest only on retired keys. */
export function judgeKeys(bases: readonly Basis[], trust: Trust, findings: Findings): string[] {
  const onlyRetired = [];
  for (const { tenant, lastSeq, cover, joined, ...basis } of bases) {
    const covering = [...(cover ? [cover] : []), ...joined.filter(({ size }) => size >= lastSeq)];
    const checkpointKeys = covering.flatMap(({ keys }) => keys);
    if (checkpointKeys.some((key) => trust.usesCheckpointKey(key))) continue;

    const eventKeys = basis.eventKeys.filter((key) => key !== undefined);
    const revoked = [...eventKeys, ...checkpointKeys].find((key) => trust.revokes(key));
    if (revoked) {
      const problem = `key ${revoked.id} is revoked, and no checkpoint by a key in use covers event ${lastSeq}`;
      const prove = `deedlog prove --tenant ${tenant} --from ${cover?.size ?? lastSeq} --to FILE`;
      findings.other(tenant, lastSeq)(
        "key-revoked",
        `${problem}; the operator's \`${prove}\` joins a new one to this evidence`,
      );
    }
    if (eventKeys.length === 0 || eventKeys.some((key) => !trust.usesEventKey(key))) onlyRetired.push(tenant);
  }
  return onlyRetired;
}
