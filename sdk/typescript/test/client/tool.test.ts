import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import { generateText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, expectTypeOf, test, vi } from "vitest";
import { z } from "zod";
import { Client, type DeedlogError } from "../../src/client/index.js";
import type { Seen } from "../support/proxy.js";
import { all, failure, served } from "./setup.js";

const setup = served((ledger) => ledger.vaultOn("vault.key"));
const refuseResults = ({ body }: Seen) => (body.includes("tool_result") ? { status: 502 } : "pass");
const outputs = (steps: Record<string, Buffer>[]) => steps.flatMap(({ output }) => output?.toString() ?? []);

async function* count(to: number) {
  for (let n = 1; n <= to; n++) yield await Promise.resolve(n);
}

test("a call is in the ledger before its tool runs, and the timeline joins it with its result", async () => {
  const { client, ledger, steps } = await setup();
  const run = await client.openRun({ user: "ana" });
  const shell = run.tool("shell", async (_: { line: string }, context) => ({ _, context, seen: await steps(run) }), {
    details: ({ line }) => ({ command: line, attrs: { program: "make" } }),
  });
  const { seen, context } = await shell({ line: "make all" }, { toolCallId: "c1" });
  expect(context).toEqual({ toolCallId: "c1" });
  expect(seen).toMatchObject([{ kind: "tool_call", name: "shell", callId: "c1", user: "ana" }]);
  expect(Object.keys(seen[0]?.commitments ?? {})).toEqual(["command", "input"]);

  const thrown = new RangeError("no such order");
  await expect(
    run.tool("refund", () => {
      throw thrown;
    })(),
  ).rejects.toBe(thrown);
  await run.seal();

  const timeline = await ledger.cli("runs", String(run.id));
  expect(timeline).toMatch(/tool call shell +ok .* make\n/);
  expect(timeline).toMatch(/tool call refund +error /);
  expect(timeline.match(/tool /g)).toHaveLength(2);
  expect(outputs(await ledger.disclosed(run.id, "vault.key", "--only", "3"))).toEqual(["RangeError: no such order"]);
});

test("calls that run at once, or share an id, are each recorded", async () => {
  const { client, steps } = await setup();
  const run = await client.openRun();
  const double = run.tool("double", (n: number) => n * 2);
  const same = { toolCallId: "same" };
  expect(await Promise.all([double(1), double(2), double(3, same), double(3, same)])).toEqual([2, 4, 6, 6]);
  const recorded = await steps(run);
  const ids = (kind: string) => recorded.filter((step) => step.kind === kind).map(({ callId }) => callId);
  expect(ids("tool_call")).toHaveLength(4);
  expect(new Set(ids("tool_call")).size).toBe(3);
  expect(ids("tool_result")).toEqual(ids("tool_call"));
});

test("a tool runs once when replies are lost", async () => {
  const { client, proxy, steps } = await setup();
  const run = await client.openRun();
  const fn = vi.fn(() => undefined);
  proxy.script = ["drop-reply", "pass", "drop-reply"];
  await run.tool("pay", fn)();
  expect(fn).toHaveBeenCalledOnce();
  expect(await steps(run)).toMatchObject([{ kind: "tool_call" }, { kind: "tool_result", status: "ok" }]);
});

