// The bar at the bottom of the window.

import { find } from "./dom.js";

const box = find("#progress", HTMLElement);
const label = find("#progress span", HTMLElement);
const bar = find("#progress progress", HTMLProgressElement);

/** Without a percentage, the bar only moves. */
export function showProgress(work: string, percent?: number): void {
  label.textContent = `${work}…`;
  if (percent === undefined) bar.removeAttribute("value");
  else bar.value = percent;
  box.hidden = false;
}

export function hideProgress(): void {
  box.hidden = true;
}
