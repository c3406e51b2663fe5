// Reads a large JSON object piece by piece. It only finds where each value ends: json.ts says whether that is JSON.

import { MIB, utf8 } from "./bytes.js";
import { attempt, Malformed, quote } from "./errors.js";
import { parse } from "./json.js";
import { string } from "./shape.js";
import { FileDecoder, type Content } from "./source.js";

const NOT_SPACE = /[^ \t\r\n]/g;
const IN_STRING = /["\\]/g;
const IN_CONTAINER = /["[\]{}]/g;
const AFTER_SCALAR = /[ \t\r\n,\]}]/g;

export class JsonStream {
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #decoder = new FileDecoder();
  /** The text that has been decoded and not yet taken. */
  #text = "";
  #ended = false;
  #undecodable: Malformed | undefined;

  constructor(content: Content) {
    this.#chunks = content.chunks()[Symbol.asyncIterator]();
  }

  /** Gives the name of each member of the file's one object. The caller must take its value before the next. */
  async *members(): AsyncGenerator<string> {
    const seen = new Set<string>();
    await this.#expect("{");
    for (let more = !(await this.#take("}")); more; more = await this.#separator("}")) {
      const name = string(parse(await this.value()));
      if (seen.has(name)) throw new Malformed(`it has the key ${quote(name)} twice`);
      if (seen.add(name).size > 100) throw new Malformed("it has unknown members");
      yield name;
    }
    if ((await this.peek()) !== undefined) throw new Malformed("more follows the end of the JSON object");
  }

  /** Takes the colon after a member's name. */
  async colon(): Promise<void> {
    await this.#expect(":");
  }

  /** Gives the text of each item of the list that comes next. */
  async *items(): AsyncGenerator<string> {
    await this.#expect("[");
    for (let more = !(await this.#take("]")); more; more = await this.#separator("]")) yield await this.value();
  }

  /** Takes the text of the next value, which may have 1 MiB. */
  async value(): Promise<string> {
    await this.peek();
    let end = valueEnd(this.#text);
    while (end === undefined && this.#text.length <= MIB) {
      if (!(await this.#fill())) throw new Malformed("it ends too early");
      end = valueEnd(this.#text);
    }
    const value = this.#text.slice(0, end);
    // A UTF-16 unit has at most three bytes.
    if (value.length > MIB / 3 && utf8(value).length > MIB) throw new Malformed("a member or a step has over 1 MiB");
    this.#text = this.#text.slice(end);
    return value;
  }

  /** Skips white space, and returns the next character. */
  async peek(): Promise<string | undefined> {
    do {
      this.#text = this.#text.slice(search(NOT_SPACE, this.#text, 0) ?? this.#text.length);
    } while (this.#text === "" && (await this.#fill()));
    return this.#text[0];
  }

  async #take(token: string): Promise<boolean> {
    if ((await this.peek()) !== token) return false;
    this.#text = this.#text.slice(1);
    return true;
  }

  async #expect(token: string): Promise<void> {
    if (!(await this.#take(token))) throw new Malformed(`it is not JSON of its format: a ${quote(token)} is missing`);
  }

  async #separator(closing: string): Promise<boolean> {
    if (await this.#take(",")) return true;
    await this.#expect(closing);
    return false;
  }

  async #fill(): Promise<boolean> {
    if (this.#undecodable) throw this.#undecodable;
    if (this.#ended) return false;
    const next = await this.#chunks.next();
    this.#ended = next.done === true;
    const chunk = next.done ? new Uint8Array() : next.value;
    const text = attempt(() => this.#decoder.decode(chunk, !next.done));
    if (text instanceof Malformed) this.#undecodable = text;
    // What comes before invalid UTF-8 still tells the file's kind.
    this.#text += text instanceof Malformed ? new TextDecoder().decode(chunk).replace(/\ufffd.*/s, "") : text;
    return true;
  }
}

function search(pattern: RegExp, text: string, from: number): number | undefined {
  pattern.lastIndex = from;
  return pattern.test(text) ? pattern.lastIndex - 1 : undefined;
}

/** The length of the value that the text starts with, or undefined if the text ends first. */
function valueEnd(text: string): number | undefined {
  if (!/^["[{]/.test(text)) return search(AFTER_SCALAR, text, 0);
  let depth = 0;
  let inString = false;
  for (
    let at: number | undefined = 0;
    at !== undefined;
    at = search(inString ? IN_STRING : IN_CONTAINER, text, at + 1)
  ) {
    const next = text[at];
    if (next === "\\") at++;
    else if (next === '"') inString = !inString;
    else depth += next === "[" || next === "{" ? 1 : -1;
    if (depth === 0 && !inString) return at + 1;
  }
  return undefined;
}
