// RSA signatures (RFC 8017), for time authorities.
//
// WebCrypto will not do: a page from plain HTTP has none, and browsers differ in the sizes and exponents that they take.

import { pow } from "@noble/curves/abstract/modular.js";
import { bitLen, bytesToNumberBE, numberToBytesBE } from "@noble/curves/utils.js";
import { concat, equalBytes, unhex } from "./bytes.js";

export interface RsaKey {
  readonly modulus: bigint;
  readonly exponent: bigint;
}

export interface Digest {
  readonly of: (data: Uint8Array) => Uint8Array;
  /** The DER of its DigestInfo up to the hash, in hex. */
  readonly info: string;
}

const [MIN_BITS, MAX_BITS] = [1024n, 16_384n];

/** RSASSA-PKCS1-v1_5. The padding is built and compared, never parsed, so nothing can hide in it. */
export function verifyPkcs1(key: RsaKey, digest: Digest, message: Uint8Array, signature: Uint8Array): boolean {
  const opened = open(key, signature);
  if (opened === undefined) return false;
  const info = concat(unhex(digest.info), digest.of(message));
  const padding = new Uint8Array(signature.length - info.length - 3).fill(0xff);
  return opened === bytesToNumberBE(concat(Uint8Array.of(1), padding, Uint8Array.of(0), info));
}

/** RSASSA-PSS, with MGF1 over the same digest and a salt as long as the hash. */
export function verifyPss(key: RsaKey, digest: Digest, message: Uint8Array, signature: Uint8Array): boolean {
  const opened = open(key, signature);
  if (opened === undefined) return false;
  const bits = bitLen(key.modulus) - 1;
  const hashed = digest.of(message);
  const blockLength = Math.ceil(bits / 8) - hashed.length - 1;
  if (bitLen(opened) > bits) return false;
  const encoded = numberToBytesBE(opened, Math.ceil(bits / 8));
  const seed = encoded.subarray(blockLength, -1);
  const unmasked = bytesToNumberBE(encoded.subarray(0, blockLength)) ^ bytesToNumberBE(mask(digest, seed, blockLength));
  // The block is zeros, a one, and the salt.
  const block = BigInt.asUintN(bits - 8 * (hashed.length + 1), unmasked);
  if (encoded.at(-1) !== 0xbc || block >> BigInt(8 * hashed.length) !== 1n) return false;
  const salt = numberToBytesBE(BigInt.asUintN(8 * hashed.length, block), hashed.length);
  return equalBytes(seed, digest.of(concat(new Uint8Array(8), hashed, salt)));
}

/** Applies the public key, unless it or the signature is out of range. */
function open({ modulus, exponent }: RsaKey, signature: Uint8Array): bigint | undefined {
  const sized = modulus >> (MIN_BITS - 1n) > 0n && modulus >> MAX_BITS === 0n && exponent > 1n && exponent < 2n ** 31n;
  if (!sized || modulus % 2n === 0n || exponent % 2n === 0n) return undefined;
  if (signature.length !== Math.ceil(bitLen(modulus) / 8)) return undefined;
  const value = bytesToNumberBE(signature);
  return value < modulus ? pow(value, exponent, modulus) : undefined;
}

function mask(digest: Digest, seed: Uint8Array, length: number): Uint8Array {
  const blocks = Array.from({ length: Math.ceil(length / seed.length) }, (_, counter) =>
    digest.of(concat(seed, numberToBytesBE(counter, 4))),
  );
  return concat(...blocks).subarray(0, length);
}
