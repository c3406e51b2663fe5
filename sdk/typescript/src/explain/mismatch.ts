// Words that one of the auditor's files does not belong with the evidence. A forger can bring that about, so no
// sentence here says that the evidence is good, or that the auditor has erred.

import type { Mismatch, Report } from "../verify/report.js";
import type { Outline } from "./outline.js";
import { absentTenant, newTrustFile } from "./reasons.js";
import { joined } from "./words.js";

const INPUTS = { trust: "your trust file", checkpoint: "your checkpoint", disclosure: "the disclosure" };

export function headlineOfMismatch(r: Report, m: Mismatch): string {
  const cause = `${difference(m)}. ${causes(m)}`;
  return r.verdict === "failed" ? `FAILED: ${cause} Do not rely on this evidence.` : `NOT ESTABLISHED: ${cause}`;
}

function difference({ input, differs, ledger, other = "" }: Mismatch): string {
  const another = joined(", ", `another ${differs}`, other && `"${other}"`);
  if (differs === "ledger") return `${INPUTS[input]} is for ${another}, but this evidence names the ledger "${ledger}"`;
  if (differs === "tenant") return `you hold a checkpoint of ${another}, but this evidence has nothing of that tenant`;
  const unsigned = input === "trust" ? "this evidence" : "your checkpoint";
  return `the keys in your trust file did not sign ${unsigned}, though both name the ledger "${ledger}"`;
}

function causes({ input, differs }: Mismatch): string {
  if (differs === "ledger") return "Files were mixed up, or one of them is forged.";
  if (differs === "tenant") return "It was left out, or files were mixed up.";
  if (input === "trust") return "The trust file is another ledger's or out of date, or the evidence is forged.";
  return "The checkpoint is another ledger's or forged, or the trust file is out of date.";
}

/** Takes the place of the advice on each finding. */
export function nextOnMismatch(o: Outline, { input, differs }: Mismatch): void {
  if (input === "trust") {
    o.item(
      "You may have the wrong trust file, or the wrong evidence. Ask the operator for the current trust file " +
        "of the ledger that you audit (`deedlog trust`), and confirm its fingerprint by another route than the evidence came.",
    );
    o.item(
      "If that is the file that you have, keep this evidence as it is, and ask the operator to explain it. " +
        "Never take a trust file because it makes the evidence pass: a forger has one that does.",
    );
  } else if (input === "disclosure") {
    o.item("Ask the operator for the disclosure and the evidence of one run in the ledger that you audit.");
  } else if (differs === "tenant") {
    o.item(absentTenant);
  } else {
    o.itemIf(differs === "keys", newTrustFile);
    o.item(
      "If you kept that checkpoint from another ledger, check again without it. " +
        "If the operator gave it to you for this one, keep it and the evidence as they are, and ask them to explain: " +
        "the ledger may have been replaced.",
    );
  }
}
