import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";

/**
 * Vitest's global setup: builds the Go programs from this checkout, and returns what removes them.
 * DEEDLOG_TEST_PROGRAMS names a folder in which they are built already.
 */
export default function setup(project: TestProject): (() => void) | undefined {
  const given = process.env["DEEDLOG_TEST_PROGRAMS"];
  if (given) {
    project.provide("goPrograms", given);
    return undefined;
  }
  const folder = mkdtempSync(join(tmpdir(), "deedlog-programs-"));
  const remove = () => {
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    execFileSync("go", ["build", "-o", folder, "./cmd/deedlog", "./cmd/deedlog-verify"], {
      cwd: new URL("../../../..", import.meta.url),
      stdio: "inherit",
    });
  } catch (error) {
    remove();
    throw error;
  }
  project.provide("goPrograms", folder);
  return remove;
}
