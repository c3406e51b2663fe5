import { base64 } from "@scure/base";
import { amended, DeedlogError, invalid } from "./error.js";

/** Reports whether a value is an object of no class, from this realm or another. */
export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Returns a view of a value's bytes, if it is binary. */
export function asBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

/**
 * Returns the JSON of what the ledger stores in clear. Members are sorted, so a call that is repeated under the
 * caller's idempotency key has the same bytes.
 */
export function clearJson(value: unknown, name: string): string {
  return encode(value, name, true);
}

/** Returns the JSON of content. The ledger does not parse that, so it can hold any string and any integer. */
export function contentJson(value: unknown, name: string): string {
  return encode(value, name, false);
}

/** Writes RFC 8785, and refuses what JSON.stringify would drop or replace. */
function encode(root: unknown, name: string, clear: boolean): string {
  const within = new Set<unknown>();

  function write(value: unknown, path: string): string {
    const bytes = asBytes(value);
    if (bytes) return `"${base64.encode(bytes)}"`;
    if (typeof value !== "object" || value === null) return scalar(value, path, clear);
    if (within.has(value)) throw invalid(`${path} contains itself`);
    within.add(value);
    const text = composite(value, path);
    within.delete(value);
    return text;
  }

  function composite(value: object, path: string): string {
    if (value instanceof Date && Number.isNaN(value.getTime())) throw invalid(`${path} is an invalid Date`);
    if ("toJSON" in value && typeof value.toJSON === "function") {
      return write((value as { toJSON(): unknown }).toJSON(), path);
    }
    if (Array.isArray(value)) return `[${Array.from(value, (item, i) => write(item, `${path}[${i}]`)).join(",")}]`;
    if (!isPlain(value)) throw invalid(`${path} is of a class with no toJSON, such as a Map; give a plain object`);
    const members = Object.entries(value)
      .filter(([, member]) => member !== undefined)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, member]) => `${scalar(key, `a key of ${path}`, clear)}:${write(member, `${path}.${key}`)}`);
    return `{${members.join(",")}}`;
  }

  try {
    return write(root, name);
  } catch (error) {
    // A getter or a toJSON has thrown, or the value is too deep for the stack.
    throw error instanceof DeedlogError ? error : amended(error, {}, `${name} cannot be written as JSON: `);
  }
}

function scalar(value: unknown, path: string, clear: boolean): string {
  switch (typeof value) {
    case "string":
      if (clear && !value.isWellFormed()) throw invalid(`${path} has a lone surrogate; toWellFormed() replaces it`);
      return JSON.stringify(value);
    case "number":
      if (!Number.isFinite(value)) throw invalid(`${path} is ${value}, for which JSON has no number`);
      if (clear && Number.isInteger(value) && !Number.isSafeInteger(value)) {
        throw invalid(`${path} is not a safe integer, and may have been rounded; give it as a string`);
      }
      return JSON.stringify(value);
    case "bigint":
      if (clear) throw invalid(`${path} is a BigInt; give it as a string`);
      return value.toString();
    case "boolean":
    case "object":
      return JSON.stringify(value);
    default:
      throw invalid(`${path} is of the type ${typeof value}, which JSON does not have`);
  }
}
