// Follows docs/guides/verify-as-an-auditor.md, on the files that it names for practice.

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { caseFile } from "../support/suite.js";
import { useTab } from "./browser.js";

const tab = useTab();
const file = (name: string) => caseFile("recorded/package", name);

async function sha256(path: string): Promise<string> {
  return createHash("sha256")
    .update(await readFile(path))
    .digest("hex");
}

test("the auditor's guide can be followed with the page alone", async () => {
  const guide = await readFile(new URL("../../../../docs/guides/verify-as-an-auditor.md", import.meta.url), "utf8");
  /** A name on the page, which the guide must have in bold. */
  const named = (name: string) => {
    expect(guide.replaceAll(/\s+/g, " ")).toContain(`**${name}**`);
    return name;
  };
  const give = (box: string, path: string) =>
    tab.page
      .getByRole("group", { name: named(box), exact: true })
      .locator("input")
      .first()
      .setInputFiles(path);

  await give("Trust file", file("trust.json"));
  await give("Checkpoints", file("checkpoint"));
  await tab.page.getByRole("textbox", { name: named("Period") }).fill("2026-04-02");
  await tab.page.getByRole("textbox", { name: named("Checkpoint received") }).fill("2026-04-03");
  await give("Evidence", file("package.zip"));
  expect(await tab.verdict()).toMatch(/^VERIFIED: these records and the documents/);
  expect(await tab.section("What is proven")).toContain("Completeness");

  await tab.follow(named("See what the agents did"));
  await tab.follow(named("Sample and report"));
  await tab.page.getByLabel(named("Seed")).fill("my-seed");
  await tab.follow(named("Draw"));
  const drawn = await tab.page.locator("#drawn p").innerText();
  expect(await readFile(await tab.save(named("Save the report")), "utf8")).toContain("my-seed");
  expect(basename(await tab.save(named("Save the tables")))).toBe("deedlog-tables.zip");
  expect(basename(await tab.save(named("Save OSCAL")))).toBe("deedlog-oscal.zip");
  await tab.page.getByText(named("What to ask the operator for")).click();
  expect(await tab.screen()).toMatch(/deedlog disclose \d+ /);
  await tab.move(() => tab.page.locator("#drawn a").first().click());
  await tab.follow(named("Search"));
  expect(await tab.page.locator("#screen tbody tr").count()).toBeGreaterThan(0);

  await tab.page.getByRole("link", { name: named("Verdict") }).click();
  const paper = await readFile(await tab.save(named("Save the working paper")), "utf8");
  const sentences = (await tab.page.locator("#verdict, #report").allInnerTexts()).join("\n").split(/\n+/);
  expect(sentences.length).toBeGreaterThan(15);
  for (const sentence of [...sentences, drawn, "Checkpoint received: 2026-04-03"]) expect(paper).toContain(sentence);
  for (const [box, name] of [
    ["Evidence", "package.zip"],
    ["Trust file", "trust.json"],
    ["Checkpoints", "checkpoint"],
  ] as const) {
    expect(paper).toContain(`${box}: ${name}\n    SHA-256 ${await sha256(file(name))}`);
  }
  expect(paper).toMatch(/^Verifier: the offline page of deedlog \d+\.\d+\.\d+, build \w{16}$/m);
  const checkedAt = Date.parse(/^Checked: (.* UTC)/m.exec(paper)?.[1] ?? "");
  expect(Math.abs(Date.now() - checkedAt)).toBeLessThan(600_000);
});

test("the working paper has the hash of each file in a folder", async () => {
  await tab.choose("evidence", caseFile("archive/one-event", "evidence"));
  await tab.verdict();
  const paper = await readFile(await tab.save("Save the working paper"), "utf8");
  const listed = [...paper.matchAll(/Evidence: (.*)\n +SHA-256 (.*)/g)];
  expect(listed).toHaveLength(2);
  for (const [, path = "", digest] of listed) expect(digest).toBe(await sha256(caseFile("archive/one-event", path)));
});
