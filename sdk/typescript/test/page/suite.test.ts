import { expect, test } from "vitest";
import { caseFile, cases } from "../support/suite.js";
import { useTab } from "./browser.js";
import { browserName } from "./launch.js";

const tab = useTab({ opensOnce: true });

// The browser's own WebCrypto, decoders and files stand in for Node's here, so what rests on them is tried in
// each browser, and all that verifies in one.
const ofThePlatform = /ed25519|ecdsa|ml-dsa|timestamp|zip\/|utf|surrogate|byte-order/;
const chosen = cases.filter((c) => ofThePlatform.test(c.name) || (browserName === "chromium" && c.expect.exit === 0));

test("has enough cases", () => {
  expect(chosen.length).toBeGreaterThan(browserName === "chromium" ? 80 : 40);
});

test.for(chosen)("$name", async (c) => {
  const paths = (names: string | string[] = []) => [names].flat().map((name) => caseFile(c.name, name));
  await tab.page.locator("#period").fill(c.period ?? "");
  await tab.page.locator("#as-of").fill(c.as_of ?? "");
  for (const slot of ["trust", "checkpoints", "proofs", "disclosure", "evidence"] as const) {
    if (c[slot]) await tab.choose(slot, ...paths(c[slot]));
  }
  expect((await tab.verdict()).split(":")[0]).toBe(c.expect.verdict?.replace("-", " ").toUpperCase() ?? "NO VERDICT");
  if (c.expect.verdict) expect(await tab.verdict()).toContain("in Go, agree");
  if (c.expect.reason) expect((await tab.section("What was found")).split(/\n+/)[2]).toContain(c.expect.reason);
  if (c.expect.proven) {
    const proven = await tab.section("What is proven");
    const claimed = ["Completeness:", "Time:"].map((claim) => proven.includes(claim));
    expect(claimed).toEqual(["completeness", "time"].map((claim) => c.expect.proven?.includes(claim)));
  }
});
