// A zip file's directory.
//
// A zip says everything twice, in its directory and beside the data, and programs differ in which they believe. An
// auditor may verify with one program and unpack with another, so this reader takes only a file that is one row of
// entries from its first byte, then one directory that agrees with them.

import { equalBytes, fromUtf8, MIB } from "./bytes.js";
import { attempt, InputError, Malformed, quote } from "./errors.js";
import type { Bytes, Reader } from "./source.js";

export interface ZipEntry {
  readonly path: string;
  readonly isFile: boolean;
  readonly deflated: boolean;
  readonly hasDescriptor: boolean;
  readonly crc: number;
  readonly size: number;
  /** Where its data lies in the zip file. */
  readonly start: number;
  readonly end: number;
}

/** What both the directory and a local header say of an entry. */
interface Header {
  readonly flags: number;
  readonly method: number;
  readonly crc: number;
  readonly packedSize: number;
  readonly size: number;
  readonly name: Uint8Array;
}

const SIGNATURE = { local: 0x04034b50, central: 0x02014b50, end: 0x06054b50 };
const SIGNATURE_64 = { end: 0x06064b50, locator: 0x07064b50 };
const FIELD = { zip64: 0x0001, unicodePath: 0x7075 };
const [ENCRYPTED, HAS_DESCRIPTOR] = [0x01, 0x08];
const [STORED, DEFLATED] = [0, 8];
const [UNIX_FOLDER, UNIX_FILE, DOS_FOLDER] = [4, 8, 0x10];
const WINDOW = 2 ** 14;
const [UNPACKED_ALLOWANCE, UNPACKED_RATIO] = [64 * MIB, 100];
const IN_ZIP64 = 0xffff_ffff;
const [END_SIZE, LOCATOR_SIZE, END_64_SIZE, CENTRAL_SIZE, LOCAL_SIZE] = [22, 20, 56, 46, 30];

export function refusal(name: string, why: string): InputError {
  return new InputError(`${quote(name)} is refused as a zip file: ${why}; unpack it, and check the folder`);
}

/** Little-endian fields of a record. */
class View {
  readonly bytes: Uint8Array;
  readonly #view: DataView;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  uint(at: number, width: 2 | 4 | 8): number {
    if (at + width > this.bytes.length) throw new Malformed("a record is cut short");
    if (width === 8) return Number(this.#view.getBigUint64(at, true));
    return width === 4 ? this.#view.getUint32(at, true) : this.#view.getUint16(at, true);
  }
}

type Read = (start: number, length: number) => Promise<View>;

/** Lists a zip file's entries. It gives undefined for a file that does not end like one. */
export async function readZip(zip: Bytes, name: string, reader: Reader): Promise<ZipEntry[] | undefined> {
  // Records are small and mostly follow each other, and a browser takes a millisecond for each read.
  let window: { start: number; bytes: Uint8Array } = { start: 0, bytes: new Uint8Array() };
  const read: Read = async (start, length) => {
    if (start < 0 || start + length > zip.size) throw new Malformed("a record lies outside the file");
    if (start < window.start || start + length > window.start + window.bytes.length) {
      const end = Math.min(start + Math.max(length, WINDOW), zip.size);
      window = { start, bytes: await reader.read(zip, name, start, end) };
    }
    return new View(window.bytes.slice(start - window.start, start - window.start + length));
  };
  try {
    const directory = await findDirectory(read, zip.size);
    if (!directory) return undefined;
    const entries = await readEntries(read, directory);
    checkUnpackedSize(entries, zip.size);
    return entries;
  } catch (error) {
    throw error instanceof Malformed ? refusal(name, error.message) : error;
  }
}

interface Directory {
  readonly count: number;
  readonly size: number;
  readonly start: number;
}

