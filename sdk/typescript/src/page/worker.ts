// Runs the TypeScript verifier on one job, away from the thread that draws the page.

import { readableStep } from "../explain/content.js";
import { headline, sections } from "../explain/explain.js";
import { json as asJson } from "../explain/json.js";
import { ON_PAGE } from "../explain/place.js";
import { count, sorted } from "../explain/words.js";
import { MIB } from "../verify/bytes.js";
import { InputError, trustFingerprint, verify, type Report } from "../verify/index.js";
import { MAX_DISCLOSURE, MAX_INPUT } from "../verify/inputs.js";
import { digestsOf } from "./digests.js";
import type { Job, Message, Tenant } from "./messages.js";
import { opinionOf } from "./opinion.js";

function send(message: Message): void {
  postMessage(message);
}

async function read(file: File, limit = MAX_INPUT): Promise<Uint8Array> {
  if (file.size > limit) {
    throw new InputError(`${file.name} is over the limit of ${limit / MIB} MiB; is it in the right box?`);
  }
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch (cause) {
    throw new InputError(`${file.name} cannot be read; if it has changed or moved, choose it again`, { cause });
  }
}

function unlisted(files: number): string {
  return `This is about the ${count(files, "file")} that your browser listed in the folder. It can leave out links, what they point to, and odd names, so a zip file is the surer check.`;
}

function tenantsOf(report: Report): Tenant[] {
  const hasEvents = report.evidence === "archive" || report.evidence === "package";
  if (report.verdict !== "verified" || !hasEvents) return [];
  return sorted(report.ranges).map(([name, range]) => ({ name, events: range.to_seq - range.from_seq + 1 }));
}

async function run(job: Job): Promise<void> {
  const trust = job.trust && (await read(job.trust));
  if (trust) send({ fingerprint: trustFingerprint(trust) });
  if (!job.evidence) return;
  let shown = 0;
  const report = await verify(job.evidence, {
    trust,
    checkpoints: await Promise.all(job.checkpoints.map((file) => read(file))),
    proofs: await Promise.all(job.proofs.map((file) => read(file))),
    disclosure: job.disclosure && (await read(job.disclosure, MAX_DISCLOSURE)),
    period: job.period,
    asOf: job.asOf,
    name: "name" in job.evidence ? job.evidence.name : undefined,
    onProgress(done, total) {
      const percent = Math.floor((100 * done) / total);
      if (percent > shown) send({ percent: (shown = percent) });
    },
  });
  const json = new Blob([asJson(report)], { type: "application/json" });
  const caveat = Array.isArray(job.evidence) && report.verdict !== "failed" ? unlisted(job.evidence.length) : undefined;
  send({
    result: {
      verdict: report.verdict,
      headline: headline(report),
      caveat,
      sections: sections(report, Infinity, ON_PAGE),
      disclosed: report.disclosed?.map(readableStep) ?? [],
      json,
      opinion: opinionOf(report),
      tenants: tenantsOf(report),
      inputs: await digestsOf(job),
    },
  });
}

addEventListener("message", ({ data }: MessageEvent<Job>) => {
  run(data).catch((error: unknown) => {
    send({ refusal: error instanceof InputError ? error.message : `the verifier has a fault: ${String(error)}` });
  });
});
