// The notation of docs/spec/format.md.

import { sha256 as nobleSha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, hexToBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { Malformed } from "./errors.js";

export { bytesToHex as hex, concatBytes as concat, hexToBytes as unhex };

/** 64 lowercase hex digits, so that `===` compares two hashes. */
export type Hash = string;

export const ZEROS: Hash = "0".repeat(64);
export const MIB = 2 ** 20;

const encoder = new TextEncoder();
// ignoreBOM keeps a byte order mark in the text, where the format's rules can see it.
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function utf8(text: string): Uint8Array {
  return encoder.encode(text);
}

export function fromUtf8(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw new Malformed("it is not valid UTF-8");
  }
}

export function unbase64(text: string): Uint8Array {
  try {
    return base64.decode(text);
  } catch {
    throw new Malformed("it is not padded standard base64");
  }
}

export function u64(n: number): Uint8Array {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(n));
  return bytes;
}

export function lp(value: string | Uint8Array): Uint8Array {
  const bytes = typeof value === "string" ? utf8(value) : value;
  const n = bytes.length;
  const prefixed = new Uint8Array(4 + n);
  prefixed.set([n >>> 24, n >>> 16, n >>> 8, n]);
  prefixed.set(bytes, 4);
  return prefixed;
}

export function sha256(...parts: Uint8Array[]): Hash {
  const hash = nobleSha256.create();
  for (const part of parts) hash.update(part);
  return bytesToHex(hash.digest());
}

export function equalBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, i) => byte === b[i]);
}

/** Orders strings by their UTF-8 bytes. `<` goes by UTF-16 units, which put U+10000 before U+FFFF. */
export function byBytes(a: string, b: string): number {
  let i = 0;
  while (i < a.length && a[i] === b[i]) i++;
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}
