// Findings, kept in the report's order and in bounded memory.

import { byBytes } from "./bytes.js";
import type { Finding, OpenReason, Reason } from "./report.js";
import type { Place } from "./trail.js";

/** Reports a finding at a place that the caller has fixed. */
export type Flag = (reason: Reason, detail: string) => void;

const MAX_LISTED = 1000;

const OPEN_REASONS: ReadonlySet<Reason> = new Set<OpenReason>([
  "checkpoint-unjoined",
  "checkpoint-unverifiable",
  "disclosure-unmatched",
  "key-not-pinned",
  "key-revoked",
  "package-file-unlisted",
  "period-incomplete",
  "requirement-unmet",
]);

/** Whether a finding with this reason says that the evidence is damaged or false. */
export function isDamage(reason: Reason): boolean {
  return !OPEN_REASONS.has(reason);
}

interface Placed {
  readonly finding: Finding;
  place?: Place | undefined;
  /** For a segment its last seq, and Infinity for what follows the chain. A line stands at its own seq. */
  readonly after?: number;
}

export class Findings {
  readonly #placed: Placed[] = [];
  #dropped = 0;
  /** How many were made, before any were merged. */
  readonly #made = new Map<Reason, number>();

  /** Whether any finding says that the evidence is damaged or false. */
  get failed(): boolean {
    return this.made(isDamage) > 0;
  }

  /** Counts the findings whose reason passes a test, as they were before any were merged. */
  made(test: (reason: Reason) => boolean): number {
    return [...this.#made].reduce((sum, [reason, count]) => (test(reason) ? sum + count : sum), 0);
  }

  /** For findings about one line. Those with one reason on adjacent lines become one. */
  line(tenant: string, seq: number, file: string, place: () => Place): Flag {
    return (reason, detail) => {
      this.#add({ finding: { reason, tenant, seq, file, detail }, place: place() });
    };
  }

  /** For findings about a whole segment, which follow those about its lines. */
  segment(tenant: string, { from, to }: { from: number; to: number }, file: string): Flag {
    return (reason, detail) => {
      this.#add({ finding: { reason, tenant, seq: from, file, detail }, after: to });
    };
  }

  /** For all other findings, which follow the tenant's chain in the order in which they are made. */
  other(tenant: string, seq = 0, file = "", step?: number, place?: Place): Flag {
    return (reason, detail) => {
      this.#add({
        finding: { reason, tenant, seq, ...(step !== undefined && { step }), file: file.toWellFormed(), detail },
        place,
        after: Infinity,
      });
    };
  }

  result(): { findings: Finding[]; total_findings: number } {
    return {
      findings: this.#placed.slice(0, MAX_LISTED).map(withPlace),
      total_findings: this.#placed.length + this.#dropped,
    };
  }

  /** Puts a finding behind all that do not come later, and merges it with its neighbours there. */
  #add(placed: Placed): void {
    const { reason } = placed.finding;
    this.#made.set(reason, (this.#made.get(reason) ?? 0) + 1);
    const list = this.#placed;
    let at = list.findLastIndex((other) => inReportOrder(other, placed) <= 0);
    if (!absorb(list[at], placed)) list.splice(++at, 0, placed);
    if (absorb(list[at], list[at + 1])) list.splice(at + 1, 1);
    // The last stay, so that the next can still be merged.
    if (list.length === 2 * MAX_LISTED) this.#dropped += list.splice(1.25 * MAX_LISTED, MAX_LISTED / 2).length;
  }
}

function withPlace({ finding, place = {} }: Placed): Finding {
  const { event, previous } = place;
  const next = place.following?.next;
  return { ...finding, ...(event && { event }), ...(previous && { previous }), ...(next && { next }) };
}

function inReportOrder(a: Placed, b: Placed): number {
  const [x, y] = [a.after ?? a.finding.seq, b.after ?? b.finding.seq];
  const linesFirst = Number(a.after !== undefined) - Number(b.after !== undefined);
  return byBytes(a.finding.tenant, b.finding.tenant) || (x === y ? linesFirst : x - y);
}

/** Widens a finding by the next, if both are about lines, have one reason, and touch. */
function absorb(first: Placed | undefined, next: Placed | undefined): boolean {
  if (!first || !next || first.after !== undefined || next.after !== undefined) return false;
  const [a, b] = [first.finding, next.finding];
  const [aEnd, bEnd] = [a.to_seq ?? a.seq, b.to_seq ?? b.seq];
  if (a.reason !== b.reason || a.tenant !== b.tenant || b.seq > aEnd + 1) return false;
  if (bEnd > aEnd) {
    a.to_seq = bEnd;
    first.place = { ...first.place, following: next.place?.following };
  }
  return true;
}
