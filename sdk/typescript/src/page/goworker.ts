// Runs the Go program of internal/server/console/wasm, and answers one request at a time.

import { MAX_DISCLOSURE } from "../verify/inputs.js";
import type { Report } from "../verify/report.js";
import type { GoMessage, GoRequest, Job, Opinion, Reply } from "./messages.js";
import { opinionOf } from "./opinion.js";

type Method<Argument, Answer> = (argument: Argument, onProgress: (percent: number) => void) => Promise<Answer>;

/** The program sets this as it starts. */
declare const deedlog: {
  verify: Method<object, { report: string } | { refusal: string }>;
  open: Method<string, undefined>;
  get: Method<string, Reply>;
};

/** Go's wasm_exec.js, which stands before this script, defines it. */
declare class Go {
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

function send(message: GoMessage): void {
  postMessage(message);
}

function sendFault(cause: unknown): void {
  send({ fault: String(cause) });
}

function tell(percent: number): void {
  send({ percent });
}

/** The TypeScript verifier has the exact limits, and words the refusal. */
async function read(file: File): Promise<Uint8Array> {
  if (file.size > MAX_DISCLOSURE) throw new Error(`${file.name} is too large`);
  return new Uint8Array(await file.arrayBuffer());
}

async function start(module: WebAssembly.Module): Promise<void> {
  const go = new Go();
  go.run(await WebAssembly.instantiate(module, go.importObject)).then(() => {
    sendFault("it has stopped, most likely for lack of memory");
  }, sendFault);
}

async function verify(job: Job): Promise<Opinion> {
  const inputs = {
    evidence: job.evidence,
    name: job.name,
    trust: job.trust && (await read(job.trust)),
    checkpoints: await Promise.all(job.checkpoints.map(read)),
    proofs: await Promise.all(job.proofs.map(read)),
    disclosure: job.disclosure && (await read(job.disclosure)),
    period: job.period ?? "",
    asOf: job.asOf ?? "",
  };
  const found = await deedlog.verify(inputs, tell);
  return "refusal" in found ? [`No verdict: ${found.refusal}.`] : opinionOf(JSON.parse(found.report) as Report);
}

async function answerTo(request: GoRequest): Promise<unknown> {
  if ("start" in request) return start(request.start);
  if ("verify" in request) return verify(request.verify);
  if ("open" in request) return deedlog.open(request.open, tell);
  return deedlog.get(request.get, tell);
}

addEventListener("message", ({ data }: MessageEvent<GoRequest>) => {
  answerTo(data).then((answer) => {
    send({ answer });
  }, sendFault);
});
