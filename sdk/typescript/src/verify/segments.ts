// Checks 1 and 7: one tenant's segments, each against its manifest and the one before.

import { sha256 as nobleSha256 } from "@noble/hashes/sha2.js";
import { hex, MIB, sha256, type Hash } from "./bytes.js";
import { Chain, type Pending } from "./chain.js";
import { judgeNote, type Judged } from "./checkpoints.js";
import { asMalformed, attempt, Malformed, quote } from "./errors.js";
import { readLine, type Event } from "./event.js";
import type { Findings, Flag } from "./findings.js";
import type { Inputs } from "./inputs.js";
import type { Key } from "./keys.js";
import type { Segment, TenantFolder } from "./layout.js";
import { parseManifest, type Manifest } from "./manifest.js";
import { SHA256, Tree, type Head } from "./merkle.js";
import { joins } from "./outside.js";
import { changed, LineSplitter, readWhole, type Content } from "./source.js";
import { originProblem } from "./trust.js";

/** How far lines are read ahead, so that their signatures are checked on other threads meanwhile. */
const READ_AHEAD = { lines: 128, bytes: MIB };

/** What an events file held. The first and the last event are undefined if their lines cannot be read. */
interface Lines {
  count: number;
  first?: Event | undefined;
  last?: Event | undefined;
  sha256?: Hash;
}

/** The last segment, which the checks that follow build on. */
export interface Tail {
  readonly to: number;
  readonly manifest: (Manifest & { readonly sha256: Hash }) | undefined;
  /** Undefined if it is missing, or not of these events. */
  cover?: Judged | undefined;
  /** The size of the largest checkpoint that the manifest joins to its events. */
  reach: number;
}

export class Segments {
  readonly chain: Chain;
  tail: Tail = { to: 0, manifest: undefined, reach: 0 };
  /** Whether there were manifests to check, and none had a valid signature. */
  noneSigned = false;
  /** The key that signed the last manifest. */
  lastSigner: Key | undefined;
  readonly #folder: TenantFolder;
  readonly #inputs: Inputs;
  readonly #findings: Findings;
  readonly #allManifests = nobleSha256.create();
  /** The manifests that could be read. */
  readonly #manifests: { segment: Segment; content: Content; sha256: Hash; flag: Flag }[] = [];

  constructor(folder: TenantFolder, inputs: Inputs, findings: Findings) {
    this.chain = new Chain(folder.tenant, folder.segments[0]?.from ?? 1, inputs, findings);
    this.#folder = folder;
    this.#inputs = inputs;
    this.#findings = findings;
  }

