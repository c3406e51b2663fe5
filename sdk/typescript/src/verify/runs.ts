// Check 4: the runs of one tenant, as its events go by. Only runs that are still open take memory.

import { ZEROS, type Hash } from "./bytes.js";
import type { Disclosure } from "./disclosure.js";
import { attempt, Malformed, quote } from "./errors.js";
import { runOf, type Event } from "./event.js";
import type { Flag } from "./findings.js";
import type { Key } from "./keys.js";
import { suiteNamed, SUITES, Tree, type Suite } from "./merkle.js";
import { checkSealSignatures, envelope, readSeal, stepLinks, type Seal } from "./seal.js";
import { having, natural, or, string } from "./shape.js";
import { originProblem, type Trust } from "./trust.js";

const openingMeta = having({
  suite: string,
  session: or(string, ""),
  source: or(string, ""),
  previous: or(natural, 0),
});

/** The steps of a run that were seen in a row. */
interface Stretch {
  count: number;
  /** The index that the next step must have, once an opening or a step with meta has told. */
  next: number | undefined;
  head: Hash | undefined;
  /** A tree of the leaves for each suite that the run may have. */
  readonly trees: Map<Suite, Tree>;
}

interface Run {
  /** Undefined if the run was opened out of sight. */
  readonly opening: ReturnType<typeof openingMeta> | Malformed | undefined;
  suite: Suite | undefined;
  steps: Stretch;
}

function stretch(suite: Suite | undefined, start?: { next: number; head: Hash }): Stretch {
  const trees = new Map((suite ? [suite] : SUITES).map((each) => [each, new Tree(each)]));
  return { count: 0, next: start?.next, head: start?.head, trees };
}

export class Runs {
  readonly #tenant: string;
  readonly #trust: Trust | undefined;
  readonly #disclosure: Disclosure | undefined;
  readonly #open = new Map<number, Run>();
  /** Runs with an id up to this may have been opened out of sight. */
  #horizon: number;
  /** Those of them whose seal was seen. */
  readonly #ended = new Set<number>();
  /** The open runs that have had an event since the last cut, so that a row of cuts does not visit all each time. */
  readonly #uncut = new Set<Run>();
  #sealed = 0;
  #outOfSight = 0;

  constructor(tenant: string, firstSeq: number, trust: Trust | undefined, disclosure: Disclosure | undefined) {
    this.#tenant = tenant;
    this.#horizon = firstSeq - 1;
    this.#trust = trust;
    this.#disclosure = disclosure;
  }

