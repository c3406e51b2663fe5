// The trust file: all that the auditor takes as given.

import { hex, sha256, utf8, type Hash } from "./bytes.js";
import { parseCertificate, type Certificate } from "./certificate.js";
import { Malformed, quote } from "./errors.js";
import { jcs } from "./json.js";
import { anyKey, eventKey, type Key } from "./keys.js";
import { witnessKey, type Witness } from "./note.js";
import type { Json } from "./report.js";
import { address, base64, boolean, exactly, list, map, matching, natural, oneOf, or } from "./shape.js";

const MAX_WITNESSES = 32;

const trustFile = exactly({
  format: oneOf("deedlog.trust.v1"),
  ledger: matching("a ledger's name", /^[a-z0-9][a-z0-9._-]{0,62}$/),
  event_keys: list(exactly({ key: eventKey, last_seq: or(map(or(natural, 0)), undefined) })),
  checkpoint_keys: or(list(exactly({ key: anyKey, required: or(boolean, false) })), []),
  seal_keys: or(list(exactly({ key: anyKey })), []),
  witnesses: or(list(exactly({ key: witnessKey })), []),
  witness_quorum: or(natural, 0),
  timestamp_roots: or(list(exactly({ certificate: (value) => parseCertificate(base64(value)) })), []),
  contracts: or(list(exactly({ chain_id: natural, address })), []),
});

/** A class, so that the verdict can tell a trust file that was read from any other value. */
export class Trust {
  readonly fingerprint: Hash;
  readonly ledger: string;
  /** Oldest first. A retired key has its last seq in each tenant. */
  readonly eventKeys: readonly { readonly key: Key; readonly last_seq: ReadonlyMap<string, number> | undefined }[];
  readonly checkpointKeys: readonly Key[];
  readonly requiredKeys: readonly Key[];
  readonly sealKeys: readonly Key[];
  readonly witnesses: readonly Witness[];
  readonly quorum: number;
  readonly timestampRoots: readonly Certificate[];

  constructor(json: Json) {
    const file = trustFile(json);
    const witnesses = file.witnesses.map(({ key }) => key);
    const quorum = file.witness_quorum;
    if (file.event_keys.length === 0) throw new Malformed("it lists no event key");
    if (witnesses.length > MAX_WITNESSES) throw new Malformed("it lists over 32 witnesses");
    if (new Set(witnesses.map(({ key }) => hex(key))).size < witnesses.length) {
      throw new Malformed("two of its witnesses have one key");
    }
    if (quorum > witnesses.length || (quorum === 0 && witnesses.length > 0)) {
      throw new Malformed(`its witness quorum is ${quorum}, and it lists ${witnesses.length} witnesses`);
    }
    if (file.contracts.some((contract) => contract.chain_id === 0 || BigInt(contract.address) === 0n)) {
      throw new Malformed("a contract's chain or address is zero");
    }
    this.fingerprint = sha256(utf8(jcs(json)));
    this.ledger = file.ledger;
    this.eventKeys = file.event_keys;
    this.checkpointKeys = file.checkpoint_keys.map(({ key }) => key);
    this.requiredKeys = file.checkpoint_keys.filter(({ required }) => required).map(({ key }) => key);
    this.sealKeys = file.seal_keys.map(({ key }) => key);
    this.witnesses = witnesses;
    this.quorum = quorum;
    this.timestampRoots = file.timestamp_roots.map(({ certificate }) => certificate);
  }
}

/** What follows an origin's first slash. */
export function tenantOf(origin: string): string {
  const slash = origin.indexOf("/");
  return slash < 0 ? "" : origin.slice(slash + 1);
}

/** Says why an origin is not the tenant's. With no trust file, the ledger may have any name. */
export function originProblem(origin: string, tenant: string, trust: Trust | undefined): string | undefined {
  if (trust && !origin.startsWith(`${trust.ledger}/`)) {
    return `is from ${quote(origin)}, but the trust file is for the ledger ${quote(trust.ledger)}`;
  }
  return tenantOf(origin) === tenant ? undefined : `is from ${quote(origin)}, not from the tenant ${quote(tenant)}`;
}
