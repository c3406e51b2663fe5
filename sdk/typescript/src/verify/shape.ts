// Shapes turn parsed JSON into typed values, or throw Malformed. Each format is declared with them, beside its checks.

import { unbase64, type Hash } from "./bytes.js";
import { attempt, Malformed, quote } from "./errors.js";
import { isObject } from "./json.js";
import type { Json, JsonObject } from "./report.js";

/** Reads a value, which is undefined if its member is absent. */
export type Shape<T> = (value: Json | undefined) => T;

type Members = Record<string, Shape<unknown>>;
type Read<M extends Members> = { readonly [Name in keyof M]: ReturnType<M[Name]> };

function kind<T extends Json>(wanted: string, test: (value: Json) => boolean): Shape<T> {
  return (value) => {
    if (value === undefined) throw new Malformed("it is missing");
    if (!test(value)) throw new Malformed(`it is not ${wanted}`);
    return value as T;
  };
}

export function matching(wanted: string, pattern: RegExp): Shape<string> {
  return kind(wanted, (value) => typeof value === "string" && pattern.test(value));
}

export function oneOf<const T extends string | boolean>(...choices: T[]): Shape<T> {
  const wanted = choices.map((choice) => JSON.stringify(choice)).join(" or ");
  return kind(wanted, (value) => choices.includes(value as T));
}

function integer(wanted: string, min: number, max: number): Shape<number> {
  return kind(wanted, (value) => typeof value === "number" && Number.isInteger(value) && value >= min && value <= max);
}

export const anything = kind<Json>("JSON", () => true);
export const anyObject = kind<JsonObject>("an object", isObject);
export const string = kind<string>("a string", (value) => typeof value === "string");
export const boolean = oneOf(true, false);
export const natural = integer("a whole number", 0, 2 ** 64);
export const index = integer("an integer from 0 to 2^53", 0, 2 ** 53);
export const seq = integer("an integer from 1 to 2^53", 1, 2 ** 53);
export const hash: Shape<Hash> = matching("64 lowercase hex digits", /^[0-9a-f]{64}$/);
export const address = matching("0x and 40 lowercase hex digits", /^0x[0-9a-f]{40}$/);
export const base64: Shape<Uint8Array> = (value) => unbase64(string(value));

/** A member that may be absent. */
export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value) => (value === undefined ? undefined : shape(value));
}

/** A member that stands for `fallback` if it is absent or null. */
export function or<T, const F>(shape: Shape<T>, fallback: F): Shape<T | F> {
  return (value) => (value === undefined || value === null ? fallback : shape(value));
}

const anyList = kind<Json[]>("a list", Array.isArray);

export function list<T>(shape: Shape<T>): Shape<readonly T[]> {
  return (value) => anyList(value).map((item, i) => within(i, shape, item));
}

/** An object with names of any kind. */
export function map<T>(shape: Shape<T>): Shape<ReadonlyMap<string, T>> {
  return (value) => new Map(Object.entries(anyObject(value)).map(([name, item]) => [name, within(name, shape, item)]));
}

/** An object with at least these members. */
export function having<M extends Members>(members: M): Shape<Read<M>> {
  const shapes = Object.entries(members);
  return (value) => {
    const object = anyObject(value);
    const read: Record<string, unknown> = {};
    for (const [name, shape] of shapes) read[name] = within(name, shape, object[name]);
    return read as Read<M>;
  };
}

/** An object with these members and no others. */
export function exactly<M extends Members>(members: M): Shape<Read<M>> {
  const known = having(members);
  return (value) => {
    const read = known(value);
    const unknown = Object.keys(anyObject(value)).find((name) => !Object.hasOwn(members, name));
    if (unknown !== undefined) throw new Malformed(`it has the unknown member ${quote(unknown)}`);
    return read;
  };
}

function within<T>(place: string | number, shape: Shape<T>, value: Json | undefined): T {
  const read = attempt(() => shape(value));
  if (!(read instanceof Malformed)) return read;
  throw new Malformed(`${typeof place === "number" ? `item ${place}` : quote(place)}: ${read.message}`);
}
