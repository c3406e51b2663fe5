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
  /** The seq at which it stands in its tenant's chain. Infinity is after the chain. */
  readonly position: number;
  readonly isLine: boolean;
}

export class Findings {
  #placed: Placed[] = [];
  #dropped = 0;
  #lastLine: Finding | undefined;
  #failed = false;

  /** Whether any finding says that the evidence is damaged or false. */
  get failed(): boolean {
    return this.#failed;
  }

  /** For findings about one line. Those with one reason on adjacent lines become one. */
  line(tenant: string, seq: number, file: string): Flag {
    return (reason, detail) => {
      const finding = { reason, tenant, seq, file, detail };
      if (this.#lastLine && extend(this.#lastLine, finding)) return;
      this.#lastLine = finding;
      this.#add({ finding, position: seq, isLine: true });
    };
  }

  /** For findings about a whole segment, which follow those about its lines. */
  segment(tenant: string, { from, to }: { from: number; to: number }, file: string): Flag {
    return (reason, detail) => {
      this.#add({ finding: { reason, tenant, seq: from, file, detail }, position: to, isLine: false });
    };
  }

  /** For all other findings, which follow the tenant's chain in the order in which they are made. */
  other(tenant: string, seq = 0, file = "", step?: number): Flag {
    return (reason, detail) => {
      const finding = { reason, tenant, seq, ...(step !== undefined && { step }), file, detail };
      this.#add({ finding, position: Infinity, isLine: false });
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
    this.#failed ||= !OPEN_REASONS.has(placed.finding.reason);
    // The reserve is for findings that a later one merges.
    if (this.#placed.push(placed) >= 20 * MAX_LISTED) this.#keepFirst(10 * MAX_LISTED);
  }

  #keepFirst(count: number): void {
    const merged: Placed[] = [];
    let lastLine: Finding | undefined;
    for (const next of this.#placed.sort(inReportOrder)) {
      if (next.isLine && lastLine && extend(lastLine, next.finding)) {
        if (next.finding === this.#lastLine) this.#lastLine = lastLine;
        continue;
      }
      if (next.isLine) lastLine = next.finding;
      merged.push(next);
    }
    this.#dropped += merged.splice(count).length;
    this.#placed = merged;
  }
}

function inReportOrder(a: Placed, b: Placed): number {
  const byPosition = a.position === b.position ? 0 : a.position - b.position;
  return byBytes(a.finding.tenant, b.finding.tenant) || byPosition || Number(b.isLine) - Number(a.isLine);
}

function extend(first: Finding, next: Finding): boolean {
  const adjacent = next.seq - 1 === (first.to_seq ?? first.seq);
  if (!adjacent || first.reason !== next.reason || first.tenant !== next.tenant) return false;
  first.to_seq = next.to_seq ?? next.seq;
  return true;
}
