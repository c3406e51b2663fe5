// A capsule's steps, against its seal. They are checked as they are read, and few are kept.

import { utf8, ZEROS, type Hash } from "./bytes.js";
import type { Disclosure } from "./disclosure.js";
import { attempt, Malformed } from "./errors.js";
import type { Flag } from "./findings.js";
import { jcs, parse } from "./json.js";
import { Tree, type Suite } from "./merkle.js";
import type { JsonObject, Reason } from "./report.js";
import { stepLinks, type Seal } from "./seal.js";
import { anyObject, exactly, hash, optional } from "./shape.js";

const MAX_SHOWN = 50;
const entry = exactly({ leaf: hash, step: optional(anyObject) });

/** What the steps are checked against. Without it only their format is checked. */
interface Against {
  readonly tenant: string;
  readonly seal: Seal;
  readonly suite: Suite;
  readonly disclosure: Disclosure | undefined;
}

export class Steps {
  count = 0;
  /** Ranges of indexes. */
  readonly withheld: [number, number][] = [];
  readonly shown: JsonObject[] = [];
  readonly #against: (Against & { readonly tree: Tree }) | undefined;
  #last: Hash = ZEROS;
  #hasHead = false;
  /** The first step with each fault. One change can break every step after it, so the others are not listed. */
  readonly #faults = new Map<Reason, { index: number; detail: string }>();

  constructor(against: Against | undefined) {
    this.#against = against && { ...against, tree: new Tree(against.suite) };
  }

  /** Takes the text of the next item of `steps`, and returns its leaf. It throws Malformed if it breaks the format. */
  add(text: string): Hash {
    const read = attempt(() => entry(parse(text)));
    if (read instanceof Malformed) throw new Malformed(`step ${this.count}: ${read.message}`);
    const { leaf, step } = read;
    const index = this.count++;
    if (!this.#against) return leaf;
    const run = this.withheld.at(-1);
    if (!step && run?.[1] === index - 1) run[1] = index;
    else if (!step) this.withheld.push([index, index]);
    else if (this.shown.length < MAX_SHOWN) this.shown.push(step);

    const { tenant, seal, tree, disclosure } = this.#against;
    const known = step ?? disclosure?.stepAt(tenant, seal.run, leaf)?.step;
    if (known) this.#check(known, index, leaf, this.#against);
    tree.append(leaf);
    this.#hasHead ||= leaf === seal.head;
    this.#last = leaf;
    return leaf;
  }

  #check(step: JsonObject, index: number, leaf: Hash, { seal, suite }: Against): void {
    const fault = (reason: Reason, detail: string) => {
      if (!this.#faults.has(reason)) this.#faults.set(reason, { index, detail: `step ${index} ${detail}` });
    };
    if (suite.leaf(utf8(jcs(step))) !== leaf) fault("leaf-hash-mismatch", "does not hash to its leaf");
    const links = attempt(() => stepLinks(step));
    if (links instanceof Malformed) {
      fault("run-invalid", `cannot be read: ${links.message}`);
      return;
    }
    if (links.run !== seal.run) fault("run-invalid", `is of run ${links.run}`);
    if (links.index !== index || links.prev !== this.#last) fault("chain-break", "does not follow the step before it");
  }

  /** Reports in an order that puts the simplest change first. */
  conclude(flagAt: (step?: number) => Flag): void {
    if (!this.#against) return;
    const { seal, tree } = this.#against;
    const flag = flagAt();
    const report = (reason: Reason) => {
      const fault = this.#faults.get(reason);
      if (fault) flagAt(fault.index)(reason, fault.detail);
      return fault !== undefined;
    };
    report("leaf-hash-mismatch");
    report("run-invalid");
    if (!this.#hasHead) flag("chain-head-mismatch", "the last step that the seal names is not here");
    if (seal.count !== this.count) {
      flag("event-count-mismatch", `the seal counts ${seal.count} steps, and the capsule has ${this.count}`);
    }
    if (!report("chain-break") && this.#hasHead && this.#last !== seal.head) {
      flag("chain-break", "steps follow the last one that the seal names");
    }
    if (tree.root() !== seal.root) flag("root-mismatch", "the seal's root is not that of these steps");
  }
}
