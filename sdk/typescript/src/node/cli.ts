// The command line of deedlog-verify.

import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { json } from "../explain/json.js";
import { text } from "../explain/text.js";
import { printable } from "../explain/words.js";
import { quote } from "../verify/errors.js";
import { InputError, type Verdict } from "../verify/index.js";
import { MAX_DISCLOSURE } from "../verify/inputs.js";
import { readInput } from "./files.js";
import { verifyPath } from "./index.js";
import { misplaced } from "./places.js";

interface Io {
  stdout(text: string): void;
  stderr(text: string): void;
  /** Is told how many bytes have been read. */
  progress?(done: number, total: number): void;
}

const EXIT_CODES: Record<Verdict, number> = { verified: 0, failed: 1, "not-established": 3 };
export const NO_VERDICT = 2;

const HELP = `Check evidence offline: an archive or a package (a folder or a zip file), a capsule, or a proof.
A consistency proof is checked against its two checkpoints; give each with --checkpoint.
"match" also checks that a disclosure's content is exactly what its steps committed to, and shows it.

Exit codes: 0 verified; 1 failed; 2 wrong usage or unreadable input;
3 nothing is broken, but something is not established.

Usage:
  deedlog-verify PATH --trust FILE [flags]
  deedlog-verify match DISCLOSURE EVIDENCE --trust FILE [flags]

Flags:
      --as-of DAY         the DAY on which you received the checkpoint, as 2026-07-03 (default now)
      --checkpoint FILE   a checkpoint FILE that you kept; may be repeated
  -h, --help              print this help
      --json              print the report as JSON
      --period PERIOD     require a whole PERIOD: 2026, 2026-Q2, 2026-06 or 2026-04-01..2026-07-01
      --proof FILE        a proof FILE that joins such a checkpoint to the evidence; may be repeated
      --trust FILE        the trust FILE, which you got apart from the evidence
  -v, --version           print the version
`;

const FLAGS = {
  "as-of": { type: "string" },
  checkpoint: { type: "string", multiple: true },
  help: { type: "boolean", short: "h" },
  json: { type: "boolean" },
  period: { type: "string" },
  proof: { type: "string", multiple: true },
  trust: { type: "string" },
  version: { type: "boolean", short: "v" },
} as const;

/** Runs the program and returns its exit code. A fault in the verifier gives 2, so that it is never read as a verdict. */
export async function main(args: string[], io: Io): Promise<number> {
  try {
    return await run(args, io);
  } catch (error) {
    const message =
      error instanceof InputError ? error.message : `there is no verdict, because of a fault: ${String(error)}`;
    io.stderr(`deedlog-verify: ${printable(message)}\n`);
    return NO_VERDICT;
  }
}

async function run(args: string[], io: Io): Promise<number> {
  const { values: flags, positionals } = parseFlags(args);
  // With a flag, "help" may be meant as the evidence, and exit code 0 would pass for its verdict.
  if (flags.help || (args[0] === "help" && !args.some((arg) => arg.startsWith("-")))) {
    io.stdout(HELP);
    return 0;
  }
  if (flags.version) {
    const { version } = JSON.parse(await readFile(new URL("../../package.json", import.meta.url), "utf8")) as {
      version: string;
    };
    io.stdout(`deedlog-verify version ${version} (TypeScript)\n`);
    return 0;
  }
  const isMatch = positionals[0] === "match";
  const [disclosure, path, extra] = isMatch ? positionals.slice(1) : [undefined, ...positionals];
  if (path === undefined || extra !== undefined) {
    throw usage(isMatch ? "name a disclosure, and then the evidence" : "name one archive, package, capsule or proof");
  }
  // Node gives U+FFFD for what is not UTF-8 in an argument, and that may be the name of another file.
  const lossy = args.find((arg) => arg.includes("\ufffd"));
  if (lossy) throw new InputError(`${quote(lossy)} may not be UTF-8; rename it, or give a link to it`);
  const wrongEvidence = await misplaced("evidence", path);
  const wrongOthers = [
    ...(await misplaced("trust", flags.trust)),
    ...(await misplaced("checkpoints", ...(flags.checkpoint ?? []))),
    ...(await misplaced("proofs", ...(flags.proof ?? []))),
    ...(await misplaced("disclosure", disclosure)),
  ];
  // Evidence that is the only such file is left to the verifier, which may yet find it damaged.
  if (wrongOthers.length > 0) throw new InputError([...wrongEvidence, ...wrongOthers].join(". "));
  const report = await verifyPath(path, {
    trust: flags.trust === undefined ? undefined : await readInput(flags.trust),
    checkpoints: await readEach(flags.checkpoint),
    proofs: await readEach(flags.proof),
    disclosure: disclosure === undefined ? undefined : await readInput(disclosure, MAX_DISCLOSURE),
    period: flags.period,
    asOf: flags["as-of"],
    onProgress: io.progress?.bind(io),
  }).catch((error: unknown) => {
    throw error instanceof InputError && wrongEvidence[0] ? new InputError(wrongEvidence[0]) : error;
  });
  io.stdout(flags.json ? json(report) : text(report));
  return EXIT_CODES[report.verdict];
}

function parseFlags(args: string[]) {
  try {
    // parseArgs gives a switch no value, and the Go program takes one. The last occurrence wins.
    const { tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
    const switches = tokens.flatMap((token) => (token.kind === "option" && token.name === "json" ? [token] : []));
    const json = switches.map(({ value = "true" }) => isOn(value)).at(-1);
    const plain = args.map((arg, i) => (switches.some(({ index }) => index === i) ? "--json" : arg));
    const { values, positionals } = parseArgs({ args: plain, options: FLAGS, allowPositionals: true });
    return { values: { ...values, json }, positionals };
  } catch (error) {
    throw usage(error instanceof Error ? error.message.replace(/\.\s.*/s, "") : String(error));
  }
}

function isOn(value: string): boolean {
  if (/^(1|t|T|true|True|TRUE)$/.test(value)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(value)) return false;
  throw new Error("--json takes true or false");
}

function usage(problem: string): InputError {
  return new InputError(`${problem}; run \`deedlog-verify --help\` for usage`);
}

async function readEach(paths: readonly string[] = []): Promise<Uint8Array[]> {
  const files = [];
  for (const path of paths) files.push(await readInput(path));
  return files;
}
