import { untilAborted } from "./abort.js";

interface Queue {
  /** Resolves when all the writes so far have ended. */
  tail: Promise<void>;
  succeededAt: number;
  waiting: number;
}

/** Sends each run's writes one at a time, in the order of the calls. It keeps nothing of a run that is at rest. */
export class Queues {
  readonly #byRun = new Map<number, Queue>();

  /**
   * Takes a place at once, and calls `write` in its turn. If the signal aborts first it is called early, and must then
   * send nothing.
   *
   * `since` is the start of its time for retries: the call, or the run's last success if that is later. So a backlog
   * does not use that time up, and an outage is not waited out anew by each write.
   */
  async inTurn<T>(run: number, signal: AbortSignal | undefined, write: (since: number) => Promise<T>): Promise<T> {
    const calledAt = performance.now();
    const queue = this.#byRun.get(run) ?? { tail: Promise.resolve(), succeededAt: 0, waiting: 0 };
    const ahead = queue.tail;
    let release: (() => void) | undefined;
    const ended = new Promise<void>((resolve) => (release = resolve));
    queue.tail = ahead.then(() => ended);
    queue.waiting++;
    this.#byRun.set(run, queue);
    try {
      await untilAborted(ahead, signal);
      const value = await write(Math.max(calledAt, queue.succeededAt));
      queue.succeededAt = performance.now();
      return value;
    } finally {
      release?.();
      if (--queue.waiting === 0) this.#byRun.delete(run);
    }
  }
}
