// The JSON report, as docs/spec/verification.md defines it.
// Hashes are hex, and times are like 2026-06-02T10:00:00.000000000Z.

/** A JSON value that comes from the evidence. Its text is hostile until it is escaped. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [name: string]: Json | undefined;
}

export type Verdict = "verified" | "failed" | "not-established";

export type Claim = "proven" | "not-established";

export type EvidenceKind = "archive" | "package" | "capsule" | "inclusion-proof" | "consistency-proof";

/** The reasons that leave the verdict at `not-established`: nothing is broken, but something is not shown. */
export type OpenReason =
  | "checkpoint-unjoined"
  | "checkpoint-unverifiable"
  | "disclosure-unmatched"
  | "key-not-pinned"
  | "key-revoked"
  | "package-file-unlisted"
  | "period-incomplete"
  | "requirement-unmet";

export type Reason =
  | OpenReason
  | "anchor-invalid"
  | "bad-capsule"
  | "bad-line"
  | "bad-manifest"
  | "bad-package"
  | "bad-proof"
  | "chain-break"
  | "chain-head-mismatch"
  | "checkpoint-missing"
  | "checkpoint-sig-invalid"
  | "count-mismatch"
  | "disclosure-mismatch"
  | "event-count-mismatch"
  | "event-sig-invalid"
  | "event-sig-missing"
  | "events-missing"
  | "events-sha256-mismatch"
  | "hash-mismatch"
  | "inclusion-invalid"
  | "leaf-hash-mismatch"
  | "line-not-canonical"
  | "log-inconsistent"
  | "manifest-missing"
  | "manifest-sig-invalid"
  | "meta-missing"
  | "no-events"
  | "origin-mismatch"
  | "package-file-mismatch"
  | "package-mismatch"
  | "package-seal-invalid"
  | "prev-mismatch"
  | "root-mismatch"
  | "run-invalid"
  | "segment-link-mismatch"
  | "seq-gap"
  | "signature-invalid"
  | "tail-truncated"
  | "time-regressed";

export interface Finding {
  reason: Reason;
  /** Empty if the finding is about no one tenant. */
  tenant: string;
  /** 0 if it is about no one event. */
  seq: number;
  /** The last of several adjacent events with this finding. */
  to_seq?: number;
  /** The index of a step in its run. */
  step?: number;
  /** Empty if it is about no one file. */
  file: string;
  /** A sentence for people. Its wording is not stable. */
  detail: string;
  /** The event at `seq`, if the finding is about a line that can be read. For a capsule's step it is the seal. */
  event?: Landmark;
  /** Intact events before and after what is missing or is not intact, if there are any. */
  previous?: Landmark;
  next?: Landmark;
}

/** An event with its date and its session. */
export interface Landmark {
  seq: number;
  occurred_at: string;
  /** Cut after 200 characters. Absent if the event has none, or if its run's opening is not known. */
  session?: string;
  /** Whether the event's hash and signature hold. If not, the rest is only its own word, and may be forged. */
  intact: boolean;
}

/**
 * Which of the auditor's files does not belong with the evidence. It is no excuse: forged evidence can look exactly
 * like that of another ledger.
 */
export interface Mismatch {
  input: "trust" | "checkpoint" | "disclosure";
  /** It names another ledger, has other keys under the same name, or names a tenant that the evidence lacks. */
  differs: "ledger" | "keys" | "tenant";
  /** The ledger that the evidence names. */
  ledger: string;
  /** The other ledger or tenant that the input names, if that is a valid name. */
  other?: string;
}

export interface Witnessed {
  /** When a quorum had cosigned. */
  at: string;
  /** The latest moment at which a quorum had seen nothing newer. */
  newest_at: string;
  /** The names of all who cosigned. */
  by: string[];
}

export interface Timed {
  at: string;
  authorities: string[];
  longest_wait_seconds: number;
}

