import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { useTab } from "./browser.js";
import {
  drawSample,
  engagement,
  EVIDENCE,
  expectSameDocument,
  expectSameFolder,
  fillBoxes,
  TABLES,
  unzip,
} from "./engagement.js";

const tab = useTab();
const LONG = 400_000;

/** Keeps the longest pause of a timer, and the percentages that the bar has shown for each kind of work. */
function watch() {
  const seen = { longestPause: 0, percents: {} as Record<string, number[] | undefined>, start: performance.now() };
  let last = seen.start;
  setInterval(() => {
    seen.longestPause = Math.max(seen.longestPause, performance.now() - last);
    last = performance.now();
  }, 20);
  const box = document.querySelector("#progress") as HTMLElement;
  new MutationObserver(() => {
    if (!box.hidden) (seen.percents[box.textContent.trim()] ??= []).push(box.querySelector("progress")?.value ?? 0);
  }).observe(box, { subtree: true, attributes: true });
  return seen;
}

test("takes an auditor through 100,000 events, with progress, and keeps drawing", { timeout: 900_000 }, async () => {
  const ledger = await engagement(200, 166);
  onTestFinished(() => ledger.remove());
  const watched = await tab.page.evaluateHandle(watch);

  await tab.choose("disclosure", ledger.path("disclosure.json"));
  await fillBoxes(tab, ledger);
  expect(await tab.verdict(LONG)).toMatch(/^VERIFIED[^]*in Go, agree/);
  expect(await tab.section("What was checked")).toMatch(/events 1 to 100\d{3},/);
  expect(await tab.page.locator("#report").innerText()).toContain("rm -rf /srv/prod");

  await tab.follow("See what the agents did", LONG);
  await tab.follow("Search", LONG);
  await tab.page.getByLabel("Program").fill("rm");
  await tab.move(() => tab.page.getByLabel("Program").press("Enter"));
  expect(await tab.screen()).toContain("denied");
  await tab.follow("Sessions");
  await tab.follow(/session-199/, LONG);
  expect(await tab.screen()).toContain("166");

  await drawSample(tab, ledger, 25, "my seed");
  await ledger.cli("report", "mine.html", "--csv", "tables", "--sample", "25", "--seed", "my seed", ...EVIDENCE);
  await expectSameDocument(await tab.save("Save the report", LONG), ledger.path("mine.html"));
  await expectSameFolder(unzip(await tab.save("Save the tables", LONG)), ledger.path("tables"), TABLES);

  await tab.page.getByRole("link", { name: "Verdict" }).click();
  expect(await readFile(await tab.save("Save the working paper"), "utf8")).toContain("25 of 200 runs");

  const { longestPause, percents, total } = await watched.evaluate((seen) => ({
    ...seen,
    total: performance.now() - seen.start,
  }));
  for (const work of ["Checking…", "Reading the evidence…", "Making the file…"]) {
    expect(new Set(percents[work]).size, work).toBeGreaterThan(20);
  }
  // A share of the whole, which a slow machine does not change.
  expect(longestPause).toBeLessThan(total / 10);
});
