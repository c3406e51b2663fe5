// The data of a zip file's entries, inflated as it is read.
//
// Inflaters give up at different places in damaged data, so no verdict may rest on any of it: the zip file is refused.

import CRC32 from "crc-32";
import { Z_BUF_ERROR, Z_NO_FLUSH, Z_OK, Z_STREAM_END, zlibInflate, zlibInflateInit2, ZStream } from "pako";
import { MIB } from "./bytes.js";
import { quote } from "./errors.js";
import type { Bytes, Entry, Reader } from "./source.js";
import { refusal, type ZipEntry } from "./zip.js";

const OUTPUT_CHUNK = 2 ** 16;
const RAW_DEFLATE = -15;
const DESCRIPTOR_MARK = 0x504b0708;

export class Unzipper {
  readonly entries: readonly Entry[];
  readonly #zip: Bytes;
  readonly #name: string;
  readonly #reader: Reader;
  readonly #unread: Set<ZipEntry>;

  constructor(zip: Bytes, name: string, listed: readonly ZipEntry[], reader: Reader) {
    this.#zip = zip;
    this.#name = name;
    this.#reader = reader;
    this.#unread = new Set(listed);
    this.entries = listed.map((entry) => ({
      path: entry.path,
      content: entry.isFile ? { size: entry.size, chunks: () => this.#unpack(entry) } : undefined,
    }));
  }

  /** Unpacks what no check has read to its end, since another entry can hide behind the data of any. */
  async checkUnread(): Promise<void> {
    for (const entry of this.#unread) {
      const chunks = this.#unpack(entry);
      while (!(await chunks.next()).done);
    }
  }

  async *#unpack(entry: ZipEntry): AsyncGenerator<Uint8Array> {
    const { path, start, end } = entry;
    const packed = this.#reader.chunks(this.#zip, this.#name, start, end);
    const hasLines = path.endsWith(".jsonl");
    // Each event has a hash, which does not compress.
    let linesLeft = 100 + Math.floor((end - start) / 16);
    // A program that reads from the front ends such an entry at the mark, and takes what follows for other entries.
    const endsAtMark = entry.hasDescriptor && !entry.deflated && entry.size <= MIB;
    let [size, crc, lastFour] = [0, 0, 0];
    for await (const chunk of entry.deflated && end > start ? this.#inflate(packed, entry) : packed) {
      size += chunk.length;
      if (size > entry.size) break;
      if (hasLines) linesLeft -= countLineFeeds(chunk);
      if (linesLeft < 0) throw refusal(this.#name, `${quote(path)} has more lines than events could fill`);
      if (endsAtMark && chunk.some((byte) => (lastFour = (lastFour << 8) | byte) === DESCRIPTOR_MARK)) {
        throw refusal(this.#name, `${quote(path)} holds the mark that ends an entry`);
      }
      crc = CRC32.buf(chunk, crc);
      yield chunk;
    }
    if (size !== entry.size || crc >>> 0 !== entry.crc) throw this.#damaged(entry);
    this.#unread.delete(entry);
  }

  // DecompressionStream would be faster, but platforms differ in whether it tells of bytes behind the stream's end.
  async *#inflate(packed: AsyncIterable<Uint8Array>, entry: ZipEntry): AsyncGenerator<Uint8Array> {
    const stream = new ZStream();
    zlibInflateInit2(stream, RAW_DEFLATE);
    for await (const input of packed) {
      Object.assign(stream, { input, next_in: 0, avail_in: input.length });
      do {
        const room = Math.min(entry.size + 1, OUTPUT_CHUNK);
        Object.assign(stream, { output: new Uint8Array(room), next_out: 0, avail_out: room });
        const status = zlibInflate(stream, Z_NO_FLUSH);
        const ended = status === Z_STREAM_END && stream.total_in === entry.end - entry.start;
        if (!ended && status !== Z_OK && status !== Z_BUF_ERROR) throw this.#damaged(entry);
        yield stream.output.subarray(0, stream.next_out);
        if (ended) return;
      } while (stream.avail_out === 0);
    }
    throw this.#damaged(entry);
  }

  #damaged({ path }: ZipEntry): Error {
    return refusal(this.#name, `${quote(path)} is damaged, and another copy may not be`);
  }
}

function countLineFeeds(chunk: Uint8Array): number {
  let count = 0;
  for (let at = chunk.indexOf(0x0a); at >= 0; at = chunk.indexOf(0x0a, at + 1)) count++;
  return count;
}
