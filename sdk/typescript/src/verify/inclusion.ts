// An inclusion proof: one event, and the erasure of its meta if there was one.

import { Chain } from "./chain.js";
import { erasedSpans, lists } from "./erasures.js";
import { attempt, Malformed } from "./errors.js";
import type { Event } from "./event.js";
import type { Findings } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { checkLog, included, log } from "./log.js";
import type { Outcome } from "./outcome.js";
import type { JsonObject } from "./report.js";
import { exactly, oneOf, optional } from "./shape.js";

const inclusionFile = exactly({ format: oneOf("deedlog.inclusion.v1"), log, erasure: optional(included) });

/** It throws Malformed, before it has made any finding, if the file breaks its format. */
export async function checkInclusion(members: JsonObject, inputs: Inputs, findings: Findings): Promise<Outcome> {
  const file = inclusionFile(members);
  const { event } = file.log;
  const { erasure } = file;
  const checkAlone = async (line: Event) => {
    const chain = new Chain(event.tenant, line.seq, inputs, findings);
    await chain.add(chain.prepare(line), "");
  };
  await checkAlone(event);
  const trustMayBeWrong = findings.made((reason) => reason === "event-sig-invalid") > 0;
  if (erasure) await checkAlone(erasure.event);

  const counts = { withheld: event.meta || erasure ? 0 : 1, erased: erasure ? 1 : 0, sealed_runs: 0 };
  const logged = await checkLog(file.log, erasure, counts, inputs, findings);
  if (erasure ? !erases(erasure.event, event) : event.erased_by) {
    const detail = "the event and the erasure that comes with it do not name each other";
    findings.other(event.tenant, event.seq)("meta-missing", detail);
  }
  return {
    evidence: "inclusion-proof",
    tenants: [logged.outcome],
    bases: [logged.basis],
    summary: { event: { ...logged.event, ...(event.meta && { meta: event.meta }) } },
    trustMayBeWrong,
  };
}

function erases(erasure: Event, event: Event): boolean {
  const spans = attempt(() => erasedSpans(erasure));
  return event.erased_by === erasure.seq && !(spans instanceof Malformed) && lists(spans, event.seq);
}
