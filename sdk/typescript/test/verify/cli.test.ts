import { spawnSync } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { main } from "../../src/node/cli.js";
import type { Report } from "../../src/verify/index.js";
import { caseFile } from "../support/suite.js";
import { load } from "./cases.js";

const scratch = mkdtempSync(join(tmpdir(), "deedlog-cli-"));
afterAll(() => {
  rmSync(scratch, { recursive: true });
});

const [evidence, trust] = [caseFile("archive/whole", "evidence"), caseFile("archive/whole", "trust.json")];
const good = [evidence, "--trust", trust];
const isPosix = process.platform !== "win32";

async function run(...args: string[]) {
  const output = { stdout: "", stderr: "" };
  const exit = await main(args, {
    stdout: (text) => (output.stdout += text),
    stderr: (text) => (output.stderr += text),
  });
  return { exit, ...output };
}

function copy(name: string): string {
  cpSync(evidence, join(scratch, name), { recursive: true });
  return join(scratch, name);
}

test.each([
  [0, "VERIFIED", good],
  [0, "VERIFIED", ["--trust", "absent", `--trust=${trust}`, "--", evidence]],
  [1, "FAILED", [caseFile("line/meta-edited", "evidence"), "--trust", caseFile("line/meta-edited", "trust.json")]],
  [3, "NOT ESTABLISHED", [evidence]],
  [3, "NOT ESTABLISHED", [...good, "--period", "2026"]],
])("exit code %i comes with %s", async (exit, verdict, args) => {
  const result = await run(...args);
  expect([result.exit, result.stdout.slice(0, verdict.length), result.stderr]).toEqual([exit, verdict, ""]);
});

test.each([
  ["no evidence", []],
  ["two pieces of evidence", [...good, evidence]],
  ["match without a disclosure", ["match", ...good]],
  ["an unknown flag", [...good, "--insecure"]],
  ["a flag without its value", [...good, "--checkpoint"]],
  ["an empty --trust", [evidence, "--trust="]],
  ["an empty --period", [...good, "--period="]],
  ["--json=yes", [...good, "--json=yes"]],
  ["a path that is absent", [join(scratch, "absent"), "--trust", trust]],
  ["a folder as the trust file", [evidence, "--trust", evidence]],
  ["the trust file as the evidence", [trust, "--trust", trust]],
  ["help in place of the evidence", ["help", "--trust", trust]],
])("%s gives exit code 2, and no report", async (_, args) => {
  const { exit, stdout, stderr } = await run(...args);
  expect([exit, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^deedlog-verify: .+\n$/);
  expect(stderr).not.toContain("fault");
});

test.each([
  ["--json", true],
  ["--json=1", true],
  ["--json=false", false],
  ["--json --json=false", false],
  ["--json=false --json", true],
])("%s prints JSON: %s", async (flags, isJson) => {
  const { exit, stdout } = await run(...flags.split(" "), ...good);
  expect([exit, stdout.startsWith("{")]).toEqual([0, isJson]);
});

test.each([
  ["--help", /Usage:/],
  ["help", /Usage:/],
  ["--version", /^deedlog-verify version \d+\.\d+\.\d+ \(TypeScript\)\n$/],
])("%s answers", async (arg, answer) => {
  const { exit, stdout } = await run(arg);
  expect(exit).toBe(0);
  expect(stdout).toMatch(answer);
});

test("a trust file that is empty or too large is named as such", async () => {
  const path = join(scratch, "trust.json");
  writeFileSync(path, "");
  expect((await run(evidence, "--trust", path)).stderr).toContain("is empty");
  truncateSync(path, 2 ** 24 + 1);
  expect((await run(evidence, "--trust", path)).stderr).toContain("over 16 MiB");
});

test.runIf(isPosix)("links within the evidence are not followed", async () => {
  const path = copy("linked");
  symlinkSync(join(evidence, "acme"), join(path, "other"));
  const report = JSON.parse((await run(path, "--trust", trust, "--json")).stdout) as Report;
  expect([report.verdict, Object.keys(report.ranges), report.unchecked]).toEqual(["verified", ["acme"], ["other"]]);

  const segment = join(path, "acme", readdirSync(join(path, "acme"))[0] ?? "");
  renameSync(segment, join(scratch, "moved"));
  symlinkSync(join(scratch, "moved"), segment);
  expect((await run(path, "--trust", trust)).stderr).toContain("not a regular file");
});

test.runIf(isPosix)("the JSON report hides nothing from a terminal", async () => {
  const [path, name] = [copy("named"), "a\u009b\u202e\u2028\u{e0041}"];
  writeFileSync(join(path, name), "");
  const { stdout } = await run(path, "--trust", trust, "--json");
  expect(stdout).toMatch(/^[ -~]+\n$/);
  expect((JSON.parse(stdout) as Report).unchecked).toEqual([name]);
});

test.runIf(isPosix)("the program reads a trust file from a pipe, and exits with the verdict", () => {
  const bin = fileURLToPath(new URL("../../src/node/bin.ts", import.meta.url));
  const script = 'cat "$3" | "$0" --import tsx "$1" "$2" --trust /dev/stdin --period 2026';
  const { status, stdout } = spawnSync("sh", ["-c", script, process.execPath, bin, evidence, trust]);
  expect(status).toBe(3);
  expect(String(stdout)).toContain("period-incomplete");
});

// Other systems have no such names.
const isLinux = process.platform === "linux";
const oddPath = (folder: string, name: string) =>
  Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);

