import { readFile, truncate, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { caseFile } from "../support/suite.js";
import { useTab } from "./browser.js";

const tab = useTab();
const recorded = (path: string) => caseFile("recorded", path);
const [zip, trust] = [recorded("package/package.zip"), recorded("package/trust.json")];
const checkpoint = recorded("package/checkpoint");

const TITLES = {
  evidence: "Evidence",
  trust: "Trust file",
  checkpoints: "Checkpoints",
  proofs: "Proofs",
  disclosure: "Disclosure",
};
type Box = keyof typeof TITLES;

const namesIn = (box: Box) => tab.page.locator(`#${box} .chosen bdi`).allTextContents();
const verdictSays = (words: string) => tab.page.locator("#verdict", { hasText: words }).innerText();
const isUnfolded = () => tab.page.locator("#checkpoints").isVisible();
const fold = () => tab.page.locator("#more summary").click();

test("names every kind of file in every wrong box, with its right one", async () => {
  const kinds: [path: string, kind: string, ...boxes: Box[]][] = [
    [zip, "a zip file", "evidence"],
    [recorded("capsule/capsule.json"), "a capsule", "evidence"],
    [recorded("inclusion-proof/inclusion.json"), "an inclusion proof", "evidence"],
    [recorded("capsule/consistency.json"), "a consistency proof", "proofs", "evidence"],
    [trust, "a trust file", "trust"],
    [checkpoint, "a checkpoint", "checkpoints"],
    [recorded("capsule/disclosure.json"), "a disclosure", "disclosure"],
  ];
  for (const [path, kind, ...boxes] of kinds) {
    for (const box of (Object.keys(TITLES) as Box[]).filter((box) => !boxes.includes(box))) {
      await tab.choose(box, path);
      const right = TITLES[boxes[0] ?? box];
      expect(await tab.verdict()).toContain(
        `NO VERDICT: ${basename(path)}, in the box "${TITLES[box]}", is ${kind}; it belongs in the box "${right}".`,
      );
      await tab.empty();
    }
  }
});

test("names a folder, a report and a huge file in a wrong box", async () => {
  await tab.drop("#trust", recorded("archive/evidence"));
  expect(await tab.verdict()).toMatch(/^NO VERDICT: evidence is a folder.*belongs in the box "Evidence"/);
  for (const [name, start, kind] of [
    ["report.html", "<!doctype html>", "a web page, such as a report; no box takes such a file"],
    ["calls.csv", "time,session,tool\n", "a table"],
    ["huge.zip", "PK\x03\x04", 'a zip file; it belongs in the box "Evidence"'],
  ] as const) {
    const path = join(tab.folder, name);
    await writeFile(path, start);
    if (name === "huge.zip") await truncate(path, 2 ** 33);
    await tab.choose("disclosure", path);
    expect(await tab.verdict()).toContain(`${name}, in the box "Disclosure", is ${kind}`);
  }
});

test("names both of two swapped files, and moves them only when asked", async () => {
  await tab.choose("evidence", trust);
  await tab.choose("trust", zip);
  expect(await tab.verdict()).toMatch(/trust\.json, in the box "Evidence".*package\.zip, in the box "Trust file"/);
  expect(await namesIn("trust")).toEqual(["package.zip"]);
  await tab.page.getByText("Move them to their boxes").click();
  expect(await tab.verdict()).toMatch(/^VERIFIED/);
  expect([await namesIn("evidence"), await namesIn("trust")]).toEqual([["package.zip"], ["trust.json"]]);
});

test("offers no move that would replace the trust file", async () => {
  await tab.choose("trust", trust);
  await tab.choose("checkpoints", caseFile("archive/whole", "trust.json"));
  expect(await tab.verdict()).toContain('belongs in the box "Trust file"');
  expect(await tab.page.getByText("Move it to").count()).toBe(0);
});

test("sorts what is dropped on the folded section into its boxes", async () => {
  const utf16 = join(tab.folder, "mailed.txt");
  await writeFile(utf16, `\ufeff${(await readFile(checkpoint, "utf8")).replaceAll("\n", "\r\n")}`, "utf16le");
  await tab.choose("trust", trust);
  await tab.choose("evidence", zip);
  expect(await tab.section("What is not proven")).toContain("Completeness");
  await fold();
  expect(await isUnfolded()).toBe(false);
  await tab.drop("#more summary", utf16);
  await tab.page.locator("#checkpoints .chosen li").waitFor();
  expect(await tab.section("What is proven")).toContain("Completeness");
  expect(await namesIn("checkpoints")).toEqual(["mailed.txt"]);

  await fold();
  await tab.drop("#more summary", recorded("capsule/consistency.json"), recorded("capsule/disclosure.json"));
  await tab.page.locator("#disclosure .chosen li").waitFor();
  expect(await namesIn("proofs")).toEqual(["consistency.json"]);
});

test("takes no trust file that is dropped on the folded section", async () => {
  await fold();
  await tab.drop("#more summary", checkpoint, trust);
  expect(await verdictSays("trust.json")).toContain('is a trust file; it belongs in the box "Trust file"');
  expect([await namesIn("trust"), await namesIn("checkpoints")]).toEqual([[], []]);
});

test("unfolds the section under a drag, before anything is dropped", async () => {
  await fold();
  expect(await isUnfolded()).toBe(false);
  await tab.page.locator("#more summary").evaluate((summary) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([], "checkpoint"));
    summary.dispatchEvent(new DragEvent("dragenter", { dataTransfer, bubbles: true }));
  });
  expect(await isUnfolded()).toBe(true);
});
