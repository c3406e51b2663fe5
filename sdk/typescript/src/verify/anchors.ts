// The second half of check 6: what each anchor's evidence proves about one tenant's range.

import { utf8 } from "./bytes.js";
import type { Judged } from "./checkpoints.js";
import { Clock } from "./clock.js";
import { asMalformed, attempt, Malformed } from "./errors.js";
import type { Flag } from "./findings.js";
import type { Json, Unconfirmed } from "./report.js";
import { address, base64, having, list, natural, or } from "./shape.js";
import { verifyToken, type Timestamp } from "./timestamp.js";
import type { Trust } from "./trust.js";

interface Anchor {
  readonly type: string;
  readonly evidence: Json | undefined;
}

const tokenEvidence = having({ token: base64, certificates: or(list(base64), []) });
const chainEvidence = having({ chain_id: natural, address, block: natural });

export class Anchors {
  readonly clock = new Clock();
  /** How many anchors prove nothing. */
  unchecked = 0;
  /** The largest of those on a chain. */
  unconfirmed: Unconfirmed | undefined;
  readonly #firstSeq: number;
  readonly #trust: Trust | undefined;

  constructor(firstSeq: number, trust: Trust | undefined) {
    this.#firstSeq = firstSeq;
    this.#trust = trust;
  }

  /** Takes an anchor whose checkpoint covers the range up to `seq`, and returns its timestamp if it has one. */
  async add(anchor: Anchor, checkpoint: Judged, seq: number, flag: Flag): Promise<Timestamp | undefined> {
    const stamp = anchor.type === "rfc3161" ? await this.#timestamp(anchor, checkpoint, flag) : undefined;
    if (seq < this.#firstSeq) return stamp;
    if (stamp) this.clock.cover(seq, stamp);
    else if (anchor.type !== "witness" || checkpoint.cosigned.length === 0) this.unchecked++;

    if (this.#trust && anchor.type === "evm" && checkpoint.size > (this.unconfirmed?.size ?? 0)) {
      const place = attempt(() => chainEvidence(anchor.evidence));
      if (!(place instanceof Malformed))
        this.unconfirmed = { checkpoint: checkpoint.note, size: checkpoint.size, ...place };
    }
    return stamp;
  }

  async #timestamp({ evidence }: Anchor, { note }: Judged, flag: Flag): Promise<Timestamp | undefined> {
    const roots = this.#trust?.timestampRoots ?? [];
    if (roots.length === 0) return undefined;
    try {
      const { token, certificates } = tokenEvidence(evidence);
      return await verifyToken(token, utf8(note), certificates, roots);
    } catch (error) {
      flag("anchor-invalid", `the timestamp token is not valid: ${asMalformed(error).message}`);
      return undefined;
    }
  }
}
