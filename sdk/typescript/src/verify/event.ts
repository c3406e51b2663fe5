// An event: its line, its hash and its signature.

import { concat, fromUtf8, lp, sha256, u64, unhex, utf8, type Hash } from "./bytes.js";
import { attempt, Malformed } from "./errors.js";
import { isCanonical, jcs, parse } from "./json.js";
import type { Key } from "./keys.js";
import { SHA256 } from "./merkle.js";
import type { Json } from "./report.js";
import { anyObject, base64, hash, having, oneOf, or, seq, string, type Shape } from "./shape.js";
import { time } from "./time.js";

const FIELDS = {
  tenant: string,
  seq,
  occurred_at: time,
  actor: string,
  actor_kind: oneOf("agent", "user", "system"),
  action: string,
  target_kind: string,
  target_id: string,
  meta: or(anyObject, undefined),
  meta_blind: or(hash, undefined),
  meta_digest: or(hash, undefined),
  erased_by: or(seq, undefined),
  payload_hash: hash,
  prev_hash: hash,
  hash,
  sig: base64,
};
const fields = having(FIELDS);

export interface Event extends ReturnType<typeof fields> {
  /** The JCS of `meta`, if the event has it. */
  readonly metaBytes: Uint8Array | undefined;
  /** Whether the fields give the stated hash. */
  readonly hashHolds: boolean;
}

const META_DOMAIN = lp("olivares.audit.meta-commitment.v1");
const HASH_DOMAIN = lp("olivares.audit.v1");
const SIGNATURE_DOMAIN = lp("olivares.audit.event.v1");

function read(value: Json | undefined): Event {
  const e = fields(value);
  let metaBytes, metaDigest;
  if (e.meta && e.meta_blind && !e.meta_digest && !e.erased_by) {
    // Meta with a number out of range has no JCS, and so no hash.
    const text = attempt(() => jcs(e.meta ?? null));
    metaBytes = utf8(text instanceof Malformed ? "" : text);
    metaDigest = sha256(META_DOMAIN, lp(unhex(e.meta_blind)), metaBytes);
  } else if (e.meta_digest && !e.meta && !e.meta_blind) {
    metaDigest = e.meta_digest;
  } else {
    throw new Malformed("it needs either meta and meta_blind, or meta_digest and perhaps erased_by");
  }
  if (e.erased_by && e.erased_by <= e.seq) throw new Malformed("its erased_by is not after its seq");
  const texts = [e.occurred_at, e.actor, e.actor_kind, e.action, e.target_kind, e.target_id].map(lp);
  const hashes = unhex(metaDigest + e.payload_hash + e.prev_hash);
  return { ...e, metaBytes, hashHolds: sha256(HASH_DOMAIN, lp(e.tenant), u64(e.seq), ...texts, hashes) === e.hash };
}

function hasOnlyFields(value: Json | undefined): boolean {
  return Object.entries(anyObject(value)).every(([name, field]) => Object.hasOwn(FIELDS, name) && field !== null);
}

/** An archive line as an object, within a capsule, a proof or a package's manifest. */
export const eventObject: Shape<Event> = (value) => {
  if (!hasOnlyFields(value)) throw new Malformed("it has a field that is unknown or null");
  return read(value);
};

interface Line {
  readonly event: Event;
  readonly canonical: boolean;
}

/** Every event has four hashes. */
const MIN_LINE = 4 * 64;
// A new error for each would make a file of line feeds take minutes.
const TOO_SHORT = new Malformed("it is too short to be an event");

/** Reads an archive's line, with its line feed. */
export function readLine(line: Uint8Array): Line | Malformed {
  return line.length < MIN_LINE ? TOO_SHORT : attempt(() => parseLine(line));
}

function parseLine(line: Uint8Array): Line {
  const text = fromUtf8(line);
  const written = new Map<string, string>();
  const value = parse(text, { anyNumbers: true, written });
  const event = read(value);
  for (const name of ["seq", "erased_by"] as const) {
    if (event[name] && written.get(name) !== String(event[name])) throw new Malformed(`its ${name} is misspelled`);
  }
  return { event, canonical: hasOnlyFields(value) && text.endsWith("\n") && isCanonical(text.slice(0, -1), value) };
}

export function isSignedBy(event: Event, key: Key): Promise<boolean> {
  return key.verify(concat(SIGNATURE_DOMAIN, lp(event.tenant), u64(event.seq), lp(unhex(event.hash))), event.sig);
}

/** The event's leaf in its tenant's log tree. */
export function logLeaf(event: Event): Hash {
  return SHA256.leaf(unhex(event.hash));
}

/** The id of the run that an event has as its target. */
export function runOf({ target_kind, target_id }: Event): number | undefined {
  return target_kind === "run" && /^[1-9]\d*$/.test(target_id) ? Number(target_id) : undefined;
}

/** Whether the ledger records such an event by itself, when nothing has happened. */
export function isIdle({ action }: Event): boolean {
  return action === "audit.checkpoint" || action === "audit.anchor" || action === "audit.heartbeat";
}
