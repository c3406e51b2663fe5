import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { failure, served } from "./setup.js";

const setup = served((ledger) => ledger.vaultOn("vault.key"));

test("each kind of value commits to its documented bytes", async () => {
  const { client, ledger } = await setup();
  const shared = { a: 1 };
  const cases: [unknown, string | number[]][] = [
    ['say "é😀"\n', 'say "é😀"\n'],
    ["", ""],
    ["\ufeffa", [0xef, 0xbb, 0xbf, 0x61]],
    ["\udc00😀\ud83d", [0xed, 0xb0, 0x80, 0xf0, 0x9f, 0x98, 0x80, 0xed, 0xa0, 0xbd]],
    [Buffer.from([9, 0, 255, 9]).subarray(1, 3), [0, 255]],
    [new Uint8Array([1, 2]).buffer, [1, 2]],
    [null, "null"],
    [
      { b: [1e21, -0, 0.5, true], a: "é\n", 10: 1, 9: 2, gone: undefined },
      '{"10":1,"9":2,"a":"é\\n","b":[1e+21,0,0.5,true]}',
    ],
    [[2n ** 64n, "\ud83d", Buffer.from("hi")], '[18446744073709551616,"\\ud83d","aGk="]'],
    [[new Date(0), shared, shared], '["1970-01-01T00:00:00.000Z",{"a":1},{"a":1}]'],
    [runInNewContext("({ realm: [2] })"), '{"realm":[2]}'],
    ["x".repeat(200_000), "x".repeat(200_000)],
  ];
  const run = await client.openRun();
  await run.add(cases.map(([input]) => ({ kind: "other", content: { input } })));
  await run.seal();
  expect(await ledger.disclosed(run.id, "vault.key")).toEqual(
    cases.map(([, bytes]) => ({ input: Buffer.from(bytes) })),
  );
});

test("a step is recorded as it was at the call", async () => {
  const { client, ledger, steps } = await setup();
  const run = await client.openRun();
  const [input, output, attrs] = [Buffer.from("old"), ["old"], { paths: ["old"] }];
  const added = run.add({ kind: "other", attrs, content: { input, output } });
  input.write("new");
  output[0] = attrs.paths[0] = "new";
  await Promise.all([added, run.seal()]);
  expect(await steps(run)).toMatchObject([{ attrs: { paths: ["old"] } }]);
  expect(await ledger.disclosed(run.id, "vault.key")).toEqual([
    { input: Buffer.from("old"), output: Buffer.from('["old"]') },
  ]);
});

test("content too large for the vault is still committed to", async () => {
  const { client, steps } = await setup();
  const run = await client.openRun();
  await run.add({ kind: "other", attrs: { n: 1 }, content: { output: new Uint8Array((44 << 20) + 1) } });
  const [step] = await steps(run);
  expect(step?.attrs).toEqual({ n: 1, unvaulted: "too-large" });
  expect(step?.commitments).toHaveProperty("output");
});

test("when a proxy refuses the size, add fails and a tool's step goes without its vault entry", async () => {
  const { client, proxy, steps } = await setup();
  proxy.rule = ({ body }) => (body.length > 5000 ? { status: 413 } : "pass");
  const run = await client.openRun();
  const output = "x".repeat(5000);
  expect(await failure(run.add({ kind: "other", content: { output } }))).toMatchObject({ code: "too-large" });
  expect(await run.tool("read", () => output)()).toBe(output);
  expect(await steps(run)).toMatchObject([{ kind: "tool_call" }, { status: "ok", attrs: { unvaulted: "too-large" } }]);
});

test("as the vault changes, each step is for its present keys, and no content is sent in clear", async () => {
  const { client, ledger, proxy, steps } = await setup();
  const secret = "top-secret!!".repeat(4);
  const content = { source: secret, output: { secret }, input: Buffer.from(secret), command: secret };
  const record = async () => {
    const run = await client.openRun();
    await run.add({ kind: "other", content });
    await run.tool("t", (input: string) => input, { details: (command) => ({ command }) })(secret);
    await expect(run.tool("t", () => Promise.reject(new Error(secret)))()).rejects.toThrow(secret);
    await run.seal();
    return run;
  };

  await ledger.cli("vault", "off");
  const unkept = await record();
  expect(proxy.seen.filter(({ body }) => body.includes("encrypted"))).toEqual([]);
  const commitments = (await steps(unkept)).flatMap((step) => Object.values(step.commitments ?? {}));
  expect(new Set(commitments).size).toBe(8);
  expect((await ledger.cli("steps", "--command", secret, "--json")).trim().split("\n")).toHaveLength(2);

  const roles = ["command", "input", "output", "source"].flatMap((role) => ["--role", role]);
  for (const [identity = "", ...flags] of [["classic.key"], ["hybrid.key", "--post-quantum"]]) {
    await ledger.vaultOn(identity, ...flags);
    const [first] = await ledger.disclosed((await record()).id, identity, "--only", "0", ...roles);
    const [text, json] = [Buffer.from(secret), Buffer.from(`{"secret":"${secret}"}`)];
    expect(first).toEqual({ command: text, input: text, output: json, source: text });
  }

  const wire = proxy.seen.map(({ url, headers, body }) => url + JSON.stringify(headers) + body.toString()).join();
  for (const encoding of ["utf8", "hex", "base64"] as const) {
    for (const offset of [0, 1, 2]) {
      expect(wire).not.toContain(Buffer.from(secret.slice(offset, offset + 12)).toString(encoding));
    }
  }
});
