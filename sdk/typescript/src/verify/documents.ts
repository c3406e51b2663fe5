// A package's checks 5 and 6: its documents are those that were sealed, they name its archive, and there are no others.

import { sha256 } from "@noble/hashes/sha2.js";
import { concat, equalBytes, fromUtf8, hex, MIB, utf8 } from "./bytes.js";
import { asMalformed, attempt, Malformed, quote } from "./errors.js";
import type { Findings } from "./findings.js";
import { parse } from "./json.js";
import { folderOf, nameOf, type Layout } from "./layout.js";
import { MAX_OSCAL, PACKAGE_MANIFEST, type Package } from "./package.js";
import type { Tail } from "./segments.js";
import { having, list, map, or, string } from "./shape.js";
import type { Content, Entry } from "./source.js";

type Properties = readonly (readonly [name: string, value: string])[];

const REPORT = "report.html";
const REPORT_HEAD = 1024;
const LITTER = /^(\._|~\$|\.~lock\.|(\.DS_Store|Thumbs\.db|desktop\.ini)$)/;

export async function checkDocuments(
  sealed: Package,
  layout: Layout,
  manifest: Tail["manifest"],
  tenant: string,
  findings: Findings,
): Promise<void> {
  const properties: Properties | undefined = manifest && [
    ["manifest-sha256", manifest.sha256],
    ["ledger-seq", String(manifest.to_seq)],
    ["ledger-hash", manifest.last_hash],
    ["integrity", "verified"],
  ];
  for (const file of sealed.files) {
    const path = folderOf(sealed.path) + file.name;
    const flag = findings.other(tenant, 0, path);
    const namesArchive = file.name === REPORT ? reportNames : file.name.startsWith("oscal/") ? oscalNames : undefined;
    const keep = namesArchive === oscalNames ? MAX_OSCAL : REPORT_HEAD;
    const content = layout.others.find((other) => other.path === path)?.content;
    const head = await readSealed(content, file, keep).catch(asMalformed);
    if (head instanceof Malformed) {
      flag("package-file-mismatch", head.message);
    } else if (properties && namesArchive && !namesArchive(head, properties)) {
      flag("package-mismatch", "it does not name this archive as verified");
    }
  }
  const unlisted = layout.others.find((other) => !sealed.paths.has(other.path) && !isLitter(other));
  if (unlisted)
    findings.other(tenant, 0, sealed.path)("package-file-unlisted", `it does not list ${quote(unlisted.path)}`);
}

/** Hashes a file and returns at least its first `keep` bytes, so that what is judged is what was hashed. */
async function readSealed(content: Content | undefined, listed: Package["files"][number], keep: number) {
  if (!content) throw new Malformed("it is missing, or is not a regular file");
  if (content.size !== listed.size) throw new Malformed("its size is not the one that was sealed");
  const digest = sha256.create();
  const head = [];
  for await (const chunk of content.chunks()) {
    digest.update(chunk);
    if (keep > 0) head.push(chunk);
    keep -= chunk.length;
  }
  if (hex(digest.digest()) !== listed.sha256) throw new Malformed("its SHA-256 is not the one that was sealed");
  return concat(...head);
}

function reportNames(html: Uint8Array, properties: Properties): boolean {
  const tags = properties.map(([name, value]) => `<meta name="deedlog-${name}" content="${value}">\n`);
  const start = utf8(`<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n${tags.join("")}`);
  return equalBytes(html.subarray(0, start.length), start);
}

const text = or(string, "");
const oscalFile = map(having({ metadata: having({ props: list(having({ ns: text, name: text, value: text })) }) }));

function oscalNames(json: Uint8Array, properties: Properties): boolean {
  const models = attempt(() => oscalFile(parse(fromUtf8(json), { anyNumbers: true })));
  const [model, another] = models instanceof Malformed ? [] : models.values();
  if (!model || another) return false;
  return properties.every(([name, value]) => {
    const [only, again] = model.metadata.props.filter(
      (prop) => prop.ns === "urn:deedlog:oscal:v1" && prop.name === name,
    );
    return only?.value === value && !again;
  });
}

/** Whether it is what a file manager or an office program leaves behind. */
function isLitter({ path, content }: Entry): boolean {
  return content !== undefined && content.size <= MIB && LITTER.test(nameOf(path));
}

/** Of what lies beside the archive: the first package manifest, the first part of a package, and the first of all. */
type Stray = Record<"manifest" | "part" | "other", string | undefined>;

export function findStray(layout: Layout): Stray {
  const paths = layout.others.filter((other) => !isLitter(other)).map(({ path }) => path);
  return {
    manifest: paths.find((path) => nameOf(path) === PACKAGE_MANIFEST),
    part: paths.find(
      (path) => [PACKAGE_MANIFEST, REPORT].includes(nameOf(path)) || /(^|\/)oscal\/$/.test(folderOf(path)),
    ),
    other: paths[0],
  };
}

/** In evidence that is no package, documents must not pass for sealed ones. */
export function checkStrayDocuments(stray: Stray, packaged: boolean, tenant: string, findings: Findings): void {
  const { other } = stray;
  const part = packaged ? stray.part : stray.manifest;
  if (part !== undefined) {
    const detail = `this is part of a package, whose archive must be the folder "archive" beside ${PACKAGE_MANIFEST}`;
    findings.other(tenant, 0, part)("bad-package", detail);
  } else if (packaged && other !== undefined) {
    findings.other(tenant, 0, other)("package-file-unlisted", "the archive is of a package, whose manifest is missing");
  }
}
