// Checks anew whenever an input changes, so that the verdict on the screen is always of the files on the screen.

import { findMixUp, sortDropsOnFoldedSection } from "./boxes.js";
import { Check, type Outcome } from "./check.js";
import { acceptCopy, find, save } from "./dom.js";
import type { Job } from "./messages.js";
import { workingPaper } from "./paper.js";
import type { Program } from "./program.js";
import { showProgress } from "./progress.js";
import { samplesOf } from "./samples.js";
import { Screens } from "./screens.js";
import { Slot } from "./slot.js";
import * as view from "./view.js";

const period = find("#period", HTMLInputElement);
const asOf = find("#as-of", HTMLInputElement);
const listener = { changed: check, refused };
const slots = {
  evidence: new Slot("evidence", listener),
  trust: new Slot("trust", listener),
  checkpoints: new Slot("checkpoints", listener),
  proofs: new Slot("proofs", listener),
  disclosure: new Slot("disclosure", listener),
};
let checking: Check | undefined;
let screens: Screens | undefined;
/** Counts the changes, so that a look at the boxes that has been overtaken is dropped. */
let turn = 0;

period.addEventListener("input", check);
asOf.addEventListener("input", check);
sortDropsOnFoldedSection(slots, refused);

// A file that misses its box would replace this page, and a report in HTML might pass for a verdict.
for (const type of ["dragover", "drop"] as const) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    acceptCopy(event);
    if (type === "drop") refused("that was not dropped in a box");
    else screens?.showBoxes();
  });
}

function stop(): void {
  turn++;
  checking?.stop();
  screens?.close();
  checking = screens = undefined;
  view.clear();
}

/** The last verdict must not seem to be about what was dropped. */
function refused(cause: string): void {
  stop();
  view.showRefusal(cause, slots.evidence.items.length > 0 ? check : undefined);
}

function check(): void {
  stop();
  if (slots.evidence.listing) showProgress("Listing the folder");
  else void startUnlessMixedUp();
}

async function startUnlessMixedUp(): Promise<void> {
  const mine = turn;
  const mixUp = await findMixUp(slots);
  if (mine !== turn) return;
  if (mixUp) view.showRefusal(mixUp.cause);
  else start();
  if (mixUp?.fix) view.showButton(mixUp.fix.label, mixUp.fix.move);
}

function start(): void {
  const [evidence] = slots.evidence.items;
  const job: Job = {
    evidence: evidence instanceof File ? evidence : evidence?.files,
    name: evidence?.name ?? "",
    trust: slots.trust.files[0],
    checkpoints: slots.checkpoints.files,
    proofs: slots.proofs.files,
    disclosure: slots.disclosure.files[0],
    period: period.value.trim() || undefined,
    asOf: asOf.value.trim() || undefined,
  };
  const progress = (percent: number) => {
    showProgress("Checking", percent);
  };
  if (evidence) progress(0);
  const mine = new Check(job, {
    fingerprint: view.showFingerprint,
    progress,
    refusal: view.showRefusal,
    outcome: (outcome) => {
      conclude(job, outcome, mine.program);
    },
  });
  checking = mine;
}

function conclude(job: Job, outcome: Outcome, program: Program): void {
  const checkedAt = new Date();
  view.showOutcome(outcome);
  const samples = samplesOf(outcome.inputs, job.period);
  const [tenant, ...others] = outcome.tenants;
  if (tenant) {
    screens = new Screens(program, [tenant, ...others], samples);
    view.showLink("See what the agents did", "#/");
    view.showLink("Draw a sample and make your report", "#/sample");
  }
  view.showButton("Save the working paper", () => {
    save(workingPaper(job, outcome, checkedAt, tenant ? samples.lines : []), "deedlog-working-paper.txt");
  });
  const { json } = outcome;
  if (!json) return;
  view.showButton("Save the verdict as JSON", () => {
    save(json, "deedlog-verdict.json");
  });
}
