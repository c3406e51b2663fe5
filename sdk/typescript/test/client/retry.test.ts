import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client/index.js";
import { Proxy, type Action } from "../support/proxy.js";
import { all, event, failure, served } from "./setup.js";

const setup = served((ledger) => ledger.vaultOn("vault.key"));
const ours = { "Deedlog-Request": "1" };
const full = { status: 429, headers: ours, body: '{"code":"overloaded","message":"the server is full"}' };

test.each<Action>([
  "drop-reply",
  "cut-reply",
  "stall-reply",
  "hang",
  full,
  { status: 502 },
  { status: 503, headers: ours, body: '{"code":"unavailable","message":"no database"}' },
  { status: 504 },
])("after %j each write is sent again unchanged, and recorded once", async (action) => {
  const { client, direct, proxy } = await setup({ timeoutMs: 400 });
  const session = crypto.randomUUID();
  const keys = new Set<unknown>();
  async function twice<T>(write: () => Promise<T>): Promise<T> {
    proxy.seen.length = 0;
    proxy.script = [action];
    const result = await write();
    const [first, ...again] = proxy.seen.map(({ headers, body }) => ({ key: headers["idempotency-key"], body }));
    expect(again.length).toBeGreaterThan(0);
    for (const request of again) expect(request).toEqual(first);
    keys.add(first?.key);
    return result;
  }

  const appended = await twice(() => client.append(event(session)));
  const run = await twice(() => client.openRun({ session }));
  await run.add({ kind: "prompt", content: { input: "makes the vault known" } });
  const [added] = await twice(() => run.add({ kind: "other", content: { output: "text" } }));
  const sealed = await twice(() => run.seal());

  expect(keys.size).toBe(4);
  expect(await all(direct.events({ action: session }))).toMatchObject(appended);
  expect(await all(direct.events({ session }))).toMatchObject([{ seq: run.id }, {}, added, sealed]);
});

test("a write outlasts a crash of the server", async () => {
  const { direct, ledger, steps } = await setup();
  const run = await direct.openRun();
  await ledger.stop();
  const added = run.add({ kind: "prompt" });
  await ledger.serve();
  const receipts = await added;
  expect(await steps(run)).toMatchObject(receipts);
});

test("a change of the vault after a lost reply records nothing twice", async () => {
  const { client, ledger, proxy, steps } = await setup();
  const run = await client.openRun();
  await run.add({ kind: "prompt", content: { input: "a" } });
  proxy.script = ["drop-reply"];
  proxy.rule = async () => {
    await ledger.vaultOn("later.key");
    return "pass" as const;
  };
  await run.add({ kind: "other", content: { input: "b" } });
  expect(await steps(run)).toHaveLength(2);
});

test("the caller's own keys let another client repeat each call", async () => {
  const { client, direct } = await setup();
  const results = [];
  for (const [c, meta] of [
    [client, { a: 1, b: 2 }],
    [direct, { b: 2, a: 1 }],
  ] as const) {
    const receipts = await c.append(event("keyed", meta), { idempotencyKey: "append 1" });
    const run = await c.openRun({}, { idempotencyKey: "open 1" });
    results.push({ receipts, id: run.id, added: await run.add({ kind: "prompt", key: "p", content: { input: "x" } }) });
  }
  expect(results[0]?.added).not.toEqual([null]);
  expect(results[1]).toEqual({ ...results[0], added: [null] });
  const id = results[0]?.id ?? 0;
  const seal = (c: Client) => c.run(id).seal({ idempotencyKey: "seal 1" });
  expect(await seal(client)).toEqual(await seal(direct));
  const reused = await failure(client.append(event("other"), { idempotencyKey: "append 1" }));
  expect(reused).toMatchObject({ status: 422, code: "key-reused", mayBeRecorded: false });
});

test("Retry-After is waited for, unless it is past the deadline", async () => {
  const { client, proxy } = await setup();
  proxy.script = [{ status: 503, headers: { "Retry-After": "1" } }];
  await client.append(event("x"));
  const [first = NaN, second = NaN] = proxy.seen.map(({ at }) => at);
  expect(second - first).toBeGreaterThanOrEqual(1000);

  for (const later of ["3600", new Date(Date.now() + 3600_000).toUTCString()]) {
    proxy.script = [{ ...full, headers: { ...ours, "Retry-After": later } }];
    expect(await failure(client.append(event("x")))).toMatchObject({ code: "overloaded", mayBeRecorded: false });
  }
});

