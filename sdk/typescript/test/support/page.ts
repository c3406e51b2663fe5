import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { buildPage } from "../../scripts/page.js";

declare module "vitest" {
  interface ProvidedContext {
    browser: "chromium" | "firefox";
    /** The path of the page. */
    page: string;
  }
}

let built: Promise<string> | undefined;

/** The global setup of each browser's tests: builds the page from this checkout, and returns what removes it. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  built ??= buildPage();
  const folder = await mkdtemp(join(tmpdir(), "deedlog-page-"));
  const page = join(folder, "verify.html");
  await writeFile(page, await built);
  project.provide("page", page);
  return () => rm(folder, { recursive: true, force: true });
}
