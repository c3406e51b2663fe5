// Check 8: the checkpoints that the auditor holds, against the trees that the evidence vouches for.

import { judge, lacking, type Judged } from "./checkpoints.js";
import type { Findings } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { isConsistent, type ConsistencyProof, type Head } from "./merkle.js";
import { tenantOf } from "./trust.js";

/** What one tenant's evidence knows of its log tree. */
export interface Known {
  readonly tenant: string;
  /** The last event of the evidence. */
  readonly lastSeq: number;
  /** The checkpoint that covers it, unless that is missing or false. */
  readonly cover: Judged | undefined;
  /** The trees to which a checkpoint can be joined by a proof. */
  readonly heads: readonly Head[];
  /** Other trees, which only a checkpoint of their very size can match. */
  readonly headAt?: (size: number) => Head | undefined;
  readonly proofs: readonly ConsistencyProof[];
  /** Whether the evidence stands for the whole log, so that a larger checkpoint shows that it was cut short. */
  readonly whole: boolean;
}

export interface Held {
  /** The auditor's checkpoints that are shown to be of this history. */
  readonly joined: readonly Judged[];
  /** The size of the largest authentic one, joined or not. */
  readonly largest: number;
}

export async function checkOutside(known: Known, inputs: Inputs, findings: Findings): Promise<Held> {
  const { tenant, lastSeq, cover } = known;
  const proofs = [...inputs.proofs, ...known.proofs];
  const authentic: Judged[] = [];
  const joined: Judged[] = [];
  for (const given of inputs.checkpoints.filter(({ origin }) => tenantOf(origin) === tenant)) {
    const flagAt = (seq: number) => inputs.provenance.held(given.origin, findings.other(tenant, seq));
    const checkpoint = await judge(given, "your checkpoint", tenant, inputs.trust, flagAt(0));
    if (!checkpoint.authentic) continue;
    inputs.provenance.holdsSigned = true;
    const { size } = checkpoint;
    const flag = flagAt(size);
    const end = cover?.size ?? lastSeq;
    const prove = `the operator's \`deedlog prove --tenant ${tenant} --from ${Math.min(size, end)} --to ${Math.max(size, end)}\``;
    const same = known.headAt?.(size);
    const fits = joins(checkpoint, same ? [same] : known.heads, proofs);
    if (isFork(checkpoint, authentic)) {
      findings.other(tenant, size)(
        "log-inconsistent",
        `two of your checkpoints have the size ${size} and different roots`,
      );
    } else if (fits === false) {
      flag("log-inconsistent", `your checkpoint of size ${size} is of another history than this evidence`);
    } else if (fits) {
      joined.push(checkpoint);
    } else if (known.whole && size > Math.max(lastSeq, cover?.size ?? 0)) {
      const detail = `your checkpoint shows that the log had ${size} events, and this evidence ends at ${lastSeq}`;
      flagAt(lastSeq + 1)("tail-truncated", `${detail}; if it is merely older, ${prove} joins them`);
    } else if (!same && known.heads.length === 0) {
      flag("checkpoint-unjoined", `your checkpoint of size ${size} cannot be compared with damaged evidence`);
    } else {
      flag(
        "checkpoint-unjoined",
        `no proof joins your checkpoint of size ${size} to this evidence; ${prove} makes one`,
      );
    }
    authentic.push(checkpoint);
  }
  return { joined, largest: Math.max(0, ...authentic.map(({ size }) => size)) };
}

function isFork({ origin, size, root }: Judged, others: readonly Judged[]): boolean {
  return others.some(
    (other) => tenantOf(other.origin) === tenantOf(origin) && other.size === size && other.root !== root,
  );
}

/** Whether a checkpoint is of one history with each head that it can be compared with; undefined if there is none. */
export function joins(
  checkpoint: Head,
  heads: readonly Head[],
  proofs: readonly ConsistencyProof[],
): boolean | undefined {
  const same = heads.filter(({ size }) => size === checkpoint.size);
  if (same.length > 0) return same.every(({ root }) => root === checkpoint.root);
  const verdicts = heads.flatMap((head) => {
    const [older, newer] = head.size < checkpoint.size ? [head, checkpoint] : [checkpoint, head];
    // A proof names no tenant, so one that fits is enough.
    const offered = proofs.filter(({ from, to }) => from === older.size && to === newer.size);
    return offered.length > 0 ? [offered.some(({ hashes }) => isConsistent(older, newer, hashes))] : [];
  });
  return verdicts.length > 0 ? verdicts.every(Boolean) : undefined;
}

/** The cover must have all that the trust file requires, unless a joined checkpoint over the last event has. */
export function checkRequirements(known: Known, held: Held, { trust }: Inputs, findings: Findings): void {
  const { tenant, lastSeq, cover } = known;
  const missing = cover && lacking(cover, trust);
  if (!missing || held.joined.some((yours) => yours.size >= lastSeq && !lacking(yours, trust))) return;
  const detail = `the checkpoint of size ${cover.size} is not signed by ${missing}, and no later one of yours is`;
  findings.other(tenant, lastSeq)("requirement-unmet", detail);
}

/** Judges the auditor's checkpoints of tenants that the evidence lacks. */
export async function checkAbsentTenants(
  present: readonly string[],
  whole: boolean,
  inputs: Inputs,
  findings: Findings,
): Promise<void> {
  const authentic: Judged[] = [];
  for (const given of inputs.checkpoints) {
    const tenant = tenantOf(given.origin);
    if (present.includes(tenant)) continue;
    const flag = inputs.provenance.held(given.origin, findings.other(tenant), true);
    const checkpoint = await judge(given, "your checkpoint", tenant, inputs.trust, flag);
    if (!checkpoint.authentic) continue;
    inputs.provenance.holdsSigned = true;
    if (isFork(checkpoint, authentic)) {
      findings.other(tenant, given.size)(
        "log-inconsistent",
        "two of your checkpoints have one size and different roots",
      );
    } else {
      flag(whole ? "tail-truncated" : "checkpoint-unjoined", "your checkpoint is of a tenant that this evidence lacks");
    }
    authentic.push(checkpoint);
  }
}
