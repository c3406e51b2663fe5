import { expect, test } from "vitest";
import { Malformed } from "../../src/verify/errors.js";
import { InputError, verify, type Bytes } from "../../src/verify/index.js";
import { JsonStream } from "../../src/verify/jsonstream.js";
import { LineSplitter } from "../../src/verify/source.js";
import { reasons } from "./cases.js";
import { blob, folder, Forge, segmentName, Signer } from "./forge.js";

const AWKWARD = 'é\\"]}😀\n';

function cut(bytes: Uint8Array, length: number): Uint8Array[] {
  return Array.from({ length: Math.ceil(bytes.length / length) }, (_, i) => bytes.slice(i * length, (i + 1) * length));
}

test("lines are the same wherever the chunks end", () => {
  const file = new TextEncoder().encode("a\n\n1234567\n12345678\né😀\nend");
  for (let length = 1; length <= file.length; length++) {
    const splitter = new LineSplitter(8);
    const lines = [...cut(file, length).flatMap((chunk) => [...splitter.push(chunk)]), ...splitter.flush()];
    const texts = lines.map((line) => (line instanceof Malformed ? "too long" : Buffer.from(line).toString()));
    expect(texts).toEqual(["a\n", "\n", "1234567\n", "too long", "é😀\n", "end"]);
  }
});

test.each(["utf8", "utf16le"] as const)("JSON in %s is the same wherever the chunks end", async (encoding) => {
  const object = { [AWKWARD]: AWKWARD, n: -12.5, steps: [{ a: [AWKWARD, {}] }, "\\", 100, null, []], last: true };
  const file = Buffer.from(`\ufeff${JSON.stringify(object, null, 1)}\r\n`, encoding);
  for (let length = 2; length < 40; length++) {
    const chunks = async function* () {
      for (const chunk of cut(file, length)) yield await Promise.resolve(chunk);
    };
    const stream = new JsonStream({ size: file.length, chunks });
    const read: Record<string, unknown> = {};
    for await (const name of stream.members()) {
      await stream.colon();
      const items: unknown[] = [];
      if (name === "steps") for await (const item of stream.items()) items.push(JSON.parse(item));
      read[name] = name === "steps" ? items : JSON.parse(await stream.value());
    }
    expect(read).toEqual(object);
  }
});

test("a capsule of many chunks verifies, and fails for a change in its last step", async () => {
  const forge = new Forge();
  const capsule = JSON.stringify(forge.capsule([...Array<string>(60).fill(AWKWARD.repeat(1001)), "last"]));
  const options = { trust: forge.trust() };
  const { verdict, run } = await verify(blob(capsule), options);
  expect([verdict, run?.steps, run?.shown.length]).toEqual(["verified", 61, 50]);
  const { findings } = await verify(blob(capsule.replace('"last"', '"lost"')), options);
  expect(findings).toMatchObject([{ reason: "leaf-hash-mismatch", step: 60 }]);
});

test("lines that were read ahead of a rotation are judged by the new key", async () => {
  const forge = new Forge().fill(100);
  const [trust, retired] = [forge.trust(), forge.eventKey];
  forge.rotate().fill(100);
  expect(reasons(await verify(folder(forge.archive(70)), { trust: forge.trust() }))).toEqual([]);
  const current = forge.eventKey;
  forge.eventKey = retired;
  forge.fill(2).eventKey = current;
  const report = await verify(folder(forge.archive()), { trust });
  expect(reasons(report)).toEqual(["key-not-pinned 101", "event-sig-invalid 202-203"]);
});

test("one false signature among many is found, wherever it is", async () => {
  const forge = new Forge();
  const honest = forge.eventKey;
  const forged = [1, 64, 128, 193, 300];
  for (let seq = 1; seq <= 300; seq++) {
    forge.eventKey = forged.includes(seq) ? new Signer() : honest;
    forge.fill(1).eventKey = honest;
  }
  const report = await verify(folder(forge.archive()), { trust: forge.trust() });
  expect(reasons(report)).toEqual(forged.map((seq) => `event-sig-invalid ${seq}`));
});

const large = new Forge().fill(40, { text: "x".repeat(50_000) });
const [archive, trust] = [large.archive(), large.trust()];

test("progress rises to the total, and no read is large", async () => {
  const reads: number[] = [];
  const watch = (bytes: Bytes): Bytes => ({
    size: bytes.size,
    slice(start, end) {
      reads.push(end - start);
      return bytes.slice(start, end);
    },
  });
  const files = Object.entries(archive).map(([path, data]) => ({ path, bytes: watch(blob(data)) }));
  const shares: number[] = [];
  const report = await verify(files, { trust, onProgress: (done, total) => shares.push(done / total) });
  expect(report.verdict).toBe("verified");
  expect(shares.length).toBeGreaterThan(10);
  expect(shares).toEqual(shares.toSorted((a, b) => a - b));
  expect(shares.at(-1)).toBe(1);
  expect(Math.max(...reads)).toBeLessThanOrEqual(2 ** 17);
});

test("an abort stops the reading, and gives no report", async () => {
  const [controller, reason] = [new AbortController(), new Error("enough")];
  let calls = 0;
  const onProgress = () => {
    if (++calls === 3) controller.abort(reason);
  };
  await expect(verify(folder(archive), { trust, onProgress, signal: controller.signal })).rejects.toBe(reason);
  expect(calls).toBe(3);
});

test("a file that cannot be read, or changes while it is read, gives no report", async () => {
  const path = `${segmentName(1, 40)}.manifest.json`;
  const manifest = String(archive[path]);
  const serving = (...versions: (() => Promise<ArrayBuffer>)[]) => {
    const slice = () => ({ arrayBuffer: versions.shift() ?? (() => Promise.reject(new Error("it is gone"))) });
    const bytes = { size: Buffer.byteLength(manifest), slice };
    return verify([...folder(archive).filter((file) => file.path !== path), { path, bytes }], { trust });
  };
  const version = (text: string) => () => blob(text).arrayBuffer();
  const unsigned = manifest.replace(/"sig":"..../, '"sig":"AAAA');
  await expect(serving()).rejects.toThrow(InputError);
  await expect(serving(version(manifest.slice(1)))).rejects.toThrow("changed while it was read");
  await expect(serving(version(unsigned), version(manifest))).rejects.toThrow("changed while it was read");
});
