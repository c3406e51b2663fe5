import { invalid } from "./error.js";

/**
 * Refuses a member that is not known. To drop a misspelled one would lose part of a record, and to pass it on might
 * send content in clear.
 */
export function checkFields(value: unknown, known: readonly string[], what: string): void {
  if (typeof value !== "object" || value === null || Symbol.iterator in value) {
    throw invalid(`${what} must be an object`);
  }
  if ("then" in value) throw invalid(`${what} must be an object, and not a promise of one`);
  const unknown = Object.keys(value).find((name) => !known.includes(name));
  if (unknown !== undefined) throw invalid(`"${unknown}" is not known in ${what}; use ${known.join(", ")}`);
}

/** Returns the known members of a value under the API's names, as `call_id` for `callId`. */
export function wireFields(value: object, known: readonly string[], what: string): Record<string, unknown> {
  checkFields(value, known, what);
  const members = value as Record<string, unknown>;
  return Object.fromEntries(known.map((name) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), members[name]]));
}

/** Refuses text that a header would not carry unchanged. */
export function headerValue(value: unknown, what: string): string {
  if (typeof value !== "string" || !/^[!-~]([ -~]{0,1022}[!-~])?$/.test(value)) {
    throw invalid(`${what} must be 1 to 1,024 printable ASCII characters, with no space at either end`);
  }
  return value;
}

/** Returns one thing or several as a list. */
export function listOf<T extends object>(items: T | readonly T[]): readonly T[] {
  return Array.isArray(items) ? Array.from(items as readonly T[]) : [items as T];
}
