// One check of what is in the boxes, by both verifiers at once. There is a verdict only if they agree.

import { Outline, type Section } from "../explain/outline.js";
import { ON_PAGE } from "../explain/place.js";
import { printable } from "../explain/words.js";
import { findChange } from "./digests.js";
import { addressOfScript, causeOf } from "./dom.js";
import type { Job, Message, Opinion, Result, Tenant } from "./messages.js";
import { Program } from "./program.js";

/** What the page says about a job. */
export interface Outcome {
  kind: Result["verdict"] | "disputed";
  headline: string;
  /** These stand under the headline. */
  notes: string[];
  sections: Section[];
  disclosed: Result["disclosed"];
  /** The verdict for programs. */
  json: Blob | undefined;
  inputs: Result["inputs"];
  /** Those that can be browsed. */
  tenants: Tenant[];
}

interface Listener {
  fingerprint(hex: string): void;
  progress(percent: number): void;
  refusal(cause: string): void;
  outcome(outcome: Outcome): void;
}

const script = addressOfScript("#worker");

export class Check {
  readonly program = new Program();
  readonly #worker = new Worker(script);
  readonly #listener: Listener;
  readonly #percents = { typescript: 0, go: 0 };
  #isStopped = false;

  constructor(job: Job, listener: Listener) {
    this.#listener = listener;
    // Without evidence there is only a fingerprint to show.
    const second = job.evidence && this.#askGo(job);
    this.#worker.addEventListener("message", ({ data }: MessageEvent<Message>) => {
      if (this.#isStopped) return;
      if ("fingerprint" in data) listener.fingerprint(data.fingerprint);
      else if ("percent" in data) this.#advance("typescript", data.percent);
      else if ("refusal" in data) this.#refuse(data.refusal);
      else if (second) void this.#conclude(job, data.result, second);
    });
    this.#worker.addEventListener("error", () => {
      if (!this.#isStopped) this.#refuse("this browser cannot run the verifier; use a current Chrome, Edge or Firefox");
    });
    this.#worker.postMessage(job);
  }

  /** The listener hears nothing more. */
  stop(): void {
    this.#isStopped = true;
    this.#worker.terminate();
    this.program.stop();
  }

  /**
   * Gives an error if the Go program cannot start, which is the browser's doing. If it breaks off later, the evidence
   * may have been made for that, so the other verifier must not be left to judge alone.
   */
  async #askGo(job: Job): Promise<Opinion | Error> {
    try {
      await this.program.start();
    } catch (error) {
      this.#percents.go = 100;
      return new Error(causeOf(error));
    }
    const progress = (percent: number) => {
      this.#advance("go", percent);
    };
    return this.program
      .verify(job, progress)
      .catch((error: unknown) => [`No verdict, since it did not run to its end: ${causeOf(error)}.`]);
  }

  #advance(verifier: "typescript" | "go", percent: number): void {
    this.#percents[verifier] = percent;
    this.#listener.progress(Math.min(this.#percents.typescript, this.#percents.go));
  }

  #refuse(cause: string): void {
    this.stop();
    this.#listener.refusal(cause);
  }

  async #conclude(job: Job, first: Result, pending: Promise<Opinion | Error>): Promise<void> {
    const outcome = outcomeOf(first, await pending);
    // Neither verifier has a fault if a file has changed between their readings.
    const change = outcome.kind === "disputed" ? await findChange(job, first.inputs) : undefined;
    if (this.#isStopped) return;
    if (change) this.#refuse(change);
    else this.#listener.outcome(outcome);
  }
}

function outcomeOf(first: Result, second: Opinion | Error): Outcome {
  const { verdict: kind, headline, sections, disclosed, json, inputs, tenants } = first;
  const caveats = first.caveat === undefined ? [] : [first.caveat];
  if (second instanceof Error) {
    const alone =
      "This is the verdict of the TypeScript verifier alone, and the evidence cannot be browsed. " +
      `The page's Go verifier, which needs WebAssembly, could not start: ${printable(second.message)}`;
    return { kind, headline, notes: [...caveats, alone], sections, disclosed, json, inputs, tenants: [] };
  }
  if (first.opinion.join("\n") !== second.join("\n")) return dispute(first, second);
  const agreed = "The page's two verifiers, one in TypeScript and one in Go, agree.";
  return { kind, headline, notes: [...caveats, agreed], sections, disclosed, json, inputs, tenants };
}

function dispute(first: Result, second: Opinion): Outcome {
  const outline = new Outline(ON_PAGE);
  outline.section("What the TypeScript verifier says");
  for (const line of first.opinion) outline.item(line);
  outline.section("What the Go verifier says");
  for (const line of second) outline.item(line);
  outline.section("What to do next");
  outline.item("Keep this evidence as it is, and save the working paper.");
  outline.item(
    "Tell deedlog's maintainers, since one verifier has a fault. The evidence may have been made to find it.",
  );
  return {
    kind: "disputed",
    headline: "NO VERDICT: the page's two verifiers differ on this evidence. Do not rely on it.",
    notes: [],
    sections: outline.sections,
    disclosed: [],
    json: undefined,
    inputs: first.inputs,
    tenants: [],
  };
}
