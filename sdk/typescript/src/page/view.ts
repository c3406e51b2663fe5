// Shows the verdict, below the boxes.

import type { Line } from "../explain/outline.js";
import { printable } from "../explain/words.js";
import type { Outcome } from "./check.js";
import { element, find } from "./dom.js";
import { hideProgress } from "./progress.js";

const fingerprint = find("#fingerprint", HTMLElement);
const verdict = find("#verdict", HTMLElement);
const actions = find("#actions", HTMLElement);
const report = find("#report", HTMLElement);

/** Of quoted content, in characters. Laying out more would freeze the page. */
const MAX_QUOTED = 200_000;

export function clear(): void {
  hideProgress();
  fingerprint.hidden = true;
  verdict.className = verdict.textContent = "";
  actions.replaceChildren();
  report.replaceChildren();
}

export function showFingerprint(hex: string): void {
  find("#fingerprint code", HTMLElement).textContent = hex;
  fingerprint.hidden = false;
}

function showHeadline(text: string, kind: string): void {
  hideProgress();
  verdict.className = `headline ${kind}`;
  verdict.textContent = text;
}

export function showButton(label: string, action: () => void): void {
  const button = element("button", label);
  button.addEventListener("click", action);
  actions.append(button);
}

export function showLink(label: string, href: string): void {
  const className = actions.hasChildNodes() ? "button" : "button primary";
  actions.append(Object.assign(element("a", label), { href, className }));
}

export function showRefusal(cause: string, again?: () => void): void {
  showHeadline(`NO VERDICT: ${printable(cause)}.`, "refused");
  if (again) showButton("Check what is in the boxes", again);
}

export function showOutcome(outcome: Outcome): void {
  showHeadline(outcome.headline, outcome.kind);
  for (const note of outcome.notes) verdict.append(element("small", note));
  const room = { left: MAX_QUOTED };
  for (const { title, items } of outcome.sections) {
    const list = element("ul");
    for (const lines of items) list.append(item(lines, room));
    report.append(element("section", element("h2", title), list));
  }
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
