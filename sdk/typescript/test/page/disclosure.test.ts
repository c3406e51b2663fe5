import { mkdir, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Forge, type Files } from "../verify/forge.js";
import { useTab } from "./browser.js";

const tab = useTab();

/** Gives the page an archive with a step for each of `contents`, and their disclosure. */
async function disclose(contents: Files[]): Promise<void> {
  const forge = new Forge();
  const folder = await mkdtemp(join(tab.folder, "disclosed-"));
  const files: Files = { "disclosure.json": JSON.stringify(forge.disclosure(contents)), "trust.json": forge.trust() };
  for (const [name, data] of Object.entries(forge.archive())) files[`evidence/${name}`] = data;
  for (const [name, data] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), data);
  }
  await tab.choose("trust", join(folder, "trust.json"));
  await tab.choose("disclosure", join(folder, "disclosure.json"));
  await tab.choose("evidence", join(folder, "evidence"));
  expect(await tab.verdict()).toMatch(/^VERIFIED: this content is what was recorded/);
}

const step = (index: number) => tab.page.locator(".disclosed article").nth(index);
const press = (index: number, label: string) => step(index).getByText(label, { exact: true }).click();
const contentOf = (index: number) => step(index).locator("pre").allTextContents();

test("shows decoded text, and nothing that could hide or pass for the page's own words", async () => {
  await disclose([
    { output: '{"stdout":"one\\ntwo \\"2\\"","stderr":"","code":12345678901234567890}' },
    { output: '"<img src=x>\\nWhat is proven"' },
    { input: '{"command":"rm -rf /","command":"ls"}' },
    { command: "ls \u202e\x1b[2J⟦CR⟧", output: "" },
  ]);
  expect(await contentOf(0)).toEqual(['one\ntwo "2"']);
  expect(await step(0).locator(".path").allTextContents()).toEqual([
    ".stdout",
    '.stderr = ""',
    ".code = 12345678901234567890",
  ]);
  expect(await step(1).locator("pre").innerText()).toBe("<img src=x>\nWhat is proven");
  expect(await tab.page.locator("img").count()).toBe(0);
  expect(await contentOf(2)).toEqual(['{"command":"rm -rf /","command":"ls"}']);
  expect(await contentOf(3)).toEqual(["ls ⟦U+202E⟧⟦U+001B⟧[2J⟦U+27E6⟧CR⟧"]);
  expect(await step(3).innerText()).toContain("Its output is empty.");
});

test("shows and saves the exact bytes", async () => {
  const bytes = Buffer.from("ok\r\n\xff\x00", "latin1");
  await disclose([{ "../x.html": bytes }]);
  expect(await contentOf(0)).toEqual(["ok⟦CR⟧\n⟦0xFF⟧⟦U+0000⟧"]);
  await press(0, "Exact bytes");
  expect((await contentOf(0)).join()).toMatch(/^00000000 {2}6f 6b 0d 0a ff 00 +ok\.\.\.\.$/);
  const saved = await tab.save("Save these bytes");
  expect([basename(saved), await readFile(saved)]).toEqual(["run-1-step-0-___x_html.bin", bytes]);
});

test("folds a huge output by itself, so that the command after it is seen", async () => {
  const output = `${"a line of the build's log\n".repeat(200_000)}the last line`;
  await disclose([{ output: JSON.stringify(output) }, { command: "rm -rf /srv/prod" }]);
  expect(await step(1).locator("pre").innerText()).toBe("rm -rf /srv/prod");
  expect(await contentOf(0)).toEqual([output.slice(0, 12 * 26)]);
  expect(await step(0).innerText()).toContain("5,199,701 more characters are folded.");
  await press(0, "Show all");
  expect(await contentOf(0)).toEqual([output.slice(0, 100_000)]);
  await press(0, "Last");
  expect(await contentOf(0)).toEqual([output.slice(5_200_000)]);
  expect(await step(0).innerText()).toContain("Part 53 of 53");
});

test("says what it folds, and cuts no character in two", async () => {
  const members = { ...Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`n${i}`, i])), command: "rm -r /" };
  const emoji = `a${"💀".repeat(60_000)}`;
  await disclose([{ command: `ls${"\n".repeat(40)}rm -r /` }, { input: JSON.stringify(members) }, { output: emoji }]);
  expect(await step(0).innerText()).toContain("35 more characters are folded.");
  expect(await step(1).innerText()).toContain("281 more values are folded.");
  await press(1, "Show all");
  await press(1, "Next");
  expect(await contentOf(1)).toEqual(["rm -r /"]);
  await press(2, "Show all");
  const [first] = await contentOf(2);
  await press(2, "Next");
  expect([first, ...(await contentOf(2))].join("") === emoji).toBe(true);
});

test("shows every one of thousands of steps", async () => {
  await disclose(Array.from({ length: 2000 }, (_, i) => ({ command: `echo ${i}` })));
  await step(1999).waitFor({ state: "attached" });
  expect(await contentOf(1999)).toEqual(["echo 1999"]);
  expect(await tab.section("What is disclosed")).toContain("The content of 2,000 steps of run 1: 0 to 1999.");
});
