// Words what timestamps, witnesses and chains show.

import type { Report, Timed, Witnessed } from "../verify/report.js";
import type { Outline } from "./outline.js";
import { count, duration, moment, sorted } from "./words.js";

export function witnessed(w: Witnessed, when: "at" | "newest_at"): string {
  return `${moment(w[when])} (cosigned by ${w.by.join(", ")})`;
}

export function existedBy(timed: Timed): string {
  return `existed by ${moment(timed.at)}, on the word of "${timed.authorities.join('" and "')}".`;
}

export function provenTime(o: Outline, r: Report): void {
  for (const [tenant, { timed, timed_to_seq }] of sorted(r.ranges)) {
    if (!timed) continue;
    const wait = `The longest that one waited for its first timestamp is ${duration(timed.longest_wait_seconds)}.`;
    o.item(`Time: the events of tenant ${tenant} up to ${timed_to_seq} ${existedBy(timed)} ${wait}`);
  }
}

export function unprovenTime(o: Outline, r: Report): void {
  const imported = "Imported history is protected only from when it was imported.";
  const ranges = sorted(r.ranges);
  for (const [tenant, g] of ranges) {
    if (g.time_doubt)
      o.item(`Time of tenant ${tenant}: ${g.time_doubt}. The ledger's clock was wrong, or its dates are false.`);
    if (g.timed_to_seq > 0 && g.timed_to_seq < g.to_seq) {
      o.item(`When the events of tenant ${tenant} after ${g.timed_to_seq} existed: no timestamp here covers them.`);
    }
    if (g.unchecked_anchors) {
      o.item(
        `Anything from ${count(g.unchecked_anchors, "anchor")} of tenant ${tenant} on a chain, or by an authority or a witness that your trust file does not have.`,
      );
    }
  }
  if (ranges.some(([, g]) => g.timed_to_seq > 0)) {
    o.item(
      `That an event is as old as its date, a step's own time, or that no authority's certificate was revoked. ${imported}`,
    );
    if (ranges.some(([, g]) => g.timed_to_seq === 0))
      o.item("Time of the other tenants: their dates are the ledger's own word.");
  } else o.item(`Time: the dates are the ledger's own word. ${imported}`);
}

export function nextOnAnchors(o: Outline, r: Report): void {
  for (const [tenant, g] of sorted(r.ranges)) {
    if (g.complete_by === "witnesses" && !r.period && r.claims.completeness === "proven") {
      o.item(
        `See that the witnesses' date for tenant ${tenant} is as recent as you expect: an older export verifies too.`,
      );
    }
    if (g.unconfirmed && g.complete_by !== "checkpoint" && !r.event?.confirmed) {
      o.item(
        `The ledger says that chain ${g.unconfirmed.chain_id} holds a checkpoint of ${count(g.unconfirmed.size, "event")} of tenant ${tenant}. ` +
          `Only your own node can show that: ${o.place.askChain}`,
      );
    }
  }
}