test.runIf(isLinux)("a file whose name is not UTF-8 is a file like any other", async () => {
  const path = copy("odd-files");
  for (const name of ["x\xff1", "x\xfe2", "x\xe2\x82"]) writeFileSync(oddPath(path, name), "");
  writeFileSync(join(path, "x\ufffd2"), "");
  const report = async () => JSON.parse((await run(path, "--trust", trust, "--json")).stdout) as Report;
  expect(await report()).toMatchObject({
    verdict: "verified",
    unchecked: ["x\ufffd\ufffd", "x\ufffd2", "x\ufffd2", "x\ufffd1"],
  });
  writeFileSync(oddPath(path, "acme/\xff.jsonl"), "");
  expect((await report()).findings).toMatchObject([{ reason: "manifest-missing", file: "acme/\ufffd.jsonl" }]);
});

test.runIf(isLinux)(
  "a folder whose name is not UTF-8 is refused if it would be read, and no twin hides it",
  async () => {
    const path = copy("odd-folders");
    mkdirSync(oddPath(path, ".\xff"));
    expect((await run(path, "--trust", trust)).exit).toBe(0);
    mkdirSync(oddPath(path, "b\xff"));
    writeFileSync(join(path, "b\ufffd"), "");
    expect((await run(path, "--trust", trust)).stderr).toContain("is not UTF-8");
  },
);

test("an argument that may have lost bytes is refused", async () => {
  expect((await run(copy("lossy\ufffd"), "--trust", trust)).stderr).toContain("may not be UTF-8");
});

test.runIf(isPosix)("a path with .. after a link names what the system says", async () => {
  copy("twin");
  mkdirSync(join(scratch, "elsewhere/twin"), { recursive: true });
  symlinkSync(join(scratch, "elsewhere/twin"), join(scratch, "link"));
  expect((await run(`${scratch}/link/../twin`, "--trust", trust)).stdout).toContain("no-events");
});

const CAPSULE = "capsule/your-checkpoint-joined";

test.runIf(isPosix).each([
  ["a capsule", 'yes "" | head -n 200000; cat "$2"', 0, /^$/],
  ["a zip file", "echo PK", 2, /no JSON; save the evidence to a file/],
  ["more than 256 MiB", 'yes "$(printf %999s)"', 2, /over 256 MiB; save the evidence to a file/],
])(
  "%s from a pipe",
  (_, writer, exit, message) => {
    const bin = fileURLToPath(new URL("../../src/node/bin.ts", import.meta.url));
    const script = `(${writer}) 2>/dev/null | "$0" --import tsx "$1" /dev/stdin --trust "$3"`;
    const files = [load(CAPSULE).path, caseFile(CAPSULE, "trust.json")];
    const { status, stderr } = spawnSync("sh", ["-c", script, process.execPath, bin, ...files]);
    expect(String(stderr)).toMatch(message);
    expect(status).toBe(exit);
  },
  30_000,
);