test("a tool does not run unless its call is known to be durable", async () => {
  const { client, ledger, proxy } = await setup({ retryForMs: 100 });
  const fn = vi.fn<(input: unknown) => AsyncIterable<number>>(() => count(1));
  const run = await client.openRun();
  async function refused(expected: Partial<DeedlogError>, of = run, input: unknown = 1, context = {}) {
    expect(await failure(of.tool("pay", fn)(input, context))).toMatchObject({ ...expected, toolRan: false });
    const stream = of.streamingTool("pay", fn)(input, context);
    expect(await failure(stream.next())).toMatchObject({ ...expected, toolRan: false });
    expect(fn).not.toHaveBeenCalled();
  }

  await refused({ code: "invalid" }, run, new Map());
  await refused({ code: "invalid" }, run, 1, "a second argument");
  await refused({ code: "invalid" }, run, 1, { amount: 1e6 });
  const details = () => Promise.resolve({ command: "late" }) as never;
  expect(await failure(run.tool("pay", fn, { details })(1))).toMatchObject({ code: "invalid", toolRan: false });
  await refused({ code: "aborted" }, run, 1, { abortSignal: AbortSignal.abort() });
  await run.add({ kind: "prompt", content: { input: "makes the vault known" } });
  proxy.rule = () => "drop-reply";
  await refused({ code: "unavailable", mayBeRecorded: true });
  proxy.rule = () => ({ status: 200, body: "{}" });
  await refused({ code: "not-deedlog" });
  proxy.rule = () => "pass";
  await run.seal();
  await refused({ code: "run-sealed" });

  const token = await ledger.createToken("write");
  const own = await new Client(ledger.url, token, { retryForMs: 100 }).openRun();
  await ledger.stop();
  await failure(own.seal()); // uses up the connections that were open
  await refused({ code: "unavailable", mayBeRecorded: false }, own);
  await ledger.serve();
  await ledger.cli("token", "revoke", token);
  await refused({ code: "bad-token", status: 401, mayBeRecorded: false }, own);
});

test("a tool does not run with other input than was recorded", async () => {
  const { client } = await setup();
  const fn = vi.fn<(input: { cents: number }) => void>();
  const input = { cents: 1 };
  const call = (await client.openRun()).tool("pay", fn)(input);
  input.cents = 9;
  expect(await failure(call)).toMatchObject({ code: "invalid", toolRan: false, mayBeRecorded: true });
  expect(fn).not.toHaveBeenCalled();
});

test("a result that cannot be recorded comes with the error, and is not printed with it", async () => {
  const { client, ledger, proxy } = await setup({ retryForMs: 0 });
  const run = await client.openRun();
  proxy.rule = refuseResults;
  const paid = await failure(run.tool("pay", () => "receipt 77")());
  expect(paid).toMatchObject({ code: "unavailable", toolRan: true });
  expect(paid.outcome).toEqual({ status: "fulfilled", value: "receipt 77" });
  expect(inspect(paid)).not.toContain("receipt 77");

  const reason = new Error("declined");
  const declined = await failure(run.tool("pay", () => Promise.reject(reason))());
  expect(declined.outcome).toEqual({ status: "rejected", reason });
  const streamed = await failure(all(run.streamingTool("count", count)(2)));
  expect(streamed.outcome).toEqual({ status: "fulfilled", value: 2 });
  expect((await ledger.cli("runs", String(run.id))).match(/outcome not observed/g)).toHaveLength(3);
});

test("with onUnrecorded the call ends as the tool did", async () => {
  const { client, proxy } = await setup({ retryForMs: 0 });
  const run = await client.openRun();
  proxy.rule = refuseResults;
  const onUnrecorded = vi.fn<(error: DeedlogError) => void>();
  expect(await run.tool("pay", () => 77, { onUnrecorded })()).toBe(77);
  expect(onUnrecorded.mock.calls).toMatchObject([[{ toolRan: true }]]);

  const cause = new Error("no pager");
  const error = await failure(run.tool("pay", () => 77, { onUnrecorded: () => Promise.reject(cause) })());
  expect([error.cause, error.outcome]).toEqual([cause, { status: "fulfilled", value: 77 }]);
});

test("a result is recorded after an abort, and when its output has no JSON", async () => {
  const { client, steps } = await setup();
  const run = await client.openRun();
  const controller = new AbortController();
  const cycle: unknown[] = [];
  cycle.push(cycle);
  const aborting = run.tool("t", () => {
    controller.abort();
    return cycle;
  });
  expect(await aborting(undefined, { abortSignal: controller.signal })).toBe(cycle);
  expect(await all(await run.tool("t", (to: number) => count(to))(2))).toEqual([1, 2]);
  await run.tool("t", () => ({ [Symbol.asyncIterator]: () => count(1) }))();
  await run.tool("t", function* () {
    yield 1;
  })();
  const results = (await steps(run)).filter(({ kind }) => kind === "tool_result");
  expect(results.map(({ status, attrs, commitments }) => [status, attrs?.uncommitted, commitments])).toEqual([
    ["ok", "not-json", undefined],
    [undefined, "not-json", undefined],
    [undefined, "not-json", undefined],
    [undefined, "not-json", undefined],
  ]);
});

