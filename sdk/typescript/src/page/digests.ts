// The SHA-256 of each input, for the working paper. It is taken with the check, since a file may change afterwards.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { InputError } from "../verify/errors.js";
import type { Digest, Job } from "./messages.js";

export async function digestsOf(job: Job): Promise<Digest[]> {
  const digests: Digest[] = [];
  const add = async (box: string, name: string, bytes: Blob) => {
    digests.push({ box, name, sha256: await digestOf(name, bytes) });
  };
  if (Array.isArray(job.evidence)) {
    const byPath = job.evidence.toSorted((a, b) => (a.path < b.path ? -1 : 1));
    for (const { path, bytes } of byPath) await add("Evidence", `${job.name}/${path}`, bytes);
  }
  const boxes = {
    Evidence: [job.evidence],
    "Trust file": [job.trust],
    Checkpoints: job.checkpoints,
    Proofs: job.proofs,
    Disclosure: [job.disclosure],
  };
  for (const [box, items] of Object.entries(boxes)) {
    for (const item of items) if (item instanceof File) await add(box, item.name, item);
  }
  return digests;
}

/** Says which input no longer has its earlier digest, if any. */
export async function findChange(job: Job, earlier: Digest[]): Promise<string | undefined> {
  try {
    const changed = (await digestsOf(job)).find(({ sha256 }, i) => sha256 !== earlier[i]?.sha256);
    return changed && `${changed.name} has changed; choose it again`;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

async function digestOf(name: string, bytes: Blob): Promise<string> {
  const hash = sha256.create();
  try {
    await bytes.stream().pipeTo(new WritableStream({ write: (chunk: Uint8Array) => void hash.update(chunk) }));
  } catch (cause) {
    throw new InputError(`${name} cannot be read; if it has changed or moved, choose it again`, { cause });
  }
  return bytesToHex(hash.digest());
}
