import { expect, test } from "vitest";
import { caseFile, cases } from "../support/suite.js";
import { useTab } from "./browser.js";

const tab = useTab({ opensOnce: true });

async function give(name: string): Promise<void> {
  const found = cases.find((each) => each.name === name);
  for (const box of ["trust", "checkpoints", "evidence"] as const) {
    const files = [found?.[box] ?? []].flat().map((file) => caseFile(name, file));
    if (files.length > 0) await tab.choose(box, ...files);
  }
}

test.for([
  ["mismatch/trust-file-for-a-package", 'FAILED: your trust file is for another ledger, "other", but this evidence'],
  ["mismatch/trust-file-of-a-namesake-for-a-capsule", "FAILED: the keys in your trust file did not sign this evidence"],
  ["mismatch/checkpoint", 'FAILED: your checkpoint is for another ledger, "other", but this evidence'],
  ["mismatch/and-an-edited-event", "FAILED: this evidence did not pass."],
] as const)("the headline of %s", async ([name, headline]) => {
  await give(name);
  expect(await tab.verdict()).toContain(headline);
});

test("asks for a later checkpoint, in its box, when the one that was given is too early", async () => {
  await give("completeness/deeds-follow");
  expect(await tab.section("What to do next")).toMatch(/Ask the operator for a later one.*in the boxes "Checkpoints"/);
});

test("names a damaged event with its time and session", async () => {
  await give("run/step-is-not-its-leaf");
  expect(await tab.section("What was found")).toMatch(/Event 5 is dated 2026-06-05 12:00:00 UTC, in the session ".+"/);
});
