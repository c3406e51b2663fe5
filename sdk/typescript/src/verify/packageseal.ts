// A package's checks 1 to 4: that the ledger sealed this manifest, for this archive, in the same history.

import type { Basis } from "./basis.js";
import { judge, judgeNote, lacking, type Judged } from "./checkpoints.js";
import { lateStart } from "./completeness.js";
import { isSignedBy, logLeaf } from "./event.js";
import type { Findings, Flag } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { isConsistent, proveInclusion } from "./merkle.js";
import { joins } from "./outside.js";
import type { Package } from "./package.js";
import type { Segments } from "./segments.js";
import { originProblem } from "./trust.js";

interface Sealed {
  /** The seal, if its checkpoint holds its event and extends the archive. */
  readonly basis: Basis | undefined;
  /** Whether the seal's event has its hash, and a false signature. */
  readonly unsigned: boolean;
}

/** It gives undefined if the package is not of this tenant. */
export async function checkPackageSeal(
  sealed: Package,
  segments: Segments,
  inputs: Inputs,
  findings: Findings,
  flag: Flag,
): Promise<Sealed | undefined> {
  const { chain } = segments;
  if (sealed.interim) checkInterim(sealed, segments, flag);
  inputs.provenance.sawOrigin(sealed.origin, chain.tenant);
  const foreign = originProblem(sealed.origin, chain.tenant, inputs.trust);
  if (foreign) {
    flag("origin-mismatch", `it ${foreign}`);
    return undefined;
  }
  if (sealed.manifests_sha256 !== segments.manifestsSha256()) {
    flag("package-mismatch", "the archive is not the one that was sealed");
  }
  const unsigned = await checkSealEvent(sealed, segments, flag);
  if (unsigned) inputs.provenance.unsignedSeals++;
  else inputs.provenance.signed = true;

  const { event, proof, consistency } = sealed.seal;
  const onEvent = findings.other(event.tenant, event.seq);
  const checkpoint = await judgeNote(
    sealed.seal.checkpoint,
    "the seal's checkpoint",
    chain.tenant,
    inputs.trust,
    onEvent,
  );
  inputs.provenance.sawNote(checkpoint, chain.tenant);
  const end = chain.headAt(segments.tail.to);
  if (checkpoint && !proveInclusion(logLeaf(event), event.seq - 1, checkpoint, proof)) {
    onEvent("inclusion-invalid", `the proof does not put event ${event.seq} under the seal's checkpoint`);
  } else if (checkpoint && end && !isConsistent(end, checkpoint, consistency)) {
    flag("log-inconsistent", "its seal is not shown to follow the archive's events");
  } else if (checkpoint && end) {
    const joined = await joinedTo(checkpoint, event.seq, chain.tenant, inputs);
    const missing = lacking(checkpoint, inputs.trust);
    if (missing && joined.every((yours) => lacking(yours, inputs.trust))) {
      flag("requirement-unmet", `its seal's checkpoint is not signed by ${missing}`);
    }
    const eventKeys = [chain.keyring?.at(event.seq)];
    return { basis: { tenant: chain.tenant, lastSeq: event.seq, eventKeys, cover: checkpoint, joined }, unsigned };
  }
  return { basis: undefined, unsigned };
}

function checkInterim({ period, seal }: Package, { chain }: Segments, flag: Flag): void {
  const late = lateStart(chain, period);
  if (seal.event.occurred_at >= period.end || chain.lastAt >= period.end) {
    flag("period-incomplete", `it says that the period ${period.text} had not ended, though it had`);
  } else if (late) {
    flag("period-incomplete", late);
  }
}

async function checkSealEvent({ seal: { event }, payloadHash }: Package, { chain, tail }: Segments, flag: Flag) {
  const isOurs = event.action === "deedlog.package" && event.tenant === chain.tenant && event.seq > tail.to;
  const key = chain.keyring?.at(event.seq);
  if (!isOurs || event.payload_hash !== payloadHash) {
    flag("package-seal-invalid", "its event does not seal this manifest");
  }
  if (!event.hashHolds) {
    flag("package-seal-invalid", "its event's fields do not give its hash");
  } else if (chain.keyring && !(key && (await isSignedBy(event, key)))) {
    flag("package-seal-invalid", `its event is not signed by the key that is valid at seq ${event.seq}`);
    return true;
  }
  return false;
}

/** A checkpoint of the auditor's must be joined to the seal's itself: the archive ends before the seal's event. */
async function joinedTo(checkpoint: Judged, seq: number, tenant: string, inputs: Inputs): Promise<Judged[]> {
  const joined = [];
  for (const given of inputs.checkpoints) {
    // Its faults are reported by check 8.
    const yours = await judge(given, "", tenant, inputs.trust, () => undefined);
    if (yours.authentic && yours.size >= seq && joins(yours, [checkpoint], inputs.proofs)) joined.push(yours);
  }
  return joined;
}
