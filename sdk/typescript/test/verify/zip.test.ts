import { crc32, deflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { InputError, verify } from "../../src/verify/index.js";
import { blob, Forge } from "./forge.js";

interface Entry {
  name: string | Buffer;
  data: string | Uint8Array;
  /** Each of these replaces what an honest writer would put. */
  method?: number;
  flags?: number;
  packed?: Buffer;
  size?: number;
  crc?: number;
  behind?: Buffer;
  attributes?: number;
}

/** Little-endian fields, each as its width and its value. */
function record(...fields: [number, number][]): Buffer {
  return Buffer.concat(fields.map(([width, n]) => Buffer.from(BigUint64Array.of(BigInt(n)).buffer, 0, width)));
}

// prettier-ignore
function zip(entries: Entry[], zip64 = false): Buffer {
  const [body, directory]: [Buffer[], Buffer[]] = [[], []];
  const narrow = (n: number): [number, number] => [4, zip64 ? 0xffff_ffff : n];
  let offset = 0;
  for (const { method = 8, flags = 0, attributes = 0, behind = Buffer.alloc(0), ...entry } of entries) {
    const [name, data] = [Buffer.from(entry.name), Buffer.from(entry.data)];
    const { packed = method === 8 ? deflateRawSync(data) : data, size = data.length, crc = crc32(data) } = entry;
    const extra = zip64 ? record([2, 1], [2, 24], [8, size], [8, packed.length], [8, offset]) : record();
    const header = record(
      [2, 45], [2, flags], [2, method], [4, 0], [4, crc], narrow(packed.length), narrow(size),
      [2, name.length], [2, extra.length],
    );
    const local = Buffer.concat([record([4, 0x04034b50]), header, name, extra, packed, behind]);
    body.push(local);
    directory.push(record([4, 0x02014b50], [2, 45]), header, record([2, 0], [4, 0], [4, attributes], narrow(offset)), name, extra);
    offset += local.length;
  }
  const [count, size] = [entries.length, Buffer.concat(directory).length];
  const wide = record(
    [4, 0x06064b50], [8, 44], [4, 45], [8, 0], [8, count], [8, count], [8, size], [8, offset],
    [4, 0x07064b50], [4, 0], [8, offset + size], [4, 1],
  );
  const end = record([4, 0x06054b50], [4, 0], [2, count], [2, count], narrow(size), narrow(offset), [2, 0]);
  return Buffer.concat([...body, ...directory, ...(zip64 ? [wide] : []), end]);
}

const forge = new Forge().fill(12, { text: "é".repeat(9001) });
const archive: Entry[] = Object.entries(forge.archive()).map(([name, data]) => ({ name, data }));
const check = (file: Buffer) => verify(blob(file), { trust: forge.trust() });
const each = (change: (entry: Entry) => Partial<Entry>) => archive.map((entry) => ({ ...entry, ...change(entry) }));
const beside = (change: Partial<Entry>) => zip([...archive, { name: "notes.txt", data: "hello", ...change }]);
const [MARK, described] = ["PK\x07\x08", { method: 0, flags: 8, behind: Buffer.alloc(16) }];

test.each<[string, Buffer]>([
  ["deflated", zip(archive)],
  ["stored", zip(each(() => ({ method: 0 })))],
  ["deflated into many chunks", zip(each(({ data }) => ({ packed: deflateRawSync(data, { level: 0 }) })))],
  ["with Zip64", zip(archive, true)],
  ["with descriptors", zip(each(() => ({ flags: 8, behind: Buffer.alloc(16) })))],
  ["with names that start ./", zip(each(({ name }) => ({ name: `./${String(name)}` })))],
  ["with an empty entry that has no stream", beside({ data: "", packed: Buffer.alloc(0) })],
  ["with an entry for its top", beside({ name: ".//", data: "", attributes: 0x4000_0010 })],
  ["with a mark in a stored entry that has no descriptor", beside({ method: 0, data: MARK })],
  ["with a mark in a stored entry of over 1 MiB", beside({ ...described, data: MARK.padEnd(2 ** 20 + 1) })],
  ["with a long directory", zip([...Array.from({ length: 2000 }, (_, i) => ({ name: `${i}`, data: "" })), ...archive])],
])("a zip file verifies %s", async (_, file) => {
  expect((await check(file)).verdict).toBe("verified");
});

const bomb = deflateRawSync(Buffer.alloc(2 ** 24));
const hidden = zip([{ name: "report.html", data: "all is well" }]);

test.each<[string, Partial<Entry>, string]>([
  ["a wrong checksum", { crc: 1 }, "damaged"],
  ["a wrong checksum, and is stored", { method: 0, crc: 1 }, "damaged"],
  ["less data than it says", { size: 6 }, "damaged"],
  ["no deflate stream", { packed: Buffer.from([7, 7, 7]) }, "damaged"],
  ["a stream that is cut short", { packed: deflateRawSync("hello").subarray(0, -1) }, "damaged"],
  ["an entry behind its stream", { packed: Buffer.concat([deflateRawSync("hello"), hidden]) }, "damaged"],
  ["an entry behind more data than it says", { packed: Buffer.concat([bomb, hidden]) }, "damaged"],
  ["an entry behind it", { behind: hidden }, "bytes between"],
  ["two sizes", { method: 0, size: 4 }, "two sizes"],
  ["encryption", { flags: 1 }, "encrypted"],
  ["another method", { method: 12 }, "unusual"],
  ["data, and is a folder", { name: "notes/" }, "has data"],
  ["the name of a folder", { name: "default" }, "two entries"],
  ["no name", { name: "" }, "is named"],
  ["a name that is not UTF-8", { name: Buffer.from([0x50, 0x81]) }, "not UTF-8"],
  ["a folder's attributes, as DOS has them", { attributes: 0x10 }, "folder's attributes"],
  ["a folder's attributes, as Unix has them", { attributes: 0x4000_0000 }, "folder's attributes"],
  ["a descriptor, and its mark in 1 MiB", { ...described, data: MARK.padStart(2 ** 20) }, "the mark"],
  ["a descriptor, and its mark across two chunks", { ...described, data: MARK.padStart(2 ** 17 + 2) }, "the mark"],
  ["too many lines", { name: "notes.jsonl", data: "\n".repeat(101) }, "more lines"],
])("a zip file is refused if an entry that no check reads has %s", async (_, change, why) => {
  const refusal = check(beside(change));
  await expect(refusal).rejects.toThrow(InputError);
  await expect(refusal).rejects.toThrow(why);
});

test.each(["./", ".hidden/a"])("a zip file is refused if it has %s twice", async (name) => {
  const entry = { name, data: "" };
  await expect(check(zip([...archive, entry, entry]))).rejects.toThrow("two entries");
});

test("a link is no regular file, whatever the host system", async () => {
  await expect(check(zip(each(() => ({ attributes: 0xa1ff_0000 }))))).rejects.toThrow("not a regular file");
});

test("a file that starts as JSON is JSON, though it ends as a zip file", async () => {
  const file = Buffer.concat([Buffer.from('{"format":"deedlog.capsule.v1"}'), zip(archive)]);
  expect(await check(file)).toMatchObject({ evidence: "capsule", verdict: "failed" });
});

test("a bomb of lines is refused long before its end", async () => {
  const file = zip(each(({ name }) => (String(name).endsWith(".jsonl") ? { data: Buffer.alloc(2 ** 25, "\n") } : {})));
  const start = performance.now();
  await expect(check(file)).rejects.toThrow("more lines");
  expect(performance.now() - start).toBeLessThan(2000);
});

// The entry lies about its size, so a file within the limit gets as far as being unpacked.
test.each([
  [0, "damaged"],
  [1, "unpacks to more than"],
])("a zip file whose sizes add up to the limit and %i bytes is refused with %j", async (extra, why) => {
  const limit = 64 * 2 ** 20 + 100 * beside({}).length;
  const others = archive.reduce((sum, { data }) => sum + Buffer.byteLength(data), 0);
  const refusal = check(beside({ size: limit - others + extra }));
  await expect(refusal).rejects.toThrow(InputError);
  await expect(refusal).rejects.toThrow(why);
});

test("a zip file that is cut anywhere in its directory is refused", async () => {
  const file = zip(archive);
  for (let cut = 1; cut < 220; cut += 7) await expect(check(file.subarray(0, -cut))).rejects.toThrow(InputError);
});