  /** The SHA-256 of all the manifests' files, joined. */
  manifestsSha256(): Hash {
    return hex(this.#allManifests.clone().digest());
  }

  async check(): Promise<void> {
    for (const segment of this.#folder.segments) await this.#checkSegment(segment);
    await this.#checkSignatures();
    if (this.tail.manifest && this.tail.manifest.cover === undefined) {
      this.#manifests
        .at(-1)
        ?.flag("checkpoint-missing", "the last manifest has no checkpoint, so later segments were removed");
    }
    for (const path of this.#folder.misnamed) {
      const reason = /\.jsonl$/i.test(path) ? "manifest-missing" : "events-missing";
      this.#findings.other(
        this.chain.tenant,
        0,
        path,
      )(reason, "it is not named like a segment, so it pairs with nothing");
    }
  }

  async #checkSegment(segment: Segment): Promise<void> {
    const { from, to, stem } = segment;
    const onEvents = this.#findings.segment(this.chain.tenant, segment, `${stem}.jsonl`);
    const onManifest = this.#findings.segment(this.chain.tenant, segment, `${stem}.manifest.json`);
    const read = segment.manifest && (await this.#readManifest(segment.manifest, segment).catch(asMalformed));
    const manifest = read instanceof Malformed ? undefined : read;
    const wrongFrontier = manifest && this.#resume(manifest);
    const lines = segment.events && (await this.#readLines(segment.events, `${stem}.jsonl`));

    const before = this.tail;
    this.tail = { to, manifest, reach: 0 };
    if (!read) onManifest("manifest-missing", "the events file has no manifest");
    if (read instanceof Malformed) onManifest("bad-manifest", `the manifest cannot be read: ${read.message}`);
    if (wrongFrontier) onManifest("log-inconsistent", wrongFrontier);
    if (!lines) onEvents("events-missing", "the manifest has no events file");
    if (!manifest || !segment.manifest) return;

    this.#checkNames(manifest, onManifest);
    if (lines) checkLines(manifest, lines, onEvents, onManifest);
    const unlinked = before.manifest && before.manifest.last_hash !== manifest.prev_segment_last_hash;
    if (before.to > 0 && (before.to !== from - 1 || unlinked)) {
      onManifest("segment-link-mismatch", "it does not continue the segment before");
    }
    if (manifest.cover !== undefined) await this.#checkCover(manifest, manifest.cover, onManifest);
    await this.#checkAnchors(manifest, onManifest);
    this.#manifests.push({ segment, content: segment.manifest, sha256: manifest.sha256, flag: onManifest });
  }

  async #readManifest(content: Content, segment: Segment): Promise<Tail["manifest"]> {
    const bytes = await readWhole(content, MIB);
    const manifest = parseManifest(bytes, segment);
    this.#allManifests.update(bytes);
    return { ...manifest, sha256: sha256(bytes) };
  }

  /** Hands the manifest's frontier to the chain, or says what is wrong with it. */
  #resume({ from_seq, frontier }: Manifest): string | undefined {
    const tree = attempt(() => new Tree(SHA256, from_seq - 1, frontier));
    if (tree instanceof Malformed) return `its frontier is wrong: ${tree.message}`;
    return this.chain.resume(tree) ? undefined : "its frontier is not that of the events before it";
  }

  #checkNames({ origin, tenant, from_seq, to_seq, count }: Manifest, flag: Flag): void {
    this.#inputs.provenance.sawOrigin(origin, this.chain.tenant);
    this.#inputs.provenance.sawOrigin(origin, tenant);
    const foreign = originProblem(origin, this.chain.tenant, this.#inputs.trust);
    if (foreign) flag("origin-mismatch", `it ${foreign}`);
    else if (tenant !== this.chain.tenant) flag("origin-mismatch", `it names the tenant ${quote(tenant)}`);
    if (count !== to_seq - from_seq + 1)
      flag("count-mismatch", `it counts ${count} events from ${from_seq} to ${to_seq}`);
  }

