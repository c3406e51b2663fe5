// The words that differ between the program and the page. Commands that are the operator's to run are named in both.

/** Where the auditor verifies. */
export interface Place {
  // These follow a verb such as "give it".
  readonly asTrustFile: string;
  readonly asCheckpoint: string;
  readonly asProof: string;
  readonly asCheckpointAndProof: string;
  readonly asPeriod: string;

  /** Starts a sentence. */
  readonly withDayReceived: string;
  readonly moreFindings: string;
  readonly ownReport: string;
  readonly askChain: string;
  /** Whether disclosed content stands among the sentences. The page lays it out by itself. */
  readonly quotesContent: boolean;
}

export const IN_PROGRAM: Place = {
  asTrustFile: "with --trust FILE",
  asCheckpoint: "with --checkpoint FILE",
  asProof: "with --proof",
  asCheckpointAndProof: "with --checkpoint and --proof",
  asPeriod: "with --period",
  withDayReceived: "With --as-of and that day",
  moreFindings: "Add --json to list the first 1,000.",
  ownReport: "`deedlog report --evidence` makes your own.",
  askChain: "`deedlog confirm` asks it, and gives a file for --checkpoint.",
  quotesContent: true,
};

export const ON_PAGE: Place = {
  asTrustFile: 'in the box "Trust file"',
  asCheckpoint: 'in the box "Checkpoints"',
  asProof: 'in the box "Proofs"',
  asCheckpointAndProof: 'in the boxes "Checkpoints" and "Proofs"',
  asPeriod: 'in the box "Period"',
  withDayReceived: 'With that day in the box "Checkpoint received"',
  moreFindings: "The verdict as JSON lists the first 1,000.",
  ownReport: "This page makes your own report from the signed events.",
  askChain:
    'this page asks none. If someone whom you trust gets that checkpoint from the chain, give it in the box "Checkpoints".',
  quotesContent: false,
};
