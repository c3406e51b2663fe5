import { expect, test } from "vitest";
import { Clock } from "../../src/verify/clock.js";
import type { Event } from "../../src/verify/event.js";
import { Findings } from "../../src/verify/findings.js";
import { verify, type Bytes } from "../../src/verify/index.js";
import { jcs, parse } from "../../src/verify/json.js";
import { timeAt } from "../../src/verify/time.js";
import { reasons } from "./cases.js";
import { blob, folder, Forge, segmentName } from "./forge.js";

const MIB = 2 ** 20;
const [EVENTS, MANIFEST] = [`${segmentName(1, 1)}.jsonl`, `${segmentName(1, 1)}.manifest.json`];
const forge = new Forge().fill(1, { text: "" });
const [archive, trust] = [forge.archive(), forge.trust()];

/** A terabyte that starts with `start` and goes on with "a". It fails the test if 4 MiB of it are read. */
function endless(start = ""): Bytes {
  let read = 0;
  return {
    size: 2 ** 40,
    slice(from, to) {
      expect((read += to - from)).toBeLessThan(4 * MIB);
      return blob(start.slice(from, to).padEnd(to - from, "a"));
    },
  };
}

test.each([
  [0, []],
  [1, ["bad-line 1"]],
])("a line of 1 MiB and %i bytes", async (extra, expected) => {
  const long = new Forge().fill(1, { text: "x".repeat(MIB - String(archive[EVENTS]).length + extra) });
  expect(reasons(await verify(folder(long.archive()), { trust: long.trust() }))).toEqual(expected);
});

test("a huge manifest is not read", async () => {
  const files = folder(archive).map((file) => (file.path === MANIFEST ? { ...file, bytes: endless() } : file));
  expect(reasons(await verify(files, { trust }))).toEqual(["bad-manifest 1"]);
});

test.each(['{"envelope":"', '{"envelope":{},"steps":[{"leaf":"'])(
  "a capsule is not read far into %s",
  async (start) => {
    expect(reasons(await verify(endless(start), { trust }))).toEqual(["bad-capsule 0"]);
  },
);

test("a huge file of another kind is refused", async () => {
  await expect(verify(endless(), { trust })).rejects.toThrow("is not a folder, a whole zip file");
});

test("the auditor's files have at most 16 MiB", async () => {
  const padded = (size: number) => Buffer.concat([trust, Buffer.alloc(size - trust.length, " ")]);
  expect((await verify(folder(archive), { trust: padded(16 * MIB) })).verdict).toBe("verified");
  const over = padded(16 * MIB + 1);
  for (const options of [{ trust: over }, { checkpoints: [over] }, { proofs: [over] }]) {
    await expect(verify(folder(archive), options)).rejects.toThrow("over 16 MiB");
  }
});

test("a key's last_seq may be 2^53 - 1", async () => {
  const retired = trust.toString().replace('"}],"format"', '","last_seq":{"default":9007199254740991}}],"format"');
  expect(retired).toContain("last_seq");
  expect((await verify(folder(archive), { trust: Buffer.from(retired) })).verdict).toBe("verified");
});

test("an event whose erased_by is 2^53 counts as withheld", async () => {
  const retired = new Forge().fill(1).erase(2 ** 53);
  const files = retired.archive();
  expect(files[EVENTS]).toContain('"erased_by":9007199254740992,');
  const report = await verify(folder(files), { trust: retired.trust() });
  expect(report).toMatchObject({ verdict: "verified", ranges: { default: { withheld: 1, erased: 0 } } });
});

test("a row of line feeds is one finding", async () => {
  const report = await verify(folder({ ...archive, [EVENTS]: "\n".repeat(300_000) }), { trust });
  expect(reasons(report)).toEqual(["bad-line 1-300000", "count-mismatch 1", "events-sha256-mismatch 1"]);
});

test("JSON may nest 10,000 levels deep, and no deeper", () => {
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  expect(jcs(parse(nested(10_000)))).toBe(nested(10_000));
  expect(() => parse(nested(10_001))).toThrow("nested");
});

test("the first 1,000 findings are listed, and all count and decide the verdict", () => {
  const findings = new Findings();
  for (let seq = 10_000; seq > 0; seq -= 2) findings.line("a", seq, "", () => ({}))("key-not-pinned", "");
  for (let seq = 20_000; seq < 30_000; seq++) findings.line("a", seq, "", () => ({}))("hash-mismatch", "");
  const result = findings.result();
  expect(result.findings.map(({ seq }) => seq)).toEqual(Array.from({ length: 1000 }, (_, i) => 2 * i + 2));
  expect([result.total_findings, findings.failed]).toEqual([5001, true]);
});

test("dates that are forgotten neither shorten the wait nor hide a doubt", () => {
  const stamped = (seq: number, second: number) => {
    const clock = new Clock();
    for (let i = 1; i <= 70_000; i++) clock.add({ seq: i, action: "deploy", occurred_at: timeAt(i) } as Event);
    clock.cover(seq, { at: timeAt(second), authority: "" });
    return [clock.timed?.longest_wait_seconds, clock.doubt !== undefined];
  };
  expect(stamped(70_000, 70_001)).toEqual([70_000, false]);
  expect(stamped(1000, 600)).toEqual([599, true]);
});

test("the first 16 authorities are named, and later ones still count", () => {
  const clock = new Clock();
  const names = Array.from({ length: 20 }, (_, i) => `CN=${i}`);
  for (const [i, authority] of names.entries()) clock.cover(i + 1, { at: timeAt(i), authority });
  expect([clock.timed?.authorities, clock.timedTo]).toEqual([names.slice(0, 16), 20]);
});
