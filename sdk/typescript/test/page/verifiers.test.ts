// The page has two verifiers. These tests give one of them a fault.

import { copyFile, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { caseFile } from "../support/suite.js";
import { useTab } from "./browser.js";

const tab = useTab();
const FORGED = "keys/ed25519-with-s-too-large";

async function check(name: string): Promise<string> {
  await tab.choose("trust", caseFile(name, "trust.json"));
  await tab.choose("evidence", caseFile(name, "evidence"));
  return tab.verdict();
}

async function expectDispute(typescript: string, go: string): Promise<void> {
  expect(await tab.verdict()).toMatch(/^NO VERDICT: the page's two verifiers differ/);
  expect(await tab.section("What the TypeScript verifier says")).toContain(typescript);
  expect(await tab.section("What the Go verifier says")).toContain(go);
  expect(await tab.page.locator("#actions > *").allInnerTexts()).toEqual(["Save the working paper"]);
  expect(await readFile(await tab.save("Save the working paper"), "utf8")).not.toMatch(/^VERIFIED|What is proven/m);
}

test("gives no verdict on a forgery that the TypeScript verifier takes", async () => {
  await tab.openAltered(/function verifyEd25519\(.*\{/, "$& return true;");
  await check(FORGED);
  await expectDispute("The verdict: verified", "The verdict: failed");
});

test("gives no verdict on evidence that only the Go verifier takes", async () => {
  await tab.openAltered(/function verifyEd25519\(.*\{/, "$& return false;");
  await check("archive/whole");
  await expectDispute("The verdict: failed", "The verdict: verified");
});

test("gives no verdict if the two prove different things", async () => {
  await tab.openAltered(/opinion: opinionOf\((\w+)\)/, 'opinion: opinionOf({ ...$1, claims: { time: "proven" } })');
  await check("archive/whole");
  await expectDispute("Proven: time", "Proven: authenticity, integrity");
});

test("gives no verdict if the Go verifier breaks off", async () => {
  await tab.openAltered("await deedlog.verify(inputs,", "await deedlog.verify({},");
  await check("archive/whole");
  await expectDispute("The verdict: verified", "it did not run to its end");
});

/** Keeps the job from the Go verifier. The page gets the button "Go on" once the other verifier has its result. */
function holdBackGo(): void {
  const button = Object.assign(document.createElement("button"), { textContent: "Go on" });
  const pressed = new Promise((resolve) => (button.onclick = resolve));
  globalThis.Worker = class extends Worker {
    override postMessage(request: object): void {
      this.addEventListener("message", ({ data }: MessageEvent<object>) => {
        if ("result" in data) document.body.prepend(button);
      });
      void Promise.resolve("verify" in request && pressed).then(() => {
        super.postMessage(request);
      });
    }
  };
}

test("blames no verifier for a file that changes between their readings", async () => {
  const trust = join(tab.folder, "trust.json");
  await copyFile(caseFile("archive/whole", "trust.json"), trust);
  await tab.page.evaluate(holdBackGo);
  await tab.choose("trust", trust);
  await tab.choose("evidence", caseFile("archive/whole", "evidence"));
  await tab.page.getByText("Go on").waitFor();
  await writeFile(trust, "{}");
  await tab.page.getByText("Go on").click();
  expect(await tab.verdict()).toMatch(/^NO VERDICT: trust.json .*choose it again/);
});

test("gives one verifier's verdict, and says so, in a browser that allows no WebAssembly", async () => {
  await tab.openAltered(" 'wasm-unsafe-eval'", "");
  expect(await check("archive/whole")).toMatch(/^VERIFIED[^]*the TypeScript verifier alone/);
  expect(await tab.page.getByRole("link").count()).toBe(0);
  expect(await check(FORGED)).toMatch(/^FAILED/);
  tab.incidents = tab.incidents.filter((incident) => !/WebAssembly|wasm/.test(incident));
});
