import { execFileSync, spawnSync } from "node:child_process";
import { cp, mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Ledger } from "./support/ledger.js";

let ledger: Ledger;
let project: string;

function run(program: string, args: string[]): string {
  const env = { PATH: process.env.PATH, HOME: ledger.folder, DEEDLOG_SERVER: ledger.url, DEEDLOG_TOKEN: ledger.token };
  return execFileSync(program, args, {
    cwd: project,
    env: { ...env, npm_config_update_notifier: "false" },
    encoding: "utf8",
    stdio: "pipe",
  });
}

// The tarball is installed with an empty cache and no network.
beforeAll(async () => {
  ledger = await Ledger.start();
  project = join(ledger.folder, "project");
  await mkdir(project);
  execFileSync("npm", ["pack", "--pack-destination", project], { stdio: "pipe" }); // with the caches of Go, which builds the page
  const [tarball = ""] = await readdir(project);
  await writeFile(join(project, "package.json"), '{"type": "module"}');
  run("npm", ["install", "--offline", "--no-audit", "--no-fund", `./${tarball}`]);
});

afterAll(() => ledger.remove());

test("records with the client, and verifies the export with the program and the library", async () => {
  const program = `
    import { readFileSync } from "node:fs";
    import { Client } from "deedlog/client";
    import { verifyPath } from "deedlog/node";
    import { verify, type Report } from "deedlog/verify";

    const client = new Client(process.env.DEEDLOG_SERVER ?? "", process.env.DEEDLOG_TOKEN ?? "");
    if (process.argv[2] === "record") {
      const run = await client.openRun({ session: "s1" });
      await run.add({ kind: "prompt", content: { input: "hello" } });
      await run.seal();
    } else {
      const trust = readFileSync("../trust.json");
      const reports: Report[] = [await verifyPath("../evidence", { trust }), await verify(new Blob([readFileSync("../capsule.json")]), { trust })];
      console.log(reports.map((report) => report.verdict).join());
    }`;
  await writeFile(join(project, "main.ts"), program);
  const types = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
  run(resolve("node_modules/.bin/tsc"), ["main.ts", "--strict", "--module", "nodenext", ...types]);
  run("node", ["main.js", "record"]);

  const { run: id } = JSON.parse(await ledger.cli("runs", "--json")) as { run: number };
  await ledger.write("capsule.json", await ledger.cli("capsule", String(id)));
  await ledger.cli("export", "evidence");
  await ledger.write("trust.json", await ledger.cli("trust"));
  expect(run("node", ["main.js"])).toBe("verified,verified\n");

  const bin = join(project, "node_modules/.bin/deedlog-verify");
  const report = run(bin, ["../evidence", "--trust", "../trust.json", "--json", "--as-of=2026-07-01"]);
  expect(JSON.parse(report)).toEqual(JSON.parse(await ledger.verify("evidence", "--json", "--as-of=2026-07-01")));

  const forged = join(project, "forged");
  await cp(join(ledger.folder, "evidence"), forged, { recursive: true });
  const file = join(forged, "default", (await readdir(join(forged, "default"))).sort()[0] ?? "");
  await writeFile(file, (await readFile(file, "utf8")).replace('"s1"', '"s2"'));
  const { status, stdout } = spawnSync(bin, [forged, "--trust", join(ledger.folder, "trust.json")], {
    encoding: "utf8",
  });
  expect([status, stdout.split(":")[0]]).toEqual([1, "FAILED"]);
});

test("has the page", async () => {
  expect(await readFile(join(project, "node_modules/deedlog/dist/deedlog-verify.html"), "utf8")).toContain(
    "<title>Verify deedlog",
  );
});
