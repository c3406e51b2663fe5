// Shows something of any length. It starts folded, says how much is left out, and unfolds one part at a time, so that
// nothing is out of reach and the browser never has much to lay out.

import { marked } from "../explain/marks.js";
import { count, number } from "../explain/words.js";
import { element } from "./dom.js";

const PREVIEW = { lines: 12, characters: 1200 };
const PART_CHARACTERS = 100_000;

export function button(label: string, action: () => void): HTMLButtonElement {
  const made = element("button", label);
  made.addEventListener("click", action);
  return made;
}

function controls(...children: (Node | string)[]): HTMLElement {
  return Object.assign(element("div", ...children), { className: "controls" });
}

/** Shows the first of several parts, with buttons that lead to the others. */
export function paged(parts: number, partAt: (index: number) => HTMLElement): HTMLElement {
  const frame = Object.assign(element("div"), { className: "part", tabIndex: 0 });
  const position = element("span");
  let current = 0;
  const show = (index: number) => {
    current = Math.min(Math.max(index, 0), parts - 1);
    frame.replaceChildren(partAt(current));
    frame.scrollTop = 0;
    position.textContent = `Part ${number(current + 1)} of ${number(parts)}`;
  };
  show(0);
  if (parts === 1) return frame;
  const goTo = (label: string, index: () => number) =>
    button(label, () => {
      show(index());
    });
  const buttons = [
    goTo("First", () => 0),
    goTo("Previous", () => current - 1),
    goTo("Next", () => current + 1),
    goTo("Last", () => parts - 1),
  ];
  return element("div", frame, controls(position, ...buttons));
}

/** Shows `preview` and a note of what that leaves out, until the reader asks for the `whole`. */
export function folded(preview: HTMLElement, note: string, whole: () => HTMLElement): HTMLElement {
  const body = element("div", preview);
  const leftOut = element("b", note);
  const toggle = button("Show all", () => {
    const unfolds = toggle.ariaExpanded === "false";
    body.replaceChildren(unfolds ? whole() : preview);
    leftOut.hidden = unfolds;
    toggle.ariaExpanded = String(unfolds);
    toggle.textContent = unfolds ? "Fold" : "Show all";
  });
  toggle.ariaExpanded = "false";
  return Object.assign(element("div", body, controls(leftOut, toggle)), { className: "folded" });
}

/** Whether {@link foldedText} would fold this text. */
export function isLong(text: string): boolean {
  return endOfPreview(text) < text.length;
}

/** Shows text of the evidence, with marks for what it would hide. */
export function foldedText(text: string): HTMLElement {
  const slice = (start: number, end: number) =>
    Object.assign(element("pre", marked(text.slice(betweenCharacters(text, start), betweenCharacters(text, end)))), {
      className: "content",
    });
  if (!isLong(text)) return slice(0, text.length);
  const end = endOfPreview(text);
  const partAt = (index: number) => slice(index * PART_CHARACTERS, (index + 1) * PART_CHARACTERS);
  const note = `${count(text.length - end, "more character")} ${text.length - end === 1 ? "is" : "are"} folded.`;
  return folded(slice(0, end), note, () => paged(Math.ceil(text.length / PART_CHARACTERS), partAt));
}

function endOfPreview(text: string): number {
  const lines = text.slice(0, PREVIEW.characters).split("\n");
  const lineFeed = lines.length > PREVIEW.lines ? 1 : 0;
  return betweenCharacters(text, lines.slice(0, PREVIEW.lines).join("\n").length + lineFeed);
}

/** Moves an offset out of the middle of a character. */
function betweenCharacters(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset + 1 : offset;
}
