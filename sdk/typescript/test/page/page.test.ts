import { once } from "node:events";
import { cp, readFile, truncate, writeFile } from "node:fs/promises";
import { createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { buildPage } from "../../scripts/page.js";
import { verifyPath } from "../../src/node/index.js";
import { trustFingerprint } from "../../src/verify/index.js";
import { caseFile } from "../support/suite.js";
import { useTab } from "./browser.js";

const tab = useTab();
const [archive, trust] = [caseFile("recorded/archive", "evidence"), caseFile("recorded/archive", "trust.json")];

test("shows a trust file's fingerprint before there is any evidence", async () => {
  await tab.drop("#trust", trust);
  await tab.page.locator("#fingerprint").waitFor();
  expect(await tab.page.locator("#fingerprint code").innerText()).toBe(trustFingerprint(await readFile(trust)));
  expect(await tab.page.locator("#verdict").innerText()).toBe("");
});

test("follows its inputs, and never leaves an old verdict standing", async () => {
  await tab.drop("#evidence", archive);
  expect(await tab.verdict()).toMatch(/^NOT ESTABLISHED.*without a trust file/);
  await tab.drop("#trust", trust);
  expect(await tab.verdict()).toMatch(/^VERIFIED/);
  expect(await tab.section("What is not proven")).toContain("Completeness");
  await tab.drop("#checkpoints", caseFile("recorded/archive", "checkpoint"));
  expect(await tab.section("What is proven")).toContain("Completeness");
  await tab.page.locator("#period").fill("2099");
  expect(await tab.verdict()).toMatch(/^NOT ESTABLISHED/);
  await tab.page.locator("#period").fill("");
  await tab.drop("#trust", caseFile("archive/whole", "trust.json"));
  expect(await tab.verdict()).toMatch(/^FAILED/);
  await tab.page.locator("#evidence").getByRole("button", { name: "Remove" }).click();
  expect(await tab.page.locator("#verdict, #report").allInnerTexts()).toEqual(["", ""]);
});

test("takes no trust file from the evidence", async () => {
  await tab.drop("#evidence", caseFile("recorded/archive", "."));
  expect(await tab.verdict()).toMatch(/^NOT ESTABLISHED.*without a trust file/);
  await tab.drop("#evidence", archive, trust);
  expect(await tab.verdict()).toMatch(/^NO VERDICT.*each of the others in its own/);
});

test("says where damage lies, and saves the program's report", async () => {
  const [evidence, key] = [
    caseFile("run/step-is-not-its-leaf", "evidence"),
    caseFile("run/step-is-not-its-leaf", "trust.json"),
  ];
  await tab.page.locator("#as-of").fill("2026-07-01");
  await tab.choose("trust", key);
  await tab.choose("evidence", evidence);
  expect(await tab.section("What was found")).toMatch(
    /Tenant acme, event 5: .*\s+leaf-hash-mismatch in acme\/seg-0+1-0+8\.jsonl/,
  );
  expect(await tab.page.locator("#report").innerText()).not.toContain("proven");
  expect(JSON.parse(await readFile(await tab.save("Save the verdict as JSON"), "utf8"))).toEqual(
    await verifyPath(evidence, { trust: await readFile(key), asOf: "2026-07-01" }),
  );
});

test("reads a dropped folder's files whatever their names, and says that it may have others", async () => {
  const folder = join(tab.folder, "odd");
  await cp(archive, folder, { recursive: true });
  await tab.drop("#trust", trust);
  await tab.drop("#evidence", folder);
  expect(await tab.verdict()).toMatch(/^VERIFIED.*\sThis is about the 4 files that your browser listed/);
  const names = ["aux.jsonl", " a.jsonl", "~a.jsonl", "seg:9.jsonl", "a\u200b.jsonl", "a\n.jsonl"];
  for (const name of names) await writeFile(join(folder, "default", name), "");
  for (const tenant of ["aux", "shop.url"])
    await cp(join(archive, "default"), join(folder, tenant), { recursive: true });
  await tab.drop("#evidence", folder);
  expect(await tab.verdict()).toMatch(/^FAILED/);
  const found = await tab.section("What was found");
  expect(found.match(/manifest-missing/g)).toHaveLength(names.length);
  expect(found).toMatch(/Tenant aux[^]*Tenant shop\.url/);
});

test("withdraws its verdict when a drop is not taken, and keeps what it had", async () => {
  const checkpoint = caseFile("recorded/package", "checkpoint");
  await tab.drop("#trust", caseFile("recorded/package", "trust.json"));
  await tab.drop("#checkpoints", checkpoint, checkpoint);
  await tab.drop("#evidence", caseFile("recorded/package", "package.zip"));
  for (const [place, cause] of [
    ["h1", "not dropped in a box"],
    ["#checkpoints", "only the evidence can be a folder"],
  ] as const) {
    expect(await tab.section("What is proven")).toContain("Completeness");
    await tab.drop(place, archive);
    expect(await tab.verdict()).toMatch(new RegExp(`^NO VERDICT.*${cause}`));
    await tab.page.getByText("Check what is in the boxes").click();
  }
  await tab.page.getByRole("button", { name: "Remove checkpoint" }).first().click();
  expect(await tab.section("What is proven")).toContain("Completeness");
  expect(await tab.page.locator("#checkpoints li").count()).toBe(1);
});

test("gives the verdict on the last drop, though an earlier folder is still being listed", async () => {
  await tab.drop("#trust", trust);
  for (const last of [caseFile("zip/edited", "evidence.zip"), caseFile("archive/whole", "evidence")]) {
    // Holding the event back stands for a large folder.
    const held = await tab.page.evaluateHandle(() => ({
      input: new Promise<EventTarget | null>((resolve) => {
        const hold = (event: Event) => {
          event.stopPropagation();
          resolve(event.target);
        };
        addEventListener("change", hold, { capture: true, once: true });
      }),
    }));
    await tab.drop("#evidence", archive);
    const input = await held.evaluateHandle(({ input }) => input);
    await tab.drop("#evidence", last);
    expect(await tab.verdict()).toMatch(/^FAILED/);
    await input.evaluate((input) => input?.dispatchEvent(new Event("change")));
    expect(await tab.verdict()).toMatch(/^FAILED/);
  }
});

test("shows hostile names as text", async () => {
  const folder = join(tab.folder, "<img src=x>");
  await cp(archive, folder, { recursive: true });
  await writeFile(join(folder, "<img src=y onerror=alert(1)>\u202egnp.exe"), "");
  await tab.choose("evidence", folder);
  expect(await tab.section("What was checked")).toContain("<img src=y onerror=alert(1)>\\u{202e}gnp.exe");
  expect(await tab.page.locator("img").count()).toBe(0);
});

test("refuses a trust file that is over the limit, unread", async () => {
  const large = join(tab.folder, "large.zip");
  await writeFile(large, "");
  await truncate(large, 2 ** 30);
  await tab.drop("#trust", large);
  expect(await tab.verdict()).toMatch(/large.zip is over the limit of 16 MiB/);
});

test("forbids requests to itself and to its workers", async () => {
  let connections = 0;
  const server = createServer((socket) => {
    connections++;
    socket.destroy();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const request = (url: string) =>
    fetch(url, { mode: "no-cors" }).then(
      () => "sent",
      () => "failed",
    );
  await tab.page.evaluate(request, url);
  const inWorker = `(${String(request)})(${JSON.stringify(url)}).then(postMessage)`;
  await tab.page.evaluate(
    (script) =>
      new Promise((resolve) => {
        new Worker(URL.createObjectURL(new Blob([script]))).onmessage = () => {
          resolve(null);
        };
      }),
    inWorker,
  );
  const fromThePage = connections;
  expect(tab.incidents.join()).toContain("default-src 'none'");
  await tab.page.goto("about:blank");
  await tab.page.evaluate(request, url);
  server.close();
  expect([fromThePage, connections > 0]).toEqual([0, true]);
  tab.incidents.length = 0;
});

test("is the same file each time that it is built, and names no folder of the builder's", async () => {
  const page = await readFile(inject("page"), "utf8");
  expect(page === (await buildPage())).toBe(true);
  expect(page.includes(process.cwd())).toBe(false);
});
