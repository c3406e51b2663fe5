// What an operator hands to an auditor, made from made-up transcripts, and what the program makes of it.

import { execFileSync } from "node:child_process";
import { mkdir, readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { Ledger } from "../support/ledger.js";
import type { Tab } from "./browser.js";

/** The id of the first session. */
export const HOSTILE = `=1+1<img/src=x>"é#?&`;
const COMMANDS = ["make test", "git status", "git push --force", "ls -l", "npm ci", "rm -rf /srv/prod", "go vet ./..."];

function* transcript(session: number, calls: number): Generator<object> {
  let lines = 0;
  const line = (type: string, message: object, more = {}) => ({
    type,
    sessionId: session === 0 ? HOSTILE : `session-${session}`,
    uuid: `line-${session}-${++lines}`,
    timestamp: new Date(Date.UTC(2026, 5, 1, session, 0, lines)).toISOString(),
    cwd: "/srv/app",
    message,
    ...more,
  });
  yield line("user", { content: "Fix the build" });
  for (let call = 0; call < calls; call++) {
    const id = `call-${session}-${call}`;
    const tool =
      call % 2 === 1
        ? { name: "Read", input: { file_path: `/srv/app/file-${call % 40}.go` } }
        : { name: "Bash", input: { command: COMMANDS[call < 14 ? call / 2 : 0] } };
    const usage = { input_tokens: 100 + call, output_tokens: 20 };
    yield line("assistant", {
      id: `message-${id}`,
      model: "example-model",
      usage,
      content: [{ type: "tool_use", id, ...tool }],
    });
    const isDenied = call % 50 === 10;
    const result = { type: "tool_result", tool_use_id: id, content: "one\ntwo", is_error: isDenied || call % 9 === 0 };
    yield line("user", { content: [result] }, isDenied ? { toolDenialKind: "permission-rule" } : {});
  }
}

/** A call takes three events. The ledger's folder gets package.zip, trust.json, end.checkpoint and disclosure.json. */
export async function engagement(sessions: number, calls: number): Promise<Ledger> {
  const ledger = await Ledger.create();
  await mkdir(ledger.path("transcripts"));
  for (let session = 0; session < sessions; session++) {
    const lines = Array.from(transcript(session, calls), (line) => `${JSON.stringify(line)}\n`);
    await ledger.write(`transcripts/session-${session}.jsonl`, lines.join(""));
  }
  await ledger.cli("import", "transcripts");
  await ledger.write("trust.json", await ledger.cli("trust"));
  await ledger.write("end.checkpoint", await ledger.cli("checkpoint"));
  const period = ["--period", "2020-01-01..2999-01-01"];
  await ledger.cli("package", "package.zip", ...period, "--framework", "soc2", "--checkpoint", "end.checkpoint");
  await ledger.cli("disclose", "1", "--from", "transcripts", "--role", "command", "--out", "disclosure.json");
  return ledger;
}

export const EVIDENCE = ["--evidence", "package.zip", "--trust", "trust.json", "--checkpoint", "end.checkpoint"];

/** The evidence comes last, so that it is checked once. */
export async function fillBoxes(tab: Tab, ledger: Ledger): Promise<void> {
  await tab.choose("trust", ledger.path("trust.json"));
  await tab.choose("checkpoints", ledger.path("end.checkpoint"));
  await tab.choose("evidence", ledger.path("package.zip"));
}

/** Draws a sample, and compares it with the program's. */
export async function drawSample(tab: Tab, ledger: Ledger, size: number, seed: string): Promise<void> {
  await tab.follow("Sample and report");
  await tab.page.getByLabel("Runs").press("ControlOrMeta+a"); // in Firefox, fill would add to a number
  await tab.page.keyboard.type(String(size));
  await tab.page.getByLabel("Seed").fill(seed);
  await tab.follow("Draw");
  const listed = await ledger.cli("runs", "--json", "--sample", String(size), "--seed", seed, ...EVIDENCE);
  const expected = listed
    .trim()
    .split("\n")
    .map((line) => String((JSON.parse(line) as { run: number }).run));
  expect(expected).toHaveLength(size);
  expect(await tab.page.locator("#drawn tbody td:first-child").allTextContents()).toEqual(expected);
}

/** Returns a folder with the files of a zip file. */
export function unzip(path: string): string {
  const folder = join(dirname(path), "unpacked");
  execFileSync("unzip", ["-q", path, "-d", folder]);
  return folder;
}

/** The two were made at different moments, which they state. An OSCAL document's ids follow from its moment too. */
function withoutMoment(text: string): string {
  const day = (offset: number) => new Date(Date.now() + offset).toISOString().slice(0, 10);
  const lately = new RegExp(`(${day(0)}|${day(-3_600_000)})(</span>)?[T ][\\d:.]+`, "g");
  return text.replace(lately, "NOW").replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "UUID");
}

export async function expectSameDocument(got: string, expected: string): Promise<void> {
  const lines = async (path: string) => withoutMoment(await readFile(path, "utf8")).split("\n");
  expect(await lines(got)).toEqual(await lines(expected));
}

async function expectSameBytes(got: string, expected: string): Promise<void> {
  expect((await readFile(got)).equals(await readFile(expected)), `${got} is the program's`).toBe(true);
}

export async function expectSameFolder(got: string, expected: string, names: string[]): Promise<void> {
  expect((await readdir(got)).sort()).toEqual(names);
  for (const name of names) {
    const expectSame = name.endsWith(".csv") ? expectSameBytes : expectSameDocument;
    await expectSame(join(got, name), join(expected, name));
  }
}

export const TABLES = ["calls.csv", "coverage.csv", "events.csv", "findings.csv", "steps.csv"];
