// A disclosure: steps with their exact content. It is not signed, so each step must turn up as a leaf of the evidence.

import { byBytes, lp, sha256, unbase64, unhex, utf8, type Hash } from "./bytes.js";
import { attempt, Malformed, quote } from "./errors.js";
import { runOf, type Event } from "./event.js";
import type { Findings } from "./findings.js";
import { jcs } from "./json.js";
import { SUITES } from "./merkle.js";
import type { Disclosed, Json, JsonObject } from "./report.js";
import { envelope, readSeal, stepLinks } from "./seal.js";
import { anyObject, exactly, hash, having, list, map, matching, oneOf, or, seq, string, type Shape } from "./shape.js";
import { originProblem, tenantOf, type Trust } from "./trust.js";

const CONTENT_DOMAIN = lp("deedlog.content.v1");
const commitments = having({ content: or(map(hash), undefined) });
const role = exactly({ salt: hash, data: string });

/** A role's content in base64, and the commitment that it gives. */
const opened: Shape<{ data: string; commitment: Hash }> = (value) => {
  const { salt, data } = role(value);
  return { data, commitment: sha256(CONTENT_DOMAIN, lp(unhex(salt)), unbase64(data)) };
};

const disclosureFile = exactly({
  format: oneOf("deedlog.disclosure.v1"),
  origin: matching("an origin", /./s),
  run: seq,
  steps: list(exactly({ step: anyObject, content: map(opened) })),
});

interface Step {
  readonly step: JsonObject;
  /** Its JCS. */
  readonly bytes: Uint8Array;
  readonly index: number;
  readonly commitments: ReadonlyMap<string, Hash> | undefined;
  readonly roles: [string, ReturnType<typeof opened>][];
  found: boolean;
}

export class Disclosure {
  readonly origin: string;
  readonly #tenant: string;
  readonly #run: number;
  readonly #steps: Step[];
  readonly #byLeaf = new Map<Hash, Step>();
  /** What the evidence has of the run: how many leaves, the index of the first if anything tells, and its seal. */
  #leaves = 0;
  #firstIndex: number | undefined;
  #sealed = false;

  constructor(json: Json) {
    const file = disclosureFile(json);
    this.origin = file.origin;
    this.#tenant = tenantOf(file.origin);
    this.#run = file.run;
    if (file.steps.length === 0) throw new Malformed("it has no step");
    let last = -1;
    this.#steps = file.steps.map(({ step, content }) => {
      const { index } = stepLinks(step);
      if (index <= last) throw new Malformed("its steps do not ascend");
      if (content.size === 0) throw new Malformed(`step ${index} has no content`);
      last = index;
      const roles = [...content].sort(([a], [b]) => byBytes(a, b));
      return { step, bytes: utf8(jcs(step)), index, commitments: commitments(step).content, roles, found: false };
    });
    for (const step of this.#steps) {
      for (const suite of SUITES) this.#byLeaf.set(suite.leaf(step.bytes), step);
    }
  }

  /** The disclosed step that hashes to a leaf of this run, under either suite. The run's checks hold it to their own. */
  stepAt(tenant: string, run: number | undefined, leaf: Hash): Pick<Step, "step" | "bytes"> | undefined {
    return this.#isOf(tenant, run) ? this.#byLeaf.get(leaf) : undefined;
  }

  /** Takes each event of an archive or an inclusion proof, in order. */
  see(tenant: string, event: Event): void {
    const { action, meta, payload_hash } = event;
    if (!action.startsWith("run.") || !this.#isOf(tenant, runOf(event))) return;
    if (action === "run.open") {
      this.#firstIndex = 0;
    } else if (action === "run.seal") {
      const seal = attempt(() => readSeal(envelope(meta?.envelope)));
      if (!(seal instanceof Malformed)) this.seeSeal(tenant, this.#run, seal.count);
    } else {
      const links = attempt(() => stepLinks(meta ?? this.#byLeaf.get(payload_hash)?.step));
      if (!(links instanceof Malformed)) this.#firstIndex ??= links.index - this.#leaves;
      this.seeLeaf(tenant, this.#run, payload_hash);
    }
  }

  seeLeaf(tenant: string, run: number, leaf: Hash): void {
    if (!this.#isOf(tenant, run)) return;
    this.#leaves++;
    const step = this.#byLeaf.get(leaf);
    if (step) step.found = true;
  }

  seeSeal(tenant: string, run: number, count: number): void {
    if (!this.#isOf(tenant, run)) return;
    this.#firstIndex ??= count - this.#leaves;
    this.#sealed = true;
  }

  #isOf(tenant: string, run: number | undefined): boolean {
    return tenant === this.#tenant && run === this.#run;
  }

  /** Whether the evidence is known to have this index, or shows that the run ended before it. */
  #decides(index: number): boolean {
    const first = this.#firstIndex ?? Infinity;
    return index >= first && (this.#sealed || index < first + this.#leaves);
  }

  /** Judges the steps once all of the evidence has been read, and returns those that match. */
  conclude(trust: Trust | undefined, findings: Findings): Disclosed[] {
    const [tenant, run] = [this.#tenant, this.#run];
    const foreign = originProblem(this.origin, tenant, trust);
    if (foreign) findings.other(tenant)("origin-mismatch", `the disclosure ${foreign}`);
    for (const { index, found, roles, commitments } of this.#steps) {
      const flag = findings.other(tenant, 0, "", index);
      if (!found && this.#decides(index)) {
        flag("disclosure-mismatch", `step ${index} of run ${run} is not the one that was recorded`);
      } else if (!found) {
        const step = `step ${index} of run ${run} of tenant ${quote(tenant)}`;
        flag("disclosure-unmatched", `this evidence does not have the disclosed ${step}`);
      }
      for (const [name, { commitment }] of roles) {
        if (commitments?.get(name) === commitment) continue;
        flag("disclosure-mismatch", `the ${quote(name)} of step ${index} is not what that step commits to`);
      }
    }
    return this.#steps
      .filter(({ found }) => found)
      .map(({ index, step, roles }) => {
        const content = Object.fromEntries(roles.map(([name, { data }]) => [name, data]));
        return { tenant, run, index, step, content };
      });
  }
}