/** An anchor on a chain, which only the auditor's own node can confirm. */
export interface Unconfirmed {
  checkpoint: string;
  size: number;
  chain_id: number;
  address: string;
  block: number;
}

/** The first event that is dated at or after the end of a period. */
export interface ClosingEvent {
  seq: number;
  occurred_at: string;
  /** Present if that is over five minutes after the report's `as_of`. The period is then not complete. */
  ahead?: true;
}

/** What the evidence holds of one tenant. */
export interface Range {
  from_seq: number;
  to_seq: number;
  starts_mid_chain: boolean;
  /** Empty, like `last_at`, if no event passed its checks. */
  first_at: string;
  last_at: string;
  withheld: number;
  erased: number;
  sealed_runs: number;
  partial_runs: number;
  /** The last event with which a new event key says that the one before was lost. */
  key_lost_at?: number;
  closing_event?: ClosingEvent;
  /** Present if completeness is proven for this tenant. */
  complete?: true;
  /** The last event that an outside checkpoint covers. */
  held_to_seq?: number;
  complete_to_seq: number;
  complete_by?: "checkpoint" | "witnesses";
  witnessed?: Witnessed;
  later_events: number;
  timed_to_seq: number;
  timed?: Timed;
  time_doubt?: string;
  unchecked_anchors?: number;
  unconfirmed?: Unconfirmed;
}

export interface Claims {
  integrity: Claim;
  authenticity: Claim;
  completeness: Claim;
  time: Claim;
}

export interface PackageSummary {
  period: string;
  interim: boolean;
  framework: string;
  seq: number;
  sealed_at: string;
  files: string[];
}

export interface RunSummary {
  run: number;
  session: string;
  source: string;
  suite: string;
  previous?: number;
  end: string;
  steps: number;
  /** Ranges of indexes, with both ends included. */
  withheld: [number, number][];
  /** The first 50 steps that are not withheld. */
  shown: JsonObject[];
  /** The ids of the pinned seal keys that signed, and are not revoked. */
  seal_keys: string[];
}

export interface EventSummary {
  tenant: string;
  seq: number;
  hash: string;
  occurred_at: string;
  actor: string;
  actor_kind: string;
  action: string;
  target_kind: string;
  target_id: string;
  payload_hash: string;
  meta?: JsonObject;
  cover_size: number;
  /** The ids of the pinned checkpoint keys that signed the cover. */
  cover_keys: string[];
  unchecked_anchors: number;
  /** Whether an outside checkpoint covers the event. */
  confirmed: boolean;
}

export interface ConsistencySummary {
  tenant: string;
  from: number;
  to: number;
}

export interface Disclosed {
  tenant: string;
  run: number;
  index: number;
  step: JsonObject;
  /** Each role's content, in base64. */
  content: Record<string, string>;
}

export interface Report {
  verdict: Verdict;
  evidence: EvidenceKind;
  /** The first 1,000. */
  findings: Finding[];
  total_findings: number;
  /** By tenant. A tenant may be named `constructor` or `7`, so read it with `Object.entries` and sort by name. */
  ranges: Record<string, Range>;
  claims: Claims;
  package?: PackageSummary;
  run?: RunSummary;
  event?: EventSummary;
  consistency?: ConsistencySummary;
  disclosed?: Disclosed[];
  period?: string;
  /** The verifier's own time: the option `asOf`, or else its clock. */
  as_of: string;
  /** Present if that is the auditor's word, and not the clock's. */
  as_of_given?: true;
  /** The tenants of a verified report for which no key in use vouches. */
  only_retired_keys?: string[];
  ledger?: string;
  trust_fingerprint?: string;
  trust_may_be_wrong?: true;
  /** Present if the evidence and one of the auditor's files do not belong together, and nothing else is damaged. */
  mismatch?: Mismatch;
  /** What the auditor's checkpoints say of themselves, in their order. */
  checkpoints?: { origin: string; size: number }[];
  /** Up to 100 files that lie beside the archive and are no part of it. */
  unchecked?: string[];
}
