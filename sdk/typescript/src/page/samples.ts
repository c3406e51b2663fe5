// The samples that the auditor has drawn, for the working paper.

import { printable } from "../explain/words.js";
import type { Digest } from "./messages.js";

/** They outlast a check of the same evidence and period, such as the one that each disclosure brings. */
export class Samples {
  /** The lines of each, by the sentence that describes it. */
  readonly #drawn = new Map<string, string[]>();
  #population = "";

  /** Forgets those that were drawn from something else. */
  keepThoseOf(inputs: Digest[], period: string | undefined): void {
    const evidence = inputs.filter(({ box }) => box === "Evidence");
    const population = JSON.stringify([evidence, period]);
    if (population !== this.#population) this.#drawn.clear();
    this.#population = population;
  }

  /** Notes the sample that a screen shows, if any. given/sample.html has that element. */
  noteFrom(screen: HTMLElement): void {
    const sentence = screen.querySelector("#drawn p")?.textContent;
    if (!sentence) return;
    const rows = screen.querySelectorAll<HTMLTableRowElement>("#drawn tr");
    const lines = Array.from(rows, ({ cells }) => Array.from(cells, (cell) => cell.textContent).join(" | "));
    this.#drawn.set(sentence, [sentence, ...lines].map(printable));
  }

  get lines(): string[][] {
    return [...this.#drawn.values()];
  }
}
