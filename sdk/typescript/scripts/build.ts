import { execFileSync } from "node:child_process";
import { chmod, copyFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { buildPage } from "./page.js";

await rm("dist", { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "--project", "tsconfig.build.json"], { stdio: "inherit" });
await chmod("dist/node/bin.js", 0o755);
await copyFile("../../LICENSE", "dist/LICENSE");
await writeFile("dist/deedlog-verify.html", await buildPage());
