// X.509 certificates, as far as a time authority's path to a pinned root needs them (RFC 5280).

import { equalBytes, hex } from "./bytes.js";
import { context, Element, TAG } from "./der.js";
import { Malformed } from "./errors.js";
import { certificateScheme, readPublicKey, type PublicKey, type Scheme } from "./pkix.js";
import type { Time } from "./time.js";

export interface Certificate {
  readonly bytes: Uint8Array;
  readonly serial: bigint;
  readonly issuer: Element;
  readonly subject: Element;
  /** The subject, for people. */
  readonly name: string;
  readonly notBefore: Time;
  readonly notAfter: Time;
  readonly verify: PublicKey;
  /** Whether it may sign certificates, and how many other issuers may stand between it and the time authority. */
  readonly issues: boolean;
  readonly maxPath: number;
  /** Of version 1 or 2, which cannot say that it may. It may if it is a pinned root. */
  readonly old: boolean;
  /** The extended key usage. */
  readonly purposes: { readonly critical: boolean; readonly oids: readonly string[] } | undefined;
  /** Whether it is restricted in a way that is not checked here. No path may then go through it. */
  readonly restricted: boolean;
  readonly signed: Uint8Array;
  readonly scheme: Scheme | undefined;
  readonly signature: Uint8Array;
}

export const TIME_STAMPING = "1.3.6.1.5.5.7.3.8";
const ANY_PURPOSE = "2.5.29.37.0";
const KEY_USAGE = "2.5.29.15";
const BASIC_CONSTRAINTS = "2.5.29.19";
const PURPOSES = "2.5.29.37";
const SIGNS_CERTIFICATES = 0x04;
// With those three: other names, revocation lists and policies, which restrict nothing that is claimed here.
const UNDERSTOOD = [KEY_USAGE, BASIC_CONSTRAINTS, PURPOSES, "2.5.29.17", "2.5.29.31", "2.5.29.32", "2.5.29.54"];
// Constraints on names and on policies, which bind even if they are not marked as critical.
const CONSTRAINTS = ["2.5.29.30", "2.5.29.36"];

export function parseCertificate(bytes: Uint8Array): Certificate {
  const outer = Element.parse(bytes).fields();
  const [body, algorithm, signature] = [outer.next(), outer.next(), outer.next().bits()];
  const fields = body.fields();
  const version = fields.optional(context(0))?.fields(context(0)).next().integer() ?? 0n;
  const serial = fields.next().integer();
  if (version < 0n || version > 2n || serial < 0n || !equalBytes(fields.next().bytes, algorithm.bytes)) {
    throw new Malformed("a certificate's version, serial number or algorithm is malformed");
  }
  const [issuer, validity, subject] = [fields.next(TAG.sequence), fields.next().fields(), fields.next()];
  const verify = readPublicKey(fields.next());
  fields.optional(0x81); // the two unique identifiers
  fields.optional(0x82);
  const extensions = readExtensions(fields.optional(context(3)));
  const value = (oid: string) => {
    const extension = extensions.get(oid);
    return extension && Element.parse(extension.value);
  };
  const basic = value(BASIC_CONSTRAINTS)?.fields();
  const isCa = basic?.optional(TAG.boolean)?.boolean() ?? false;
  const usage = value(KEY_USAGE)?.content(TAG.bits)[1] ?? SIGNS_CERTIFICATES;
  const purposes = value(PURPOSES)?.items();
  return {
    ...{ bytes, serial, issuer, subject, verify, signed: body.bytes, signature },
    name: distinguishedName(subject),
    notBefore: validity.next().time(),
    notAfter: validity.next().time(),
    old: version < 2n,
    issues: isCa && (usage & SIGNS_CERTIFICATES) !== 0,
    maxPath: Number(basic?.optional(TAG.integer)?.integer() ?? Infinity),
    purposes: purposes && { critical: extensions.get(PURPOSES)?.critical === true, oids: purposes.map((e) => e.oid()) },
    restricted: [...extensions].some(
      ([oid, e]) => CONSTRAINTS.includes(oid) || (e.critical && !UNDERSTOOD.includes(oid)),
    ),
    scheme: certificateScheme(algorithm),
  };
}

function readExtensions(tagged: Element | undefined) {
  const extensions = new Map<string, { critical: boolean; value: Uint8Array }>();
  for (const extension of tagged?.fields(context(3)).next().items() ?? []) {
    const fields = extension.fields();
    const oid = fields.next().oid();
    if (extensions.has(oid)) throw new Malformed("a certificate has an extension twice");
    const critical = fields.optional(TAG.boolean)?.boolean() ?? false;
    extensions.set(oid, { critical, value: fields.next().content(TAG.octets) });
  }
  return extensions;
}

const ATTRIBUTES = new Map(
  Object.entries({
    3: "CN",
    5: "SERIALNUMBER",
    6: "C",
    7: "L",
    8: "ST",
    9: "STREET",
    10: "O",
    11: "OU",
    17: "POSTALCODE",
  }).map(([arc, name]) => [`2.5.4.${arc}`, name]),
);
// By tag. Other kinds of string are UTF-8, or a part of it.
const ENCODINGS = new Map([
  [20, "latin1"],
  [30, "utf-16be"],
]);

/** A name as RFC 4514 writes it. */
function distinguishedName(name: Element): string {
  const attribute = (pair: Element) => {
    const fields = pair.fields();
    const [oid, value] = [fields.next().oid(), fields.next()];
    const label = ATTRIBUTES.get(oid);
    if (label === undefined) return `${oid}=#${hex(value.bytes)}`;
    const text = new TextDecoder(ENCODINGS.get(value.tag ?? 0)).decode(value.content());
    return `${label}=${text.replace(/[,+"\\<>;]|^[ #]| $/g, "\\$&")}`;
  };
  const parts = name.items().map((set) => set.items(TAG.set).map(attribute).join("+"));
  return parts.reverse().join(",");
}

// The token's certificates are not signed, so anyone can add enough of them to make the search explode.
const MAX_SIGNATURE_CHECKS = 100;

/** Whether a path for time-stamping leads from the certificate through `others` to one of the roots, as of `at`. */
export async function leadsToRoot(
  certificate: Certificate,
  others: readonly Certificate[],
  roots: readonly Certificate[],
  at: Time,
): Promise<boolean> {
  let checks = 0;
  const search = async (child: Certificate, below: readonly Certificate[]): Promise<boolean> => {
    if (!servesAt(child, at)) return false;
    if (roots.some((root) => equalBytes(root.bytes, child.bytes))) return true;
    const path = [...below, child];
    for (const parent of [...roots, ...others]) {
      const issues = parent.old ? roots.includes(parent) : parent.issues;
      if (!issues || parent.maxPath < below.length || path.includes(parent)) continue;
      if (!equalBytes(parent.subject.bytes, child.issuer.bytes) || ++checks > MAX_SIGNATURE_CHECKS) continue;
      if ((await isSignedBy(child, parent)) && (await search(parent, path))) return true;
    }
    return false;
  };
  return search(certificate, []);
}

function servesAt({ notBefore, notAfter, purposes, restricted }: Certificate, at: Time): boolean {
  const mayStamp = purposes?.oids.some((oid) => oid === TIME_STAMPING || oid === ANY_PURPOSE) ?? true;
  return mayStamp && !restricted && notBefore <= at && at <= notAfter;
}

async function isSignedBy({ scheme, signed, signature }: Certificate, parent: Certificate): Promise<boolean> {
  return scheme !== undefined && parent.verify(scheme, signed, signature);
}
