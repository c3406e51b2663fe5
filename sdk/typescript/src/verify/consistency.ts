// A consistency proof as evidence: that the later of two checkpoints, which the auditor holds, extends the earlier.

import { judge } from "./checkpoints.js";
import { InputError, quote } from "./errors.js";
import type { Findings } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { consistencyProof, isConsistent } from "./merkle.js";
import type { Outcome } from "./outcome.js";
import { checkOutside, checkRequirements } from "./outside.js";
import type { JsonObject } from "./report.js";
import { tenantOf } from "./trust.js";

/** It throws Malformed, before it has made any finding, if the file breaks its format. */
export async function checkConsistency(members: JsonObject, inputs: Inputs, findings: Findings): Promise<Outcome> {
  const proof = consistencyProof(members);
  const { from, to } = proof;
  const earlierOf = (origin: string) => inputs.checkpoints.find((c) => c.size === from && c.origin === origin);
  const later = inputs.checkpoints.find(({ size, origin }) => size === to && earlierOf(origin));
  const earlier = later && earlierOf(later.origin);
  if (!earlier) throw withoutEnds(from, to, inputs);
  const tenant = tenantOf(later.origin);
  inputs.provenance.sawOrigin(later.origin, tenant);
  // Its faults are reported with those of the auditor's other checkpoints.
  const cover = await judge(later, "", tenant, inputs.trust, () => undefined);
  const known = { tenant, lastSeq: to, cover, heads: [cover], proofs: [proof], whole: false };
  // This proof is what is being judged, so no other may stand in for it.
  const proofs = inputs.proofs.filter((other) => other.from !== from || other.to !== to);
  const held = await checkOutside(known, { ...inputs, proofs }, findings);
  checkRequirements(known, held, inputs, findings);
  // A checkpoint that no pinned key has signed is not joined, and must not hide a false proof.
  const joins = isConsistent(earlier, later, proof.hashes);
  if (!joins) inputs.provenance.inconsistent = true;
  if (!joins && !findings.failed) {
    findings.other(tenant, from)("log-inconsistent", "the proof does not join the two checkpoints");
  }
  const bases = [{ ...known, eventKeys: [], joined: held.joined }];
  return { evidence: "consistency-proof", tenants: [], bases, summary: { consistency: { tenant, from, to } } };
}

/** Says which of a proof's checkpoints the auditor lacks. */
function withoutEnds(from: number, to: number, { checkpoints }: Inputs): InputError {
  const needs = `this proof joins two checkpoints of one tenant, of the sizes ${from} and ${to}`;
  const earlier = checkpoints.find(({ size }) => size === from);
  const later = checkpoints.find(({ size }) => size === to);
  if (earlier && later) {
    return new InputError(
      `${needs}, but yours are of two different logs, ${quote(earlier.origin)} and ${quote(later.origin)}`,
    );
  }
  if (!earlier && !later) return new InputError(`${needs}; give both as checkpoints`);
  return new InputError(`${needs}; give the checkpoint of size ${earlier ? to : from} as well`);
}
