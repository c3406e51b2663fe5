// Whether one of the auditor's files is simply not of this evidence. That changes no verdict. A mismatch is named only
// if it accounts for all the damage that was found, so that it hides no finding. A history that was signed anew with
// other keys, or that leaves out a tenant, looks the same.

import type { Judged } from "./checkpoints.js";
import { isDamage, type Findings, type Flag } from "./findings.js";
import type { Mismatch, Reason } from "./report.js";
import { tenantOf, type Trust } from "./trust.js";

/** A finding about how one of the auditor's checkpoints fits the evidence and the trust file. */
interface HeldFinding {
  readonly origin: string;
  readonly reason: Reason;
  readonly tenantIsAbsent: boolean;
}

/** What the checks learn of whose the evidence is. */
export class Provenance {
  /** Whether the evidence contradicts itself, as by naming two ledgers. */
  inconsistent = false;
  /** Whether some signature in the evidence is valid under the trust file. */
  signed = false;
  /** The findings that only say that the event of a seal has no valid signature. */
  unsignedSeals = 0;
  /** Whether some checkpoint of the auditor's is valid under the trust file. */
  holdsSigned = false;

  /** The ledger that the evidence names. */
  #ledger = "";
  readonly #held: HeldFinding[] = [];

  /** Notes an origin that stands in a tenant's evidence. */
  sawOrigin(origin: string, tenant: string): void {
    this.#ledger ||= ledgerOf(origin);
    if (!this.#ledger || !validName(tenant) || origin !== `${this.#ledger}/${tenant}`) this.inconsistent = true;
  }

  /** Notes a checkpoint that a tenant's evidence carries, if it can be read. */
  sawNote(note: Judged | undefined, tenant: string): void {
    if (!note) return;
    this.sawOrigin(note.origin, tenant);
    this.signed ||= note.keys.length > 0;
  }

  /** Returns a flag for the findings that a checkpoint of another ledger or tenant would get. */
  held(origin: string, flag: Flag, tenantIsAbsent = false): Flag {
    return (reason, detail) => {
      // No other ledger's checkpoint has a false signature by a pinned key.
      if (reason !== "checkpoint-sig-invalid") this.#held.push({ origin, reason, tenantIsAbsent });
      flag(reason, detail);
    };
  }

  /** Judges after the last check, in a report that has a finding. */
  mismatch(findings: Findings, trust: Trust | undefined, disclosureOrigin: string | undefined): Mismatch | undefined {
    if (!this.#ledger || this.inconsistent) return undefined;
    if (trust && trust.ledger !== this.#ledger) return this.#ofTrustFileName(findings, trust);
    return (
      (trust && this.#ofTrustFileKeys(findings)) ??
      this.#ofCheckpoints(findings) ??
      this.#ofDisclosure(findings, trust, disclosureOrigin)
    );
  }

  #unsigned(findings: Findings): number {
    return this.unsignedSeals + findings.made(oneOf("event-sig-invalid", "manifest-sig-invalid", "signature-invalid"));
  }

  #ofTrustFileName(findings: Findings, trust: Trust): Mismatch | undefined {
    let explained = findings.made(oneOf("origin-mismatch"));
    if (!this.signed) {
      // Checkpoints that belong with the trust file cannot fit this evidence.
      const unfit = this.#held.filter(({ reason }) => reason === "log-inconsistent" || reason === "tail-truncated");
      explained += this.#unsigned(findings) + unfit.length;
    }
    return explained === findings.made(isDamage) ? this.#named("trust", "ledger", trust.ledger) : undefined;
  }

  #ofTrustFileKeys(findings: Findings): Mismatch | undefined {
    // A valid checkpoint shows that the trust file is the right one, and the evidence is not.
    if (this.signed || this.holdsSigned) return undefined;
    return this.#unsigned(findings) === findings.made(isDamage) ? this.#named("trust", "keys") : undefined;
  }

  #ofCheckpoints(findings: Findings): Mismatch | undefined {
    // In a report that has not failed, the mismatch must account for every finding.
    const counts = findings.failed ? isDamage : () => true;
    const mismatches = this.#held.filter(({ reason }) => counts(reason)).flatMap((f) => this.#ofCheckpoint(f) ?? []);
    return mismatches.length === findings.made(counts) ? mismatches[0] : undefined;
  }

  #ofCheckpoint({ origin, reason, tenantIsAbsent }: HeldFinding): Mismatch | undefined {
    if (ledgerOf(origin) !== this.#ledger) return this.#named("checkpoint", "ledger", ledgerOf(origin));
    if (reason === "checkpoint-unverifiable") return this.#named("checkpoint", "keys");
    return tenantIsAbsent ? this.#named("checkpoint", "tenant", validName(tenantOf(origin))) : undefined;
  }

  #ofDisclosure(findings: Findings, trust: Trust | undefined, origin: string | undefined): Mismatch | undefined {
    if (origin === undefined || !findings.failed || ledgerOf(origin) === this.#ledger) return undefined;
    const ofItsOrigin = trust ? 1 : 0;
    const explained = findings.made(oneOf("disclosure-mismatch")) + ofItsOrigin;
    return explained === findings.made(isDamage) ? this.#named("disclosure", "ledger", ledgerOf(origin)) : undefined;
  }

  #named(input: Mismatch["input"], differs: Mismatch["differs"], other = ""): Mismatch {
    return { input, differs, ledger: this.#ledger, ...(other && { other }) };
  }
}

function oneOf(...reasons: Reason[]): (reason: Reason) => boolean {
  return (reason) => reasons.includes(reason);
}

function ledgerOf(origin: string): string {
  return validName(origin.split("/", 1)[0] ?? "");
}

/** The name of a ledger or a tenant, or "" for any other text, which must not get into a headline. */
function validName(name: string): string {
  return /^[a-z0-9][a-z0-9._-]{0,62}$/.test(name) ? name : "";
}
