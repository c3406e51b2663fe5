// The working paper: what was checked, by what, when, and with which result. It is plain text, for the auditor's files.

import { printable } from "../explain/words.js";
import type { Outcome } from "./check.js";
import { find } from "./dom.js";
import type { Job } from "./messages.js";

/** `samples` has the lines of each sample that was drawn. Disclosed content is left out, since a paper is passed on. */
export function workingPaper(job: Job, outcome: Outcome, checkedAt: Date, samples: string[][]): Blob {
  const lines = [
    "deedlog working paper",
    "",
    `Checked: ${checkedAt.toISOString().slice(0, 19).replace("T", " ")} UTC, by this computer's clock`,
    `Verifier: the offline page of ${find("#version", HTMLElement).textContent}`,
    "",
    outcome.headline,
    ...outcome.notes,
    ...section("Inputs", inputsOf(job, outcome)),
  ];
  for (const { title, items } of outcome.sections) {
    const sentences = items.map((item) => item.filter(({ quoted }) => !quoted).map(({ text }) => text));
    lines.push(...section(title, sentences));
  }
  if (samples.length > 0) lines.push(...section("Samples", samples));
  return new Blob([lines.join("\n"), "\n"], { type: "text/plain; charset=utf-8" });
}

function inputsOf(job: Job, outcome: Outcome): string[][] {
  const inputs = outcome.inputs.map(({ box, name, sha256 }) => [`${box}: ${printable(name)}`, `SHA-256 ${sha256}`]);
  if (job.period) inputs.push([`Period: ${printable(job.period)}`]);
  if (job.asOf) inputs.push([`Checkpoint received: ${printable(job.asOf)}`]);
  return inputs;
}

function section(title: string, items: string[][]): string[] {
  return ["", title, ...items.flatMap((item) => item.map((line, i) => (i === 0 ? "  - " : "    ") + line))];
}
