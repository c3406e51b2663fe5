// Findings, kept in the report's order and in bounded memory.

import { byBytes } from "./bytes.js";
import type { Finding, OpenReason, Reason } from "./report.js";

/** Reports a finding at a place that the caller has fixed. */
export type Flag = (reason: Reason, detail: string) => void;

const MAX_LISTED = 1000;

const OPEN_REASONS: ReadonlySet<Reason> = new Set<OpenReason>([
  "checkpoint-unjoined",
  "checkpoint-unverifiable",
  "disclosure-unmatched",
  "key-not-pinned",
  "package-file-unlisted",
  "period-incomplete",
  "requirement-unmet",
]);

interface Placed {
  readonly finding: Finding;
  /** For a segment its last seq, and Infinity for what follows the chain. A line stands at its own seq. */
  readonly after?: number;
}

export class Findings {
  #placed: Placed[] = [];
  #dropped = 0;
  readonly #reasons = new Set<Reason>();

  /** Whether any finding says that the evidence is damaged or false. */
  get failed(): boolean {
    return [...this.#reasons].some((reason) => !OPEN_REASONS.has(reason));
  }

  has(reason: Reason): boolean {
    return this.#reasons.has(reason);
  }

  /** For findings about one line. Those with one reason on adjacent lines become one. */
  line(tenant: string, seq: number, file: string): Flag {
    return (reason, detail) => {
      this.#add({ finding: { reason, tenant, seq, file, detail } });
    };
  }

  /** For findings about a whole segment, which follow those about its lines. */
  segment(tenant: string, { from, to }: { from: number; to: number }, file: string): Flag {
    return (reason, detail) => {
      this.#add({ finding: { reason, tenant, seq: from, file, detail }, after: to });
    };
  }

  /** For all other findings, which follow the tenant's chain in the order in which they are made. */
  other(tenant: string, seq = 0, file = "", step?: number): Flag {
    return (reason, detail) => {
      this.#add({
        finding: { reason, tenant, seq, ...(step !== undefined && { step }), file, detail },
        after: Infinity,
      });
    };
  }

  result(): { findings: Finding[]; total_findings: number } {
    this.#keepFirst(MAX_LISTED);
    return {
      findings: this.#placed.map(({ finding }) => finding),
      total_findings: this.#placed.length + this.#dropped,
    };
  }

  #add(placed: Placed): void {
    this.#reasons.add(placed.finding.reason);
    append(this.#placed, placed);
    // The reserve is for findings that a later one merges.
    if (this.#placed.length >= 20 * MAX_LISTED) this.#keepFirst(10 * MAX_LISTED);
  }

  #keepFirst(count: number): void {
    const sorted = this.#placed.sort(inReportOrder);
    this.#placed = [];
    for (const placed of sorted) append(this.#placed, placed);
    this.#dropped += this.#placed.splice(count).length;
  }
}

function inReportOrder(a: Placed, b: Placed): number {
  const [x, y] = [a.after ?? a.finding.seq, b.after ?? b.finding.seq];
  const linesFirst = Number(a.after !== undefined) - Number(b.after !== undefined);
  return byBytes(a.finding.tenant, b.finding.tenant) || (x === y ? linesFirst : x - y);
}

/** Adds a finding, or widens the last one if both are about lines, have one reason, and touch. */
function append(list: Placed[], placed: Placed): void {
  const previous = list.at(-1);
  if (previous && previous.after === undefined && placed.after === undefined) {
    const [a, b] = [previous.finding, placed.finding];
    const [aEnd, bEnd] = [a.to_seq ?? a.seq, b.to_seq ?? b.seq];
    if (a.reason === b.reason && a.tenant === b.tenant && b.seq <= aEnd + 1 && a.seq <= bEnd + 1) {
      a.seq = Math.min(a.seq, b.seq);
      if (Math.max(aEnd, bEnd) > a.seq) a.to_seq = Math.max(aEnd, bEnd);
      return;
    }
  }
  list.push(placed);
}