async function findDirectory(read: Read, fileSize: number): Promise<Directory | undefined> {
  const tailStart = Math.max(0, fileSize - END_SIZE - 0xffff);
  const tail = await read(tailStart, fileSize - tailStart);
  let at = tail.bytes.length - END_SIZE;
  while (at >= 0 && tail.uint(at, 4) !== SIGNATURE.end) at--;
  if (at < 0 || at + END_SIZE + tail.uint(at + 20, 2) > tail.bytes.length) return undefined;

  let directory = { count: tail.uint(at + 10, 2), size: tail.uint(at + 12, 4), start: tail.uint(at + 16, 4) };
  let end = tailStart + at;
  const locator = end >= LOCATOR_SIZE ? await read(end - LOCATOR_SIZE, LOCATOR_SIZE) : undefined;
  if (locator?.uint(0, 4) === SIGNATURE_64.locator) {
    end -= LOCATOR_SIZE + END_64_SIZE;
    const record = await read(end, END_64_SIZE);
    const wide = { count: record.uint(32, 8), size: record.uint(40, 8), start: record.uint(48, 8) };
    const agree = (["count", "size", "start"] as const).every((field) =>
      [wide[field], field === "count" ? 0xffff : IN_ZIP64].includes(directory[field]),
    );
    if (record.uint(0, 4) !== SIGNATURE_64.end || locator.uint(8, 8) !== end || !agree) {
      throw new Malformed("its Zip64 records name a second directory");
    }
    directory = wide;
  }
  if (directory.start + directory.size !== end) throw new Malformed("its directory is not where it says");
  return directory;
}

async function readEntries(read: Read, directory: Directory): Promise<ZipEntry[]> {
  const listed = [];
  for (let at = directory.start; at !== directory.start + directory.size;) {
    const record = await read(at, CENTRAL_SIZE);
    if (record.uint(0, 4) !== SIGNATURE.central) throw new Malformed("its directory is damaged");
    const { header, offset, length } = await readHeader(read, at, record, 8, record.uint(42, 4));
    listed.push({ header, offset, attributes: record.uint(38, 4) });
    at += length + record.uint(32, 2);
  }
  if (listed.length !== directory.count) throw new Malformed("its directory does not have the entries that it counts");

  const entries = [];
  listed.sort((a, b) => a.offset - b.offset);
  if ((listed[0]?.offset ?? directory.start) !== 0) throw new Malformed("there are bytes before its first entry");
  for (const [i, { header, offset, attributes }] of listed.entries()) {
    const path = pathOf(header);
    const start = offset + (await checkLocalHeader(read, offset, header));
    const end = start + header.packedSize;
    checkGap((listed[i + 1]?.offset ?? directory.start) - end, header);
    const { flags, method, crc, size } = header;
    const [deflated, hasDescriptor] = [method === DEFLATED, (flags & HAS_DESCRIPTOR) !== 0];
    entries.push({ path, isFile: isRegular(path, attributes), deflated, hasDescriptor, crc, size, start, end });
  }
  checkNames(entries.map(({ path }) => path));
  return entries;
}

/** Reads what both kinds of header have from their flags on. `offset` is the directory's pointer to the local one. */
async function readHeader(read: Read, at: number, record: View, flagsAt: number, offset: number) {
  const nameLength = record.uint(flagsAt + 20, 2);
  const rest = await read(at + record.bytes.length, nameLength + record.uint(flagsAt + 22, 2));
  const name = rest.bytes.subarray(0, nameLength);
  let [packedSize, size] = [record.uint(flagsAt + 12, 4), record.uint(flagsAt + 16, 4)];
  for (let i = nameLength; i + 4 <= rest.bytes.length; i += 4 + rest.uint(i + 2, 2)) {
    const field = new View(rest.bytes.subarray(i + 4, i + 4 + rest.uint(i + 2, 2)));
    if (rest.uint(i, 2) === FIELD.unicodePath && !equalBytes(field.bytes.subarray(5), name)) {
      throw new Malformed("an entry has a second name");
    }
    if (rest.uint(i, 2) !== FIELD.zip64) continue;
    let taken = 0;
    const widen = (value: number) => (value === IN_ZIP64 ? field.uint(8 * taken++, 8) : value);
    [size, packedSize, offset] = [widen(size), widen(packedSize), widen(offset)];
  }
  const [flags, method, crc] = [record.uint(flagsAt, 2), record.uint(flagsAt + 2, 2), record.uint(flagsAt + 8, 4)];
  return {
    header: { flags, method, crc, packedSize, size, name },
    offset,
    length: record.bytes.length + rest.bytes.length,
  };
}

