// A capsule: one run's steps, their seal, and the seal's place in the log.

import { sha256 } from "./bytes.js";
import { attempt, Malformed, quote } from "./errors.js";
import { isSignedBy, type Event } from "./event.js";
import type { Findings, Flag } from "./findings.js";
import type { Inputs } from "./inputs.js";
import { jcs } from "./json.js";
import { Keyring } from "./keyring.js";
import { checkLog, log } from "./log.js";
import { suiteNamed } from "./merkle.js";
import type { Outcome } from "./outcome.js";
import type { Json, JsonObject } from "./report.js";
import { checkSealSignatures, envelope, readSeal, type Seal } from "./seal.js";
import { anyObject, anything, base64, exactly, oneOf } from "./shape.js";
import { Steps } from "./steps.js";
import { keep } from "./trail.js";
import { originProblem, tenantOf, type Trust } from "./trust.js";

const capsuleFile = exactly({ format: oneOf("deedlog.capsule.v1"), envelope: anything, steps: anything, log });

/** It throws Malformed, before it has made any finding, if the file breaks its format. */
export async function checkCapsule(
  members: JsonObject,
  stepTexts: AsyncIterable<string>,
  inputs: Inputs,
  findings: Findings,
): Promise<Outcome> {
  const { trust, disclosure } = inputs;
  const capsule = capsuleFile(members);
  const { event } = capsule.log;
  const { tenant, seq } = event;
  const shaped = attempt(() => envelope(capsule.envelope));
  const dsse = shaped instanceof Malformed ? undefined : shaped;
  const read = shaped instanceof Malformed ? shaped : attempt(() => readSeal(shaped));
  const stated = read instanceof Malformed ? undefined : read;
  const suite = stated && suiteNamed(stated.suite);
  const seal = suite && stated;
  const sealedIn = tenantOf(stated?.origin ?? "");
  const steps = new Steps(suite && { tenant: sealedIn, seal: stated, suite, disclosure });
  for await (const text of stepTexts) {
    const leaf = steps.add(text);
    if (stated) disclosure?.seeLeaf(sealedIn, stated.run, leaf);
  }
  if (stated) disclosure?.seeSeal(sealedIn, stated.run, steps.count);

  const flag = findings.other(tenant, seq);
  if (read instanceof Malformed) flag("run-invalid", `the seal cannot be read: ${read.message}`);
  else if (!suite) flag("run-invalid", `the seal's suite ${quote(read.suite)} is unknown`);
  const place = { event: keep({ seq, occurred_at: event.occurred_at, session: stated?.session, intact: false }) };
  steps.conclude((step) => (step === undefined ? flag : findings.other(tenant, seq, "", step, place)));
  const key = trust && new Keyring(trust, tenant).at(seq);
  const signatures = trust && (await checkSealSignatures(dsse ?? envelope({}), key, trust));
  if (signatures?.problem) flag("signature-invalid", signatures.problem);
  if (!records(event, capsule.envelope, seal)) {
    flag("inclusion-invalid", `event ${seq}, which the log's proof is for, is not this seal`);
  }
  if (seal) checkPlace(seal, event, trust, flag);
  const signed = !trust || (key !== undefined && (await isSignedBy(event, key)));
  if (!event.hashHolds) flag("inclusion-invalid", "the fields of the seal's event do not give its hash");
  else if (!signed) flag("inclusion-invalid", "the seal's event is not signed by the key that is valid at its seq");
  const trustMayBeWrong = event.hashHolds && event.sig.length > 0 && !signed && !signatures?.byEventKey;
  inputs.provenance.sawOrigin(stated?.origin ?? "", tenant);
  if (trustMayBeWrong) inputs.provenance.unsignedSeals++;
  else inputs.provenance.signed = true;

  const withheld = steps.withheld.reduce((sum, [from, to]) => sum + to - from + 1, 0);
  const logged = await checkLog(capsule.log, undefined, { withheld, erased: 0, sealed_runs: 1 }, inputs, findings);
  const run = seal && {
    ...{ run: seal.run, session: seal.session, source: seal.source, suite: seal.suite },
    ...(seal.previous !== undefined && { previous: seal.previous }),
    ...{ end: seal.end, steps: steps.count, withheld: steps.withheld, shown: steps.shown },
    seal_keys: signatures?.sealKeys ?? [],
  };
  return {
    evidence: "capsule",
    tenants: [logged.outcome],
    bases: [logged.basis],
    summary: { run, event: logged.event },
    trustMayBeWrong,
  };
}

/** Whether the event is the one that recorded this very envelope. */
function records(event: Event, written: Json, seal: Seal | undefined): boolean {
  const isSeal = event.action === "run.seal" && event.target_kind === "run";
  const ofRun = !seal || event.target_id === String(seal.run);
  const sameEnvelope = jcs(event.meta?.envelope ?? null) === jcs(written);
  const payload = attempt(() => base64(anyObject(written).payload));
  return isSeal && ofRun && sameEnvelope && !(payload instanceof Malformed) && event.payload_hash === sha256(payload);
}

function checkPlace(seal: Seal, event: Event, trust: Trust | undefined, flag: Flag): void {
  const foreign = originProblem(seal.origin, event.tenant, trust);
  if (foreign) flag("origin-mismatch", `the seal ${foreign}`);
  if ((seal.previous ?? 0) >= seal.run || seal.run >= event.seq - seal.count) {
    flag(
      "run-invalid",
      `run ${seal.run} cannot have had its opening and ${seal.count} steps before event ${event.seq}`,
    );
  }
}
