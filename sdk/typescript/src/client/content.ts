import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, concatBytes, randomBytes } from "@noble/hashes/utils.js";
import { asBytes, contentJson } from "./json.js";

const utf8 = new TextEncoder();

/** Returns the bytes that stand for a value. They are a copy, since the value may change before they are sent. */
export function contentBytes(value: unknown, name: string): Uint8Array {
  if (typeof value === "string") return textBytes(value);
  return asBytes(value)?.slice() ?? utf8.encode(contentJson(value, name));
}

/**
 * Writes UTF-8, and a lone surrogate as WTF-8 does. Cutting a tool's output to length often leaves one, so a refusal
 * would lose records, and U+FFFD would give two strings the same bytes.
 */
function textBytes(text: string): Uint8Array {
  if (text.isWellFormed()) return utf8.encode(text);
  const bytes = new Uint8Array(text.length * 3);
  let size = 0;
  text.split(/(\p{Surrogate})/u).forEach((part, i) => {
    const unit = part.charCodeAt(0);
    const encoded = i % 2 === 0 ? utf8.encode(part) : [0xed, 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f)];
    bytes.set(encoded, size);
    size += encoded.length;
  });
  return bytes.slice(0, size);
}

/** Puts bytes behind their length: `lp` of docs/spec/format.md. */
export function lp(value: string | Uint8Array): Uint8Array {
  const bytes = typeof value === "string" ? utf8.encode(value) : value;
  const length = new Uint8Array(4);
  new DataView(length.buffer).setUint32(0, bytes.length);
  return concatBytes(length, bytes);
}

/** Returns a commitment to content, under a new salt. */
export function commit(content: Uint8Array): { hash: string; salt: string } {
  const salt = randomBytes(32);
  const hash = sha256.create().update(lp("deedlog.content.v1")).update(lp(salt)).update(content).digest();
  return { hash: bytesToHex(hash), salt: bytesToHex(salt) };
}
