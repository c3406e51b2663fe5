// Shows what the worker says.

import type { Line } from "../explain/outline.js";
import { printable } from "../explain/words.js";
import { element, find } from "./dom.js";
import type { Result } from "./messages.js";

const fingerprint = find("#fingerprint", HTMLElement);
const progress = find("#progress", HTMLElement);
const bar = find("progress", HTMLProgressElement);
const verdict = find("#verdict", HTMLElement);
const report = find("#report", HTMLElement);

/** Of quoted content, in characters. Laying out more would freeze the page. */
const MAX_QUOTED = 200_000;

export function clear(): void {
  fingerprint.hidden = progress.hidden = true;
  verdict.className = verdict.textContent = "";
  report.replaceChildren();
}

export function showFingerprint(hex: string): void {
  find("#fingerprint code", HTMLElement).textContent = hex;
  fingerprint.hidden = false;
}

export function showProgress(percent: number): void {
  bar.value = percent;
  progress.hidden = false;
}

function showHeadline(text: string, kind: string): void {
  progress.hidden = true;
  verdict.className = `headline ${kind}`;
  verdict.textContent = text;
}

function showButton(label: string, action: () => void): void {
  const button = element("button", label);
  button.addEventListener("click", action);
  report.append(button);
}

export function showRefusal(cause: string, again?: () => void): void {
  showHeadline(`NO VERDICT: ${printable(cause)}.`, "refused");
  if (again) showButton("Check what is in the boxes", again);
}

export function showResult(result: Result): void {
  showHeadline(result.headline, result.verdict);
  if (result.caveat) verdict.append(element("small", result.caveat));
  const room = { left: MAX_QUOTED };
  for (const { title, items } of result.sections) {
    const list = element("ul");
    for (const lines of items) list.append(item(lines, room));
    report.append(element("section", element("h2", title), list));
  }
  showButton("Save the report as JSON", () => {
    Object.assign(element("a"), { href: URL.createObjectURL(result.json), download: "deedlog-report.json" }).click();
  });
}

function item(lines: Line[], room: { left: number }): HTMLElement {
  const item = element("li");
  let cut = false;
  for (const { text, quoted } of lines) {
    if (!quoted) {
      item.append(element("p", text));
      continue;
    }
    cut ||= text.length >= room.left;
    if (room.left <= 0) continue;
    if (!(item.lastChild instanceof HTMLPreElement)) item.append(element("pre"));
    item.lastElementChild?.append(`${text.slice(0, room.left)}\n`);
    room.left -= Math.max(text.length, 40);
  }
  if (cut) item.append(element("p", "Not all of this is shown. The report as JSON has the rest."));
  return item;
}
