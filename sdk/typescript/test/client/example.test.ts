import { exec } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { all, served } from "./setup.js";

const setup = served((ledger) => ledger.vaultOn("vault.key"));

test("the AI SDK example records a run that verifies, by its documented command", async () => {
  const { direct, ledger } = await setup();
  const { stdout } = await promisify(exec)("npm run example", {
    cwd: new URL("../..", import.meta.url),
    env: { ...process.env, DEEDLOG_SERVER: ledger.url, DEEDLOG_TOKEN: await ledger.createToken("write") },
  });
  const id = Number(/Run (\d+) is sealed/.exec(stdout)?.[1]);

  expect(await all(direct.runs())).toMatchObject([{ id, source: "ai-sdk", sealed: true, end: "closed" }]);
  expect(await all(direct.steps({ run: id }))).toMatchObject([
    { kind: "prompt" },
    { kind: "llm_call", name: "mock-model-id", attrs: { input_tokens: 52, output_tokens: 14 } },
    { kind: "tool_call", name: "findOrder", callId: "call-1" },
    { kind: "tool_result", name: "findOrder", callId: "call-1", status: "ok" },
    { kind: "llm_call", attrs: { input_tokens: 96, output_tokens: 19 } },
    { kind: "tool_call", name: "refund", callId: "call-2" },
    { kind: "tool_result", name: "refund", callId: "call-2", status: "ok" },
    { kind: "llm_call", attrs: { input_tokens: 131, output_tokens: 12 } },
  ]);
  const content = await ledger.disclosed(id, "vault.key");
  expect(content[5]?.input?.toString()).toBe('{"cents":1999,"order":"A-1042"}');

  await ledger.cli("export", "archive");
  expect(JSON.parse(await ledger.verify("archive", "--json"))).toMatchObject({ verdict: "verified" });
  await ledger.cli("report", "report.html");
  const report = (await ledger.read("report.html")).replace(/(<[^>]*>|\s)+/g, " ");
  expect(report).toContain("Prompts Model calls Tool calls Failed Denied Latest session tests ai-sdk 1 1 3 2 0 0");
  expect(report).toContain("findOrder 1 0 0 refund 1 0 0");
  expect(report).toContain("Tool calls with an outcome: 2, of 2");
});
