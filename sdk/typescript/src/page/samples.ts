// The samples that the auditor has drawn, for the working paper.

import { printable } from "../explain/words.js";
import type { Digest } from "./messages.js";

/** Those that were drawn from one piece of evidence, for one period. */
export class Samples {
  /** The lines of each, by the sentence that describes it. */
  readonly #drawn = new Map<string, string[]>();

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

const byPopulation = new Map<string, Samples>();

/** They last as long as the page is open, since each disclosure brings a new check. */
export function samplesOf(inputs: Digest[], period: string | undefined): Samples {
  const evidence = inputs.filter(({ box }) => box === "Evidence");
  const population = JSON.stringify([evidence, period]);
  const samples = byPopulation.get(population) ?? new Samples();
  byPopulation.set(population, samples);
  return samples;
}
