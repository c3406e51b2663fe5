// Strict JSON, and its canonical form (RFC 8785).
//
// JSON.parse will not do: it takes the last of two equal keys, accepts lone surrogates, and forgets how a number was
// spelled. Neither direction recurses, since evidence may nest deeper than the stack allows.

import { fromUtf8, utf8 } from "./bytes.js";
import { attempt, Malformed, quote } from "./errors.js";
import type { Json, JsonObject } from "./report.js";

const MAX_DEPTH = 10_000;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
// eslint-disable-next-line no-control-regex -- JSON forbids raw control characters in a string.
const PLAIN = /[^"\\\x00-\x1f]*/y;
const LITERALS = [null, true, false];

interface ParseOptions {
  /** Accepts numbers that are not spelled as JCS prints them. */
  anyNumbers?: boolean;
  /** Gets the text of each member of the outermost object, as it was written. */
  written?: Map<string, string>;
}

/** An array or an object whose end is still to come, with the name and the offset of the member being read. */
interface Open {
  value: Json[] | JsonObject;
  name: string;
  start: number;
}

/** Parses one JSON value. Its objects have no prototype, so `__proto__` and `constructor` are names like any other. */
export function parse(text: string, options: ParseOptions = {}): Json {
  const tokens = new Tokens(text, options.anyNumbers ?? false);
  const stack: Open[] = [];
  for (;;) {
    let value: Json;
    const first = tokens.peek();
    if (first === "[" || first === "{") {
      if (stack.length === MAX_DEPTH) throw new Malformed("it is nested over 10,000 levels deep");
      tokens.expect(first);
      value = first === "[" ? [] : (Object.create(null) as JsonObject);
      if (!tokens.take(first === "[" ? "]" : "}")) {
        stack.push(tokens.beginMember({ value, name: "", start: 0 }));
        continue;
      }
    } else {
      value = tokens.scalar();
    }

    // The value is whole. It completes each container that ends right after it.
    for (let open = stack.at(-1); ; open = stack.at(-1)) {
      if (!open) {
        tokens.expect(undefined);
        return value;
      }
      if (Array.isArray(open.value)) {
        open.value.push(value);
      } else {
        open.value[open.name] = value;
        if (stack.length === 1) options.written?.set(open.name, text.slice(open.start, tokens.at));
      }
      if (tokens.take(",")) {
        tokens.beginMember(open);
        break;
      }
      tokens.expect(Array.isArray(open.value) ? "]" : "}");
      value = open.value;
      stack.pop();
    }
  }
}

class Tokens {
  at = 0;
  readonly #text: string;
  readonly #anyNumbers: boolean;

  constructor(text: string, anyNumbers: boolean) {
    this.#text = text;
    this.#anyNumbers = anyNumbers;
  }

  /** Skips white space, and returns the next character. */
  peek(): string | undefined {
    let next = this.#text[this.at];
    while (next === " " || next === "\n" || next === "\r" || next === "\t") next = this.#text[++this.at];
    return next;
  }

  take(token: string | undefined): boolean {
    if (this.peek() !== token) return false;
    this.at++;
    return true;
  }

  expect(token: string | undefined): void {
    if (!this.take(token)) throw this.#unexpected();
  }

  beginMember(open: Open): Open {
    if (Array.isArray(open.value)) return open;
    open.name = this.#string();
    if (open.name in open.value) throw new Malformed(`it has the key ${quote(open.name)} twice`);
    this.expect(":");
    this.peek();
    open.start = this.at;
    return open;
  }

  scalar(): Json {
    if (this.peek() === '"') return this.#string();
    const literal = LITERALS.find((value) => this.#text.startsWith(String(value), this.at));
    if (literal !== undefined) {
      this.at += String(literal).length;
      return literal;
    }
    NUMBER.lastIndex = this.at;
    const spelling = NUMBER.exec(this.#text)?.[0];
    if (spelling === undefined) throw this.#unexpected();
    this.at += spelling.length;
    const value = Number(spelling);
    if (this.#anyNumbers || String(value) === spelling) return value;
    throw new Malformed(`the number ${quote(spelling)} is not spelled as JCS prints it`);
  }

  #string(): string {
    this.expect('"');
    const start = this.at;
    let escaped = false;
    for (;;) {
      PLAIN.lastIndex = this.at;
      if (PLAIN.test(this.#text)) this.at = PLAIN.lastIndex;
      if (this.#text[this.at] !== "\\") break;
      this.at += 2;
      escaped = true;
    }
    if (this.#text[this.at] !== '"') throw this.#unexpected();
    const body = this.#text.slice(start, this.at++);
    const value = escaped ? unescape(body) : body;
    if (!value.isWellFormed()) throw new Malformed("a string has a lone surrogate");
    return value;
  }

  #unexpected(): Malformed {
    const problem = this.at < this.#text.length ? `is not JSON at character ${this.at + 1}` : "ends too early";
    return new Malformed(`it ${problem}`);
  }
}

function unescape(body: string): string {
  try {
    return JSON.parse(`"${body}"`) as string;
  } catch {
    throw new Malformed("a string has an escape that JSON lacks");
  }
}

/** The JCS of a value. Members that are undefined are left out. */
export function jcs(root: Json): string {
  let out = "";
  // What is still to be written, last first: text as a string, and a value in an array of one.
  const todo: (string | [Json])[] = [[root]];
  for (let next = todo.pop(); next !== undefined; next = todo.pop()) {
    if (typeof next === "string") {
      out += next;
      continue;
    }
    const [value] = next;
    if (Array.isArray(value)) {
      out += "[";
      todo.push("]");
      for (let i = value.length - 1; i >= 0; i--) todo.push([value[i] ?? null], i > 0 ? "," : "");
    } else if (isObject(value)) {
      // The default order of sort is by UTF-16 units, as JCS has it.
      const names = Object.keys(value).filter((name) => value[name] !== undefined);
      names.sort();
      out += "{";
      todo.push("}");
      for (let name = names.pop(); name !== undefined; name = names.pop()) {
        todo.push([value[name] ?? null], `${names.length > 0 ? "," : ""}${JSON.stringify(name)}:`);
      }
    } else if (typeof value === "number" && !Number.isFinite(value)) {
      throw new Malformed("a number is out of the range of a double");
    } else {
      out += JSON.stringify(value);
    }
  }
  return out;
}

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether `text` is the JCS of `value`. */
export function isCanonical(text: string, value: Json): boolean {
  return attempt(() => jcs(value)) === text;
}

/** Parses a file or a payload that must be JCS, followed by `ending`. */
export function parseCanonical(bytes: Uint8Array, ending: "" | "\n"): Json {
  const text = fromUtf8(bytes);
  const value = parse(text);
  if (jcs(value) + ending !== text) throw new Malformed(`it is not canonical JSON${ending && " and a line feed"}`);
  return value;
}

/** The JCS of a JSON text. It throws on invalid UTF-8, a lone surrogate, a duplicate key and a number out of range. */
export function canonicalize(json: Uint8Array): Uint8Array {
  return utf8(jcs(parse(fromUtf8(json), { anyNumbers: true })));
}