  counts(): { sealed_runs: number; partial_runs: number } {
    const open = [...this.#open.values()].filter(({ opening }) => opening && !(opening instanceof Malformed));
    return { sealed_runs: this.#sealed, partial_runs: this.#outOfSight + open.length };
  }

  /** An event's session, if the range shows it. That of a step or a seal comes from the intact opening of its run. */
  sessionOf(event: Event): string | undefined {
    if (event.action === "run.open") return typeof event.meta?.session === "string" ? event.meta.session : undefined;
    if (event.target_kind === "session") return event.target_id;
    const opening = this.#open.get(runOf(event) ?? 0)?.opening;
    return opening instanceof Malformed ? undefined : opening?.session;
  }

  /** Notes that events up to `seq` were missing or skipped. Any of them may have opened a run, or been its step. */
  cut(seq: number): void {
    this.#horizon = Math.max(this.#horizon, seq);
    if (this.#uncut.size === 0) return;
    for (const run of this.#uncut) run.steps = stretch(run.suite);
    this.#uncut.clear();
  }

  /** Takes an authentic event whose action starts `run.`, and the key that is valid at it. */
  async add(event: Event, key: Key | undefined, flag: Flag): Promise<void> {
    if (event.action === "run.open") {
      this.#begin(event, flag);
      return;
    }
    const id = runOf(event) ?? Infinity;
    const run = this.#open.get(id) ?? this.#openedOutOfSight(id);
    if (!run) {
      flag("run-invalid", `${quote(`${event.target_kind} ${event.target_id}`)} was never opened, or is already sealed`);
    } else if (event.action === "run.seal") {
      this.#end(id, run);
      await this.#checkSeal(id, run, event, key, flag);
    } else {
      this.#step(id, run, event, flag);
    }
  }

  #begin(event: Event, flag: Flag): void {
    const meta = attempt(() => openingMeta(event.meta));
    const suite = meta instanceof Malformed ? undefined : suiteNamed(meta.suite);
    const opening = suite ? meta : new Malformed("the run's opening is malformed, or names an unknown suite");
    const run = { opening, suite, steps: stretch(suite, suite && { next: 0, head: ZEROS }) };
    this.#open.set(event.seq, run);
    this.#uncut.add(run);
    const namesItself = event.target_kind === "run" && event.target_id === String(event.seq);
    if (opening instanceof Malformed) {
      flag("run-invalid", opening.message);
    } else if (!namesItself || event.payload_hash !== ZEROS || opening.previous >= event.seq) {
      flag("run-invalid", "an opening has its own seq as its target, no payload, and no later run as its previous");
    }
  }

  #openedOutOfSight(id: number): Run | undefined {
    if (id > this.#horizon || this.#ended.has(id)) return undefined;
    const run = { opening: undefined, suite: undefined, steps: stretch(undefined) };
    this.#outOfSight++;
    this.#open.set(id, run);
    return run;
  }

  #end(id: number, run: Run): void {
    const { opening } = run;
    this.#open.delete(id);
    this.#uncut.delete(run);
    if (id <= this.#horizon) this.#ended.add(id);
    if (opening && !(opening instanceof Malformed)) this.#sealed++;
  }

  #step(id: number, run: Run, event: Event, flag: Flag): void {
    this.#uncut.add(run);
    const { steps } = run;
    const leaf = event.payload_hash;
    const disclosed = this.#disclosure?.stepAt(this.#tenant, id, leaf);
    const step = event.meta ?? disclosed?.step;
    const bytes = event.metaBytes ?? disclosed?.bytes;
    if (step && bytes) {
      const links = attempt(() => stepLinks(step));
      const suite = (run.suite ? [run.suite] : SUITES).find((each) => each.leaf(bytes) === leaf);
      run.suite ??= suite;
      if (!suite) {
        flag("leaf-hash-mismatch", "the step does not hash to its leaf under the run's suite");
      } else if (links instanceof Malformed) {
        flag("run-invalid", `the step cannot be read: ${links.message}`);
      } else if (links.run !== id || `run.${links.kind}` !== event.action) {
        flag("run-invalid", `the step says that it is a ${quote(links.kind)} of run ${links.run}, unlike its event`);
      } else if (!fits(steps, links.index)) {
        flag("chain-break", `the step's index, ${links.index}, is not its place in the run`);
      } else if (links.prev !== (links.index === 0 ? ZEROS : (steps.head ?? links.prev))) {
        flag("chain-break", "the step's prev is not the leaf of the step before");
      }
      if (!(links instanceof Malformed)) steps.next = links.index;
    }
    for (const [suite, tree] of steps.trees) if (suite === (run.suite ?? suite)) tree.append(leaf);
    steps.head = leaf;
    steps.count++;
    if (steps.next !== undefined) steps.next++;
  }

  async #checkSeal(id: number, run: Run, event: Event, key: Key | undefined, flag: Flag): Promise<void> {
    const read = attempt(() => {
      const signed = envelope(event.meta?.envelope);
      return { signed, seal: readSeal(signed) };
    });
    if (read instanceof Malformed) {
      flag("run-invalid", `the seal cannot be read: ${read.message}`);
      return;
    }
    const { signed, seal } = read;
    const foreign = originProblem(seal.origin, this.#tenant, this.#trust);
    if (foreign) flag("origin-mismatch", `the seal ${foreign}`);
    const unsigned = this.#trust && (await checkSealSignatures(signed, key, this.#trust)).problem;
    if (unsigned) flag("signature-invalid", unsigned);
    if (event.payload_hash !== seal.payloadHash) flag("run-invalid", "payload_hash is not the hash of the seal");
    else if (seal.run !== id || !describes(seal, run)) flag("run-invalid", "the seal differs from the run's opening");
    else if (seal.count === 0) flag("run-invalid", "the run has no step");

    const { steps } = run;
    if (!fits(steps, seal.count)) flag("event-count-mismatch", `the run does not have the seal's ${seal.count} steps`);
    if (seal.head !== (steps.head ?? seal.head)) flag("chain-head-mismatch", "the seal's head is not the last step");
    const suite = suiteNamed(seal.suite);
    const whole = suite && suite === (run.suite ?? suite) && steps.count === seal.count;
    const root = whole ? steps.trees.get(suite)?.root() : undefined;
    if (root && root !== seal.root) flag("root-mismatch", "the seal's root is not that of the run's steps");
  }
}

/** Whether `count` steps can have come before this point. */
function fits(steps: Stretch, count: number): boolean {
  return steps.next === undefined ? count >= steps.count : count === steps.next;
}

function describes(seal: Seal, { opening, suite }: Run): boolean {
  if (!suiteNamed(seal.suite) || (suite && suite.name !== seal.suite)) return false;
  if (!opening || opening instanceof Malformed) return true;
  return (
    opening.session === seal.session && opening.source === seal.source && opening.previous === (seal.previous ?? 0)
  );
}
