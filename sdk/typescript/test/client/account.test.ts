import { describe, expect, test } from "vitest";
import { Client, type CallFilter, type Ruling, type SessionFilter, type Step } from "../../src/client/index.js";
import type { Ledger } from "../support/ledger.js";
import { all, failure, served } from "./setup.js";

const june = (day: number) => new Date(Date.UTC(2026, 5, day, 10));

function call(day: number, name: string, status: string, attrs: Step["attrs"]): Step[] {
  const common = { time: june(day), callId: `c${day}`, name };
  return [
    { ...common, kind: "tool_call", attrs },
    { ...common, kind: "tool_result", status },
  ];
}

const clientOf = async (ledger: Ledger, owner: string) =>
  new Client(ledger.url, await ledger.createToken("write", owner));

/** Returns the lines of a command's JSON, with the names that the client gives their members. */
async function printed(ledger: Ledger, ...args: string[]): Promise<Record<string, unknown>[]> {
  const camel = (name: string) => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  const lines = (await ledger.cli(...args, "--json"))
    .replace(/"\w+":/g, camel)
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line) as Record<string, unknown>);
}

describe("a team's account", () => {
  const setup = served(async (ledger) => {
    const [ana, bo] = [await clientOf(ledger, "ana"), await clientOf(ledger, "bo")];
    const laptop = { host: "laptop", cwd: "/srv/shop" };
    const shop = await ana.openRun({ session: "shop", source: "claude-hook" });
    await shop.add([
      { kind: "prompt", time: june(1), attrs: laptop },
      { kind: "llm_call", time: june(1), name: "m", attrs: { input_tokens: 100, output_tokens: 10 } },
      ...call(2, "Bash", "ok", { ...laptop, program: "git" }),
      ...call(5, "Edit", "denied", { ...laptop, paths: ["/srv/shop/a b&c.go"] }),
    ]);
    await (await ana.openRun({ session: "shop" })).decide({ callId: "c2", allowed: true, by: "cy" });
    const logs = await ana.openRun({ session: "shop", source: "claude-otel" });
    await logs.add([...call(2, "Bash", "error", {}), { kind: "other", name: "hook_execution_start", time: june(3) }]);
    const blog = await bo.openRun({ session: "blog", source: "bot", user: "reader" });
    await blog.add(call(3, "Bash", "error", { host: "builder", cwd: "/srv/blog", program: "make" }));
    await (await bo.openRun({ session: "shop" })).decide({ callId: "c2", tool: "Bash", allowed: false, by: "bo" });
  });

  test("is what the commands print", async () => {
    const { client, ledger } = await setup();
    const calls = await all(client.calls());
    expect(calls).toEqual(await printed(ledger, "calls"));
    expect(calls[0]).toMatchObject({
      person: "ana",
      personProven: true,
      sources: ["claude-hook", "claude-otel", "sdk"],
      approval: { decision: "allow", by: "cy", how: "user", sentBy: "ana" },
      others: [{ sender: "bo", approval: { decision: "deny", by: "bo", sentBy: "bo" } }],
    });
    expect(calls[0]?.disputed?.flatMap(({ outcome }) => outcome ?? [])).toEqual(["ok", "error"]);
    expect(calls[1]).toMatchObject({ person: "bo", onBehalfOf: "reader", approval: null });
    expect(await client.summary({ by: "day" })).toEqual(await printed(ledger, "summary", "--by", "day"));
    const sessions = (await printed(ledger, "sessions", "--all")).map(({ session, ...rest }) => ({
      id: session,
      ...rest,
    }));
    expect(await all(client.sessions())).toEqual(sessions);
    expect(await all(client.timeline("shop"))).toEqual(await printed(ledger, "sessions", "shop"));
  });

  test.each<[CallFilter, string]>([
    [{}, "c2 c3 c5"],
    [{ session: "shop" }, "c2 c5"],
    [{ person: "reader" }, "c3"],
    [{ client: "claude-code" }, "c2 c5"],
    [{ host: "builder" }, "c3"],
    [{ since: june(3) }, "c3 c5"],
    [{ until: june(3) }, "c2"],
    [{ tool: "bash" }, "c2 c3"],
    [{ program: "make" }, "c3"],
    [{ path: "a b&c.go" }, "c5"],
    [{ outcome: "denied" }, "c5"],
    [{ outcome: "denied", person: "bo" }, ""],
    [{ confirmation: "client_only", host: "builder" }, "c3"],
    [{ unhooked: true }, ""],
    [{ noPerson: true, noHost: true }, ""],
  ])("the calls for %j are %s", async (filter, want) => {
    const { client } = await setup();
    expect((await all(client.calls(filter))).map(({ callId }) => callId).join(" ")).toBe(want);
  });

  test.each<[SessionFilter, string]>([
    [{ person: "reader" }, "blog"],
    [{ project: "/srv/shop" }, "shop"],
    [{ since: june(2) }, "blog"],
    [{ minCalls: 2 }, "shop"],
    [{ minDenied: 1 }, "shop"],
    [{ minFailed: 2 }, ""],
    [{ fromSeq: 1000 }, ""],
  ])("the sessions for %j are %s", async (filter, want) => {
    const { client } = await setup();
    expect((await all(client.sessions(filter))).map(({ id }) => id).join(" ")).toBe(want);
  });

  test("a summary is one, or one for each group", async () => {
    const { client } = await setup();
    const [total] = await client.summary();
    expect([total.sessions, total.prompts, total.toolCalls, total.denied, total.inputTokens]).toEqual([
      2, 1, 3, 1, 100,
    ]);
    expect(await client.summary({ by: "person", since: june(3) })).toMatchObject([
      { person: "ana", toolCalls: 1, denied: 1 },
      { person: "bo", toolCalls: 1, failed: 1 },
    ]);
    expect(await client.summary({ host: "none" })).toMatchObject([{ sessions: 0, toolCalls: 0 }]);
  });

  test("a timeline has chatter only on request", async () => {
    const { client } = await setup();
    const chatter = async (options: { chatter?: boolean }) =>
      (await all(client.timeline("shop", options))).filter((row) => row.chatter).length;
    expect([await chatter({}), await chatter({ chatter: true })]).toEqual([0, 1]);
    expect(await all(client.timeline("none"))).toEqual([]);
  });

  test("steps are found by client and host", async () => {
    const { client } = await setup();
    expect(await all(client.steps({ client: "claude-code", host: "laptop" }))).toHaveLength(3);
  });

  test("bad input, a write token and an abort are refused", async () => {
    const { client, ledger } = await setup();
    const writer = await clientOf(ledger, "ana");
    const refusals = [
      () => all(client.calls({ user: "ana" } as CallFilter)),
      () => all(client.calls({ outcome: "failed" as "error" })),
      () => all(client.sessions({ minCalls: -1 })),
      () => all(client.timeline("")),
      () => client.summary({ by: "host" as "day" }),
      () => writer.summary(),
      () => all(client.calls({}, { signal: AbortSignal.abort() })),
    ];
    const codes = [];
    for (const refused of refusals) codes.push((await failure(refused())).code);
    expect(codes).toEqual(["invalid", "invalid", "invalid", "invalid", "invalid", "forbidden", "aborted"]);
  });
});

