import { execFileSync } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { goProgram } from "../support/go.js";
import { useTab } from "./browser.js";

const tab = useTab();

test("verifies 100,000 events, shows progress, and keeps drawing", { timeout: 600_000 }, async () => {
  const deedlog = (args: string[], input?: string) =>
    execFileSync(goProgram("deedlog"), args, {
      cwd: tab.folder,
      env: { HOME: tab.folder, DEEDLOG_DIR: join(tab.folder, "ledger") },
      input,
      stdio: "pipe",
      maxBuffer: 64 << 20,
    });
  const event = (_: unknown, n: number) =>
    JSON.stringify({ actor: "agent", actor_kind: "agent", action: "invoice.pay", meta: { n } });
  deedlog(["init"]);
  deedlog(["append"], Array.from({ length: 100_000 }, event).join("\n"));
  deedlog(["export", "evidence"]);
  await writeFile(join(tab.folder, "trust.json"), deedlog(["trust"]));

  await tab.choose("trust", join(tab.folder, "trust.json"));
  const watch = await tab.page.evaluateHandle(() => {
    const seen = { longestPause: 0, percents: new Set<number>(), start: performance.now() };
    let last = seen.start;
    setInterval(() => {
      seen.longestPause = Math.max(seen.longestPause, performance.now() - last);
      seen.percents.add(document.querySelector("progress")?.value ?? 0);
      last = performance.now();
    }, 20);
    return seen;
  });
  await tab.choose("evidence", join(tab.folder, "evidence"));
  expect(await tab.verdict(500_000)).toMatch(/^VERIFIED/);
  expect(await tab.section("What was checked")).toMatch(/events 1 to 10000\d,/);

  const { longestPause, percents, total } = await watch.evaluate((seen) => ({
    ...seen,
    percents: seen.percents.size,
    total: performance.now() - seen.start,
  }));
  expect(percents).toBeGreaterThan(20);
  // A share of the whole, which a slow machine does not change.
  expect(longestPause).toBeLessThan(total / 5);
});
