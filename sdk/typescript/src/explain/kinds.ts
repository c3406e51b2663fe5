// Tells from a file's start what it is meant to be, so that a file in the wrong place can be named. It judges nothing:
// a file of the right kind may be false or damaged.

/** Where a file can be given: a box of the page, or an argument of the program. */
export type Input = "evidence" | "trust" | "checkpoints" | "proofs" | "disclosure";

export interface Kind {
  /** Words that follow "is". */
  readonly name: string;
  /** Where it can go, the usual place first. */
  readonly inputs: readonly Input[];
  /** For a kind that can go nowhere, what to do, if there is something. */
  readonly remedy?: string;
}

export const FOLDER: Kind = { name: "a folder", inputs: ["evidence"] };
const ZIP: Kind = { name: "a zip file", inputs: ["evidence"] };
const CAPSULE: Kind = { name: "a capsule", inputs: ["evidence"] };
const INCLUSION: Kind = { name: "an inclusion proof", inputs: ["evidence"] };
const CONSISTENCY: Kind = { name: "a consistency proof", inputs: ["proofs", "evidence"] };
const TRUST: Kind = { name: "a trust file", inputs: ["trust"] };
const CHECKPOINT: Kind = { name: "a checkpoint", inputs: ["checkpoints"] };
const DISCLOSURE: Kind = { name: "a disclosure", inputs: ["disclosure"] };
const PART: Kind = {
  name: "one file out of an archive or a package",
  inputs: [],
  remedy: "give the whole folder or zip file as the evidence",
};
const VERDICT: Kind = { name: "a verifier's report", inputs: [] };
const WEB_PAGE: Kind = { name: "a web page, such as a report", inputs: [] };
const TABLE: Kind = { name: "a table, such as a report's CSV", inputs: [] };
const DOCUMENT: Kind = { name: "a PDF or an office document", inputs: [] };
const ENCRYPTED: Kind = { name: "an encrypted file", inputs: [], remedy: "decrypt it first" };
const PICTURE: Kind = { name: "a picture", inputs: [] };
const OTHER_ARCHIVE: Kind = { name: "packed, but not as a zip file", inputs: [], remedy: "unpack it first" };

/** How much of a file {@link kindOf} needs. */
export const HEAD_SIZE = 2 ** 16;

/** The first member that only one kind has, by its JSON pointer. So their order and the layout do not matter. */
const BY_MEMBER = new Map([
  ["/envelope", CAPSULE],
  ["/steps/0/leaf", CAPSULE],
  ["/erasure", INCLUSION],
  ["/hashes", CONSISTENCY],
  ["/event_keys", TRUST],
  ["/checkpoint_keys", TRUST],
  ["/steps/0/content", DISCLOSURE],
  ["/events_sha256", PART],
  ["/actor_kind", PART],
  ["/manifests_sha256", PART],
  ["/verdict", VERDICT],
  ["/claims", VERDICT],
]);

const BY_FORMAT = new Map([
  ["deedlog.capsule", CAPSULE],
  ["deedlog.inclusion", INCLUSION],
  ["deedlog.trust", TRUST],
  ["deedlog.disclosure", DISCLOSURE],
  ["deedlog.archive", PART],
  ["deedlog.package", PART],
]);

/** The kind of the file that starts with these bytes, if it is a known one. */
export function kindOf(head: Uint8Array): Kind | undefined {
  const start = String.fromCharCode(...head.subarray(0, 64));
  const has = (...marks: string[]) => marks.some((mark) => start.startsWith(mark));
  const firstName = 30; // where a zip file names its first entry
  if (has("PK\x03\x04") && start.startsWith("[Content_Types].xml", firstName)) return DOCUMENT;
  if (has("PK\x03\x04", "PK\x05\x06")) return ZIP;
  if (has("%PDF-", "{\\rtf")) return DOCUMENT;
  if (has("age-encryption.org/", "-----BEGIN AGE ENCRYPTED FILE")) return ENCRYPTED;
  if (has("\x89PNG", "\xff\xd8\xff")) return PICTURE;
  if (has("\x1f\x8b", "7z\xbc\xaf", "Rar!\x1a")) return OTHER_ARCHIVE;
  const utf16 = has("\xff\xfe") ? "utf-16le" : has("\xfe\xff") ? "utf-16be" : undefined;
  return kindOfText(new TextDecoder(utf16).decode(head).trim());
}

function kindOfText(text: string): Kind | undefined {
  if (/^[^\n]+\n[ \t]*\d+[ \t\r]*\n[ \t]*[A-Za-z\d+/]{43}=/.test(text)) return CHECKPOINT;
  if (text.startsWith("{")) return kindOfJson(text);
  if (/^<(!doctype html|html)/i.test(text)) return WEB_PAGE;
  if (/^"?\w+"?([,;\t]"?\w+"?){2,}\r?(\n|$)/.test(text)) return TABLE;
  return undefined;
}

/** The text may stop anywhere, so it is scanned and not parsed. */
function kindOfJson(text: string): Kind | undefined {
  // The name or the index that is being read in each object or array that is open.
  const path: (string | number)[] = [];
  for (const [token, string = "", colon] of text.matchAll(/"((?:[^"\\]|\\.)*)"?(\s*:)?|[{}[\],]/gs)) {
    const last = path.length - 1;
    const here = path[last];
    if (token === "{" || token === "[") path.push(token === "{" ? "" : 0);
    else if (token === "}" || token === "]") path.pop();
    else if (token === "," && typeof here === "number") path[last] = here + 1;
    else if (colon) path[last] = string;
    if (path.length === 0) return undefined;

    const pointer = path.length <= 3 ? `/${path.join("/")}` : "";
    const kind = pointer === "/format" ? BY_FORMAT.get(string.split(".v")[0] ?? "") : BY_MEMBER.get(pointer);
    if (kind) return kind;
  }
  return undefined;
}
