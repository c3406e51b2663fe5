// Words what is particular to capsules and proofs.

import { jcs } from "../verify/json.js";
import type { ConsistencySummary, EventSummary, JsonObject, Report, RunSummary } from "../verify/report.js";
import { existedBy, witnessed } from "./anchors.js";
import { provenContent, unlessDisclosed } from "./content.js";
import { NOT_PROVEN, PROVEN, type Outline } from "./outline.js";
import { asObject, asText, count, duration, joined, minute, number, rangeOf } from "./words.js";

export function checkedRun(o: Outline, run: RunSummary, e: EventSummary): void {
  o.item(
    `Run ${run.run} of tenant ${e.tenant}: ${count(run.steps, "step")} from ${run.source}, in the session ${run.session}.`,
  );
  if (run.previous) o.more(`It continues run ${run.previous}, which is not here.`);
  const withheld = run.withheld.reduce((sum, [from, to]) => sum + to - from + 1, 0);
  if (withheld > 0) {
    const places = run.withheld.slice(0, 20).map(([from, to]) => (to > from ? `${from}-${to}` : `${from}`));
    if (run.withheld.length > places.length) places.push("…");
    o.more(
      `Withheld: ${count(withheld, "step")} (${places.join(",")}). A capsule does not say if such a step was erased; an archive does.`,
    );
  } else o.more("No step is withheld.");
  o.more(`Sealed (${run.end}) as event ${e.seq}, on ${minute(e.occurred_at)} UTC.`);
  if (run.seal_keys.length > 0) o.more(`The seal is also signed by ${run.seal_keys.join(", ")}.`);
  cover(o, e);
  o.itemIf(run.shown.length > 0, "Its steps, with their source's own times:");
  for (const step of run.shown) o.more(stepLine(step), true);
  const rest = run.steps - withheld - run.shown.length;
  if (rest > 0) o.more(`And ${number(rest)} more, in the file.`);
}

function stepLine(step: JsonObject): string {
  const { paths, program } = asObject(step.attrs);
  const detail = (Array.isArray(paths) ? paths.map(asText).join(", ") : "") || asText(program);
  const agent = asText(step.agent) && `[agent ${asText(step.agent)}]`;
  const words = [step.time, step.kind, step.name, step.status].map(asText);
  return joined("  ", jcs(step.index ?? null), ...words, joined(" ", detail, agent));
}

export function checkedEvent(o: Outline, r: Report, e: EventSummary): void {
  o.item(
    `Event ${e.seq} of tenant ${e.tenant}, recorded on ${minute(e.occurred_at)} UTC: ${e.action} by the ${e.actor_kind} ${e.actor}.`,
  );
  if (e.target_kind || e.target_id) o.more(`Its target: ${e.target_kind} ${e.target_id}.`);
  if (/[^0]/.test(e.payload_hash)) o.more(`Its payload hash: ${e.payload_hash}.`);
  cover(o, e);
  if (e.meta) {
    o.more("Its details:");
    o.quote(jcs(e.meta));
  } else if (rangeOf(r, e.tenant)?.erased) o.more("Its details were erased, and that erasure is recorded.");
  else o.more("Its details are withheld.");
}

function cover(o: Outline, e: EventSummary): void {
  const signers = e.cover_keys.length > 0 ? `, signed by ${e.cover_keys.join(", ")}` : "";
  o.more(`It is under a checkpoint of ${count(e.cover_size, "event")}${signers}.`);
}

/** For a capsule or an inclusion proof. */
export function claimsOfOne(o: Outline, r: Report, e: EventSummary): void {
  const what = r.run ? "this run" : "this event";
  const g = rangeOf(r, e.tenant);
  o.section(PROVEN);
  if (r.run) {
    o.item("Integrity: no step was changed, added, removed or reordered since the run was sealed.");
    o.item("Authenticity: the seal was signed with this ledger's keys, and is in its log.");
  } else {
    o.item("Integrity: the event is unchanged since it was signed.");
    o.item("Authenticity: it was signed with this ledger's keys, and is in its log.");
  }
  o.itemIf(
    e.confirmed,
    `Your checkpoint covers ${what}: nobody has rewritten it since you received that, even with the keys.`,
  );
  if (g?.witnessed) {
    o.item(
      `The witnesses had seen ${what} by ${witnessed(g.witnessed, "at")}: nobody has rewritten it since, even with the keys.`,
    );
  }
  if (g?.timed) {
    const waitCounts = !["audit.checkpoint", "audit.anchor", "audit.heartbeat"].includes(e.action);
    const after = waitCounts
      ? ` That is ${duration(g.timed.longest_wait_seconds)} after the date that the ledger gives.`
      : "";
    o.item(`Time: ${what} ${existedBy(g.timed)}${after}`);
  }
  provenContent(o, r);

  o.section(NOT_PROVEN);
  if (!e.confirmed && !g?.witnessed) {
    o.item(
      `That ${what} is in the log that others were shown: whoever holds the ledger's keys could have made it afterwards. ` +
        (r.checkpoints
          ? "Your checkpoint is too early to cover it."
          : "Only a checkpoint that you kept, and that covers it, shows that."),
    );
  }
  if (r.run) {
    o.itemIf(
      r.run.withheld.length > 0,
      `What the withheld steps were${unlessDisclosed(r)}. Only their number and their places are known.`,
    );
    o.item("Completeness: the session may have other runs, and only an archive shows that this is the run's one seal.");
  } else o.item("Completeness, or anything about other events.");
}

export function claimsOfConsistency(o: Outline, c: ConsistencySummary): void {
  o.section(PROVEN);
  o.item(
    `The first ${count(c.from, "event")} of tenant ${c.tenant} stayed as they were while its log grew to ${number(c.to)}: none was changed, removed or reordered.`,
  );
  o.section(NOT_PROVEN);
  o.item("What the events are: this proof holds none. An archive or a capsule does.");
}
