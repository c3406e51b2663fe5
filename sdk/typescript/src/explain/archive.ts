// Words what is particular to archives and packages.

import type { Range, Report } from "../verify/report.js";
import { provenTime, witnessed } from "./anchors.js";
import { largestHeld } from "./checkpoints.js";
import { provenContent, unlessDisclosed } from "./content.js";
import { NOT_PROVEN, PROVEN, type Outline } from "./outline.js";
import type { Place } from "./place.js";
import { count, minute, number, sorted } from "./words.js";

export function checkedArchive(o: Outline, r: Report): void {
  for (const [tenant, g] of sorted(r.ranges)) {
    if (g.to_seq < g.from_seq) {
      o.item(`Tenant ${tenant}: no event could be read.`);
      continue;
    }
    const dates = g.first_at && `, recorded from ${minute(g.first_at)} to ${minute(g.last_at)} UTC`;
    o.item(`Tenant ${tenant}: events ${g.from_seq} to ${g.to_seq}${dates}.`);
    if (r.verdict === "failed") continue;
    if (g.starts_mid_chain) o.more(`It starts mid-chain: the events before ${g.from_seq} are not here.`);
    const lost = g.key_lost_at;
    if (lost) {
      o.more(
        `Event ${lost} says that the event key was lost. Only the trust file vouches for the key that follows it.`,
      );
    }
    const closing = g.closing_event;
    if (closing)
      o.more(`The period is closed by event ${closing.seq}, which is dated ${minute(closing.occurred_at)} UTC.`);
    o.more(
      `Agent runs: ${number(g.sealed_runs)} whole and sealed, ${number(g.partial_runs)} only in part (begun earlier, or not sealed yet).`,
    );
    o.more(
      `Events without their details: ${number(g.withheld)} withheld, ${number(g.erased)} erased by a recorded erasure.`,
    );
  }
  if (r.package) {
    const { files, period, framework, seq, sealed_at } = r.package;
    o.item(
      `${count(files.length, "document")} for the period ${period} and the framework ${framework}, sealed by event ${seq} on ${minute(sealed_at)} UTC:`,
    );
    o.more(files.join(", "));
  }
}

export function claimsOfArchive(o: Outline, r: Report): void {
  o.section(PROVEN);
  o.item("Integrity: none of these events was changed, removed or reordered since it was signed.");
  o.item("Authenticity: each was signed with this ledger's keys.");
  if (r.claims.completeness === "proven") provenComplete(o, r);
  provenTime(o, r);
  provenContent(o, r);
  if (r.package) o.item("The package's documents are those that the ledger sealed, and name this very archive.");

  o.section(NOT_PROVEN);
  for (const [tenant, g] of sorted(r.ranges)) {
    const bare = g.withheld + g.erased;
    o.itemIf(
      r.claims.completeness !== "proven",
      `Completeness of tenant ${tenant}: ${completeness(r, tenant, g, o.place)}`,
    );
    o.itemIf(
      bare > 0,
      `The withheld or erased details of ${count(bare, "event")} of tenant ${tenant}${unlessDisclosed(r)}.`,
    );
    o.itemIf(
      g.later_events > 0,
      `Anything about the ${count(g.later_events, "event")} that tenant ${tenant} is known to have after these.`,
    );
  }
  if (r.package) {
    o.itemIf(r.package.interim && !r.period, "That this is all of the period: it had not ended.");
    o.item(`That the documents' counts and judgements are right: the operator made them. ${o.place.ownReport}`);
  }
}

function provenComplete(o: Outline, r: Report): void {
  const claim = (tenant: string, when: string) => {
    o.item(
      `Completeness: this is every event that tenant ${tenant} ${when}, and nobody has rewritten it since, even with the keys.`,
    );
  };
  const period = r.period ? " for the period" : "";
  const held: string[] = [];
  for (const [tenant, g] of sorted(r.ranges)) {
    if (g.complete_by === "witnesses" && g.witnessed) {
      claim(tenant, `had shown the witnesses${period} on ${witnessed(g.witnessed, "newest_at")}`);
    } else held.push(tenant);
  }
  if (held.length > 0) claim(held.join(" and tenant "), `held${period} when you received your checkpoint`);
}

/** Asks for what the verifier cannot know: a false date stops being ahead once it has passed. */
export function nextOnClosing(o: Outline, r: Report): void {
  if (r.as_of_given) return;
  for (const [tenant, { closing_event, complete, complete_by }] of sorted(r.ranges)) {
    if (!closing_event || !complete || complete_by !== "checkpoint") continue;
    o.item(
      `See that you did not receive your checkpoint of tenant ${tenant} before ${minute(closing_event.occurred_at)} UTC, ` +
        `the date of the event that closes the period. ${o.place.withDayReceived}, the verifier checks this.`,
    );
  }
}

function completeness(r: Report, tenant: string, g: Range, place: Place): string {
  const held = largestHeld(r, tenant);
  const isPart = g.starts_mid_chain && !r.period && !r.package;
  const risk = "whoever holds the ledger's keys could have left out or rewritten";
  const upTo = (seq: number) => `your checkpoint confirms events up to ${seq}, but ${risk} later ones.`;
  if (g.closing_event?.ahead) {
    const { seq, occurred_at } = g.closing_event;
    return (
      `event ${seq}, which closes the period, is dated ${minute(occurred_at)} UTC, ` +
      `and this check is as of ${minute(r.as_of)} UTC. ` +
      "The ledger's clock was ahead, so events of the period may be left out."
    );
  }
  if (g.complete_by === "witnesses" && g.witnessed) {
    return `the witnesses had seen these events, up to ${g.complete_to_seq}, by ${witnessed(g.witnessed, "at")}, and say nothing about any that are not here.`;
  }
  if (g.complete_to_seq === g.to_seq || (held >= g.to_seq && !isPart)) {
    return `your checkpoint confirms these events, up to ${g.to_seq}, and says nothing about any that are not here.`;
  }
  if (g.complete_to_seq > 0) return upTo(g.complete_to_seq);
  if (g.held_to_seq && g.held_to_seq < g.to_seq && r.period) return upTo(g.held_to_seq);
  if (isPart) {
    const checkpoint = held > 0 ? "" : ", and give a checkpoint that you kept";
    return `this is only a part of the ledger. To check that it holds a whole period, name that ${place.asPeriod}${checkpoint}.`;
  }
  if (held > 0) return `your checkpoint ends at event ${held}, and ${risk} later ones.`;
  return `${risk} events, and signed the rest again. Only a checkpoint that you kept, and that covers them, shows that.`;
}
