// Check 2: one tenant's events, in order. Each authentic event is handed on to checks 3 to 6.

import { Anchors } from "./anchors.js";
import { ZEROS, type Hash } from "./bytes.js";
import { judgeNote } from "./checkpoints.js";
import { erasedSpans, Erasures, mayLackMeta } from "./erasures.js";
import { attempt, Malformed, quote } from "./errors.js";
import { isIdle, isSignedBy, logLeaf, type Event } from "./event.js";
import type { Findings, Flag } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { Keyring } from "./keyring.js";
import { eventKey, type Key } from "./keys.js";
import { isConsistent, SHA256, Tree, type Head } from "./merkle.js";
import type { ClosingEvent, Landmark, Reason } from "./report.js";
import { Runs } from "./runs.js";
import { hash, having, list, or, string } from "./shape.js";
import { isAhead, type Time } from "./time.js";
import { Trail, type Place } from "./trail.js";

/** An event whose signature is already being checked, under the key that was valid at its seq when it was read. */
export interface Pending {
  readonly event: Event;
  readonly canonical: boolean;
  readonly key: Key | undefined;
  readonly signed: Promise<boolean> | undefined;
}

type Problem = readonly [Reason, string];

const checkpointMeta = having({ checkpoint: string, proof: or(list(hash), []) });
const anchorType = or(string, "");

export class Chain {
  readonly tenant: string;
  readonly firstSeq: number;
  readonly keyring: Keyring | undefined;
  readonly runs: Runs;
  readonly erasures = new Erasures();
  readonly anchors: Anchors;
  /** The stated seq of the last line that could be read. */
  lastSeq: number;
  /** The dates of the first and the last authentic event. */
  firstAt: Time = "";
  lastAt: Time = "";
  /** The last event that is not idle, and the last such before the period's end. */
  lastBusy = 0;
  lastBusyInPeriod = 0;
  /** The first event that is dated at or after the period's end. */
  closing: ClosingEvent | undefined;
  /** The last event with which a new key says that the one before was lost, or 0. */
  keyLostAt = 0;

  readonly #inputs: Inputs;
  readonly #findings: Findings;
  readonly #trail = new Trail();
  #lastHash: Hash | undefined;
  /** Lines since then that could not be read. Each may stand for one event or for none. */
  #unreadable = 0;
  #tree: Tree | undefined;
  /** The log tree's roots at the sizes of the auditor's checkpoints. */
  readonly #roots: Map<number, Hash | undefined>;

  constructor(tenant: string, firstSeq: number, inputs: Inputs, findings: Findings) {
    this.tenant = tenant;
    this.firstSeq = firstSeq;
    this.keyring = inputs.trust && new Keyring(inputs.trust, tenant);
    this.runs = new Runs(tenant, firstSeq, inputs.trust, inputs.disclosure);
    this.anchors = new Anchors(firstSeq, inputs.trust);
    this.lastSeq = firstSeq - 1;
    this.#inputs = inputs;
    this.#findings = findings;
    this.#lastHash = firstSeq === 1 ? ZEROS : undefined;
    this.#tree = firstSeq === 1 ? new Tree(SHA256) : undefined;
    this.#roots = new Map(inputs.checkpoints.map(({ size }) => [size, undefined]));
  }

  /** The log tree, if it is known and has this size. */
  headAt(size: number): Head | undefined {
    const root = this.#tree?.size === size ? this.#tree.root() : this.#roots.get(size);
    return root === undefined ? undefined : { size, root };
  }

  /** Takes a manifest's frontier if the tree is unknown there. Otherwise it says whether the two agree. */
  resume(tree: Tree): boolean {
    if (this.#tree?.size === tree.size) return this.#tree.root() === tree.root();
    this.#tree = tree;
    this.#rememberRoot();
    return true;
  }

  /** Starts the slow part of an event's checks, so that many can be under way before {@link add} needs the first. */
  prepare(event: Event, canonical = true): Pending {
    const key = this.keyring?.at(event.seq);
    return { event, canonical, key, signed: key && event.hashHolds ? isSignedBy(event, key) : undefined };
  }

  addUnreadable(why: Malformed, file: string): void {
    const seq = this.lastSeq + ++this.#unreadable;
    this.#flagBetween(seq, file)("bad-line", `the line cannot be read: ${why.message}`);
    this.runs.cut(seq);
  }

  /** For findings about what is missing or cannot be read, which only its neighbours can place. */
  #flagBetween(seq: number, file: string): Flag {
    return this.#findings.line(this.tenant, seq, file, () => this.#trail.between());
  }

