interface Details {
  code: string;
  status?: number;
  mayBeRecorded?: boolean;
  toolRan?: boolean;
  outcome?: PromiseSettledResult<unknown>;
  cause?: unknown;
}

/** Every failure of the client. It never holds the token. */
export class DeedlogError extends Error {
  override readonly name = "DeedlogError";
  /**
   * The server's code, such as `bad-token` or `run-sealed`. The client itself gives `invalid` and `too-large` for what
   * it does not send, and `unavailable`, `untrusted`, `not-deedlog` and `aborted`.
   */
  readonly code: string;
  /** The HTTP status of the last reply, if there was one. */
  readonly status: number | undefined;
  /** If false, this call has recorded nothing. If true, some attempt may have reached the ledger. */
  readonly mayBeRecorded: boolean;
  /** From a wrapped tool: false if its call could not be recorded, and true if it ran and its result could not. */
  readonly toolRan: boolean | undefined;
  readonly #outcome: PromiseSettledResult<unknown> | undefined;

  constructor(message: string, details: Details) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = details.code;
    this.status = details.status;
    this.mayBeRecorded = details.mayBeRecorded ?? false;
    this.toolRan = details.toolRan;
    this.#outcome = details.outcome;
  }

  /** What a tool that ran has returned or thrown. It is a getter so that logging the error prints no content. */
  get outcome(): PromiseSettledResult<unknown> | undefined {
    return this.#outcome;
  }
}

/** Refuses input before anything is sent. */
export function invalid(message: string): DeedlogError {
  return new DeedlogError(message, { code: "invalid" });
}

/** Returns a failure with more that is known of it. What the caller's own code threw counts as invalid input. */
export function amended(error: unknown, more: Partial<Details>, prefix = ""): DeedlogError {
  if (!(error instanceof DeedlogError)) {
    const message = error instanceof Error ? error.message : "something other than an Error was thrown";
    return new DeedlogError(prefix + message, { code: "invalid", cause: error, ...more });
  }
  const { code, status, mayBeRecorded, cause } = error;
  return new DeedlogError(prefix + error.message, { code, status, mayBeRecorded, cause, ...more });
}
