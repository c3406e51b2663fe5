// The data of a zip file's entries, inflated as it is read.

import CRC32 from "crc-32";
import { Z_BUF_ERROR, Z_NO_FLUSH, Z_OK, Z_STREAM_END, zlibInflate, zlibInflateInit2, ZStream } from "pako";
import { asMalformed, Malformed, quote } from "./errors.js";
import type { Bytes, Entry, Reader } from "./source.js";
import { refusal, type ZipEntry } from "./zip.js";

const OUTPUT_CHUNK = 2 ** 16;
const RAW_DEFLATE = -15;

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
    this.#unread = new Set(listed.filter(({ deflated }) => deflated));
    this.entries = listed.map((entry) => ({
      path: entry.path,
      content: entry.isFile ? { size: entry.size, chunks: () => this.#unpack(entry) } : undefined,
    }));
  }

  /** Inflates the entries that no check has read, since another entry can hide behind the data of any of them. */
  async checkUnread(): Promise<void> {
    for (const entry of this.#unread) {
      const chunks = this.#unpack(entry);
      try {
        while (!(await chunks.next()).done);
      } catch (error) {
        asMalformed(error);
      }
    }
  }

  async *#unpack(entry: ZipEntry): AsyncGenerator<Uint8Array> {
    this.#unread.delete(entry);
    const packed = this.#reader.chunks(this.#zip, this.#name, entry.start, entry.end);
    let [size, crc] = [0, 0];
    for await (const chunk of entry.deflated ? this.#inflate(packed, entry) : packed) {
      size += chunk.length;
      if (size > entry.size) break;
      crc = CRC32.buf(chunk, crc);
      yield chunk;
    }
    if (size !== entry.size) throw new Malformed("it does not have the size that the zip file gives");
    if (crc >>> 0 !== entry.crc) throw new Malformed("it does not have the checksum that the zip file gives");
  }

  // DecompressionStream would be faster, but platforms differ in whether it tells of bytes behind the stream's end.
  async *#inflate(packed: AsyncIterable<Uint8Array>, { path, start, end }: ZipEntry): AsyncGenerator<Uint8Array> {
    const stream = new ZStream();
    zlibInflateInit2(stream, RAW_DEFLATE);
    for await (const input of packed) {
      Object.assign(stream, { input, next_in: 0, avail_in: input.length });
      do {
        Object.assign(stream, { output: new Uint8Array(OUTPUT_CHUNK), next_out: 0, avail_out: OUTPUT_CHUNK });
        const status = zlibInflate(stream, Z_NO_FLUSH);
        if (status === Z_STREAM_END && stream.total_in < end - start) {
          throw refusal(this.#name, `there are bytes behind the compressed data of ${quote(path)}`);
        }
        yield stream.output.subarray(0, stream.next_out);
        if (status === Z_STREAM_END) return;
        if (status !== Z_OK && status !== Z_BUF_ERROR) throw new Malformed("its compressed data is damaged");
      } while (stream.avail_out === 0);
    }
    throw new Malformed("its compressed data ends too early");
  }
}
