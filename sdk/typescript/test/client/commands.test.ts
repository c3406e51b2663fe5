import { expect, test } from "vitest";
import { served } from "./setup.js";

const setup = served(async (ledger) => {
  await ledger.cli("vault", "keep", "commands");
});

test("a vault that keeps commands gets the command alone", async () => {
  const { client, ledger, proxy } = await setup();
  const run = await client.openRun();
  await run.add([{ kind: "prompt", content: { input: "hush" } }]);
  expect(proxy.seen.filter(({ url }) => url === "/v1/self")).toEqual([]);

  const content = { command: "rm -r build", input: "hush", output: "hush" };
  await run.add([{ kind: "tool_call", name: "Bash", callId: "c1", content }]);
  await run.add([{ kind: "tool_call", name: "Read", callId: "c2", content: { input: "hush" } }]);
  expect(proxy.seen.filter(({ url }) => url === "/v1/self")).toHaveLength(1);
  expect(JSON.parse(await ledger.cli("vault", "status", "--json"))).toMatchObject({ keep: "commands", steps: 1 });
  expect(JSON.parse(await ledger.cli("calls", "--grep", "RM -R", "--json"))).toMatchObject({
    call_id: "c1",
    command: "rm -r build",
  });
  expect(await ledger.cli("calls", "--grep", "hush", "--json")).toBe("");

  await ledger.cli("vault", "keep", "all");
  await run.add([{ kind: "tool_call", name: "Read", callId: "c3", content: { input: "hush" } }]);
  expect(JSON.parse(await ledger.cli("calls", "--grep", "hush", "--json"))).toMatchObject({ call_id: "c3" });
});
