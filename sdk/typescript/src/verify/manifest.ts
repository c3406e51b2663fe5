// A segment's manifest.

import { concat, lp } from "./bytes.js";
import { Malformed } from "./errors.js";
import { jcs, parseCanonical } from "./json.js";
import { consistencyProof } from "./merkle.js";
import { anyObject, anything, base64, exactly, hash, list, natural, oneOf, optional, seq, string } from "./shape.js";

const members = exactly({
  format: oneOf("deedlog.archive.v1"),
  origin: string,
  tenant: string,
  from_seq: seq,
  to_seq: seq,
  count: natural,
  first_hash: hash,
  last_hash: hash,
  prev_segment_last_hash: hash,
  events_sha256: hash,
  frontier: list(hash),
  cover: optional(string),
  anchors: optional(list(exactly({ checkpoint: string, type: string, evidence: anything }))),
  proofs: optional(list(consistencyProof)),
  packaged: optional(oneOf(true)),
  sig: optional(base64),
});

export interface Manifest extends ReturnType<typeof members> {
  /** The bytes that `sig` signs. */
  readonly signed: Uint8Array;
}

/** Reads the manifest of the segment whose file name has these seqs. */
export function parseManifest(bytes: Uint8Array, { from, to }: { from: number; to: number }): Manifest {
  const json = anyObject(parseCanonical(bytes, "\n"));
  const manifest = members(json);
  if (manifest.from_seq !== from || manifest.to_seq !== to) {
    throw new Malformed(`it is for events ${manifest.from_seq} to ${manifest.to_seq}, and its file name is not`);
  }
  if (manifest.cover === "" || manifest.anchors?.length === 0) throw new Malformed("its cover or anchors are empty");
  const sorted = manifest.proofs?.toSorted((a, b) => a.from - b.from || a.to - b.to);
  if (sorted?.some((proof, i) => proof !== manifest.proofs?.[i])) throw new Malformed("its proofs are not sorted");
  return { ...manifest, signed: concat(lp("deedlog.manifest.v1"), lp(jcs({ ...json, sig: undefined }))) };
}
