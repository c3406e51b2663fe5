import { join } from "node:path";
import { inject } from "vitest";

declare module "vitest" {
  interface ProvidedContext {
    goPrograms: string;
  }
}

/** Returns the path of a program that build.ts has built for this test run. */
export function goProgram(name: "deedlog" | "deedlog-verify"): string {
  return join(inject("goPrograms"), process.platform === "win32" ? `${name}.exe` : name);
}
