// Decodes disclosed content for a reader. Whoever made the content may want to mislead that reader, so nothing is
// dropped, and JSON that could be read in two ways is left as it was written.

import { utf8 } from "../verify/bytes.js";
import { attempt, Malformed } from "../verify/errors.js";
import { parse } from "../verify/json.js";

/** How content is shown. Each follows the content's size in a sentence. */
const AS_WRITTEN = "";
const AS_STRING = ", a JSON string shown as its text";
const AS_MEMBERS = ", JSON shown value by value";
const AS_BYTES = ", not all of them text";

/** A piece of content: all of it, or one value of its JSON. Its texts are hostile until they are marked. */
export interface Field {
  /** As jq writes it, such as `.edits[0].text`. Empty for the whole. */
  readonly path: string;
  readonly text: string;
  /** Set for a number, true, false, null, and an empty string, object or array. `text` is then its JSON. */
  readonly literal: boolean;
}

// JSON past these is shown as it was written, since every value repeats its path.
const MAX_FIELDS = 100_000;
const MAX_PATH_BYTES = 500;

export function decode(role: string, bytes: Uint8Array): { form: string; fields: Field[] } {
  const whole = (text: string) => [{ path: "", text, literal: false }];
  const text = asUtf8(bytes);
  if (text === undefined) return { form: AS_BYTES, fields: whole(withStrayBytes(bytes)) };
  // A command is a shell's text, even if it is in quotes. Valid JSON repeats no name, and has no lone surrogate.
  const isJson = role !== "command" && !(attempt(() => parse(text, { anyNumbers: true })) instanceof Malformed);
  const walker = new Walker(text);
  const first = isJson && walker.value("") ? walker.fields[0] : undefined;
  if (first?.path) return { form: AS_MEMBERS, fields: walker.fields };
  if (first && !first.literal) return { form: AS_STRING, fields: walker.fields };
  return { form: AS_WRITTEN, fields: whole(text) };
}

function asUtf8(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Decodes what is UTF-8, and writes any other byte as U+DC00 plus the byte, which no text can hold. */
function withStrayBytes(bytes: Uint8Array): string {
  const units = new Uint16Array(bytes.length);
  let length = 0;
  for (let at = 0; at < bytes.length;) {
    const [point, size] = characterAt(bytes, at) ?? [0xdc00 + (bytes[at] ?? 0), 1];
    const character = String.fromCodePoint(point);
    for (let i = 0; i < character.length; i++) units[length++] = character.charCodeAt(i);
    at += size;
  }
  const pieces = [];
  for (let at = 0; at < length; at += 4096) {
    pieces.push(String.fromCharCode(...units.subarray(at, Math.min(at + 4096, length))));
  }
  return pieces.join("");
}

function characterAt(bytes: Uint8Array, at: number): [point: number, size: number] | undefined {
  const lead = bytes[at] ?? 0;
  if (lead < 0x80) return [lead, 1];
  const size = Math.clz32(~lead << 24);
  if (size < 2 || size > 4) return undefined;
  let point = lead & (0x7f >> size);
  for (let i = 1; i < size; i++) {
    const next = bytes[at + i] ?? 0;
    if (next >> 6 !== 2) return undefined;
    point = (point << 6) | (next & 0x3f);
  }
  const isShortest = point >= ([0x80, 0x800, 0x10000][size - 2] ?? 0);
  const isSurrogate = point >= 0xd800 && point <= 0xdfff;
  return isShortest && !isSurrogate && point <= 0x10ffff ? [point, size] : undefined;
}

/** Lists the values of valid JSON from its text, since a parsed value forgets their order and how numbers were spelled. */
class Walker {
  readonly fields: Field[] = [];
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** Returns false once a limit is passed. */
  value(path: string): boolean {
    if (utf8(path).length > MAX_PATH_BYTES || this.fields.length === MAX_FIELDS) return false;
    const first = this.#peek();
    if (first === "{" || first === "[") return this.#container(path, first === "{" ? "{}" : "[]");
    const text = first === '"' ? this.#string() : this.#take(/[^\s,\]}]+/y);
    this.fields.push({ path, text: text || '""', literal: first !== '"' || text === "" });
    return true;
  }

  #container(path: string, brackets: string): boolean {
    this.#at++;
    let count = 0;
    for (; this.#peek() !== brackets[1]; count++) {
      const step = brackets === "{}" ? memberStep(this.#string()) : `[${count}]`;
      if (!this.value(path === "" && step.startsWith("[") ? `.${step}` : path + step)) return false;
    }
    this.#at++;
    if (count === 0) this.fields.push({ path, text: brackets, literal: true });
    return true;
  }

  /** Goes to the next value, name or closing bracket. */
  #peek(): string {
    this.#take(/[\s,:]*/y);
    return this.#text.charAt(this.#at);
  }

  #string(): string {
    const start = this.#at++;
    while (this.#text[this.#at] !== '"') this.#at += this.#text[this.#at] === "\\" ? 2 : 1;
    return JSON.parse(this.#text.slice(start, ++this.#at)) as string;
  }

  #take(pattern: RegExp): string {
    pattern.lastIndex = this.#at;
    const [taken = ""] = pattern.exec(this.#text) ?? [];
    this.#at += taken.length;
    return taken;
  }
}

/** Quotes a name that could pass for a path, or for words of ours. */
function memberStep(name: string): string {
  return /^\w+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
}
