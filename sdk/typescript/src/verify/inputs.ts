// What the auditor brings besides the evidence. None of it can fail a verdict by being unreadable: that is InputError.

import { MIB } from "./bytes.js";
import { Disclosure } from "./disclosure.js";
import { attempt, InputError, Malformed, quote } from "./errors.js";
import { parse } from "./json.js";
import { consistencyProof, type ConsistencyProof } from "./merkle.js";
import { parseCheckpoint, type Checkpoint } from "./note.js";
import { Provenance } from "./provenance.js";
import { FileDecoder } from "./source.js";
import { parseAsOf, parsePeriod, timeAt, type Period, type Time } from "./time.js";
import { Trust } from "./trust.js";

export interface Options {
  /** The trust file. Without it no signature is checked, and the verdict is at best `not-established`. */
  trust?: Uint8Array;
  /** Checkpoints that the auditor holds. */
  checkpoints?: readonly Uint8Array[];
  /** Consistency proofs that join them to the evidence. */
  proofs?: readonly Uint8Array[];
  /** A disclosure to match against the evidence. */
  disclosure?: Uint8Array;
  /** A period that the evidence must hold whole, such as `2026-Q2`. */
  period?: string;
  /**
   * When the auditor received the checkpoint, in UTC, as `2026-07-03` or `2026-07-03T09:30:00Z`. The default is now.
   * No period is complete by an event that is dated over five minutes later.
   */
  asOf?: string;
  /** The name of evidence that is a single file, for messages. */
  name?: string;
  /** Is told how many bytes have been read. */
  onProgress?(done: number, total: number): void;
  /** Makes `verify` reject with the signal's reason. */
  signal?: AbortSignal;
}

export interface Inputs {
  readonly trust: Trust | undefined;
  readonly checkpoints: readonly Checkpoint[];
  readonly proofs: readonly ConsistencyProof[];
  readonly disclosure: Disclosure | undefined;
  readonly period: Period | undefined;
  readonly asOf: Time;
  readonly isAsOfGiven: boolean;
  /** Gathers whether these belong with the evidence. */
  readonly provenance: Provenance;
}

/** The most bytes of a trust file, a checkpoint or a proof. */
export const MAX_INPUT = 16 * MIB;
export const MAX_DISCLOSURE = 512 * MIB;

type Kind = readonly [name: string, test: (value: unknown) => boolean];

// Unlike instanceof, this also knows what another realm made, such as a frame or a test runner's sandbox.
const is = (type: string) => (value: unknown) => Object.prototype.toString.call(value) === `[object ${type}]`;
const isFile = is("Uint8Array");
const FILE: Kind = ["a Uint8Array", isFile];
const FILES: Kind = ["an array of Uint8Arrays", (value) => Array.isArray(value) && Array.from(value).every(isFile)];
const TEXT: Kind = ["a string", (value) => typeof value === "string"];
const OPTIONS: Record<keyof Options, Kind> = {
  trust: FILE,
  checkpoints: FILES,
  proofs: FILES,
  disclosure: FILE,
  period: TEXT,
  asOf: TEXT,
  name: TEXT,
  onProgress: ["a function", (value) => typeof value === "function"],
  signal: ["an AbortSignal", is("AbortSignal")],
};

/** Returns a plain copy. JavaScript can pass anything, and an option that was passed over would check less. */
export function checkOptions(options: unknown): Options {
  if (!is("Object")(options)) throw new InputError("the options must be an object, such as { trust }");
  const given = options as Record<string, unknown>;
  for (const name in given) {
    if (Object.hasOwn(OPTIONS, name)) continue;
    throw new InputError(`there is no option ${quote(name)}; there are ${Object.keys(OPTIONS).join(", ")}`);
  }
  const copy: Record<string, unknown> = {};
  for (const [name, [kind, test]] of Object.entries(OPTIONS)) {
    const value = given[name];
    if (value === undefined) continue;
    if (!test(value)) throw new InputError(`the option ${name} must be ${kind}, or be left out`);
    copy[name] = value;
  }
  return copy;
}

export function readInputs({ trust, checkpoints = [], proofs = [], disclosure, period, asOf }: Options): Inputs {
  return {
    trust: trust === undefined ? undefined : readTrustFile(trust),
    checkpoints: checkpoints.map((bytes, i) =>
      read(bytes, `checkpoint ${i + 1}`, "checkpoint", (text) => parseCheckpoint(tidy(text))),
    ),
    proofs: proofs.map((bytes, i) =>
      read(bytes, `proof ${i + 1}`, "prove --from A --to B", (text) => consistencyProof(parse(text))),
    ),
    disclosure:
      disclosure === undefined
        ? undefined
        : read(disclosure, "the disclosure", "disclose", (text) => new Disclosure(parse(text)), MAX_DISCLOSURE),
    period: period === undefined ? undefined : readPeriod(period),
    asOf: readAsOf(asOf),
    isAsOfGiven: Boolean(asOf),
    provenance: new Provenance(),
  };
}

export function readTrustFile(bytes: Uint8Array): Trust {
  return read(bytes, "the trust file", "trust", (text) => new Trust(parse(text)));
}

function read<T>(bytes: Uint8Array, what: string, command: string, reader: (text: string) => T, limit = MAX_INPUT): T {
  const value = attempt(() => {
    if (!isFile(bytes)) throw new Malformed("it is not a Uint8Array");
    if (bytes.length > limit) throw new Malformed(`it has over ${limit / MIB} MiB`);
    return reader(new FileDecoder().decode(bytes, false));
  });
  if (!(value instanceof Malformed)) return value;
  throw new InputError(
    `${what} cannot be used: ${value.message}; it should be what the operator's \`deedlog ${command}\` printed`,
  );
}

/** Undoes what mail and editors do to a note that is kept by hand. */
function tidy(note: string): string {
  return `${trim(note).split("\n").map(trim).join("\n")}\n`;
}

/** String's own trim also takes a byte order mark, and leaves U+0085. */
function trim(text: string): string {
  const isSpace = (at: number) => /\p{White_Space}/u.test(text.charAt(at));
  let [start, end] = [0, text.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

function readAsOf(text: string | undefined): Time {
  const now = timeAt(Math.floor(Date.now() / 1000));
  if (text === undefined) return now;
  const asOf = parseAsOf(text, now);
  if (asOf) return asOf;
  throw new InputError(`${quote(text)} is not a day or a time in UTC; write 2026-07-03 or 2026-07-03T09:30:00Z`);
}

function readPeriod(text: string): Period {
  const period = parsePeriod(text);
  if (period) return period;
  throw new InputError(
    `${quote(text)} is not a period; write 2026, 2026-Q2, 2026-06, 2026-06-02, or two dates as ` +
      "2026-04-01..2026-07-01, where the second is the first day left out",
  );
}
