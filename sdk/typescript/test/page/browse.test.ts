import { readdir, readFile } from "node:fs/promises";
import { basename } from "node:path";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import type { Ledger } from "../support/ledger.js";
import { caseFile } from "../support/suite.js";
import { audit } from "./audit.js";
import { useTab } from "./browser.js";
import {
  drawSample,
  engagement,
  EVIDENCE,
  expectSameDocument,
  expectSameFolder,
  fillBoxes,
  HOSTILE,
  TABLES,
  unzip,
} from "./engagement.js";

const tab = useTab();
let ledger: Ledger;

beforeAll(async () => {
  ledger = await engagement(6, 60);
  await ledger.listen("ui", "--no-open", ...EVIDENCE);
});
afterAll(() => ledger.remove());

async function fromTheConsole(link: string): Promise<string> {
  const reply = await fetch(ledger.url + link);
  return Buffer.from(await reply.arrayBuffer()).toString(); // which keeps a byte order mark
}

async function openOverview(): Promise<void> {
  await fillBoxes(tab, ledger);
  await tab.follow("See what the agents did");
}

function goBack(): Promise<void> {
  return tab.page.evaluate(() => {
    history.back();
  });
}

/** The screen must have the words that `deedlog ui --evidence` gives for the same link, and no id twice. */
async function expectTheConsolesScreen(): Promise<void> {
  const link = new URL(tab.page.url()).hash.slice(2);
  const { got, expected, ids } = await tab.page.evaluate(
    (html) => ({
      got: document.querySelector("#screen")?.textContent,
      expected: new DOMParser().parseFromString(html, "text/html").querySelector("main")?.textContent,
      ids: Array.from(document.querySelectorAll("[id]"), ({ id }) => id),
    }),
    await fromTheConsole(link),
  );
  expect(got?.length).toBeGreaterThan(500);
  expect(got, link).toBe(expected);
  expect(ids).toEqual([...new Set(ids)]);
}

test("has the console's screens and style", async () => {
  await openOverview();
  await expectTheConsolesScreen();
  for (const name of ["Sessions", /session-5/, "Findings", "Coverage", "Search", "Older", "Sample and report"]) {
    await tab.follow(name);
    await expectTheConsolesScreen();
  }
  await tab.follow("Search");
  await tab.page.getByLabel("Program").fill("git");
  await tab.move(() => tab.page.getByLabel("Program").press("Enter"));
  await expectTheConsolesScreen();
  expect(await readFile(await tab.save("Download CSV"), "utf8")).toBe(await fromTheConsole("calls.csv?program=git"));
  await tab.move(() => tab.page.locator("#screen tbody a[href^='#/call']").first().click());
  await expectTheConsolesScreen();
  expect((await readFile(inject("page"), "utf8")).includes(await fromTheConsole("console.css"))).toBe(true);
});

test("goes to a call in its timeline, and back to where the reader was", async () => {
  await openOverview();
  await tab.follow("Search");
  const last = tab.page.locator("#screen tbody a[href^='#/call']").last();
  await last.scrollIntoViewIfNeeded();
  const scrolled = await tab.page.evaluate(() => scrollY);
  expect(scrolled).toBeGreaterThan(500);
  await tab.move(() => last.click());
  await tab.move(() => tab.page.locator("#screen a[href$='#sought']").first().click());
  const place = await tab.page.locator("#sought").evaluate((row) => row.getBoundingClientRect().top / innerHeight);
  expect(Math.floor(place)).toBe(0);

  await tab.move(goBack);
  await tab.move(goBack);
  expect(await tab.page.title()).toBe("Search · deedlog");
  expect(await tab.page.evaluate(() => scrollY)).toBe(scrolled);
});

test("shows what agents named as text", async () => {
  await openOverview();
  await tab.follow("Sessions");
  await tab.follow(/=1\+1/);
  await expectTheConsolesScreen();
  expect(await tab.screen()).toContain(HOSTILE);
  expect(await tab.page.locator("img").count()).toBe(0);
});

test("draws the program's sample, and saves its report, tables and OSCAL", async () => {
  const seed = " é & #1 ";
  await tab.choose("disclosure", ledger.path("disclosure.json")); // which must not show in any of them
  await openOverview();
  await drawSample(tab, ledger, 3, seed);
  await tab.page.getByLabel("Framework").selectOption("aiuc-1");
  const framework = ["--framework", "aiuc-1", ...EVIDENCE];
  await ledger.cli("report", "mine.html", "--csv", "tables", "--sample", "3", "--seed", seed, ...framework);
  await ledger.cli("oscal", "oscal", ...framework);

  await expectSameDocument(await tab.save("Save the report"), ledger.path("mine.html"));
  await expectSameFolder(unzip(await tab.save("Save the tables")), ledger.path("tables"), TABLES);
  const models = await readdir(ledger.path("oscal"));
  expect(models.length).toBeGreaterThan(2);
  await expectSameFolder(unzip(await tab.save("Save OSCAL")), ledger.path("oscal"), models);

  await tab.page.getByLabel("Seed").fill("");
  await tab.follow("Draw");
  expect(await tab.page.getByLabel("Seed").inputValue()).toMatch(/^\w{12}$/);
});

