// Finds the archive among the files of a folder or a zip.

import { byBytes, utf8 } from "./bytes.js";
import { InputError, quote } from "./errors.js";
import type { Content, Entry } from "./source.js";

export interface Segment {
  readonly from: number;
  readonly to: number;
  /** The path of both files, without their endings. */
  readonly stem: string;
  events?: Content;
  manifest?: Content;
}

export interface TenantFolder {
  readonly tenant: string;
  readonly segments: readonly Segment[];
  /** Files that look like a segment's, and are not named like one. */
  readonly misnamed: readonly string[];
}

export interface Layout {
  /** The folder that holds the tenants' folders, with its closing slash. It is empty at the top. */
  readonly parent: string;
  readonly tenants: readonly TenantFolder[];
  /** All other files, and the folders that are not read, whose paths end in a slash. */
  readonly others: readonly Entry[];
  /** The folders that are read. */
  readonly folders: ReadonlySet<string>;
}

/** A tenant's folder, its parent, and up to three around that, of which the evidence itself is one. */
const MAX_DEPTH = 4;
const SEGMENT_FILE = /^seg-(\d{12,16})-(\d{12,16})\.(jsonl|manifest\.json)$/;

/** Whether the verifier looks into a folder, given the names that lead to it. */
export function isRead(folders: readonly string[]): boolean {
  return folders.length <= MAX_DEPTH && !folders.some((name) => name.startsWith("."));
}

export const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);
export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export function findArchive(entries: readonly Entry[]): Layout {
  const { files, folders } = visible(entries);
  const byFolder = new Map<string, Map<string, Segment>>();
  const others: Entry[] = [];
  for (const entry of files) {
    const { path, content } = entry;
    const name = segmentName(nameOf(path));
    if (!name) {
      others.push(entry);
      continue;
    }
    if (!content) throw new InputError(`${quote(path)} is not a regular file; check a copy that has the file itself`);
    const stem = path.slice(0, -name.ending.length - 1);
    const segments = byFolder.get(folderOf(path)) ?? new Map<string, Segment>();
    const segment = segments.get(stem) ?? { from: name.from, to: name.to, stem };
    segment[name.ending === "jsonl" ? "events" : "manifest"] = content;
    byFolder.set(folderOf(path), segments.set(stem, segment));
  }

  const parent = commonParent([...byFolder.keys()]);
  const misnamed = new Map<string, string[]>([...byFolder.keys()].map((folder) => [folder, []]));
  for (const { path } of others) {
    if (/^[^.].*\.(jsonl|manifest\.json)$/is.test(nameOf(path))) misnamed.get(folderOf(path))?.push(path);
  }
  const tenants = [...byFolder].map(([folder, segments]) => ({
    tenant: folder.slice(parent.length, -1),
    segments: [...segments.values()].sort((a, b) => a.from - b.from || a.to - b.to),
    misnamed: misnamed.get(folder) ?? [],
  }));
  return { parent, tenants, others, folders };
}

/** Lists the files in the order of a walk by name, with each folder that is not read in place of its files. */
function visible(entries: readonly Entry[]): { files: Entry[]; folders: Set<string> } {
  const files = new Map<string, Entry>();
  const folders = new Set<string>();
  for (const entry of entries) {
    const names = entry.path.split("/").slice(0, -1);
    const leading = names.slice(0, MAX_DEPTH + 1).map((_, i) => names.slice(0, i + 1));
    const unread = leading.find((folder) => !isRead(folder));
    for (const folder of leading.filter(isRead)) folders.add(`${folder.join("/")}/`);
    if (unread) {
      const path = `${unread.join("/")}/`;
      files.set(path, { path, content: undefined });
    } else if (files.has(entry.path)) {
      throw new InputError(`two files are named ${quote(entry.path)}; check one folder at a time`);
    } else if (!entry.path.endsWith("/")) {
      files.set(entry.path, entry);
    }
  }
  const odd = [...folders].find((folder) => !folder.isWellFormed());
  if (odd) throw new InputError(`the name of the folder ${quote(odd)} is not UTF-8; rename it`);
  const keyed = [...files.values()].map((entry) => ({ entry, key: sortKey(entry.path) }));
  return { files: keyed.sort((a, b) => byBytes(a.key, b.key)).map(({ entry }) => entry), folders };
}

/** One character for each byte of the path on disk, and the lowest for a slash. */
function sortKey(path: string): string {
  const bytesOf = (char: string) => (char.isWellFormed() ? utf8(char) : [char.charCodeAt(0) & 0xff]);
  return path.replace(/\P{ASCII}/gu, (char) => String.fromCharCode(...bytesOf(char))).replaceAll("/", "\0");
}

function segmentName(name: string): { from: number; to: number; ending: string } | undefined {
  const [, first, last, ending] = SEGMENT_FILE.exec(name) ?? [];
  const [from, to] = [Number(first), Number(last)];
  const padded = (seq: number) => String(seq).padStart(12, "0");
  const named = ending !== undefined && padded(from) === first && padded(to) === last;
  return named && from >= 1 && from <= to && to <= 2 ** 53 ? { from, to, ending } : undefined;
}

function commonParent(tenantFolders: readonly string[]): string {
  if (tenantFolders.includes("")) {
    throw new InputError("segment files lie at the top, as in a tenant's folder; give the folder that holds that one");
  }
  const [first = "", second] = new Set(tenantFolders.map((folder) => folderOf(folder.slice(0, -1))));
  if (second === undefined) return first;
  throw new InputError(
    `there is an archive in both ${quote(`./${first}`)} and ${quote(`./${second}`)}; check one at a time`,
  );
}
