// When, and in which session, a finding lies.

import type { Landmark } from "./report.js";

/** How many characters of a session's id a finding keeps. */
const MAX_SESSION = 200;

/** The events by which a finding is placed. */
export interface Place {
  readonly event?: Landmark;
  readonly previous?: Landmark;
  /** Shared by the findings since `previous`, and filled in at the next intact event. */
  readonly following?: { next?: Landmark };
}

/** Returns a copy of bounded size. A slice of a line's text would keep all of that line in memory. */
export function keep({ seq, occurred_at, session, intact }: Landmark): Landmark {
  const characters = Array.from(session?.slice(0, 2 * MAX_SESSION + 1) ?? "");
  const cut = characters.slice(0, MAX_SESSION).join("") + (characters.length > MAX_SESSION ? "…" : "");
  return { seq, occurred_at: Array.from(occurred_at).join(""), ...(cut && { session: cut }), intact };
}

/** Knows the last intact event of a chain, and who waits for the next. */
export class Trail {
  #previous: Landmark | undefined;
  /** The place of all that is missing or not intact since then. */
  #between: Place | undefined;

  /** The place of a line that can be read. */
  at(line: Landmark): Place {
    return { event: keep(line), ...(!line.intact && this.between()) };
  }

  /** The place of a gap, or of a line that cannot be read. */
  between(): Place {
    this.#between ??= { previous: this.#previous && keep(this.#previous), following: {} };
    return this.#between;
  }

  /** Leaves a line behind. */
  pass(line: Landmark): void {
    if (!line.intact) return;
    this.#previous = line;
    if (this.#between?.following) this.#between.following.next = keep(line);
    this.#between = undefined;
  }
}