  async add(pending: Pending, file: string): Promise<void> {
    const { event } = pending;
    const { seq } = event;
    // The nearest seq that could follow, if each unreadable line stands for one event or for none.
    const expected = Math.min(Math.max(seq, this.lastSeq + 1), this.lastSeq + this.#unreadable + 1);
    const follows = seq === expected;
    const links = seq - 1 !== this.lastSeq || event.prev_hash === (this.#lastHash ?? event.prev_hash);
    const unproven = await this.#authenticate(pending);
    const intact = !unproven && event.tenant === this.tenant;
    const landmark = { seq, occurred_at: event.occurred_at, session: this.runs.sessionOf(event), intact };
    const flag = this.#findings.line(this.tenant, seq, file, () => this.#trail.at(landmark));

    if (!pending.canonical) {
      flag("line-not-canonical", "the line has an unknown field, or its spelling or line ending was changed");
    } else if (event.tenant !== this.tenant) {
      flag("origin-mismatch", `the event belongs to the tenant ${quote(event.tenant)}`);
    } else if (!follows) {
      this.#flagBetween(expected, file)("seq-gap", `event ${expected} should follow, but ${seq} does`);
    } else if (!links) {
      flag("prev-mismatch", "prev_hash is not the hash of the event before");
    } else if (unproven) {
      flag(...unproven);
    } else if (event.occurred_at < this.lastAt) {
      flag("time-regressed", `it is dated ${event.occurred_at}, after an event dated ${this.lastAt}`);
    }

    this.#inputs.disclosure?.see(this.tenant, event);
    if (!follows) this.runs.cut(seq - 1);
    if (!links || this.#tree?.size !== seq - 1) this.#tree = undefined;
    if (event.tenant !== this.tenant) this.#inputs.provenance.inconsistent = true;
    if (intact) await this.#interpret(event, landmark, file, flag);
    else this.runs.cut(seq);
    this.#trail.pass(landmark);
    this.#advance(event);
  }

  async #authenticate({ event, key: expectedKey, signed }: Pending): Promise<Problem | undefined> {
    if (!event.hashHolds) return ["hash-mismatch", "the event's fields do not give its hash"];
    if (!this.keyring) return undefined;
    if (event.sig.length === 0) return ["event-sig-missing", "sig is empty"];
    // A rotation since the line was read may have changed the key.
    const key = this.keyring.at(event.seq);
    if (key && (await (key === expectedKey ? signed : isSignedBy(event, key)))) return undefined;
    if (!key) return ["event-sig-invalid", "the trust file has no key that is valid at this seq"];
    return ["event-sig-invalid", `the signature is not by key ${key.id}, which is valid at this seq`];
  }

  #advance(event: Event): void {
    const inPeriod = !this.#inputs.period || event.occurred_at < this.#inputs.period.end;
    if (!inPeriod && !this.closing) {
      const { seq, occurred_at } = event;
      this.closing = { seq, occurred_at, ...(isAhead(occurred_at, this.#inputs.asOf) && { ahead: true }) };
    }
    if (event.action === "audit.key_loss") this.keyLostAt = event.seq;
    if (!isIdle(event)) this.lastBusy = event.seq;
    if (inPeriod) this.lastBusyInPeriod = this.lastBusy;
    this.lastSeq = event.seq;
    this.#lastHash = event.hash;
    this.#unreadable = 0;
    this.#tree?.append(logLeaf(event));
    this.#rememberRoot();
  }

  #rememberRoot(): void {
    if (this.#tree && this.#roots.has(this.#tree.size)) this.#roots.set(this.#tree.size, this.#tree.root());
  }

  async #interpret(event: Event, landmark: Landmark, file: string, flag: Flag): Promise<void> {
    const { seq, action } = event;
    this.#inputs.provenance.signed = true;
    this.firstAt ||= event.occurred_at;
    this.lastAt = event.occurred_at;
    this.anchors.clock.add(event);

    const spans = attempt(() => erasedSpans(event));
    if (spans instanceof Malformed) flag("bad-line", `the erasure cannot be read: ${spans.message}`);
    const flagAt = (erased: number, itsFile: string, place: Place) =>
      this.#findings.line(this.tenant, erased, itsFile, () => place);
    this.erasures.settle(seq, spans instanceof Malformed ? [] : spans, flagAt);
    if (!event.meta && !mayLackMeta(event)) {
      flag("meta-missing", `the meta of ${quote(action)} may not be withheld or erased`);
      this.runs.cut(seq);
      return;
    }
    if (!event.meta) this.erasures.absent(event, landmark, file);

    if (action.startsWith("run.")) await this.runs.add(event, this.keyring?.at(seq), flag);
    else if (action === "audit.key_rotation") this.#rotate(event, flag);
    else if (action === "audit.checkpoint" || action === "audit.anchor") await this.#checkpoint(event, flag);
  }

  #rotate(event: Event, flag: Flag): void {
    const next = attempt(() => eventKey(event.meta?.key));
    if (next instanceof Malformed) flag("bad-line", `the rotation's key cannot be read: ${next.message}`);
    else this.keyring?.rotate(event.seq, next, flag);
  }

  async #checkpoint({ seq, action, meta }: Event, flag: Flag): Promise<void> {
    const read = attempt(() => checkpointMeta(meta));
    if (read instanceof Malformed) {
      flag("checkpoint-sig-invalid", `the checkpoint cannot be read: ${read.message}`);
      return;
    }
    const checkpoint = await judgeNote(read.checkpoint, "the checkpoint", this.tenant, this.#inputs.trust, flag);
    if (!checkpoint) return;
    const before = this.#tree && this.headAt(seq - 1);
    if (this.#tree && !(before && isConsistent(checkpoint, before, read.proof))) {
      flag("log-inconsistent", `the checkpoint of size ${checkpoint.size} is not of the events before it`);
    }
    if (action !== "audit.anchor") return;
    const type = attempt(() => anchorType(meta?.type));
    if (type instanceof Malformed) {
      flag("anchor-invalid", "the anchor's type is not a string");
      return;
    }
    const stamp = await this.anchors.add({ type, evidence: meta?.evidence }, checkpoint, checkpoint.size, flag);
    if (stamp) this.anchors.clock.recorded(stamp);
  }
}
