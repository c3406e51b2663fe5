// Ed25519 with the verdict of Go's crypto/ed25519 on every input.
//
// RFC 8032 leaves choices, and two verifiers that choose differently can be shown evidence that only one accepts. Here
// s must be below the group's order, the key may be any encoding of any point on the curve, and the signature holds if
// its first half is, byte for byte, the canonical encoding of [s]B - [k]A. There is no cofactor.

import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberLE } from "@noble/curves/utils.js";
import { sha512 } from "@noble/hashes/sha2.js";
import { concat, equalBytes, hex, unhex } from "./bytes.js";

const { Point } = ed25519;
const ORDER = Point.Fn.ORDER;

type Verifier = (message: Uint8Array, signature: Uint8Array) => Promise<boolean>;

/** The definition, in plain arithmetic. It takes a few milliseconds. */
export function verifyEd25519Exact(key: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
  const point = decodePoint(key);
  if (!point || !hasCanonicalS(signature)) return false;
  const r = signature.subarray(0, 32);
  const s = bytesToNumberLE(signature.subarray(32));
  const k = bytesToNumberLE(sha512(concat(r, key, message))) % ORDER;
  return equalBytes(Point.BASE.multiplyUnsafe(s).subtract(point.multiplyUnsafe(k)).toBytes(), r);
}

/**
 * The same verdict, from WebCrypto where that must agree. Many calls may be in flight.
 *
 * For a key of prime order, [s]B - [k]A has prime order too, or is the identity. Implementations can then differ only
 * on an s that is too large, on an R that is the identity in some encoding, and on an R that is off by a point of
 * small order. The first two never reach the platform, and the probe rules out a platform that accepts the third.
 */
export async function verifyEd25519(key: Uint8Array, message: Uint8Array, signature: Uint8Array): Promise<boolean> {
  if (!hasCanonicalS(signature)) return false;
  const native = hasOrdinaryR(signature) && message.length > 0 ? await nativeFor(key) : undefined;
  return native ? native(message, signature) : verifyEd25519Exact(key, message, signature);
}

function decodePoint(bytes: Uint8Array) {
  try {
    // The rules of ZIP 215 for decoding are Go's: y is reduced, and x = 0 may have its sign set.
    return Point.fromBytes(bytes, true);
  } catch {
    return undefined;
  }
}

function hasCanonicalS(signature: Uint8Array): boolean {
  return signature.length === 64 && bytesToNumberLE(signature.subarray(32)) < ORDER;
}

/** Whether R's y is reduced, and is not that of the identity. */
function hasOrdinaryR(signature: Uint8Array): boolean {
  const y = BigInt.asUintN(255, bytesToNumberLE(signature.subarray(0, 32)));
  return y !== 1n && y < Point.Fp.ORDER;
}

const MAX_CACHED_KEYS = 256;
const natives = new Map<string, Promise<Verifier | undefined>>();
let probed: Promise<boolean> | undefined;

function nativeFor(key: Uint8Array): Promise<Verifier | undefined> {
  const id = hex(key);
  let native = natives.get(id);
  if (!native) {
    if (natives.size === MAX_CACHED_KEYS) natives.clear();
    native = importOrdinary(unhex(id));
    natives.set(id, native);
  }
  return native;
}

async function importOrdinary(key: Uint8Array): Promise<Verifier | undefined> {
  const point = decodePoint(key);
  if (!point || point.is0() || !point.isTorsionFree() || !equalBytes(point.toBytes(), key)) return undefined;
  return (await (probed ??= probe())) ? importNative(key).catch(() => undefined) : undefined;
}

async function importNative(key: Uint8Array): Promise<Verifier> {
  const imported = await crypto.subtle.importKey("raw", key.slice(), "Ed25519", false, ["verify"]);
  return (message, signature) => crypto.subtle.verify("Ed25519", imported, signature.slice(), message.slice());
}

/** Whether the platform has Ed25519, and refuses an R that is off by each of the seven points of small order. */
async function probe(): Promise<boolean> {
  const orderEight = Point.fromHex("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05");
  const [secret, nonce, message] = [7n, 11n, Uint8Array.of(0)];
  const key = Point.BASE.multiplyUnsafe(secret).toBytes();
  try {
    const native = await importNative(key);
    for (let offset = 0n; offset < 8n; offset++) {
      const r = Point.BASE.multiplyUnsafe(nonce).add(orderEight.multiplyUnsafe(offset)).toBytes();
      const s = (nonce + bytesToNumberLE(sha512(concat(r, key, message))) * secret) % ORDER;
      if ((await native(message, concat(r, Point.Fn.toBytes(s)))) !== (offset === 0n)) return false;
    }
    return true;
  } catch {
    return false;
  }
}
