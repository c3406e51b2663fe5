// Files and folders on disk, as the verifier takes them.

import { constants } from "node:fs";
import { lstat, open, readdir, stat, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { MIB } from "../verify/bytes.js";
import { quote } from "../verify/errors.js";
import { InputError, type Bytes, type Evidence, type FolderFile } from "../verify/index.js";
import { MAX_INPUT } from "../verify/inputs.js";
import { isRead } from "../verify/layout.js";

export function openEvidence(path: string): Promise<Evidence> {
  return reading(path, async () => {
    const stats = await stat(path);
    if (stats.isDirectory()) return walk(path, []);
    if (stats.isFile()) return fileBytes(path, stats.size);
    throw new InputError(`${quote(path)} is not a regular file or a folder; save the evidence to a file first`);
  });
}

/** Reads one of the auditor's own files, which may be a pipe, as in `--trust <(deedlog trust)`. */
export function readInput(path: string, limit = MAX_INPUT): Promise<Uint8Array> {
  return reading(path, async () => {
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const chunks = [];
      for (let size = 0, chunk = await nextChunk(file); chunk.length > 0; chunk = await nextChunk(file)) {
        chunks.push(chunk);
        size += chunk.length;
        if (size > limit)
          throw new InputError(`${quote(path)} has over ${limit / MIB} MiB; see that it is the right file`);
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
  for (;;) {
    try {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(2 ** 16), 0, 2 ** 16, null);
      return buffer.subarray(0, bytesRead);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      await setTimeout(10);
    }
  }
}

/** Links are not followed, so that nothing outside the folder is read. */
async function walk(root: string, folders: readonly string[]): Promise<FolderFile[]> {
  const found: FolderFile[][] = [];
  for (const name of await readdir(join(root, ...folders))) {
    const names = [...folders, name];
    const onDisk = join(root, ...names);
    const stats = await lstat(onDisk);
    const path = names.join("/") + (stats.isDirectory() ? "/" : "");
    found.push([{ path, bytes: stats.isFile() ? fileBytes(onDisk, stats.size) : undefined }]);
    if (stats.isDirectory() && isRead(names)) found.push(await walk(root, names));
  }
  return found.flat();
}

// fs.openAsBlob would do this, but its sizes wrap at 4 GiB on Node 20.
function fileBytes(path: string, size: number): Bytes {
  return { size, slice: (start, end) => ({ arrayBuffer: () => readRange(path, start, end) }) };
}

async function readRange(path: string, start: number, end: number): Promise<ArrayBuffer> {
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
