// What timestamps prove about one tenant's events, and whether the events' own dates contradict them.

import { isIdle, type Event } from "./event.js";
import type { Timed } from "./report.js";
import { secondsOf, SKEW } from "./time.js";
import type { Timestamp } from "./timestamp.js";

/** Adjacent events, from `seq` on, that have one second and are all idle or all not. */
interface Row {
  readonly seq: number;
  readonly second: number;
  readonly idle: boolean;
}

const MAX_ROWS = 65_536;
const MAX_AUTHORITIES = 16;

export class Clock {
  /** The last event that a timestamp covers, or 0. */
  timedTo = 0;
  timed: Timed | undefined;
  /** Why nothing counts as timed. */
  doubt: string | undefined;

  /** A ring, in which row i is at i % MAX_ROWS. */
  readonly #rows: Row[] = [];
  #rowCount = 0;
  /** No later than the date of the first event that waits for a timestamp. */
  #waitingSince: number | undefined;
  /** The latest time of an anchor that was recorded so far. No later event can be older. */
  #notBefore = -Infinity;

  add(event: Event): void {
    const row = { seq: event.seq, second: secondsOf(event.occurred_at), idle: isIdle(event) };
    const last = this.#row(this.#rowCount - 1);
    if (last?.second !== row.second || last.idle !== row.idle) this.#rows[this.#rowCount++ % MAX_ROWS] = row;
    if (!row.idle) this.#waitingSince ??= row.second;
    const early = this.#notBefore - row.second;
    if (early > SKEW) {
      this.doubt ??= `event ${row.seq} is dated ${duration(early)} before a timestamp that was recorded ahead of it`;
    }
  }

  /** Takes a timestamp that was recorded in the chain, ahead of all events that are still to come. */
  recorded(stamp: Timestamp): void {
    this.#notBefore = Math.max(this.#notBefore, secondsOf(stamp.at));
  }

  /** Takes a timestamp of the events up to `seq`, which is in the range. */
  cover(seq: number, stamp: Timestamp): void {
    const second = secondsOf(stamp.at);
    const oldest = Math.max(0, this.#rowCount - MAX_ROWS);
    let index = this.#rowCount - 1;
    while (index > oldest && (this.#row(index)?.seq ?? 0) > seq) index--;
    const late = (this.#row(index)?.second ?? second) - second;
    if (late > SKEW) this.doubt ??= `event ${seq} is dated ${duration(late)} after a timestamp that covers it`;
    if (seq <= this.timedTo) return;

    const waited = this.#firstWaiting(this.timedTo);
    const wait = waited && waited.seq <= seq ? second - waited.second : 0;
    const authorities = [...new Set(this.timed?.authorities).add(stamp.authority)].slice(0, MAX_AUTHORITIES);
    const longest = Math.max(wait, this.timed?.longest_wait_seconds ?? 0);
    this.timed = { at: stamp.at, authorities, longest_wait_seconds: longest };
    this.timedTo = seq;
    this.#waitingSince = this.#firstWaiting(seq)?.second;
  }

  #row(index: number): Row | undefined {
    return this.#rows[index % MAX_ROWS];
  }

  /** The first event after `seq` that is not idle. If its row is forgotten, an earlier date stands in. */
  #firstWaiting(seq: number): { seq: number; second: number } | undefined {
    if (this.#waitingSince === undefined) return undefined;
    const oldest = Math.max(0, this.#rowCount - MAX_ROWS);
    if (oldest > 0 && (this.#row(oldest)?.seq ?? 0) > seq + 1) return { seq: seq + 1, second: this.#waitingSince };
    let first: Row | undefined;
    for (let index = this.#rowCount - 1; index >= oldest; index--) {
      const row = this.#row(index);
      if (row && !row.idle) first = row;
      if (!row || row.seq <= seq + 1) break;
    }
    return first && { seq: Math.max(first.seq, seq + 1), second: first.second };
  }
}

/** Like `1h0m5s`, for five minutes or more. */
function duration(seconds: number): string {
  const hours = Math.floor(seconds / 3600);
  return `${hours > 0 ? `${hours}h` : ""}${Math.floor(seconds / 60) % 60}m${seconds % 60}s`;
}
