// Shows what is disclosed. Each long item is folded by itself, so that none can push another out of sight.

import type { ReadableRole, ReadableStep } from "../explain/content.js";
import { marked } from "../explain/marks.js";
import type { Field } from "../explain/readable.js";
import { count } from "../explain/words.js";
import { element, save } from "./dom.js";
import { button, folded, foldedText, paged } from "./folded.js";

/** How many steps are added before the browser has its turn. */
const BATCH_STEPS = 50;
const PREVIEW_FIELDS = 20;
const PART_FIELDS = 200;
const PART_BYTES = 2 ** 14;
/** A longer number is folded like text. */
const MAX_INLINE = 100;

/** Fills a list of the steps bit by bit, for as long as it is on the page. */
export function showDisclosed(parent: HTMLElement, steps: readonly ReadableStep[]): void {
  const list = Object.assign(element("div"), { className: "disclosed" });
  const addFrom = (start: number) => {
    const end = start + BATCH_STEPS;
    list.append(element("div", ...steps.slice(start, end).map(stepOf)));
    list.ariaBusy = String(end < steps.length);
    if (end >= steps.length) return;
    setTimeout(() => {
      if (list.isConnected) addFrom(end);
    });
  };
  parent.append(list);
  addFrom(0);
}

function stepOf(step: ReadableStep): HTMLElement {
  const article = element("article", element("h3", step.heading));
  for (const role of step.roles) article.append(roleOf(step, role));
  if (step.withheld) article.append(Object.assign(element("p", step.withheld), { className: "soft" }));
  return article;
}

function roleOf({ run, index }: ReadableStep, { role, caption, bytes, fields }: ReadableRole): HTMLElement {
  const top = Object.assign(element("div", element("span", caption)), { className: "caption" });
  if (bytes.length === 0) return top;
  const decoded = fieldsOf(fields);
  const body = element("div", decoded);
  // The role is the evidence's text, and must not choose what opens the file.
  const name = `run-${run}-step-${index}-${role.replace(/[^\w-]/g, "_").slice(0, 40)}.bin`;
  const toggle = button("Exact bytes", () => {
    const showsBytes = toggle.ariaPressed === "false";
    body.replaceChildren(showsBytes ? exactBytes(bytes, name) : decoded);
    toggle.ariaPressed = String(showsBytes);
  });
  toggle.ariaPressed = "false";
  top.append(toggle);
  return element("div", top, body);
}

function fieldsOf(fields: readonly Field[]): HTMLElement {
  const slice = (start: number, end: number) => element("div", ...fields.slice(start, end).flatMap(fieldOf));
  if (fields.length <= PREVIEW_FIELDS + 1) return slice(0, fields.length);
  const partAt = (index: number) => slice(index * PART_FIELDS, (index + 1) * PART_FIELDS);
  const note = `${count(fields.length - PREVIEW_FIELDS, "more value")} are folded.`;
  return folded(slice(0, PREVIEW_FIELDS), note, () => paged(Math.ceil(fields.length / PART_FIELDS), partAt));
}

function fieldOf({ path, text, literal }: Field): HTMLElement[] {
  const label = (words: string) => Object.assign(element("div", marked(words)), { className: "path" });
  if (path === "") return [foldedText(text)];
  if (!literal) return [label(path), foldedText(text)];
  return text.length <= MAX_INLINE ? [label(`${path} = ${text}`)] : [label(`${path} =`), foldedText(text)];
}

function exactBytes(bytes: Uint8Array<ArrayBuffer>, name: string): HTMLElement {
  const partAt = (index: number) =>
    Object.assign(element("pre", hexDump(bytes, index * PART_BYTES)), { className: "content bytes" });
  const saveBytes = button("Save these bytes", () => {
    save(new Blob([bytes], { type: "application/octet-stream" }), name);
  });
  const controls = Object.assign(element("div", saveBytes), { className: "controls" });
  return element("div", paged(Math.ceil(bytes.length / PART_BYTES), partAt), controls);
}

/** One part, in rows of an offset, 16 bytes, and those of them that are printable ASCII. */
function hexDump(bytes: Uint8Array, start: number): string {
  const hex = (n: number, digits: number) => n.toString(16).padStart(digits, "0");
  const rows = [];
  for (let at = start; at < Math.min(start + PART_BYTES, bytes.length); at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const pairs = row.map((byte) => hex(byte, 2)).join(" ");
    const ascii = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    rows.push(`${hex(at, 8)}  ${pairs.padEnd(47)}  ${ascii}`);
  }
  return rows.join("\n");
}
