// Evidence as streams of bytes, wherever it lies.

import { concat } from "./bytes.js";
import { attempt, InputError, Malformed, quote } from "./errors.js";

/** Bytes that can be read in any order. A Blob or a File is one. */
export interface Bytes {
  readonly size: number;
  slice(start: number, end: number): { arrayBuffer(): Promise<ArrayBuffer> };
}

export function isBytes(value: unknown): value is Bytes {
  const { size, slice } = Object(value) as Record<string, unknown>;
  return Number.isSafeInteger(size) && Number(size) >= 0 && typeof slice === "function";
}

export interface FolderFile {
  /**
   * Relative to the folder, with "/". A path that ends in "/" names a folder, which may be left out if it has files.
   * A byte that is not UTF-8 is written as U+DC00 plus the byte, so that no two names become one.
   */
  readonly path: string;
  /** Undefined if it is not a regular file. */
  readonly bytes: Bytes | undefined;
}

export function isFolderFile(value: unknown): value is FolderFile {
  const { path, bytes } = Object(value) as Record<string, unknown>;
  return typeof path === "string" && path !== "" && (bytes === undefined || isBytes(bytes));
}

/** A regular file in a folder or a zip. Reading it throws InputError if its bytes cannot be had. */
export interface Content {
  readonly size: number;
  chunks(): AsyncIterable<Uint8Array>;
}

export interface Entry {
  readonly path: string;
  readonly content: Content | undefined;
}

const CHUNK = 2 ** 17;

export function changed(name: string): InputError {
  return new InputError(`${quote(name)} changed while it was read; check it again`);
}

/** Reads the evidence, tells the caller how far that has come, and stops when the caller says so. */
export class Reader {
  readonly #onProgress: ((done: number, total: number) => void) | undefined;
  readonly #signal: AbortSignal | undefined;
  #total: number;
  #done = 0;

  constructor(total: number, onProgress?: (done: number, total: number) => void, signal?: AbortSignal) {
    this.#total = total;
    this.#onProgress = onProgress;
    this.#signal = signal;
  }

  /** Announces bytes that will be read a second time. */
  expect(more: number): void {
    this.#total += more;
  }

  finish(): void {
    this.#signal?.throwIfAborted();
    this.#onProgress?.(this.#total, this.#total);
  }

  async read(bytes: Bytes, name: string, start: number, end: number): Promise<Uint8Array> {
    this.#signal?.throwIfAborted();
    let chunk;
    try {
      chunk = new Uint8Array(await bytes.slice(start, end).arrayBuffer());
    } catch (cause) {
      const why = cause instanceof Error ? cause.message : String(cause);
      throw new InputError(`${quote(name)} cannot be read (${why}); copy the evidence, and check the copy`, { cause });
    }
    if (chunk.length !== end - start) throw changed(name);
    return chunk;
  }

  async *chunks(bytes: Bytes, name: string, start = 0, end = bytes.size): AsyncGenerator<Uint8Array> {
    for (let at = start; at < end; at += CHUNK) {
      const chunk = await this.read(bytes, name, at, Math.min(at + CHUNK, end));
      this.#done = Math.min(this.#done + chunk.length, this.#total);
      this.#onProgress?.(this.#done, this.#total);
      yield chunk;
    }
  }

  content(bytes: Bytes, name: string): Content {
    return { size: bytes.size, chunks: () => this.chunks(bytes, name) };
  }
}

export async function readWhole(content: Content, limit: number): Promise<Uint8Array> {
  if (content.size > limit) throw new Malformed(`it has over ${limit} bytes`);
  const chunks = [];
  for await (const chunk of content.chunks()) chunks.push(chunk);
  return concat(...chunks);
}

/** Splits chunks into lines, each with its line feed if it has one. A line over the limit is not kept. */
export class LineSplitter {
  readonly #limit: number;
  #parts: Uint8Array[] = [];
  #length = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  *push(chunk: Uint8Array): Generator<Uint8Array | Malformed> {
    for (let start = 0; start < chunk.length;) {
      const lineFeed = chunk.indexOf(0x0a, start);
      const end = lineFeed < 0 ? chunk.length : lineFeed + 1;
      const part = chunk.subarray(start, end);
      start = end;
      if (lineFeed >= 0 && this.#length === 0 && part.length <= this.#limit) {
        yield part;
        continue;
      }
      this.#length += part.length;
      if (this.#length <= this.#limit) this.#parts.push(part);
      if (lineFeed >= 0) yield* this.flush();
    }
  }

  *flush(): Generator<Uint8Array | Malformed> {
    if (this.#length > this.#limit) yield new Malformed(`it has over ${this.#limit} bytes`);
    else if (this.#length > 0) yield concat(...this.#parts);
    this.#parts = [];
    this.#length = 0;
  }
}

/** Whether a file is to be read as JSON, given its first four bytes or more. */
export function startsAsJson(head: Uint8Array): boolean {
  const text = attempt(() => new FileDecoder().decode(head.subarray(0, 4), true));
  return !(text instanceof Malformed) && /^[{ \t\r\n]/.test(text);
}

/**
 * Decodes a file whose layout is free: UTF-8, or UTF-16 after a byte order mark. The mark is dropped, and what is
 * invalid in UTF-16 becomes U+FFFD.
 */
export class FileDecoder {
  #decoder: InstanceType<typeof TextDecoder> | undefined;

  /** The first chunk must have the mark, if there is one. */
  decode(chunk: Uint8Array, more: boolean): string {
    const mark = chunk.subarray(0, 2).join();
    const utf16 = mark === "255,254" ? "utf-16le" : mark === "254,255" ? "utf-16be" : undefined;
    this.#decoder ??= new TextDecoder(utf16, { fatal: utf16 === undefined });
    try {
      return this.#decoder.decode(chunk, { stream: more });
    } catch {
      throw new Malformed("it is not valid UTF-8");
    }
  }
}
