// An archive or a package: the checks of docs/spec/verification.md in their order, for each tenant by itself.

import type { Basis } from "./basis.js";
import { checkPeriod, completeness } from "./completeness.js";
import { checkDocuments, checkStrayDocuments, findStray } from "./documents.js";
import { Malformed } from "./errors.js";
import type { Findings } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { findArchive } from "./layout.js";
import type { Head } from "./merkle.js";
import type { Outcome, TenantOutcome } from "./outcome.js";
import { checkAbsentTenants, checkOutside, checkRequirements } from "./outside.js";
import { findPackage } from "./package.js";
import { checkPackageSeal } from "./packageseal.js";
import { Segments, type Tail } from "./segments.js";
import type { Entry } from "./source.js";
import { contains } from "./time.js";

export async function checkArchive(entries: readonly Entry[], given: Inputs, findings: Findings): Promise<Outcome> {
  const layout = findArchive(entries);
  const found = await findPackage(layout);
  const sealed = found?.manifest instanceof Malformed ? undefined : found?.manifest;
  const inputs = { ...given, period: given.period ?? (sealed?.interim ? undefined : sealed?.period) };
  const whole = !found && !inputs.period;
  const [first] = layout.tenants;
  // Findings about the package itself go to the first tenant. A valid package has no other.
  const onPackage = findings.other(first?.tenant ?? "", 0, found?.path);
  if (found?.manifest instanceof Malformed) {
    onPackage("bad-package", `the manifest cannot be read: ${found.manifest.message}`);
  } else if (sealed && given.period && !contains(sealed.period, given.period)) {
    onPackage("period-incomplete", `the package is for the period ${sealed.period.text}`);
  }

  const stray = findStray(layout);
  const tenants: TenantOutcome[] = [];
  const bases: Basis[] = [];
  let trustMayBeWrong = false;
  let lastManifest: Tail["manifest"];
  for (const folder of layout.tenants) {
    const segments = new Segments(folder, inputs, findings);
    await segments.check();
    const seal = sealed && (await checkPackageSeal(sealed, segments, inputs, findings, onPackage));
    const { outcome, basis } = await checkTenant(segments, seal?.basis?.cover, whole, inputs, findings);
    tenants.push(outcome);
    bases.push(seal?.basis ?? basis);
    trustMayBeWrong ||= segments.noneSigned || seal?.unsigned === true;
    lastManifest = segments.tail.manifest;
    if (!found) checkStrayDocuments(stray, lastManifest?.packaged === true, folder.tenant, findings);
  }

  if (!first) findings.other("")("no-events", "there is no <tenant>/seg-*.jsonl file here");
  else if (sealed) await checkDocuments(sealed, layout, lastManifest, first.tenant, findings);

  await checkAbsentTenants(
    tenants.map(({ tenant }) => tenant),
    whole,
    inputs,
    findings,
  );

  const unchecked = layout.others.map(({ path }) => path).filter((path) => !sealed?.paths.has(path));
  return {
    evidence: found ? "package" : "archive",
    tenants,
    bases,
    summary: sealed && { package: sealed.summary },
    period: inputs.period,
    trustMayBeWrong,
    unchecked: sealed || (!found && unchecked.length > 0) ? unchecked : undefined,
  };
}

/** Checks 8 and 9 on segments that have been read. `sealed` is the checkpoint of a package's seal. */
async function checkTenant(
  segments: Segments,
  sealed: Head | undefined,
  whole: boolean,
  inputs: Inputs,
  findings: Findings,
): Promise<{ outcome: TenantOutcome; basis: Basis }> {
  const { chain, tail } = segments;
  const known = {
    tenant: chain.tenant,
    lastSeq: tail.to,
    cover: tail.cover,
    heads: [chain.headAt(tail.to), tail.cover, sealed].filter((head) => head !== undefined),
    headAt: (size: number) => chain.headAt(size),
    proofs: tail.manifest?.proofs ?? [],
    whole,
  };
  const held = await checkOutside(known, inputs, findings);

  checkRequirements(known, held, inputs, findings);
  if (inputs.period) checkPeriod(chain, inputs.period, findings);

  const reach = Math.max(tail.reach, held.largest, sealed?.size ?? 0);
  const outcome = {
    tenant: chain.tenant,
    facts: {
      from_seq: chain.firstSeq,
      to_seq: chain.lastSeq,
      first_at: chain.firstAt,
      last_at: chain.lastAt,
      ...chain.erasures.counts(chain.lastSeq),
      ...chain.runs.counts(),
      ...(chain.keyLostAt > 0 && { key_lost_at: chain.keyLostAt }),
      ...(chain.closing && { closing_event: chain.closing }),
      later_events: Math.max(0, reach - chain.lastSeq),
    },
    shown: completeness(chain, tail.cover, held, whole, inputs),
    anchors: chain.anchors,
    mustBeTimed: inputs.period ? chain.lastBusyInPeriod : 0,
  };
  return { outcome, basis: { ...known, eventKeys: [segments.lastSigner], joined: held.joined } };
}
