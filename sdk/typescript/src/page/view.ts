// Shows the verdict, below the boxes.

import { DISCLOSED, type Line } from "../explain/outline.js";
import { printable } from "../explain/words.js";
import type { Outcome } from "./check.js";
import { showDisclosed } from "./disclosure.js";
import { element, find } from "./dom.js";
import { foldedText, isLong } from "./folded.js";
import { hideProgress } from "./progress.js";

const fingerprint = find("#fingerprint", HTMLElement);
const verdict = find("#verdict", HTMLElement);
const actions = find("#actions", HTMLElement);
const report = find("#report", HTMLElement);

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
  for (const { title, items } of outcome.sections) {
    const list = element("ul");
    for (const lines of items) list.append(item(lines));
    const section = report.appendChild(element("section", element("h2", title), list));
    if (title === DISCLOSED) showDisclosed(section, outcome.disclosed);
  }
}

function item(lines: Line[]): HTMLElement {
  const item = element("li");
  for (const { text, quoted } of lines) {
    if (!quoted) item.append(element("p", text));
    else if (isLong(text)) item.append(foldedText(text));
    else if (item.lastChild instanceof HTMLPreElement) item.lastChild.append(`\n${text}`);
    else item.append(element("pre", text));
  }
  return item;
}
