// The digests and signatures of certificates and timestamp tokens.

import { p256, p384, p521 } from "@noble/curves/nist.js";
import { sha256, sha384, sha512 } from "@noble/hashes/sha2.js";
import { context, Element } from "./der.js";
import { verifyEd25519 } from "./ed25519.js";
import { attempt, Malformed } from "./errors.js";
import { verifyRsa } from "./rsa.js";

export const SHA256_OID = "2.16.840.1.101.3.4.2.1";

export type Digest = typeof sha256 | typeof sha384 | typeof sha512;

export const DIGESTS: ReadonlyMap<string, Digest> = new Map<string, Digest>([
  [SHA256_OID, sha256],
  ["2.16.840.1.101.3.4.2.2", sha384],
  ["2.16.840.1.101.3.4.2.3", sha512],
]);

const RSA = "1.2.840.113549.1.1.1";
const RSA_PSS = "1.2.840.113549.1.1.10";
const ECDSA = "1.2.840.10045.2.1";
const ED25519 = "1.3.101.112";
const P224 = "1.3.132.0.33";

const CURVES = new Map([
  ["1.2.840.10045.3.1.7", p256],
  ["1.3.132.0.34", p384],
  ["1.3.132.0.35", p521],
]);

/** A way to sign: the OID of its kind of key, and its digest. */
export interface Scheme {
  readonly key: string;
  readonly digest: Digest;
  readonly pss?: true;
}

const SCHEMES = new Map<string, Scheme>([
  ["1.2.840.113549.1.1.11", { key: RSA, digest: sha256 }],
  ["1.2.840.113549.1.1.12", { key: RSA, digest: sha384 }],
  ["1.2.840.113549.1.1.13", { key: RSA, digest: sha512 }],
  ["1.2.840.10045.4.3.2", { key: ECDSA, digest: sha256 }],
  ["1.2.840.10045.4.3.3", { key: ECDSA, digest: sha384 }],
  ["1.2.840.10045.4.3.4", { key: ECDSA, digest: sha512 }],
  [ED25519, { key: ED25519, digest: sha512 }],
]);

/** The scheme of a token's signature. CMS lets it name only the kind of key, and take the signer's digest. */
export function tokenScheme(algorithm: string, digest: Digest): Scheme | undefined {
  if (CURVES.has(algorithm)) return { key: ECDSA, digest };
  if (algorithm === RSA || SCHEMES.get(algorithm)?.key === RSA) return { key: RSA, digest };
  return SCHEMES.get(algorithm);
}

/** The scheme of a certificate's signature. That may also be RSA-PSS, with a salt as long as the digest. */
export function certificateScheme(identifier: Element): Scheme | undefined {
  const fields = identifier.fields();
  const algorithm = fields.next().oid();
  if (algorithm !== RSA_PSS) return SCHEMES.get(algorithm);
  const hash = attempt(() => fields.next().fields().next(context(0)).fields(context(0)).next().algorithm());
  const digest = hash instanceof Malformed ? undefined : DIGESTS.get(hash);
  return digest && { key: RSA, digest, pss: true };
}

/** Checks a signature by one key. One in a scheme for another kind of key is false. */
export type PublicKey = (scheme: Scheme, message: Uint8Array, signature: Uint8Array) => boolean | Promise<boolean>;

/** Reads a SubjectPublicKeyInfo. A key of an unknown algorithm verifies nothing. */
export function readPublicKey(info: Element): PublicKey {
  const fields = info.fields();
  const algorithm = fields.next().fields();
  const kind = algorithm.next().oid();
  const verify = verifierFor(kind, () => algorithm.next(), fields.next().bits());
  return (scheme, message, signature) => scheme.key === kind && verify(scheme, message, signature);
}

function verifierFor(kind: string, parameters: () => Element, key: Uint8Array): PublicKey {
  if (kind === ED25519) return (_, message, signature) => verifyEd25519(key, message, signature);
  if (kind === RSA) {
    const fields = Element.parse(key).fields();
    const numbers = { modulus: fields.next().integer(), exponent: fields.next().integer() };
    return ({ pss, digest }, message, signature) =>
      verifyRsa(numbers, { pss, hashLength: digest.outputLen }, message, signature);
  }
  const name = kind === ECDSA ? parameters().oid() : undefined;
  if (name === undefined || name === P224) return () => false;
  const curve = CURVES.get(name);
  if (!curve?.utils.isValidPublicKey(key, false)) throw new Malformed("a certificate's key is on no known curve");
  return ({ digest }, message, signature) =>
    curve.verify(signature, digest(message), key, { format: "der", lowS: false, prehash: false });
}