test("the deadline ends the retries, and the writes that wait do not each start it anew", async () => {
  const { client, proxy } = await setup({ retryForMs: 300 });
  const run = await client.openRun();
  proxy.rule = () => ({ status: 502 });
  const errors = await Promise.all(Array.from({ length: 10 }, () => failure(run.add({ kind: "other" }))));
  for (const error of errors) expect(error).toMatchObject({ code: "unavailable", status: 502, mayBeRecorded: true });
  expect(new Set(proxy.seen.map(({ headers }) => headers["idempotency-key"])).size).toBe(11);
  expect(proxy.seen.length).toBeLessThan(25);
});

test("a refusal after a lost reply still says that the write may be recorded", async () => {
  const { client, direct, proxy } = await setup();
  proxy.script = ["drop-reply", { status: 401, headers: ours, body: '{"code":"bad-token","message":"revoked"}' }];
  expect(await failure(client.append(event("doubt")))).toMatchObject({ code: "bad-token", mayBeRecorded: true });
  expect(await all(direct.events({ action: "doubt" }))).toHaveLength(1);
});

test.each<Action>(["hang", { status: 503, headers: { "Retry-After": "500" } }])(
  "a signal ends a call that meets %j",
  async (action) => {
    const { client, proxy } = await setup({ timeoutMs: 600_000, retryForMs: 600_000 });
    proxy.script = [action];
    const controller = new AbortController();
    const call = failure(client.append(event("x"), { signal: controller.signal }));
    await expect.poll(() => proxy.seen).toHaveLength(1);
    controller.abort("enough");
    expect(await call).toMatchObject({ code: "aborted", cause: "enough", mayBeRecorded: true });

    const early = await failure(client.append(event("x"), { signal: controller.signal }));
    expect(early).toMatchObject({ code: "aborted", mayBeRecorded: false });
    expect(proxy.seen).toHaveLength(1);
  },
);

const receipts = (...seqs: number[]) =>
  JSON.stringify({ receipts: seqs.map((seq) => ({ seq, hash: "0".repeat(64) })) });

test.each<Action>([
  { status: 200, body: "<h1>Log in to use this network</h1>" },
  { status: 200, body: receipts(7) },
  { status: 200, headers: ours, body: "<h1>Log in</h1>" },
  { status: 200, headers: ours, body: receipts() },
  { status: 200, headers: ours, body: receipts(7, 8) },
  { status: 200, headers: ours, body: receipts(0) },
  { status: 204, headers: ours },
])("%j does not count as recorded", async (action) => {
  const { client, proxy } = await setup();
  proxy.rule = () => action;
  expect(await failure(client.run(1).add({ kind: "other" }))).toMatchObject({ code: "not-deedlog" });
  expect(await failure(client.openRun())).toMatchObject({ code: "not-deedlog" });
});

test.each([301, 302, 303, 307, 308])("a redirect with %i is not followed", async (status) => {
  const { client, ledger, proxy } = await setup();
  const other = await Proxy.start(ledger.url);
  onTestFinished(() => {
    other.close();
  });
  proxy.rule = ({ url }) => ({ status, headers: { Location: other.url + url } });
  expect(await failure(client.append(event("x")))).toMatchObject({ code: "not-deedlog", status });
  expect(other.seen).toEqual([]);
});

test("HTTPS to a server without it is not retried", async () => {
  const { ledger } = await setup();
  const client = new Client(ledger.url.replace("http:", "https:"), ledger.token, { retryForMs: 600_000 });
  expect(await failure(client.openRun())).toMatchObject({ code: "untrusted", mayBeRecorded: false });
});

test("the token shows in no error, and not in the client", async () => {
  const { client, ledger, proxy } = await setup();
  const { token, url } = ledger;
  proxy.script = [{ status: 400, headers: ours, body: JSON.stringify({ code: "invalid", message: token }) }];
  const talkative: typeof fetch = (_, init) => Promise.reject(Object.assign(new Error(inspect(init)), { init }));
  const make = (server: string, given: string) => Promise.resolve().then(() => new Client(server, given));
  const shown = [
    client,
    client.run(1),
    await failure(client.openRun()),
    await failure(new Client(url, token, { fetch: talkative, retryForMs: 0 }).openRun()),
    await failure(make(url, `${token}\nmore`)),
    await failure(make(token, url)),
    await failure(make(url.replace("//", `//ana:${token}@`), token)),
  ];
  expect(inspect(shown, { depth: null, showHidden: true })).not.toContain(token);
});

test("plain HTTP to another host needs consent", () => {
  for (const server of ["http://deedlog.example", "http://192.0.2.1:4318", "http://127.0.0.1.example"]) {
    expect(() => new Client(server, "token")).toThrow("in clear");
    expect(new Client(server, "token", { allowHttp: true })).toBeInstanceOf(Client);
  }
  for (const server of ["https://deedlog.example", "http://LocalHost:1", "http://127.1", "http://[::1]:1"]) {
    expect(new Client(server, "token")).toBeInstanceOf(Client);
  }
});
