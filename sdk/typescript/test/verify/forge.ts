// A ledger that signs whatever it is told to, as an operator with the keys could. It shares no code with the verifier.

import { createHash, createPrivateKey, createPublicKey, sign, type KeyObject } from "node:crypto";

export type Fields = Record<string, unknown>;
export type Line = Fields & { seq: number; hash: string; prev_hash: string };
export type Files = Record<string, string | Uint8Array>;

export const ZEROS = "0".repeat(64);
export const ORIGIN = "example/default";

export const sha256 = (...parts: (string | Uint8Array)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();

const raw = (hex: unknown) => Buffer.from(String(hex), "hex");
const u64 = (n: unknown) => raw(Number(n).toString(16).padStart(16, "0"));
const lp = (x: unknown) => {
  const bytes = x instanceof Uint8Array ? x : Buffer.from(String(x));
  return Buffer.concat([u64(bytes.length).subarray(4), bytes]);
};

export function jcs(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(jcs).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  members.sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${jcs(member)}`).join(",")}}`;
}

/** An Ed25519 key that follows from its name. */
export class Signer {
  readonly name: string;
  readonly key: Buffer;
  readonly text: string;
  readonly id: string;
  readonly #secret: KeyObject;

  constructor(name: string) {
    const pkcs8 = Buffer.concat([raw("302e020100300506032b657004220420"), sha256(name)]);
    this.#secret = createPrivateKey({ key: pkcs8, format: "der", type: "pkcs8" });
    this.name = name;
    this.key = createPublicKey(this.#secret).export({ format: "der", type: "spki" }).subarray(-32);
    this.text = `ed25519:${this.key.toString("base64")}`;
    this.id = `ed25519:${sha256(this.text).toString("hex", 0, 8)}`;
  }

  sign(...parts: (string | Uint8Array)[]): Buffer {
    return sign(null, Buffer.concat(parts.map((part) => Buffer.from(part))), this.#secret);
  }

  get witnessKey(): string {
    const typed = Buffer.concat([raw("04"), this.key]);
    return `${this.name}+${sha256(this.name, "\n", typed).toString("hex", 0, 4)}+${typed.toString("base64")}`;
  }

  cosign(note: string, at: string): string {
    const time = Date.parse(at) / 1000;
    const signature = this.sign(`cosignature/v1\ntime ${time}\n`, note.slice(0, note.indexOf("\n\n") + 1));
    return note + signatureLine(this.name, sha256(this.name, "\n\x04", this.key), u64(time), signature);
  }
}

const signatureLine = (name: string, id: Buffer, ...rest: Buffer[]) =>
  `— ${name} ${Buffer.concat([id.subarray(0, 4), ...rest]).toString("base64")}\n`;

// The trees are the recursive definitions of RFC 6962.
const split = (size: number) => 2 ** Math.ceil(Math.log2(size) - 1);
export const leaf = (data: string | Uint8Array): string => sha256("\x00", data).toString("hex");

export function root(leaves: string[]): string {
  if (leaves.length < 2) return leaves[0] ?? ZEROS;
  const k = split(leaves.length);
  return sha256("\x01", raw(root(leaves.slice(0, k))), raw(root(leaves.slice(k)))).toString("hex");
}

export function path(index: number, leaves: string[]): string[] {
  if (leaves.length < 2) return [];
  const k = split(leaves.length);
  const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
  return index < k ? [...path(index, left), root(right)] : [...path(index - k, right), root(left)];
}

export function subproof(from: number, leaves: string[], whole = true): string[] {
  if (from >= leaves.length) return whole ? [] : [root(leaves)];
  const k = split(leaves.length);
  const [left, right] = [leaves.slice(0, k), leaves.slice(k)];
  return from <= k ? [...subproof(from, left, whole), root(right)] : [...subproof(from - k, right, false), root(left)];
}

function frontier(leaves: string[]): string[] {
  if (leaves.length === 0) return [];
  const k = 2 ** Math.floor(Math.log2(leaves.length));
  return [root(leaves.slice(0, k)), ...frontier(leaves.slice(k))];
}

const metaDigest = (line: Fields) =>
  sha256(lp("olivares.audit.meta-commitment.v1"), lp(raw(line.meta_blind)), jcs(line.meta));

export const commitment = (salt: string, content: string): string =>
  sha256(lp("deedlog.content.v1"), lp(raw(salt)), content).toString("hex");

export const segmentName = (from: number, to: number): string =>
  `default/seg-${String(from).padStart(12, "0")}-${String(to).padStart(12, "0")}`;

/** The tenant `default` of the ledger `example`. Each `change` replaces members before they are hashed and signed. */
export class Forge {
  readonly lines: Line[] = [];
  eventKey = new Signer("event");
  checkpointKeys = [new Signer("checkpoint")];
  /** The date of the next event. Each event takes a second. */
  now = Date.parse("2026-06-02T10:00:00Z");
  readonly #steps = new Map<number, Line[]>();

  trust(change: Fields = {}): string {
    const keys = {
      event_keys: [{ key: new Signer("event").text }],
      checkpoint_keys: [{ key: new Signer("checkpoint").text }],
    };
    return jcs({ format: "deedlog.trust.v1", ledger: "example", ...keys, ...change });
  }

  line(seq: number): Line {
    const line = this.lines[seq - 1];
    if (!line) throw new Error(`there is no event ${seq}`);
    return line;
  }

  append(action = "deploy", meta: unknown = {}, change: Fields = {}): number {
    const e: Fields = {
      ...{
        tenant: "default",
        seq: this.lines.length + 1,
        occurred_at: new Date(this.now).toISOString().replace("Z", "000000Z"),
      },
      ...{
        actor: "deedlog",
        actor_kind: "system",
        action,
        target_kind: "",
        target_id: "",
        meta,
        meta_blind: "ab".repeat(32),
      },
      ...{ payload_hash: ZEROS, prev_hash: this.lines.at(-1)?.hash ?? ZEROS, ...change },
    };
    const texts = [e.occurred_at, e.actor, e.actor_kind, e.action, e.target_kind, e.target_id].map(lp);
    const hash = sha256(
      lp("olivares.audit.v1"),
      lp(e.tenant),
      u64(e.seq),
      ...texts,
      metaDigest(e),
      raw(e.payload_hash),
      raw(e.prev_hash),
    );
    const sig = this.eventKey.sign(lp("olivares.audit.event.v1"), lp(e.tenant), u64(e.seq), lp(hash));
    this.now += 1000;
    return this.lines.push({ ...e, hash: hash.toString("hex"), sig: sig.toString("base64") } as Fields as Line);
  }

  fill(count: number): this {
    for (let i = 0; i < count; i++) this.append();
    return this;
  }

  withhold(seq: number, erasedBy?: number): void {
    const line = this.line(seq);
    Object.assign(line, {
      meta_digest: metaDigest(line).toString("hex"),
      meta: undefined,
      meta_blind: undefined,
      erased_by: erasedBy,
    });
  }

  rotate(next: Signer): number {
    const seq = this.append("audit.key_rotation", { key: next.text });
    this.eventKey = next;
    return seq;
  }

  open(meta: Fields = {}, change: Fields = {}): number {
    const target = { target_kind: "run", target_id: String(this.lines.length + 1) };
    return this.append(
      "run.open",
      { suite: "sha256", session: "s", source: "test", ...meta },
      { ...target, ...change },
    );
  }

  step(run: number, members: Fields = {}, change: Fields = {}): number {
    const steps = this.#steps.get(run) ?? [];
    const prev = steps.at(-1)?.payload_hash ?? ZEROS;
    const step = { run, index: steps.length, kind: "prompt", prev, nonce: "cd".repeat(16), ...members };
    const target = { target_kind: "run", target_id: String(run) };
    const seq = this.append("run.prompt", step, { ...target, payload_hash: leaf(jcs(step)), ...change });
    this.#steps.set(run, [...steps, this.line(seq)]);
    return seq;
  }

  seal(
    run: number,
    change: {
      predicate?: Fields;
      statement?: Fields;
      root?: string;
      envelope?: Fields;
      event?: Fields;
      signers?: Signer[];
    } = {},
  ): number {
    const leaves = (this.#steps.get(run) ?? []).map((line) => String(line.payload_hash));
    const ending = { count: leaves.length, head: leaves.at(-1) ?? ZEROS, end: "closed" };
    const predicate = {
      origin: ORIGIN,
      run,
      session: "s",
      source: "test",
      suite: "sha256",
      ...ending,
      ...change.predicate,
    };
    const subject = [
      { name: `${predicate.origin}/run/${predicate.run}`, digest: { deedlogRunRoot: change.root ?? root(leaves) } },
    ];
    const types = { _type: "https://in-toto.io/Statement/v1", predicateType: "urn:deedlog:run:v1" };
    const payload = Buffer.from(jcs({ ...types, subject, predicate, ...change.statement }));
    const payloadType = "application/vnd.in-toto+json";
    const signatures = (change.signers ?? [this.eventKey]).map((signer) => ({
      keyid: signer.id,
      sig: signer.sign(`DSSEv1 28 ${payloadType} ${payload.length} `, payload).toString("base64"),
    }));
    const envelope = { payload: payload.toString("base64"), payloadType, signatures, ...change.envelope };
    const event = { target_kind: "run", target_id: String(run), payload_hash: sha256(payload).toString("hex") };
    return this.append("run.seal", { envelope }, { ...event, ...change.event });
  }

  #leaves(size: number): string[] {
    return this.lines.slice(0, size).map((line) => leaf(raw(line.hash)));
  }

  note(size = this.lines.length, treeRoot = root(this.#leaves(size)), origin = ORIGIN): string {
    const text = `${origin}\n${size}\n${raw(treeRoot).toString("base64")}\n`;
    const domain = "olivares.audit.checkpoint.v1";
    const lines = this.checkpointKeys.flatMap((signer) => [
      signatureLine(origin, sha256(origin, "\n", raw("ff"), domain, signer.text), signer.sign(lp(domain), lp(text))),
      signatureLine(origin, sha256(origin, "\n\x01", signer.key), signer.sign(text)),
    ]);
    return `${text}\n${lines.join("")}`;
  }

  proof(from: number, to = this.lines.length): { from: number; to: number; hashes: string[] } {
    return { from, to, hashes: subproof(from, this.#leaves(to)) };
  }

  /** Records a checkpoint, or with `type` and `evidence` an anchor. */
  record(note = this.note(), anchor?: Fields, change: Fields = {}): number {
    const meta = { checkpoint: note, proof: this.proof(Number(note.split("\n")[1])).hashes, ...anchor };
    const target = anchor && { target_kind: "anchor", target_id: anchor.type };
    return this.append(anchor ? "audit.anchor" : "audit.checkpoint", meta, { ...target, ...change });
  }

  segment(from: number, to: number, change: Fields = {}, events?: string): Files {
    const lines = this.lines.slice(from - 1, to);
    events ??= lines.map((line) => `${jcs(line)}\n`).join("");
    const manifest = {
      ...{
        format: "deedlog.archive.v1",
        origin: ORIGIN,
        tenant: "default",
        from_seq: from,
        to_seq: to,
        count: lines.length,
      },
      ...{
        first_hash: this.line(from).hash,
        last_hash: this.line(to).hash,
        prev_segment_last_hash: this.line(from).prev_hash,
      },
      ...{ events_sha256: sha256(events).toString("hex"), frontier: frontier(this.#leaves(from - 1)), ...change },
    };
    const sig = this.eventKey.sign(lp("deedlog.manifest.v1"), lp(jcs(manifest))).toString("base64");
    const name = segmentName(from, to);
    return { [`${name}.jsonl`]: events, [`${name}.manifest.json`]: `${jcs({ ...manifest, sig })}\n` };
  }

  /** An export's last segment, under a cover of the whole ledger. */
  archive(from = 1, to = this.lines.length, change: Fields = {}, events?: string): Files {
    const proofs = to < this.lines.length ? [this.proof(to)] : [];
    return this.segment(from, to, { cover: this.note(), proofs, ...change }, events);
  }

  included(seq: number, size = this.lines.length): { event: Line; proof: string[] } {
    return { event: this.line(seq), proof: path(seq - 1, this.#leaves(size)) };
  }

  log(seq: number, size = this.lines.length): Fields {
    return { ...this.included(seq, size), checkpoint: this.note(size), anchors: [] };
  }

  capsule(seal: number, size = this.lines.length): { format: string; envelope: unknown; steps: Fields[]; log: Fields } {
    const { meta, target_id } = this.line(seal);
    const steps = (this.#steps.get(Number(target_id)) ?? []).map((line) => ({
      leaf: line.payload_hash,
      step: line.meta,
    }));
    return { format: "deedlog.capsule.v1", envelope: (meta as Fields).envelope, steps, log: this.log(seal, size) };
  }

  /** Seals one segment's archive with documents. */
  package(archive: Files, documents: Files, change: Fields = {}, event: Fields = {}, seal: Fields = {}): Files {
    const last = String(Object.values(archive).at(-1));
    const files = Object.entries(documents)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, data]) => ({ name, size: Buffer.from(data).length, sha256: sha256(data).toString("hex") }));
    const manifest = {
      ...{
        format: "deedlog.package.v1",
        origin: ORIGIN,
        framework: "soc2",
        period: "2026-06-02..2026-06-03",
        interim: false,
      },
      ...{ manifests_sha256: sha256(last).toString("hex"), files, ...change },
    };
    const payload_hash = sha256(lp("deedlog.package.v1"), lp(jcs(manifest))).toString("hex");
    const seq = this.append("deedlog.package", {}, { payload_hash, ...event });
    const consistency = this.proof((JSON.parse(last) as { to_seq: number }).to_seq).hashes;
    return {
      ...Object.fromEntries(Object.entries(archive).map(([name, data]) => [`archive/${name}`, data])),
      ...documents,
      "deedlog-package.json": `${jcs({ ...manifest, seal: { ...this.included(seq), checkpoint: this.note(), consistency, ...seal } })}\n`,
    };
  }
}