test("an output that is not valid content commits to the JSON that a model gets", async () => {
  const { client, ledger, steps } = await setup();
  const run = await client.openRun();
  class Row {
    id = 7;
    fee = NaN;
  }
  await run.tool("t", () => [new Row()])();
  await all(
    run.streamingTool("t", async function* () {
      yield await Promise.resolve<unknown>(undefined);
    })(),
  );
  await expect(run.tool("t", (): unknown => runInNewContext("throw new TypeError('far')"))()).rejects.toThrow("far");
  await run.seal();
  const results = (await steps(run)).filter(({ kind }) => kind === "tool_result");
  expect(results.map(({ attrs }) => attrs?.stringified)).toEqual([true, true, undefined]);
  expect(outputs(await ledger.disclosed(run.id, "vault.key"))).toEqual([
    '[{"fee":null,"id":7}]',
    '{"values":[null]}',
    "TypeError: far",
  ]);
});

test("a stream's result says how it ended, and commits to what it yielded", async () => {
  const { client, ledger, steps } = await setup();
  const run = await client.openRun();
  expect(() => run.tool("count", count)).toThrow("streamingTool");
  const closed = vi.fn();
  const progress = run.streamingTool("progress", async function* (fail: boolean) {
    const state = { n: 0 };
    try {
      for await (state.n of count(2)) yield state;
      if (fail) throw new Error("broke");
    } finally {
      closed();
    }
  });

  const unread = progress(false);
  await unread.return();
  expect(await steps(run)).toEqual([]);
  expect(await all(progress(false))).toHaveLength(2);
  await expect(all(progress(true))).rejects.toThrow("broke");
  for await (const { n } of progress(false)) if (n === 1) break;
  await run.seal();

  expect(closed).toHaveBeenCalledTimes(3);
  expect((await steps(run)).flatMap(({ status }) => status ?? [])).toEqual(["ok", "error", "interrupted"]);
  expect(outputs(await ledger.disclosed(run.id, "vault.key"))).toEqual([
    '{"values":[{"n":1},{"n":2}]}',
    '{"error":"Error: broke","values":[{"n":1},{"n":2}]}',
    '{"values":[{"n":1}]}',
  ]);
});

test("the AI SDK takes a streaming tool, and gives a refusal to the model", async () => {
  const { client, proxy, steps } = await setup({ retryForMs: 0 });
  const run = await client.openRun();
  proxy.rule = ({ body }) => (body.includes('"pay"') ? { status: 502 } : "pass");
  const pay = vi.fn(() => "paid");
  const inputSchema = z.object({ to: z.number() });
  const tools = {
    count: tool({
      inputSchema,
      execute: run.streamingTool("count", (input, { messages }) => {
        expectTypeOf(input).toEqualTypeOf<{ to: number }>();
        return count(input.to + messages.length);
      }),
    }),
    pay: tool({ inputSchema, execute: run.tool("pay", pay) }),
  };
  const model = new MockLanguageModelV3({
    doGenerate: {
      content: ["count", "pay"].map((name) => ({
        type: "tool-call",
        toolCallId: `${name}-1`,
        toolName: name,
        input: '{"to":2}',
      })),
      finishReason: { unified: "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 1, text: 1, reasoning: 0 },
      },
      warnings: [],
    },
  });
  const { content } = await generateText({ model, tools, prompt: "go" });
  expect(content.slice(2)).toMatchObject([
    { type: "tool-result", output: 3 },
    { type: "tool-error", error: { toolRan: false } },
  ]);
  expect(pay).not.toHaveBeenCalled();
  expect(await steps(run)).toMatchObject([{ callId: "count-1" }, { callId: "count-1", status: "ok" }]);
});
