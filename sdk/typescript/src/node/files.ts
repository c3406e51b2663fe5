// Files and folders on disk, as the verifier takes them.

import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import { lstat, open, readdir, stat, type FileHandle } from "node:fs/promises";
import { sep } from "node:path";
import { setTimeout } from "node:timers/promises";
import { MIB } from "../verify/bytes.js";
import { quote } from "../verify/errors.js";
import { InputError, type Bytes, type Evidence, type FolderFile } from "../verify/index.js";
import { MAX_INPUT } from "../verify/inputs.js";
import { isRead } from "../verify/layout.js";
import { startsAsJson } from "../verify/source.js";

/** A capsule is read twice, so one from a pipe is held in memory. */
const MAX_PIPED = 256 * MIB;

export function openEvidence(path: string): Promise<Evidence> {
  return reading(path, async () => {
    const stats = await stat(path);
    if (stats.isDirectory()) return walk(Buffer.from(path), []);
    if (stats.isFile()) return fileBytes(path, stats.size);
    const advice = "save the evidence to a file first";
    if (!stats.isFIFO()) throw new InputError(`${quote(path)} is not a regular file, a folder or a pipe; ${advice}`);
    const piped = await readInput(path, MAX_PIPED, advice);
    if (!startsAsJson(piped)) throw new InputError(`${quote(path)} is a pipe that holds no JSON; ${advice}`);
    const copy = (start: number, end: number) => Promise.resolve(new Uint8Array(piped.subarray(start, end)).buffer);
    return { size: piped.length, slice: (start: number, end: number) => ({ arrayBuffer: () => copy(start, end) }) };
  });
}

/** Reads a whole file, which may be a pipe, as in `--trust <(deedlog trust)`. */
export function readInput(
  path: string,
  limit = MAX_INPUT,
  advice = "see that it is the right file",
): Promise<Uint8Array> {
  return reading(path, async () => {
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const chunks = [];
      for (let size = 0, chunk = await nextChunk(file); chunk.length > 0; chunk = await nextChunk(file)) {
        chunks.push(chunk);
        size += chunk.length;
        if (size > limit) throw new InputError(`${quote(path)} has over ${limit / MIB} MiB; ${advice}`);
      }
      if (chunks.length === 0)
        throw new InputError(`${quote(path)} is empty; the command that wrote it may have failed`);
      return Buffer.concat(chunks);
    } finally {
      await file.close();
    }
  });
}

/** A pipe that nobody writes to is empty at once. One that has a writer is waited for. */
async function nextChunk(file: FileHandle): Promise<Uint8Array> {
  // It is filled, or a writer of single bytes would make each of them take a chunk's memory.
  const chunk = Buffer.alloc(2 ** 16);
  for (let filled = 0; ;) {
    try {
      const { bytesRead } = await file.read(chunk, filled, chunk.length - filled, null);
      filled += bytesRead;
      if (bytesRead === 0 || filled === chunk.length) return chunk.subarray(0, filled);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      await setTimeout(10);
    }
  }
}

/**
 * Links are not followed, so that nothing outside the folder is read. Paths stay bytes and are not normalized: a
 * decoded name, or `link/..` taken away as text, may lead to another file.
 */
async function walk(folder: Buffer, folders: readonly string[]): Promise<FolderFile[]> {
  const found: FolderFile[][] = [];
  for (const name of await readdir(folder, "buffer")) {
    const names = [...folders, decodeName(name)];
    const onDisk = Buffer.concat([folder, Buffer.from(sep), name]);
    const stats = await lstat(onDisk);
    const path = names.join("/") + (stats.isDirectory() ? "/" : "");
    found.push([{ path, bytes: stats.isFile() ? fileBytes(onDisk, stats.size) : undefined }]);
    if (stats.isDirectory() && isRead(names)) found.push(await walk(onDisk, names));
  }
  return found.flat();
}

const NOT_ASCII = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Writes a name as {@link FolderFile.path} has it. */
function decodeName(name: Buffer): string {
  return name.toString("latin1").replace(NOT_ASCII, (sequence) => {
    const bytes = Buffer.from(sequence, "latin1");
    return isUtf8(bytes) ? bytes.toString() : String.fromCharCode(...Array.from(bytes, (byte) => 0xdc00 + byte));
  });
}

// fs.openAsBlob would do this, but its sizes wrap at 4 GiB on Node 20.
function fileBytes(path: string | Buffer, size: number): Bytes {
  return { size, slice: (start, end) => ({ arrayBuffer: () => readRange(path, start, end) }) };
}

async function readRange(path: string | Buffer, start: number, end: number): Promise<ArrayBuffer> {
  // A file that was swapped for a FIFO since it was listed then fails the read, and does not block it.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const bytes = new Uint8Array(end - start);
    for (let filled = 0; filled < bytes.length;) {
      const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, start + filled);
      if (bytesRead === 0) return bytes.buffer.slice(0, filled);
      filled += bytesRead;
    }
    return bytes.buffer;
  } finally {
    await file.close();
  }
}

async function reading<T>(path: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (cause) {
    if (!(cause instanceof Error && "syscall" in cause)) throw cause;
    throw new InputError(`${quote(path)} cannot be read (${cause.message}); check the path and its permissions`, {
      cause,
    });
  }
}
