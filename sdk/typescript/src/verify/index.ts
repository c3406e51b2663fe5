/**
 * Verifies deedlog evidence offline, in Node or in a browser: an archive or a package, as a folder or a zip file, a
 * capsule, or a proof.
 *
 * ```ts
 * const report = await verify(zipFile, { trust, checkpoints: [checkpoint], period: "2026-Q2" });
 * if (report.verdict === "verified" && report.claims.completeness === "proven") accept();
 * ```
 *
 * It is written from docs/spec/format.md and docs/spec/verification.md, and shares no code with the Go verifier.
 * To read it, start at archive.ts, which runs that page's checks in order, or at file.ts for capsules and proofs.
 * The checks only ever add findings, and outcome.ts gives the verdict "verified" if there is a trust file and no
 * finding.
 *
 * @module
 */

import { checkArchive } from "./archive.js";
import { InputError } from "./errors.js";
import { checkFile, notEvidence } from "./file.js";
import { Findings } from "./findings.js";
import { checkOptions, readInputs, readTrustFile, type Inputs, type Options } from "./inputs.js";
import { conclude, type Outcome } from "./outcome.js";
import type { Report } from "./report.js";
import { isBytes, isFolderFile, Reader, startsAsJson, type Bytes, type FolderFile } from "./source.js";
import { Unzipper } from "./unzip.js";
import { readZip } from "./zip.js";

export { InputError };
export type * from "./report.js";
export type { Bytes, FolderFile, Options };

/** One file, or the files of a folder. */
export type Evidence = Bytes | readonly FolderFile[];

/** Checks evidence. Damaged or false evidence gives a report too: it rejects with InputError only if there is none. */
export async function verify(evidence: Evidence, options: Options = {}): Promise<Report> {
  const given = checkOptions(options);
  const inputs = readInputs(given);
  if (!isEvidence(evidence)) {
    throw new InputError("the evidence must be a Blob, or an array of { path, bytes } with a Blob for each file");
  }
  const findings = new Findings();
  const total = isBytes(evidence) ? evidence.size : evidence.reduce((sum, { bytes }) => sum + (bytes?.size ?? 0), 0);
  const reader = new Reader(total, given.onProgress?.bind(options), given.signal);
  const outcome = await (isBytes(evidence)
    ? checkOneFile(evidence, given.name ?? "the evidence", reader, inputs, findings)
    : checkArchive(
        evidence.map(({ path, bytes }) => ({ path, content: bytes && reader.content(bytes, path) })),
        inputs,
        findings,
      ));
  reader.finish();
  return conclude(outcome, inputs, findings);
}

function isEvidence(value: unknown): boolean {
  return Array.isArray(value) ? Array.from(value).every(isFolderFile) : isBytes(value);
}

async function checkOneFile(
  bytes: Bytes,
  name: string,
  reader: Reader,
  inputs: Inputs,
  findings: Findings,
): Promise<Outcome> {
  const head = await reader.read(bytes, name, 0, Math.min(4, bytes.size));
  if (startsAsJson(head)) return checkFile(reader.content(bytes, name), name, reader, inputs, findings);
  const listed = await readZip(bytes, name, reader);
  if (!listed) throw notEvidence(name);
  const zip = new Unzipper(bytes, name, listed, reader);
  const outcome = await checkArchive(zip.entries, inputs, findings);
  await zip.checkUnread();
  return outcome;
}

/** The fingerprint to confirm with the operator, in hex. It throws InputError if the bytes are no trust file. */
export function trustFingerprint(trust: Uint8Array): string {
  return readTrustFile(trust).fingerprint;
}