describe("a ledger that tests add to", () => {
  const setup = served();

  test("calls come page by page, and only as they are read", async () => {
    const { direct, ledger } = await setup();
    const ids = Array.from({ length: 1005 }, (_, i) => String(i));
    const run = await direct.openRun({ session: "long" });
    await run.add(ids.map((callId) => ({ kind: "tool_call", name: "read", time: june(1), callId })));
    let requests = 0;
    const counting: typeof fetch = (...request) => {
      requests++;
      return fetch(...request);
    };
    const calls = new Client(ledger.url, ledger.token, { fetch: counting }).calls({ session: "long" });
    await calls.next();
    expect(requests).toBe(1);
    expect((await all(calls)).map(({ callId }) => callId)).toEqual(ids.slice(1));
    expect(requests).toBe(2);
  });

  test("a ruling is an approval that names only who decided", async () => {
    const { client, steps } = await setup();
    const run = await client.openRun({ session: "rulings", user: "customer" });
    const receipts = [
      await run.decide({ callId: "1", tool: "refund", allowed: true, by: "cy" }),
      await run.decide({ callId: "2", allowed: false, by: "cy", how: "chat" }),
      await run.decide({ callId: "3", allowed: false, how: "config" }),
      await run.decide({ callId: "4", allowed: true }),
    ];
    const recorded = await steps(run);
    expect(recorded).toMatchObject(receipts.map((receipt) => ({ ...receipt, kind: "approval" })));
    expect(recorded.map(({ callId, name, status, user, attrs }) => [callId, name, status, user, attrs])).toEqual([
      ["1", "refund", "approved", "cy", { decision: "allow", decided_by: "user" }],
      ["2", undefined, "denied", "cy", { decision: "deny", decided_by: "chat" }],
      ["3", undefined, "denied", undefined, { decision: "deny", decided_by: "config" }],
      ["4", undefined, "approved", undefined, { decision: "allow" }],
    ]);
  });

  test("a ruling joins a wrapped tool's call, and a denial is a call that never ran", async () => {
    const { client } = await setup();
    const run = await client.openRun({ session: "refunds" });
    await run.decide({ callId: "yes", tool: "refund", allowed: true, by: "cy" });
    await run.tool("refund", () => "done")(undefined, { toolCallId: "yes" });
    await run.decide({ callId: "no", tool: "refund", allowed: false, by: "cy" });
    expect(await all(client.calls({ session: "refunds" }))).toMatchObject([
      { callId: "yes", outcome: "ok", approval: { decision: "allow", by: "cy" } },
      { callId: "no", outcome: "denied", approval: { decision: "deny", by: "cy" } },
    ]);
  });

  test.each([
    { callId: "1", allowed: "false" },
    { callId: "1" },
    { allowed: true },
    { callId: "1", allowed: true, how: 7 },
    { callId: "1", allowed: true, user: "cy" },
  ])("the ruling %j is refused", async (ruling) => {
    const { client, steps } = await setup();
    const run = await client.openRun();
    expect((await failure(run.decide(ruling as Ruling))).code).toBe("invalid");
    expect(await steps(run)).toEqual([]);
  });
});
