// Public keys, as the trust file writes them. The algorithm always comes from the key, never from the evidence.

import { p256 } from "@noble/curves/nist.js";
import { ml_dsa44, ml_dsa65, ml_dsa87 } from "@noble/post-quantum/ml-dsa.js";
import { hex, sha256, unbase64, utf8 } from "./bytes.js";
import { verifyEd25519 } from "./ed25519.js";
import { Malformed, quote } from "./errors.js";
import { string, type Shape } from "./shape.js";

export interface Key {
  /** `<algorithm>:<base64 of the key>` */
  readonly text: string;
  /** `<algorithm>:<16 hex digits>`, which names the key in seals and reports. */
  readonly id: string;
  readonly algorithm: string;
  readonly bytes: Uint8Array;
  verify(message: Uint8Array, signature: Uint8Array): Promise<boolean>;
}

interface Algorithm {
  isKey(key: Uint8Array): boolean;
  verify(key: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean | Promise<boolean>;
}

// All of a P-256 key's SPKI up to its point.
const P256_SPKI = "3059301306072a8648ce3d020106082a8648ce3d030107034200";

const ecdsaP256: Algorithm = {
  isKey: (key) => hex(key.subarray(0, 26)) === P256_SPKI && p256.utils.isValidPublicKey(key.subarray(26), false),
  verify: (key, message, signature) =>
    p256.verify(signature, message, key.subarray(26), { format: "der", lowS: false }),
};

function mlDsa(scheme: typeof ml_dsa44): Algorithm {
  return {
    isKey: (key) => key.length === scheme.lengths.publicKey,
    verify: (key, message, signature) =>
      signature.length === scheme.lengths.signature && scheme.verify(signature, message, key),
  };
}

const ALGORITHMS = new Map<string, Algorithm>([
  ["ed25519", { isKey: (key) => key.length === 32, verify: verifyEd25519 }],
  ["ecdsa-p256", ecdsaP256],
  ["ml-dsa-44", mlDsa(ml_dsa44)],
  ["ml-dsa-65", mlDsa(ml_dsa65)],
  ["ml-dsa-87", mlDsa(ml_dsa87)],
]);

export const anyKey: Shape<Key> = (value) => {
  const text = string(value);
  const [algorithm = ""] = text.split(":", 1);
  const scheme = ALGORITHMS.get(algorithm);
  if (!scheme) throw new Malformed(`the algorithm ${quote(algorithm)} is unknown to this version`);
  const bytes = unbase64(text.slice(algorithm.length + 1));
  if (!scheme.isKey(bytes)) throw new Malformed(`it is not a key of ${algorithm}`);
  return {
    text,
    id: `${algorithm}:${sha256(utf8(text)).slice(0, 16)}`,
    algorithm,
    bytes,
    verify: async (message, signature) => scheme.verify(bytes, message, signature),
  };
};

export const eventKey: Shape<Key> = (value) => {
  const key = anyKey(value);
  if (key.algorithm !== "ed25519") throw new Malformed("an event key must be ed25519");
  return key;
};
