// Words what the auditor's checkpoints lack. It never asks for one that was given.

import type { Range, Report } from "../verify/report.js";
import { tenantOf } from "../verify/trust.js";
import type { Outline } from "./outline.js";
import type { Place } from "./place.js";
import { sorted } from "./words.js";

/** The size of the auditor's largest checkpoint of a tenant, or 0. */
export function largestHeld({ checkpoints = [] }: Report, tenant: string): number {
  return Math.max(0, ...checkpoints.filter(({ origin }) => tenantOf(origin) === tenant).map(({ size }) => size));
}

/** Asks for a checkpoint by the keys that are now in use, which `command` makes. */
export function getNewCheckpoint(r: Report, tenant: string, place: Place, command = "deedlog checkpoint"): string {
  const ask =
    `a new checkpoint (\`${command}\`) and a proof that joins it to this evidence (\`deedlog prove\`), ` +
    `and give them ${place.asCheckpointAndProof}.`;
  const size = largestHeld(r, tenant);
  if (size === 0) return `Ask the operator for ${ask}`;
  if (r.findings.some((f) => f.reason === "checkpoint-unjoined" && f.tenant === tenant && f.seq === size)) {
    return `Your checkpoint of size ${size} may settle this, once a proof joins it to this evidence.`;
  }
  return (
    `Your checkpoint of size ${size} does not settle this: it is too early, lacks that signature, ` +
    `or needs a proof that joins it to the end of this evidence. Ask the operator for that proof, or for ${ask}`
  );
}

/** Says what would prove the completeness that a verified report lacks. */
export function nextOnCheckpoints(o: Outline, r: Report): void {
  if (r.claims.completeness === "proven" || r.consistency || r.event?.confirmed) return;
  if (!r.checkpoints) {
    o.item(
      `Ask the operator for a checkpoint (\`deedlog checkpoint\`) now and then, keep it, and give it ${o.place.asCheckpoint}.`,
    );
    return;
  }
  for (const [tenant, g] of sorted(r.ranges)) if (!g.complete) o.item(whatIsLacking(r, tenant, g, o.place));
}

/** For a tenant that is not complete, though the auditor gave checkpoints. */
function whatIsLacking(r: Report, tenant: string, g: Range, place: Place): string {
  const size = largestHeld(r, tenant);
  const closing = g.closing_event;
  const getLater = (before: string) =>
    `Your checkpoint of tenant ${tenant} ends at event ${size}, before ${before}. Ask the operator for a later one ` +
    "(`deedlog checkpoint`), with a proof that joins it to this evidence (`deedlog prove`), " +
    `and give them ${place.asCheckpointAndProof}.`;
  if (size === 0) {
    return (
      `None of your checkpoints is of tenant ${tenant}. Ask the operator for one (\`deedlog checkpoint --tenant ${tenant}\`), ` +
      `keep it, and give it ${place.asCheckpoint}.`
    );
  }
  if (r.event) return getLater("this evidence does");
  if (closing?.ahead)
    return `Ask the operator why event ${closing.seq} of tenant ${tenant} is dated after the time of this check.`;
  if (closing) return getLater(`event ${closing.seq}, which closes the period`);
  if (r.package) {
    return "No checkpoint can show that a period is complete before it has ended. Ask the operator for a new package after that.";
  }
  if (g.starts_mid_chain || size > g.to_seq) {
    return (
      `This is only a part of tenant ${tenant}'s events. Name the period that it must hold ${place.asPeriod}, ` +
      "or ask the operator for an export of them all."
    );
  }
  return getLater("this evidence does");
}
