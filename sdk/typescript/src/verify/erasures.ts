// Check 5: meta that is absent must be withheld, or erased by an event that lists it.

import { Malformed } from "./errors.js";
import type { Event } from "./event.js";
import type { Flag } from "./findings.js";
import type { Landmark } from "./report.js";
import { having, list, natural, or, string } from "./shape.js";
import { keep, type Place } from "./trail.js";

type Span = readonly [from: number, to: number];

const MAX_SPANS = 1000;
const erasureMeta = having({ seqs: or(list(list(natural)), []), reason: or(string, "") });

export function mayLackMeta({ action }: Event): boolean {
  return !action.startsWith("audit.") && action !== "run.open" && action !== "run.seal";
}

/** The ranges of seqs that an event erases: none, unless it is an `audit.erasure`. */
export function erasedSpans(event: Event): Span[] {
  if (event.action !== "audit.erasure" || !event.meta) return [];
  const { seqs } = erasureMeta(event.meta);
  if (seqs.length > MAX_SPANS) throw new Malformed("it lists over 1,000 ranges");
  let last = 0;
  return seqs.map(([from = 0, to = 0, more]) => {
    if (from <= last || to < from || more !== undefined) throw new Malformed("its ranges are not ascending pairs");
    last = to;
    return [from, to];
  });
}

export function lists(spans: readonly Span[], seq: number): boolean {
  return spans.some(([from, to]) => from <= seq && seq <= to);
}

/** Adjacent events of one file that name one erasure. */
interface Claim {
  readonly from: number;
  to: number;
  readonly file: string;
  readonly first: Landmark;
}

export class Erasures {
  /** By the seq of the erasure that is still to come. An honest one needs at most 1,000 ranges, split by file. */
  readonly #awaited = new Map<number, Claim[]>();
  #withheld = 0;
  #erased = 0;

  /** Takes an event that may lack its meta, and does. */
  absent({ seq, erased_by }: Event, landmark: Landmark, file: string): void {
    if (!erased_by) {
      this.#withheld++;
      return;
    }
    const claims = this.#awaited.get(erased_by) ?? [];
    this.#awaited.set(erased_by, claims);
    const last = claims.at(-1);
    if (last?.to === seq - 1 && last.file === file) last.to = seq;
    else claims.push({ from: seq, to: seq, file, first: keep(landmark) });
  }

  /** Settles the events that name the authentic event at `seq` as their erasure. */
  settle(seq: number, spans: readonly Span[], flagAt: (seq: number, file: string, place: Place) => Flag): void {
    for (const { from, to, file, first } of this.#awaited.get(seq) ?? []) {
      for (let claimed = from; claimed <= to; claimed++) {
        if (lists(spans, claimed)) {
          this.#erased++;
          continue;
        }
        const flag = flagAt(claimed, file, claimed === from ? { event: first } : { previous: first });
        flag("meta-missing", `its meta is gone, and event ${seq} does not record that erasure`);
      }
    }
    this.#awaited.delete(seq);
  }

  /** An erasure past the range leaves its events withheld. One within it that was never settled has its own finding. */
  counts(toSeq: number): { withheld: number; erased: number } {
    const later = [...this.#awaited].flatMap(([seq, claims]) => (seq > toSeq ? claims : []));
    return { withheld: later.reduce((sum, { from, to }) => sum + to - from + 1, this.#withheld), erased: this.#erased };
  }
}
