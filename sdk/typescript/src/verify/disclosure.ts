// A disclosure: steps with their exact content. It is not signed, so each step must turn up as a leaf of the evidence.

import { byBytes, lp, sha256, unbase64, unhex, utf8, type Hash } from "./bytes.js";
import { Malformed, quote } from "./errors.js";
import type { Findings } from "./findings.js";
import { jcs } from "./json.js";
import { SUITES, type Suite } from "./merkle.js";
import type { Disclosed, Json, JsonObject } from "./report.js";
import { stepLinks } from "./seal.js";
import { anyObject, exactly, hash, having, list, map, oneOf, or, seq, string, type Shape } from "./shape.js";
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
  origin: string,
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
  readonly #origin: string;
  readonly #tenant: string;
  readonly #run: number;
  readonly #steps: Step[];
  readonly #byLeaf = new Map<Hash, { step: Step; suite: Suite }>();
  /** The indexes of the run, with both ends included, about which the evidence has the last word. */
  readonly #known: [from: number, to: number][] = [];

  constructor(json: Json) {
    const file = disclosureFile(json);
    this.#origin = file.origin;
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
      for (const suite of SUITES) this.#byLeaf.set(suite.leaf(step.bytes), { step, suite });
    }
  }

  /** Takes a leaf of the evidence, with its run's suite if that is known, and returns the step that hashes to it. */
  find(tenant: string, run: number, leaf: Hash, suite: Suite | undefined): Pick<Step, "step" | "bytes"> | undefined {
    const match = tenant === this.#tenant && run === this.#run ? this.#byLeaf.get(leaf) : undefined;
    if (!match || (suite && suite !== match.suite)) return undefined;
    match.step.found = true;
    return match.step;
  }

  /** Notes that the evidence has every leaf that the run has at these indexes. */
  has(tenant: string, run: number, from: number, to: number): void {
    if (tenant !== this.#tenant || run !== this.#run) return;
    if (this.#known.at(-1)?.[0] === from) this.#known.pop();
    this.#known.push([from, to]);
  }

  /** Judges the steps once all of the evidence has been read, and returns those that match. */
  conclude(trust: Trust | undefined, findings: Findings): Disclosed[] {
    const [tenant, run] = [this.#tenant, this.#run];
    const foreign = originProblem(this.#origin, tenant, trust);
    if (foreign) findings.other(tenant)("origin-mismatch", `the disclosure ${foreign}`);
    for (const { index, found, roles, commitments } of this.#steps) {
      const flag = findings.other(tenant, 0, "", index);
      if (!found && this.#known.some(([from, to]) => from <= index && index <= to)) {
        flag("disclosure-mismatch", `step ${index} of run ${run} is not the one that was recorded`);
      } else if (!found) {
        flag("disclosure-unmatched", `this evidence does not have the disclosed step ${index} of run ${run}`);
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
