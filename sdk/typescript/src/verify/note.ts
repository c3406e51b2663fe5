// Checkpoints, which are C2SP signed notes, and who has signed one.

import { concat, hex, lp, sha256, unbase64, utf8 } from "./bytes.js";
import { verifyEd25519 } from "./ed25519.js";
import { Malformed } from "./errors.js";
import type { Key } from "./keys.js";
import type { Head } from "./merkle.js";
import { string, type Shape } from "./shape.js";

export interface Checkpoint extends Head {
  readonly origin: string;
  /** The whole note, signature lines included. */
  readonly note: string;
  /** The three lines that are signed. */
  readonly text: string;
  readonly lines: readonly SignatureLine[];
}

interface SignatureLine {
  readonly name: string;
  /** 8 hex digits. */
  readonly keyId: string;
  readonly signature: Uint8Array;
}

export interface Witness {
  readonly name: string;
  readonly keyId: string;
  readonly key: Uint8Array;
}

export interface Signers {
  readonly keys: readonly Key[];
  /** Each witness that cosigned, with its earliest time in seconds, in the order of those. */
  readonly cosigned: readonly { readonly name: string; readonly at: number }[];
}

const MAX_LINES = 100;
const LAST_SECOND = 253_402_300_799n; // of the year 9999
const DOMAIN = "olivares.audit.checkpoint.v1";
const KEY_NAME = /^[^+\p{White_Space}]+$/u;

export function parseCheckpoint(note: string): Checkpoint {
  const [origin = "", size = "", root = "", blank, ...lines] = note.split("\n");
  // eslint-disable-next-line no-control-regex -- A note has no control character but LF.
  if (/[\x00-\x09\x0b-\x1f]/.test(note) || blank !== "" || lines.pop() !== "" || lines.length === 0) {
    throw new Malformed("it is not a signed note of three lines");
  }
  if (lines.length > MAX_LINES) throw new Malformed("it has over 100 signatures");
  if (!/^[1-9]\d{0,15}$/.test(size) || BigInt(size) > 2n ** 53n) throw new Malformed("its size is malformed");
  if (!/^[^=]{43}=$/.test(root)) throw new Malformed("its root is malformed");
  const text = `${origin}\n${size}\n${root}\n`;
  return { origin, size: Number(size), root: hex(unbase64(root)), note, text, lines: lines.map(parseSignatureLine) };
}

function parseSignatureLine(line: string): SignatureLine {
  const [dash, name = "", encoded = "", more] = line.split(" ");
  const bytes = unbase64(encoded);
  if (dash !== "—" || !KEY_NAME.test(name) || bytes.length < 5 || more !== undefined) {
    throw new Malformed("a signature line is malformed");
  }
  return { name, keyId: hex(bytes.subarray(0, 4)), signature: bytes.subarray(4) };
}

function keyId(name: string, ...key: Uint8Array[]): string {
  return sha256(utf8(`${name}\n`), ...key).slice(0, 8);
}

export const witnessKey: Shape<Witness> = (value) => {
  const [, name = "", id, encoded = ""] = /^([^+]*)\+([^+]*)\+(.*)$/.exec(string(value)) ?? [];
  const typed = unbase64(encoded);
  if (!KEY_NAME.test(name) || typed.length !== 33 || typed[0] !== 4 || id !== keyId(name, typed)) {
    throw new Malformed("it is not a witness's key");
  }
  return { name, keyId: id, key: typed.subarray(1) };
};

/** Finds which of the keys and witnesses signed. It throws Malformed if a line has the id of one of them, and fails. */
export async function signersOf(
  checkpoint: Checkpoint,
  keys: readonly Key[],
  witnesses: readonly Witness[],
): Promise<Signers> {
  const signed: Key[] = [];
  for (const key of keys) if (await isSignedBy(checkpoint, key)) signed.push(key);
  const cosigned = [];
  for (const witness of witnesses) {
    const times = await cosignatureTimes(checkpoint, witness);
    if (times.length > 0) cosigned.push({ name: witness.name, at: Math.min(...times) });
  }
  return { keys: signed, cosigned: cosigned.sort((a, b) => a.at - b.at) };
}

function signaturesBy(checkpoint: Checkpoint, name: string, id: string): Uint8Array[] {
  return checkpoint.lines.filter((line) => line.name === name && line.keyId === id).map((line) => line.signature);
}

async function isSignedBy(checkpoint: Checkpoint, key: Key): Promise<boolean> {
  const { origin, text } = checkpoint;
  const kinds: { id: string; bytes: Uint8Array }[] = [
    { id: keyId(origin, Uint8Array.of(0xff), utf8(DOMAIN + key.text)), bytes: concat(lp(DOMAIN), lp(text)) },
  ];
  if (key.algorithm === "ed25519") kinds.push({ id: keyId(origin, Uint8Array.of(1), key.bytes), bytes: utf8(text) });
  let signed = false;
  for (const { id, bytes } of kinds) {
    for (const signature of signaturesBy(checkpoint, origin, id)) {
      if (!(await key.verify(bytes, signature))) throw new Malformed(`its signature by key ${key.id} is false`);
      signed = true;
    }
  }
  return signed;
}

async function cosignatureTimes(checkpoint: Checkpoint, witness: Witness): Promise<number[]> {
  const times = [];
  for (const line of signaturesBy(checkpoint, witness.name, witness.keyId)) {
    const time = BigInt(`0x${hex(line.subarray(0, 8))}`);
    const message = utf8(`cosignature/v1\ntime ${String(time)}\n${checkpoint.text}`);
    if (time === 0n || time > LAST_SECOND || !(await verifyEd25519(witness.key, message, line.subarray(8)))) {
      throw new Malformed(`its cosignature by ${witness.name} is false`);
    }
    times.push(Number(time));
  }
  return times;
}
