// Words what a disclosure shows.

import { base64 } from "@scure/base";
import type { Disclosed, Report } from "../verify/report.js";
import { ABOUT_MARKS, marked, needsMarks } from "./marks.js";
import { DISCLOSED, type Outline } from "./outline.js";
import { decode, type Field } from "./readable.js";
import { asObject, asText, count, joined, printable, shortList, sorted } from "./words.js";

/** One role's content. */
export interface ReadableRole {
  readonly role: string;
  readonly caption: string;
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly fields: readonly Field[];
}

export interface ReadableStep {
  readonly run: number;
  readonly index: number;
  readonly heading: string;
  readonly roles: readonly ReadableRole[];
  /** Says which roles are not disclosed, or is empty. */
  readonly withheld: string;
}

export function readableStep({ index, run, step, content }: Disclosed): ReadableStep {
  const what = joined(", ", asText(step.kind), asText(step.name), asText(step.status));
  const hidden = Object.keys(asObject(step.content)).filter((role) => !Object.hasOwn(content, role));
  return {
    run,
    index,
    heading: printable(`Step ${index} of run ${run}: ${what}.`),
    roles: sorted(content).map(([role, encoded]) => readableRole(role, new Uint8Array(base64.decode(encoded)))),
    withheld: hidden.length > 0 ? printable(`Not disclosed: its ${hidden.sort().join(", ")}.`) : "",
  };
}

function readableRole(role: string, bytes: Uint8Array<ArrayBuffer>): ReadableRole {
  if (bytes.length === 0) return { role, caption: printable(`Its ${role} is empty.`), bytes, fields: [] };
  const { form, fields } = decode(role, bytes);
  return { role, caption: printable(`Its ${role}, ${count(bytes.length, "byte")}${form}:`), bytes, fields };
}

function hasMarks(steps: readonly ReadableStep[]): boolean {
  const fields = steps.flatMap(({ roles }) => roles.flatMap((role) => role.fields));
  return fields.some(({ path, text }) => needsMarks(path) || needsMarks(text));
}

export function content(o: Outline, r: Report): void {
  if (!r.disclosed) return;
  o.section(DISCLOSED);
  if (!o.place.quotesContent) {
    const indexes = r.disclosed.map(({ index }) => index);
    o.item(`The content of ${count(indexes.length, "step")} of run ${r.disclosed[0]?.run ?? 0}: ${spans(indexes)}.`);
    o.item(ABOUT_MARKS);
    return;
  }
  const steps = r.disclosed.map(readableStep);
  for (const { heading, roles, withheld } of steps) {
    o.item(heading);
    for (const { caption, fields } of roles) {
      o.more(caption);
      for (const field of fields) quoteField(o, field);
    }
    if (withheld) o.more(withheld);
  }
  o.itemIf(hasMarks(steps), ABOUT_MARKS);
}

/** "2, 5 to 9", for ascending numbers. */
function spans(numbers: readonly number[]): string {
  const starts = numbers.filter((n, i) => numbers[i - 1] !== n - 1);
  const ends = numbers.filter((n, i) => numbers[i + 1] !== n + 1);
  return shortList(starts.map((start, i) => (start === ends[i] ? `${start}` : `${start} to ${ends[i] ?? start}`)));
}

function quoteField(o: Outline, { path, text, literal }: Field): void {
  if (path) quoteLine(o, "", marked(literal ? `${path} = ${text}` : path));
  if (literal) return;
  for (const line of marked(text).replace(/\n$/, "").split("\n")) quoteLine(o, "| ", line);
}

/**
 * Breaks a long line, and continues it behind a plus. If the terminal broke it, the content could choose what stands
 * at the start of a row.
 */
function quoteLine(o: Outline, start: string, line: string): void {
  const [width, tabWidth, firstWide] = [90, 8, "\u1100"];
  let row = start;
  let columns = 0;
  for (const character of line) {
    if (columns >= width) {
      o.row(row);
      [row, columns] = ["+ ", 0];
    }
    row += character;
    if (character === "\t") columns += tabWidth;
    else columns += character >= firstWide ? 2 : 1;
  }
  o.row(row);
}

export function unlessDisclosed(r: Report): string {
  return r.disclosed?.length ? ", unless they are disclosed above" : "";
}

export function provenContent(o: Outline, r: Report): void {
  if (r.disclosed?.length) {
    o.item(
      "Content: what is disclosed above is, byte for byte, what those steps committed to when they were recorded.",
    );
  }
}
