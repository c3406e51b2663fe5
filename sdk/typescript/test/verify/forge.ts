// A ledger of any length, for evidence too large for the conformance suite. It shares no code with the verifier.

import { createHash, generateKeyPairSync, sign } from "node:crypto";
import type { FolderFile } from "../../src/verify/index.js";

type Fields = Record<string, unknown>;
type Line = Fields & { hash: string; prev_hash: string };
export type Files = Record<string, string | Uint8Array>;

const ZEROS = "0".repeat(64);
const ORIGIN = "example/default";

export const sha256 = (...parts: (string | Uint8Array)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();

export const blob = (data: string | Uint8Array): Blob => new Blob([Buffer.from(data)]);

export const folder = (files: Files): FolderFile[] =>
  Object.entries(files).map(([path, data]) => ({ path, bytes: blob(data) }));

const raw = (hex: string) => Buffer.from(hex, "hex");
const u64 = (n: number) => raw(n.toString(16).padStart(16, "0"));
const lp = (x: string | Uint8Array) => Buffer.concat([u64(Buffer.byteLength(x)).subarray(4), Buffer.from(x)]);

function jcs(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(jcs).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${jcs(member)}`).join(",")}}`;
}

const metaDigest = (blind: string, meta: unknown) =>
  sha256(lp("olivares.audit.meta-commitment.v1"), lp(raw(blind)), jcs(meta));

export class Signer {
  readonly #pair = generateKeyPairSync("ed25519");
  readonly key = this.#pair.publicKey.export({ format: "der", type: "spki" }).subarray(-32);
  readonly text = `ed25519:${this.key.toString("base64")}`;

  sign(...parts: (string | Uint8Array)[]): Buffer {
    return sign(null, Buffer.concat(parts.map((part) => Buffer.from(part))), this.#pair.privateKey);
  }
}

// The trees are the recursive definitions of RFC 6962.
const split = (size: number) => 2 ** Math.ceil(Math.log2(size) - 1);
const leaf = (data: string | Uint8Array) => sha256("\x00", data).toString("hex");

function root(leaves: string[]): string {
  if (leaves.length < 2) return leaves[0] ?? ZEROS;
  const k = split(leaves.length);
  return sha256("\x01", raw(root(leaves.slice(0, k))), raw(root(leaves.slice(k)))).toString("hex");
}

function frontier(leaves: string[]): string[] {
  if (leaves.length === 0) return [];
  const k = 2 ** Math.floor(Math.log2(leaves.length));
  return [root(leaves.slice(0, k)), ...frontier(leaves.slice(k))];
}

export const segmentName = (from: number, to: number): string =>
  `default/seg-${String(from).padStart(12, "0")}-${String(to).padStart(12, "0")}`;

/** The tenant `default` of the ledger `example`. */
export class Forge {
  eventKey = new Signer();
  readonly #eventKeys: Fields[] = [{ key: this.eventKey.text }];
  readonly #checkpointKey = new Signer();
  readonly #lines: Line[] = [];

  trust(): Buffer {
    const keys = { event_keys: this.#eventKeys, checkpoint_keys: [{ key: this.#checkpointKey.text }] };
    return Buffer.from(jcs({ format: "deedlog.trust.v1", ledger: "example", ...keys }));
  }

  append(action: string, meta: Fields, target_kind = "", target_id = "", payload_hash = ZEROS): number {
    const [tenant, seq, meta_blind] = ["default", this.#lines.length + 1, "ab".repeat(32)];
    const prev_hash = this.#lines.at(-1)?.hash ?? ZEROS;
    const occurred_at = "2026-06-02T10:00:00.000000000Z";
    const texts = { occurred_at, actor: "deedlog", actor_kind: "system", action, target_kind, target_id };
    const hash = sha256(
      ...[lp("olivares.audit.v1"), lp(tenant), u64(seq), ...Object.values(texts).map(lp)],
      metaDigest(meta_blind, meta),
      raw(payload_hash + prev_hash),
    );
    const sig = this.eventKey.sign(lp("olivares.audit.event.v1"), lp(tenant), u64(seq), lp(hash)).toString("base64");
    const hashes = { payload_hash, prev_hash, hash: hash.toString("hex") };
    return this.#lines.push({ tenant, seq, ...texts, meta, meta_blind, ...hashes, sig });
  }

  fill(count: number, meta: Fields = {}): this {
    for (let i = 0; i < count; i++) this.append("deploy", meta);
    return this;
  }

  /** Takes the last event's meta away, and names `erased_by` as its erasure. */
  erase(erased_by: number): this {
    const { meta, meta_blind, ...kept } = this.#lines.pop() as Line & { meta_blind: string };
    this.#lines.push({ ...kept, meta_digest: metaDigest(meta_blind, meta).toString("hex"), erased_by });
    return this;
  }

  rotate(): this {
    const next = new Signer();
    const last_seq = { default: this.append("audit.key_rotation", { key: next.text }) };
    this.#eventKeys.splice(-1, 1, { key: this.eventKey.text, last_seq }, { key: next.text });
    this.eventKey = next;
    return this;
  }

  #leaves(size = this.#lines.length): string[] {
    return this.#lines.slice(0, size).map((line) => leaf(raw(line.hash)));
  }

  note(): string {
    const text = `${ORIGIN}\n${this.#lines.length}\n${raw(root(this.#leaves())).toString("base64")}\n`;
    const id = sha256(ORIGIN, "\n\x01", this.#checkpointKey.key).subarray(0, 4);
    return `${text}\n— ${ORIGIN} ${Buffer.concat([id, this.#checkpointKey.sign(text)]).toString("base64")}\n`;
  }

  /** The whole ledger, in segments of `length` events. */
  archive(length = this.#lines.length): Files {
    const files: Files = {};
    for (let from_seq = 1; from_seq <= this.#lines.length; from_seq += length) {
      const lines = this.#lines.slice(from_seq - 1, from_seq - 1 + length);
      const to_seq = from_seq + lines.length - 1;
      const events = lines.map((line) => `${jcs(line)}\n`).join("");
      const manifest = {
        ...{ format: "deedlog.archive.v1", origin: ORIGIN, tenant: "default", from_seq, to_seq, count: lines.length },
        ...{ first_hash: lines[0]?.hash, last_hash: lines.at(-1)?.hash, prev_segment_last_hash: lines[0]?.prev_hash },
        ...{ events_sha256: sha256(events).toString("hex"), frontier: frontier(this.#leaves(from_seq - 1)) },
        ...(to_seq === this.#lines.length && { cover: this.note(), proofs: [] }),
      };
      const sig = this.eventKey.sign(lp("deedlog.manifest.v1"), lp(jcs(manifest))).toString("base64");
      files[`${segmentName(from_seq, to_seq)}.jsonl`] = events;
      files[`${segmentName(from_seq, to_seq)}.manifest.json`] = `${jcs({ ...manifest, sig })}\n`;
    }
    return files;
  }

  /** Records an open run with a tool's result for each of `contents`, and returns the disclosure of them all. */
  disclosure(contents: Files[]): Fields {
    const salt = "ef".repeat(32);
    const opening = { suite: "sha256", session: "s", source: "test" };
    const run = this.append("run.open", opening, "run", String(this.#lines.length + 1));
    let head = ZEROS;
    const steps = contents.map((roles, index) => {
      const byRole = (value: (data: Buffer) => unknown) =>
        Object.fromEntries(Object.entries(roles).map(([role, data]) => [role, value(Buffer.from(data))]));
      const content = byRole((data) => sha256(lp("deedlog.content.v1"), lp(raw(salt)), data).toString("hex"));
      const step = { run, index, kind: "tool_result", name: "Bash", prev: head, nonce: "cd".repeat(16), content };
      head = leaf(jcs(step));
      this.append("run.tool_result", step, "run", String(run), head);
      return { step, content: byRole((data) => ({ salt, data: data.toString("base64") })) };
    });
    return { format: "deedlog.disclosure.v1", origin: ORIGIN, run, steps };
  }

  /** Records a run with a step for each name, and returns its capsule. */
  capsule(names: string[]): Fields {
    const opening = { suite: "sha256", session: "s", source: "test" };
    const run = this.append("run.open", opening, "run", String(this.#lines.length + 1));
    let head = ZEROS;
    const steps = names.map((name, index) => {
      const step = { run, index, kind: "prompt", prev: head, nonce: "cd".repeat(16), name };
      head = leaf(jcs(step));
      this.append("run.prompt", step, "run", String(run), head);
      return { leaf: head, step };
    });
    const payload = Buffer.from(
      jcs({
        _type: "https://in-toto.io/Statement/v1",
        subject: [{ name: `${ORIGIN}/run/${run}`, digest: { deedlogRunRoot: root(steps.map((step) => step.leaf)) } }],
        predicateType: "urn:deedlog:run:v1",
        predicate: { origin: ORIGIN, run, ...opening, count: steps.length, head, end: "closed" },
      }),
    );
    const payloadType = "application/vnd.in-toto+json";
    const sig = this.eventKey.sign(`DSSEv1 28 ${payloadType} ${payload.length} `, payload).toString("base64");
    const envelope = { payload: payload.toString("base64"), payloadType, signatures: [{ sig }] };
    const seq = this.append("run.seal", { envelope }, "run", String(run), sha256(payload).toString("hex"));
    // The last leaf's path is the frontier before it.
    const proof = frontier(this.#leaves(seq - 1)).reverse();
    const log = { event: this.#lines.at(-1), proof, checkpoint: this.note(), anchors: [] };
    return { format: "deedlog.capsule.v1", envelope, steps, log };
  }
}
