// A package's manifest.

import { byBytes, lp, MIB, sha256, type Hash } from "./bytes.js";
import { asMalformed, Malformed, quote } from "./errors.js";
import { eventObject } from "./event.js";
import { jcs, parseCanonical } from "./json.js";
import { folderOf, nameOf, type Layout } from "./layout.js";
import type { PackageSummary } from "./report.js";
import { anyObject, boolean, exactly, hash, index, list, oneOf, string, type Shape } from "./shape.js";
import { readWhole } from "./source.js";
import { parsePeriod, type Period } from "./time.js";

export const PACKAGE_MANIFEST = "deedlog-package.json";
export const MAX_OSCAL = 16 * MIB;
const MAX_FILES = 64;

const twoDates: Shape<Period> = (value) => {
  const period = parsePeriod(string(value));
  if (!period || period.text !== value) throw new Malformed("it is not two dates");
  return period;
};

const fileName: Shape<string> = (value) => {
  const name = string(value);
  const [first = "", second, third] = name.split("/");
  const reserved = first === "" || first.startsWith(".") || first === "archive" || first === PACKAGE_MANIFEST;
  if (reserved || second === "" || second === "." || second === ".." || third !== undefined) {
    throw new Malformed(`a package cannot hold a file named ${quote(name)}`);
  }
  return name;
};

const members = exactly({
  format: oneOf("deedlog.package.v1"),
  origin: string,
  framework: string,
  period: twoDates,
  interim: boolean,
  manifests_sha256: hash,
  files: list(exactly({ name: fileName, size: index, sha256: hash })),
  seal: exactly({ event: eventObject, proof: list(hash), checkpoint: string, consistency: list(hash) }),
});

export interface Package extends ReturnType<typeof members> {
  /** The manifest's path in the evidence. */
  readonly path: string;
  /** Its own path, and those of the files that it lists. */
  readonly paths: ReadonlySet<string>;
  /** What the seal's event must have as its `payload_hash`. */
  readonly payloadHash: Hash;
  readonly summary: PackageSummary;
}

/** Reads the package's manifest, if the evidence is a package. */
export async function findPackage(
  layout: Layout,
): Promise<{ path: string; manifest: Package | Malformed } | undefined> {
  const archive = layout.parent.slice(0, -1);
  const path = folderOf(archive) + PACKAGE_MANIFEST;
  const entry = layout.others.find((other) => other.path === path);
  if (nameOf(archive) !== "archive" || !(entry || layout.folders.has(`${path}/`))) return undefined;
  try {
    if (!entry?.content) throw new Malformed("it is not a regular file");
    return { path, manifest: parsePackage(await readWhole(entry.content, MIB), path) };
  } catch (error) {
    return { path, manifest: asMalformed(error) };
  }
}

function parsePackage(bytes: Uint8Array, path: string): Package {
  const json = anyObject(parseCanonical(bytes, "\n"));
  const manifest = members(json);
  const { period, interim, framework, files, seal } = manifest;
  const names = files.map(({ name }) => name);
  if (names.length > MAX_FILES) throw new Malformed("it lists over 64 files");
  if (names.some((name, i) => byBytes(names[i - 1] ?? "", name) >= 0)) throw new Malformed("its files are not sorted");
  if (files.some(({ name, size }) => name.startsWith("oscal/") && size > MAX_OSCAL)) {
    throw new Malformed("a file in oscal/ has over 16 MiB");
  }
  return {
    ...manifest,
    path,
    paths: new Set([path, ...names.map((name) => folderOf(path) + name)]),
    payloadHash: sha256(lp("deedlog.package.v1"), lp(jcs({ ...json, seal: undefined }))),
    summary: {
      period: period.text,
      interim,
      framework,
      seq: seal.event.seq,
      sealed_at: seal.event.occurred_at,
      files: names,
    },
  };
}
