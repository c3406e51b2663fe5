// Evidence that is one JSON file: tells its kind, and hands it to that kind's checks.

import { MIB, utf8 } from "./bytes.js";
import { checkCapsule } from "./capsule.js";
import { checkConsistency } from "./consistency.js";
import { asMalformed, attempt, InputError, Malformed, quote } from "./errors.js";
import type { Findings } from "./findings.js";
import { checkInclusion } from "./inclusion.js";
import type { Inputs } from "./inputs.js";
import { parse } from "./json.js";
import { JsonStream } from "./jsonstream.js";
import type { Outcome } from "./outcome.js";
import { checkAbsentTenants } from "./outside.js";
import type { EvidenceKind, JsonObject } from "./report.js";
import type { Content, Reader } from "./source.js";
import { TRUST_V1, TRUST_V2 } from "./trust.js";

const MAX_EARLY_STEPS = 256 * MIB;

/** What a first reading finds, as far as the file is JSON. */
interface Outline {
  /** The names of the members, in order. */
  readonly names: string[];
  /** Their values. The list of steps is left empty. */
  readonly members: JsonObject;
  fault?: Malformed;
}

export async function checkFile(
  content: Content,
  name: string,
  reader: Reader,
  inputs: Inputs,
  findings: Findings,
): Promise<Outcome> {
  // A capsule is read twice, so that its seal and its tenant are known at each step whatever the order of members.
  reader.expect(content.size);
  const outline = await readOutline(content);
  const evidence = kindOf(outline, name);
  let outcome;
  try {
    if (outline.fault) throw outline.fault;
    if (evidence === "capsule") outcome = await checkCapsule(outline.members, stepsOf(content), inputs, findings);
    else if (evidence === "inclusion-proof") outcome = await checkInclusion(outline.members, inputs, findings);
    else outcome = await checkConsistency(outline.members, inputs, findings);
  } catch (error) {
    findings.other("")(evidence === "capsule" ? "bad-capsule" : "bad-proof", asMalformed(error).message);
    return { evidence, tenants: [], bases: [], unreadable: true };
  }
  const tenant = outcome.tenants[0]?.tenant ?? outcome.summary?.consistency?.tenant ?? "";
  if (inputs.period) findings.other(tenant)("period-incomplete", "only an archive can hold a whole period");
  await checkAbsentTenants([tenant], false, inputs, findings);
  return outcome;
}

async function readOutline(content: Content): Promise<Outline> {
  const outline: Outline = { names: [], members: Object.create(null) as JsonObject };
  const stream = new JsonStream(content);
  try {
    for await (const name of stream.members()) {
      outline.names.push(name);
      await stream.colon();
      if (name !== "steps") {
        const text = await stream.value();
        const value = attempt(() => parse(text));
        if (value instanceof Malformed) outline.fault ??= value;
        // A misspelled number breaks the format, and does not hide the file's kind.
        outline.members[name] = value instanceof Malformed ? parse(text, { anyNumbers: true }) : value;
        continue;
      }
      let early = 0;
      for await (const step of stream.items()) {
        if (outline.members.envelope === undefined) early += utf8(step).length;
        if (early > MAX_EARLY_STEPS) throw new Malformed("over 256 MiB of steps come before the envelope");
      }
      outline.members.steps = [];
    }
  } catch (error) {
    outline.fault = asMalformed(error);
  }
  return outline;
}

async function* stepsOf(content: Content): AsyncGenerator<string> {
  const stream = new JsonStream(content);
  for await (const name of stream.members()) {
    await stream.colon();
    if (name === "steps") yield* stream.items();
    else await stream.value();
  }
}

function kindOf({ names, members }: Outline, name: string): EvidenceKind {
  const format = typeof members.format === "string" ? members.format : "";
  if (names.includes("envelope") || format.startsWith("deedlog.capsule.")) return "capsule";
  if (names.includes("log") || format.startsWith("deedlog.inclusion.")) return "inclusion-proof";
  if (names.includes("hashes")) return "consistency-proof";
  if (format === TRUST_V1 || format === TRUST_V2) {
    throw new InputError(`${quote(name)} is a trust file; give the evidence as well`);
  }
  if (format === "deedlog.disclosure.v1") {
    throw new InputError(`${quote(name)} is a disclosure; give the evidence that it is to be matched against as well`);
  }
  throw notEvidence(name);
}

export function notEvidence(name: string): InputError {
  return new InputError(
    `${quote(name)} is not a folder, a whole zip file, a capsule or a proof; ` +
      "give what the operator's `deedlog export`, `package`, `capsule` or `prove` wrote",
  );
}
