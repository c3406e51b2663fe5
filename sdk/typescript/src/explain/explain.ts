// Words a report for someone who is no engineer. The claims and the advice are worded exactly as by the Go verifier, and
// a test holds the two together.

import type { Finding, Reason, Report } from "../verify/report.js";
import { nextOnAnchors, unprovenTime } from "./anchors.js";
import { checkedArchive, claimsOfArchive, nextOnClosing } from "./archive.js";
import { checkedEvent, checkedRun, claimsOfConsistency, claimsOfOne } from "./capsule.js";
import { getNewCheckpoint, nextOnCheckpoints } from "./checkpoints.js";
import { content } from "./content.js";
import { whereabouts } from "./landmarks.js";
import { headlineOfMismatch, nextOnMismatch } from "./mismatch.js";
import { FOUND, NEXT, Outline, type Section } from "./outline.js";
import type { Place } from "./place.js";
import { adviceOn, meanings, newTrustFile } from "./reasons.js";
import { minute, number, shortList } from "./words.js";

export function headline(r: Report): string {
  if (r.mismatch) return headlineOfMismatch(r, r.mismatch);
  switch (r.verdict) {
    case "verified":
      return `VERIFIED: ${verified(r)} signed by the keys in your trust file.`;
    case "failed":
      return `FAILED: ${failed(r)}`;
    case "not-established":
      return `NOT ESTABLISHED: ${notEstablished(r)}`;
  }
}

function failed(r: Report): string {
  if (r.findings.some((f) => f.reason === "no-events")) {
    return "no evidence was found in what you gave. It may be the wrong file or folder.";
  }
  if (findsOnly(r, "disclosure-mismatch")) return "the disclosure does not match this evidence. Do not rely on it.";
  return "this evidence did not pass. Do not rely on it.";
}

function notEstablished(r: Report): string {
  if (!r.trust_fingerprint)
    return "no damage was found, but without a trust file anyone could have made this evidence.";
  if (findsOnly(r, "disclosure-unmatched")) {
    return "the disclosure has steps that this evidence does not have. It may be of another run or tenant.";
  }
  return "no damage was found, but not everything could be checked.";
}

function findsOnly(r: Report, reason: Reason): boolean {
  return r.findings.length > 0 && r.findings.every((f) => f.reason === reason);
}

function verified(r: Report): string {
  if (r.disclosed) return "this content is what was recorded, in evidence that is unchanged and is";
  if (r.run?.withheld.length) return "the steps of this run that are not withheld are unchanged, and are";
  if (r.run) return "this run is unchanged, and is";
  if (r.event) return "this event is in the log, unchanged, and is";
  if (r.package) return "these records and the documents about them are unchanged, and are";
  if (r.consistency) return "the later checkpoint extends the earlier one, and both are";
  return "these records are unchanged, and are";
}

/** All that follows the headline, with the first `shown` findings. */
export function sections(r: Report, shown: number, place: Place): Section[] {
  const o = new Outline(place);
  findings(o, r, shown);
  content(o, r);
  checked(o, r);
  if (r.verdict === "verified") claims(o, r);
  unprovenKeys(o, r);
  nextSteps(o, r);
  return o.sections;
}

function findings(o: Outline, r: Report, shown: number): void {
  o.section(FOUND);
  for (const f of r.findings.slice(0, shown)) {
    o.item(position(r, f) + meanings[f.reason]);
    o.more(`${f.reason}${f.file && ` in ${f.file}`}: ${f.detail}`);
    const where = whereabouts(r, f);
    if (where) o.more(where);
  }
  const rest = r.total_findings - Math.min(shown, r.findings.length);
  o.itemIf(rest > 0, `And ${number(rest)} more.${shown < r.findings.length ? ` ${o.place.moreFindings}` : ""}`);
}

