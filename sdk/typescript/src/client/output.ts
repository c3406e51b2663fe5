// What stands for a tool's output in its result.

import { contentBytes } from "./content.js";
import { invalid } from "./error.js";
import { contentJson } from "./json.js";

/** A result's content. `stringified` says that some of it has only the JSON that JSON.stringify gives. */
export interface Output {
  value: unknown;
  stringified?: true;
}

export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/** An Error has no JSON, and its stack is not what the tool said. It may be of another realm. */
export function thrownValue(reason: unknown): unknown {
  return reason instanceof Error || tagOf(reason) === "Error" ? String(reason) : reason;
}

/** An output cannot be refused, as an input is. So one that is not valid content counts as the JSON that a model gets. */
function lenient<T>(value: unknown, encode: (value: unknown, name: string) => T): Output & { value: T } {
  try {
    return { value: encode(value, "the output") };
  } catch {
    const [plain] = JSON.parse(JSON.stringify([value])) as [unknown];
    return { value: encode(plain, "the output"), stringified: true };
  }
}

export function outputOf(value: unknown): Output {
  if (isStream(value)) throw invalid("the output is still to come");
  return value === undefined ? { value } : lenient(value, contentBytes);
}

export function isStream(value: unknown): boolean {
  return tagOf(value) === "Generator" || (typeof value === "object" && value !== null && Symbol.asyncIterator in value);
}

/** The values of a stream, each as it was when it was yielded. */
export class Yielded {
  #values: string[] | undefined = [];
  #stringified: true | undefined;

  add(value: unknown): void {
    try {
      this.#values?.push(this.#json(value));
    } catch {
      this.#values = undefined;
    }
  }

  output(outcome: PromiseSettledResult<unknown>): Output {
    if (!this.#values) throw invalid("a value has no JSON");
    const error = outcome.status === "rejected" ? `"error":${this.#json(thrownValue(outcome.reason))},` : "";
    return { value: `{${error}"values":[${this.#values.join(",")}]}`, stringified: this.#stringified };
  }

  #json(given: unknown): string {
    const { value, stringified } = lenient(given, contentJson);
    this.#stringified ??= stringified;
    return value;
  }
}
