// The `log` of a capsule or an inclusion proof: one event, under a checkpoint and perhaps under anchors.

import { Anchors } from "./anchors.js";
import type { Basis } from "./basis.js";
import type { Hash } from "./bytes.js";
import { judgeNote, witnessedAt, type Judged } from "./checkpoints.js";
import { eventObject, logLeaf, type Event } from "./event.js";
import type { Findings } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { Keyring } from "./keyring.js";
import { proveInclusion, type Head } from "./merkle.js";
import type { TenantOutcome } from "./outcome.js";
import { checkOutside, checkRequirements } from "./outside.js";
import type { EventSummary, Range } from "./report.js";
import { anything, exactly, hash, list, string } from "./shape.js";

const proof = list(hash);

export const included = exactly({ event: eventObject, proof });

export const log = exactly({
  event: eventObject,
  proof,
  checkpoint: string,
  anchors: list(exactly({ checkpoint: string, type: string, evidence: anything, proof })),
});

type Log = ReturnType<typeof log>;
type Counts = Pick<Range, "withheld" | "erased" | "sealed_runs">;

/** Checks the log's proofs and the auditor's checkpoints. An `erasure` is under the same checkpoint as the event. */
export async function checkLog(
  { event, ...rest }: Log,
  erasure: ReturnType<typeof included> | undefined,
  counts: Counts,
  inputs: Inputs,
  findings: Findings,
): Promise<{ outcome: TenantOutcome; event: EventSummary; basis: Basis }> {
  const { tenant, seq, occurred_at } = event;
  const flag = findings.other(tenant, seq);
  const under = (checkpoint: Judged, inner: Event, path: readonly Hash[]): Head | undefined => {
    const upTo = proveInclusion(logLeaf(inner), inner.seq - 1, checkpoint, path);
    const detail = `the proof does not put event ${inner.seq} under the checkpoint of size ${checkpoint.size}`;
    if (!upTo) findings.other(tenant, inner.seq)("inclusion-invalid", detail);
    return upTo;
  };

  const checkpoint = await judgeNote(rest.checkpoint, "its checkpoint", tenant, inputs.trust, flag);
  inputs.provenance.sawNote(checkpoint, tenant);
  let upTo = checkpoint && under(checkpoint, event, rest.proof);
  if (checkpoint && erasure) upTo = under(checkpoint, erasure.event, erasure.proof);
  const cover = upTo && checkpoint;

  const anchors = new Anchors(seq, inputs.trust);
  anchors.clock.add(event);
  const notes = cover ? [cover] : [];
  for (const anchor of rest.anchors) {
    const note = await judgeNote(anchor.checkpoint, "an anchor's checkpoint", tenant, inputs.trust, flag);
    inputs.provenance.sawNote(note, tenant);
    if (!note || !under(note, event, anchor.proof)) continue;
    if (note.size === cover?.size && note.root !== cover.root) {
      flag("log-inconsistent", "an anchor's checkpoint has the size of the cover, and another root");
    }
    await anchors.add(anchor, note, seq, flag);
    notes.push(note);
  }

  // An anchor's note is not shown to hold the erasure, so a checkpoint that is joined to it would not vouch for that.
  const lastSeq = erasure?.event.seq ?? seq;
  const heads = upTo && cover ? [upTo, ...(erasure ? [cover] : notes)] : [];
  const known = { tenant, lastSeq, cover, heads, proofs: [], whole: false };
  const held = await checkOutside(known, inputs, findings);
  checkRequirements(known, held, inputs, findings);

  const quorums = notes.flatMap((note) => witnessedAt(note, inputs.trust) ?? []);
  const [witnessed] = quorums.sort((a, b) => Number(a.at > b.at) - Number(a.at < b.at));
  const later_events = Math.max(seq, cover?.size ?? 0, held.largest) - seq;
  const dates = { first_at: occurred_at, last_at: occurred_at };
  const facts = { from_seq: seq, to_seq: seq, ...dates, ...counts, partial_runs: 0, later_events };
  const { hash, actor, actor_kind, action, target_kind, target_id, payload_hash } = event;
  const keyring = inputs.trust && new Keyring(inputs.trust, tenant);
  return {
    basis: { ...known, eventKeys: [keyring?.at(seq), keyring?.at(lastSeq)], joined: held.joined },
    outcome: { tenant, facts, shown: witnessed ? { witnessed } : {}, anchors, mustBeTimed: seq },
    event: {
      ...{ tenant, seq, hash, occurred_at, actor, actor_kind, action, target_kind, target_id, payload_hash },
      cover_size: cover?.size ?? 0,
      cover_keys: cover?.keys.map(({ id }) => id) ?? [],
      unchecked_anchors: anchors.unchecked,
      confirmed: held.joined.some(({ size }) => size >= lastSeq),
    },
  };
}