  async #readLines(content: Content, file: string): Promise<Lines> {
    const lines: Lines = { count: 0 };
    const digest = nobleSha256.create();
    const splitter = new LineSplitter(MIB);
    const ahead: (Pending | Malformed)[] = [];
    let unsettledBytes = 0;
    const settle = async (keep: number) => {
      unsettledBytes = 0;
      for (const next of ahead.splice(0, ahead.length - keep)) {
        if (next instanceof Malformed) this.chain.addUnreadable(next, file);
        else await this.chain.add(next, file);
      }
    };
    const take = async (batch: Iterable<Uint8Array | Malformed>) => {
      for (const bytes of batch) {
        const line = bytes instanceof Malformed ? bytes : readLine(bytes);
        lines.last = line instanceof Malformed ? undefined : line.event;
        if (lines.count++ === 0) lines.first = lines.last;
        ahead.push(line instanceof Malformed ? line : this.chain.prepare(line.event, line.canonical));
        if (!(bytes instanceof Malformed)) unsettledBytes += bytes.length;
        if (unsettledBytes > READ_AHEAD.bytes) await settle(0);
        else if (ahead.length === READ_AHEAD.lines) await settle(READ_AHEAD.lines / 2);
      }
    };
    for await (const chunk of content.chunks()) {
      digest.update(chunk);
      await take(splitter.push(chunk));
    }
    await take(splitter.flush());
    await settle(0);
    return { ...lines, sha256: hex(digest.digest()) };
  }

  async #checkCover(manifest: Manifest, note: string, flag: Flag): Promise<void> {
    const cover = await judgeNote(note, "its checkpoint", this.chain.tenant, this.#inputs.trust, flag);
    this.#inputs.provenance.sawNote(cover, this.chain.tenant);
    if (!cover) return;
    if (cover.size < manifest.to_seq) flag("checkpoint-missing", `its checkpoint covers only ${cover.size} events`);
    else if (this.#join(manifest, cover, flag)) this.tail.cover = cover;
  }

  async #checkAnchors(manifest: Manifest, flag: Flag): Promise<void> {
    for (const anchor of manifest.anchors ?? []) {
      const what = "an anchor's checkpoint";
      const checkpoint = await judgeNote(anchor.checkpoint, what, this.chain.tenant, this.#inputs.trust, flag);
      this.#inputs.provenance.sawNote(checkpoint, this.chain.tenant);
      if (!checkpoint) continue;
      if (checkpoint.size < manifest.to_seq) flag("bad-manifest", `${what} covers only ${checkpoint.size} events`);
      else if (this.#join(manifest, checkpoint, flag))
        await this.chain.anchors.add(anchor, checkpoint, manifest.to_seq, flag);
    }
  }

  /** Joins a checkpoint to the segment's end. If the tree is unknown there, some other finding says why. */
  #join({ to_seq, proofs = [] }: Manifest, checkpoint: Head, flag: Flag): boolean {
    const end = this.chain.headAt(to_seq);
    if (end && !joins(checkpoint, [end], proofs)) {
      flag("log-inconsistent", `a checkpoint of size ${checkpoint.size} is not shown to be of these events`);
      return false;
    }
    this.tail.reach = Math.max(this.tail.reach, checkpoint.size);
    return true;
  }

  /**
   * An export signs with its newest key, which a rotation in a later segment may be the first to name. The manifests
   * are read again for this, since each may have 1 MiB.
   */
  async #checkSignatures(): Promise<void> {
    const { keyring } = this.chain;
    if (!keyring) return;
    this.noneSigned = this.#manifests.length > 0;
    for (const { segment, content, sha256: before, flag } of this.#manifests) {
      const { to, stem } = segment;
      const bytes = await readWhole(content, MIB);
      if (sha256(bytes) !== before) throw changed(`${stem}.manifest.json`);
      const { signed, sig = new Uint8Array() } = parseManifest(bytes, segment);
      const keys = keyring.from(to);
      const verdicts = await Promise.all(keys.map((key) => key.verify(signed, sig)));
      this.lastSigner = keys.find((_, i) => verdicts[i]);
      if (this.lastSigner) this.noneSigned = false;
      else flag("manifest-sig-invalid", `it is not signed by the key that is valid at event ${to}, nor by a later one`);
      if (this.lastSigner) this.#inputs.provenance.signed = true;
    }
  }
}

function checkLines(manifest: Manifest, { count, sha256, first, last }: Lines, onEvents: Flag, onManifest: Flag): void {
  const { from_seq, to_seq } = manifest;
  if (count !== to_seq - from_seq + 1)
    onEvents("count-mismatch", `${count} lines stand for events ${from_seq} to ${to_seq}`);
  if (sha256 !== manifest.events_sha256)
    onEvents("events-sha256-mismatch", "its SHA-256 is not the one in its manifest");
  const links = first?.prev_hash === manifest.prev_segment_last_hash;
  if (first && (first.seq !== from_seq || first.hash !== manifest.first_hash || !links)) {
    onManifest("segment-link-mismatch", "the first event is not the one that it names");
  }
  if (last && (last.seq !== to_seq || last.hash !== manifest.last_hash)) {
    onManifest("segment-link-mismatch", "the last event is not the one that it names");
  }
}
