import { sorted } from "../explain/words.js";
import type { Report } from "../verify/index.js";
import type { Opinion } from "./messages.js";

/** Leaves out the findings, which the two verifiers word differently. */
export function opinionOf(report: Report): Opinion {
  const verdict = `The verdict: ${report.verdict}.`;
  if (report.verdict !== "verified") return [verdict];
  const proven = sorted({ ...report.claims }).filter(([, claim]) => claim === "proven");
  const ranges = sorted(report.ranges).map(
    ([tenant, { from_seq, to_seq, complete_to_seq, timed_to_seq }]) =>
      `Tenant ${tenant}: events ${from_seq} to ${to_seq}, complete to ${complete_to_seq}, timed to ${timed_to_seq}.`,
  );
  return [verdict, `Proven: ${proven.map(([name]) => name).join(", ")}.`, ...ranges];
}
