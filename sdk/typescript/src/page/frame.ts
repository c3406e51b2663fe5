// What stands around the console's screens: the tabs, the banner, and the verdict's place among them.

import { element, find } from "./dom.js";

export const screen = find("#screen", HTMLElement);
const verifier = find("#verifier", HTMLElement);
const banner = find("#banner", HTMLElement);
const tabs = find("#tabs", HTMLElement);
const ownTitle = document.title;

/** The console's link to the page's own view. Its other links are resolved against ROOT, and kept after the "#". */
export const VERDICT = "/verdict";
const ROOT = "https://console.invalid/";

export function resolveLink(link: string): URL {
  return new URL(link, ROOT);
}

export function hashOf({ pathname, search, hash }: URL, tenant = ""): string {
  return `#${tenant}${pathname}${search}${hash}`;
}

export function readHash(hash: string): { tenant: string; link: URL } {
  const [, tenant = "", link = VERDICT] = /^#([^/]*)(\/.*)/.exec(hash) ?? [];
  return { tenant, link: resolveLink(`.${link}`) };
}

/** Parses a screen, which Go's templates have escaped. The page's policy would run no script of it, and load nothing. */
export async function parse(html: Blob): Promise<Document> {
  const page = new DOMParser().parseFromString(await html.text(), "text/html");
  for (const link of page.querySelectorAll("a[href]")) {
    link.setAttribute("href", hashOf(resolveLink(link.getAttribute("href") ?? "")));
  }
  return page;
}

export function showTabsOf(page: Document): void {
  const first = Object.assign(element("a", "Verdict"), { href: `#${VERDICT}` });
  tabs.replaceChildren(first, ...page.querySelectorAll("header nav a"));
  tabs.hidden = false;
  if (screen.hidden) markVerdictTab();
}

function markVerdictTab(): void {
  for (const tab of tabs.children) tab.ariaCurrent = tab === tabs.firstChild ? "page" : null;
}

export function clearScreen(): void {
  screen.replaceChildren();
  banner.hidden = true;
}

export function showVerifier(): void {
  clearScreen();
  screen.hidden = true;
  verifier.hidden = false;
  document.title = ownTitle;
  markVerdictTab();
}

export function hideTabs(): void {
  tabs.hidden = true;
}

export function showScreen(page: Document): void {
  showInPlaceOfVerifier(page.title, ...(page.querySelector("main")?.childNodes ?? []));
  banner.textContent = page.querySelector(".banner")?.textContent ?? "";
  banner.hidden = false;
  showTabsOf(page);
}

export function showFault(sentence: string): void {
  const title = "The evidence cannot be shown";
  const back = Object.assign(element("a", "Go back to the verdict"), { href: `#${VERDICT}` });
  const card = element("div", element("h1", title), element("p", sentence), element("p", back));
  card.className = "card narrow";
  clearScreen();
  showInPlaceOfVerifier(title, card);
}

function showInPlaceOfVerifier(title: string, ...content: Node[]): void {
  document.title = title;
  screen.replaceChildren(...content);
  verifier.hidden = true;
  screen.hidden = false;
  screen.focus({ preventScroll: true });
}