function position(r: Report, f: Finding): string {
  if (f.step !== undefined) return `Step ${f.step}: `;
  if (f.tenant === "" || r.evidence === "capsule" || f.reason.includes("package")) return "";
  // A segment's first seq must not be read as the damaged event.
  const aboutWholeFile =
    f.file.endsWith(".manifest.json") ||
    ["events-missing", "count-mismatch", "events-sha256-mismatch"].includes(f.reason);
  if (f.seq === 0 || aboutWholeFile) return `Tenant ${f.tenant}: `;
  return `Tenant ${f.tenant}, ${f.to_seq ? `events ${f.seq} to ${f.to_seq}` : `event ${f.seq}`}: `;
}

function checked(o: Outline, r: Report): void {
  o.section("What was checked");
  if (r.run && r.event) checkedRun(o, r.run, r.event);
  else if (r.event) checkedEvent(o, r, r.event);
  else if (r.consistency) {
    o.item(
      `Two checkpoints of tenant ${r.consistency.tenant}, of the sizes ${r.consistency.from} and ${r.consistency.to}.`,
    );
  } else if (r.evidence === "archive" || r.evidence === "package") checkedArchive(o, r);
  else o.item(`One ${r.evidence.replace("-", " ")}.`);

  if (r.period) o.item(`The period: ${r.period} (UTC; the second date is the first day left out).`);
  o.item(`As of ${minute(r.as_of)} UTC.`);
  if (r.trust_fingerprint) {
    o.item(`Against the trust file of the ledger ${r.ledger ?? ""}, with the fingerprint`);
    o.more(r.trust_fingerprint);
  }
  if (r.unchecked?.length) {
    o.item(`Not checked, because they are no part of the archive: ${shortList(r.unchecked)}`);
  }
}

function claims(o: Outline, r: Report): void {
  if (r.consistency) {
    claimsOfConsistency(o, r.consistency);
    return;
  }
  if (r.event) claimsOfOne(o, r, r.event);
  else claimsOfArchive(o, r);
  unprovenTime(o, r);
  o.item("That every action was recorded, that what was recorded is true, or anything about other tenants.");
}

function unprovenKeys(o: Outline, r: Report): void {
  for (const tenant of r.only_retired_keys ?? []) {
    o.item(
      `That the ledger still has this history of tenant ${tenant}: it rests only on retired keys, ` +
        "and whoever kept a copy of those could have signed it since.",
    );
  }
}

function nextSteps(o: Outline, r: Report): void {
  o.section(NEXT);
  if (r.mismatch) nextOnMismatch(o, r.mismatch);
  else nextOnFindings(o, r);
  if (!r.trust_fingerprint && (Object.keys(r.ranges).length > 0 || r.consistency)) {
    o.item(
      `Get the trust file from the operator (\`deedlog trust\`), apart from the evidence, and give it ${o.place.asTrustFile}.`,
    );
  }
  if (r.verdict === "verified") nextOnVerified(o, r);
}

/** Gives each piece of advice once. */
function nextOnFindings(o: Outline, r: Report): void {
  const advice = new Set(r.findings.map((f) => adviceOn(r, f, o.place)));
  if (r.trust_may_be_wrong) {
    o.item(
      `You may have the wrong trust file, or one older than the evidence: its keys did not sign it. ${newTrustFile}`,
    );
    advice.delete(newTrustFile);
  }
  for (const remedy of advice) if (remedy) o.item(remedy);
  if (advice.has(undefined)) {
    o.item(
      "Keep this evidence as it is. Ask the operator to explain each finding, and for a fresh copy in case this one was damaged on its way.",
    );
  }
}

function nextOnVerified(o: Outline, r: Report): void {
  o.item("Confirm the fingerprint with the operator, by another route than the evidence came.");
  for (const tenant of r.only_retired_keys ?? []) {
    o.item(`Tenant ${tenant} rests only on retired keys. ${getNewCheckpoint(r, tenant, o.place)}`);
  }
  nextOnClosing(o, r);
  nextOnCheckpoints(o, r);
  if (r.package) {
    o.item(
      "Read the documents from an unpacked folder that you have checked as well: programs differ in what they unpack from a crafted zip file.",
    );
  }
  nextOnAnchors(o, r);
}
