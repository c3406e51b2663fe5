import type { Json, JsonObject, Range, Report } from "../verify/report.js";

/** Escapes whatever a terminal or a browser would act on, hide or reorder, line breaks included. */
export function printable(text: string): string {
  return text.replace(/[^\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}]/gu, (character) =>
    character < " " ? JSON.stringify(character).slice(1, -1) : `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`,
  );
}

export function number(n: number): string {
  return n.toLocaleString("en-US");
}

/** "1 step", or "1,200 steps". */
export function count(n: number, noun: string): string {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function minute(timestamp: string): string {
  return timestamp.slice(0, 16).replace("T", " ");
}

/** Rounds up to a second, so that "existed by" stays true. */
export function moment(timestamp: string): string {
  const fraction = /[1-9]/.test(timestamp.slice(19)) ? 1000 : 0;
  const rounded = new Date(Date.parse(`${timestamp.slice(0, 19)}Z`) + fraction);
  return `${rounded.toISOString().slice(0, -5).replace("T", " ")} UTC`;
}

/** "26h0m5s". */
export function duration(seconds: number): string {
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}h` : "";
  const minutes = seconds >= 60 ? `${Math.floor(seconds / 60) % 60}m` : "";
  return `${hours}${minutes}${seconds % 60}s`;
}

export function sorted<T>(members: Record<string, T>): [string, T][] {
  return Object.entries(members).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function rangeOf(report: Report, tenant: string): Range | undefined {
  return Object.hasOwn(report.ranges, tenant) ? report.ranges[tenant] : undefined;
}

/** A step's members are whatever its source sent, so one of another type counts as absent. */
export function asText(value: Json | undefined): string {
  return typeof value === "string" ? value : "";
}

export function asObject(value: Json | undefined): JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? value : {};
}

/** Joins the parts that are not empty. */
export function joined(separator: string, ...parts: string[]): string {
  return parts.filter((part) => part !== "").join(separator);
}

export function shortList(names: readonly string[]): string {
  return names.slice(0, 5).join(", ") + (names.length > 5 ? " and more" : "");
}