test("keeps a sample for the working paper of the same evidence", async () => {
  const paper = async () => {
    expect(await tab.verdict()).toMatch(/^VERIFIED/);
    return readFile(await tab.save("Save the working paper"), "utf8");
  };
  await openOverview();
  await drawSample(tab, ledger, 2, "mine");
  await tab.page.getByRole("link", { name: "Verdict" }).click();
  await tab.choose("disclosure", ledger.path("disclosure.json"));
  expect(await paper()).toMatch(/Disclosure: disclosure.json[^]*Drawn with the seed “mine”/);

  await tab.choose("trust", caseFile("archive/whole", "trust.json"));
  await tab.page.getByRole("button", { name: "Remove end.checkpoint" }).click();
  await tab.page.getByRole("button", { name: "Remove disclosure.json" }).click();
  await tab.choose("evidence", caseFile("archive/whole", "evidence"));
  expect(await paper()).not.toContain("Drawn with");
  await fillBoxes(tab, ledger);
  expect(await paper()).toContain("Drawn with the seed “mine”");
});

test("can be read by all, on a phone too, and names no flag", async () => {
  await audit(tab.page, "empty");
  await tab.choose("trust", ledger.path("trust.json"));
  await tab.choose("evidence", ledger.path("package.zip"));
  await tab.follow("See what the agents did");
  expect(await tab.screen()).toContain("put it in the Checkpoints box");
  await audit(tab.page, "overview");
  await tab.follow("Evidence");
  expect(await tab.page.locator("#screen").textContent()).not.toMatch(/--(checkpoint|trust|proof|as-of|evidence)/);
  await tab.follow("Sample and report");
  await tab.follow("Draw");
  await audit(tab.page, "sample");
  await tab.page.getByRole("link", { name: "Verdict" }).click();
  expect(await tab.verdict()).toMatch(/^VERIFIED/);
  await audit(tab.page, "verdict");
});

test("shows nothing more of evidence once the boxes have changed", async () => {
  await openOverview();
  await tab.page.getByRole("link", { name: "Verdict" }).click();
  await tab.choose("trust", caseFile("archive/whole", "trust.json"));
  expect(await tab.verdict()).toMatch(/^FAILED/);
  await tab.page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener("hashchange", () => setTimeout(resolve, 200));
        history.back();
      }),
  );
  expect(await tab.verdict()).toMatch(/^FAILED/);
  expect(await tab.page.locator("#screen").textContent()).toBe("");
  expect(await tab.page.getByRole("link").count()).toBe(0);
});

test("browses one tenant at a time", async () => {
  await tab.choose("trust", caseFile("archive/two-tenants", "trust.json"));
  await tab.choose("evidence", caseFile("archive/two-tenants", "evidence"));
  await tab.follow("Evidence");
  expect(await tab.screen()).toContain("/acme proves");
  await tab.move(() => tab.page.getByLabel("Tenant").selectOption("constructor"));
  await tab.follow("Evidence");
  expect(await tab.screen()).toContain("/constructor proves");

  await tab.move(goBack);
  await tab.move(goBack);
  expect(await tab.screen()).toContain("/acme proves");
  expect(await tab.page.getByLabel("Tenant").inputValue()).toBe("acme");
  await tab.follow("Sample and report");
  expect(basename(await tab.save("Save the report"))).toBe("deedlog-acme-report.html");

  await tab.move(() => tab.page.getByLabel("Tenant").selectOption("constructor"));
  await tab.page.locator("#screen").evaluate((screen) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([], "disclosure.json"));
    screen.dispatchEvent(new DragEvent("dragover", { dataTransfer, bubbles: true }));
  });
  await tab.page.locator("#as-of").fill("2026-12-01"); // which the drag has brought into view
  await tab.follow("Evidence");
  expect(await tab.screen()).toContain("/constructor proves");
});

test("refuses to browse more events than its memory holds, and keeps the verdict", async () => {
  await tab.openAltered("events: range.to_seq", "events: 1e6 + range.to_seq");
  await openOverview();
  expect(await tab.screen()).toContain("The verdict stands, but the page browses up to 500,000 events");
  await tab.page.getByRole("link", { name: "Go back to the verdict" }).click();
  expect(await tab.verdict()).toMatch(/^VERIFIED/);
});