/** Programs differ in the host systems whose attributes they heed, so these count for all. */
function isRegular(path: string, attributes: number): boolean {
  if (path.endsWith("/")) return false;
  const type = attributes >>> 28;
  if (type === UNIX_FOLDER || attributes & DOS_FOLDER) {
    throw new Malformed(`the file ${quote(path)} has a folder's attributes`);
  }
  return type === 0 || type === UNIX_FILE;
}

function pathOf({ name, flags, method, size, packedSize }: Header): string {
  const text = attempt(() => fromUtf8(name));
  if (text instanceof Malformed) throw new Malformed("an entry's name is not UTF-8");
  const parts = text.split(/[/\\]/);
  const isFolder = parts.at(-1) === "";
  const path = parts.filter((part) => part !== "" && part !== ".").join("/");
  if (parts.includes("..") || /\p{Cc}/u.test(text) || text === "" || parts.at(-1) === ".") {
    throw new Malformed(`an entry is named ${quote(text)}`);
  }
  if (flags & ENCRYPTED || (method !== STORED && method !== DEFLATED)) {
    throw new Malformed("it is encrypted, or compressed in an unusual way");
  }
  if (isFolder && size > 0) throw new Malformed(`the folder ${quote(text)} has data`);
  if (method === STORED && size !== packedSize) throw new Malformed(`${quote(text)} has two sizes`);
  return isFolder ? `${path}/` : path;
}

/** Returns the local header's length. */
async function checkLocalHeader(read: Read, offset: number, central: Header): Promise<number> {
  const record = await read(offset, LOCAL_SIZE);
  const { header: local, length } = await readHeader(read, offset, record, 6, 0);
  // With a descriptor after the data, the header may leave these at zero.
  const agrees = (field: "packedSize" | "size") =>
    local[field] === central[field] || (local[field] === 0 && (local.flags & HAS_DESCRIPTOR) !== 0);
  const sameKind = local.method === central.method && ((local.flags ^ central.flags) & HAS_DESCRIPTOR) === 0;
  const sameData = sameKind && agrees("packedSize") && agrees("size");
  if (record.uint(0, 4) === SIGNATURE.local && equalBytes(local.name, central.name) && sameData) return length;
  throw new Malformed("a local header differs from the directory");
}

/** All that may lie between an entry's data and the next record is its descriptor, in one of four forms. */
function checkGap(length: number, { flags }: Header): void {
  if (!(flags & HAS_DESCRIPTOR ? [0, 12, 16, 20, 24] : [0]).includes(length)) {
    throw new Malformed("its entries overlap, or there are bytes between them");
  }
}

/** Every entry is unpacked, and none past its stated size, so this bounds the work that a small file can cause. */
function checkUnpackedSize(entries: readonly ZipEntry[], fileSize: number): void {
  if (entries.reduce((sum, { size }) => sum + size, 0) > UNPACKED_ALLOWANCE + UNPACKED_RATIO * fileSize) {
    throw new Malformed("it unpacks to more than 64 MiB plus 100 times its size");
  }
}

function checkNames(paths: readonly string[]): void {
  // In this order, all that lies below a name comes right after it.
  const keys = paths.map((path) => path.replaceAll("/", "\0")).sort();
  for (const [i, key] of keys.entries()) {
    const next = keys[i + 1];
    if (next === key || next?.startsWith(`${key}\0`)) {
      throw new Malformed(`two entries are named ${quote(key.replaceAll("\0", "/"))}`);
    }
  }
}
