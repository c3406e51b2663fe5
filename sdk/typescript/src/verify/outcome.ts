// From what the checks found to the report. This is the only place where anything becomes "verified" or "proven".

import type { Anchors } from "./anchors.js";
import { judgeKeys, type Basis } from "./basis.js";
import type { Findings } from "./findings.js";
import type { Inputs } from "./inputs.js";
import type { Claim, EvidenceKind, Range, Report } from "./report.js";
import type { Period } from "./time.js";
import { Trust } from "./trust.js";

/** What the checks of one tenant found. */
export interface TenantOutcome {
  readonly tenant: string;
  /** What the evidence holds, whatever the verdict. */
  readonly facts: Omit<Range, "starts_mid_chain" | "complete_to_seq" | "timed_to_seq">;
  /** What outside checkpoints and witnesses show, if the evidence is verified. */
  readonly shown: Partial<Pick<Range, "complete" | "held_to_seq" | "complete_to_seq" | "complete_by" | "witnessed">>;
  readonly anchors: Anchors;
  /** The event that timestamps must reach for the claim of time. */
  readonly mustBeTimed: number;
}

export interface Outcome {
  readonly evidence: EvidenceKind;
  readonly tenants: readonly TenantOutcome[];
  /** One for each tenant, unless the evidence is damaged. */
  readonly bases: readonly Basis[];
  /** What the evidence says, which a failed report leaves out. */
  readonly summary?: Pick<Report, "package" | "run" | "event" | "consistency">;
  /** A package's own period. */
  readonly period?: Period | undefined;
  /** Set for a file that breaks its format, against which nothing can be matched. */
  readonly unreadable?: true;
  readonly trustMayBeWrong?: boolean;
  readonly unchecked?: readonly string[] | undefined;
}

const MAX_UNCHECKED = 100;

export function conclude(outcome: Outcome, inputs: Inputs, findings: Findings): Report {
  const { trust } = inputs;
  const disclosed = outcome.unreadable ? [] : (inputs.disclosure?.conclude(trust, findings) ?? []);
  const onlyRetired = trust && !findings.failed ? judgeKeys(outcome.bases, trust, findings) : [];
  const found = findings.result();
  const verified = trust instanceof Trust && found.total_findings === 0;
  const ranges = outcome.tenants.map((tenant) => ({ ...tenant, range: rangeOf(tenant, verified) }));
  const claim = (holds: boolean): Claim => (verified && holds ? "proven" : "not-established");
  const forAll = (test: (each: (typeof ranges)[number]) => boolean) => claim(ranges.length > 0 && ranges.every(test));
  const period = inputs.period ?? outcome.period;
  const mismatch = found.total_findings > 0 && inputs.provenance.mismatch(findings, trust, inputs.disclosure?.origin);
  const checkpoints = inputs.checkpoints.map(({ origin, size }) => ({ origin, size }));
  const { event } = outcome.summary ?? {};
  return {
    verdict: verified ? "verified" : findings.failed ? "failed" : "not-established",
    evidence: outcome.evidence,
    ...found,
    ranges: Object.fromEntries(ranges.map(({ tenant, range }) => [tenant, range])),
    claims: {
      integrity: claim(true),
      authenticity: claim(true),
      completeness: forAll(({ range }) => range.complete === true),
      time: forAll(({ range, mustBeTimed }) => range.timed_to_seq > 0 && range.timed_to_seq >= mustBeTimed),
    },
    ...(!findings.failed && {
      ...outcome.summary,
      ...(event && { event: { ...event, confirmed: verified && event.confirmed } }),
      ...(disclosed.length > 0 && { disclosed }),
    }),
    ...(period && { period: period.text }),
    as_of: inputs.asOf,
    ...(inputs.isAsOfGiven && { as_of_given: true }),
    ...(verified && onlyRetired.length > 0 && { only_retired_keys: onlyRetired }),
    ...(trust && { ledger: trust.ledger, trust_fingerprint: trust.fingerprint }),
    ...(outcome.trustMayBeWrong && { trust_may_be_wrong: true }),
    ...(mismatch && { mismatch }),
    ...(checkpoints.length > 0 && { checkpoints }),
    ...(outcome.unchecked && {
      unchecked: outcome.unchecked.slice(0, MAX_UNCHECKED).map((path) => path.toWellFormed()),
    }),
  };
}

function rangeOf({ facts, shown, anchors }: TenantOutcome, verified: boolean): Range {
  const { clock, unchecked, unconfirmed } = anchors;
  return {
    ...facts,
    starts_mid_chain: facts.from_seq > 1,
    complete_to_seq: 0,
    timed_to_seq: 0,
    ...(verified && shown),
    ...(verified && clock.timed && !clock.doubt && { timed_to_seq: clock.timedTo, timed: clock.timed }),
    ...(clock.doubt && { time_doubt: clock.doubt }),
    ...(unchecked > 0 && { unchecked_anchors: unchecked }),
    ...(unconfirmed && { unconfirmed }),
  };
}
