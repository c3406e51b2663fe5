/** Wrong usage, or an input that cannot be read. There is no verdict, and the program exits with 2. */
export class InputError extends Error {
  override readonly name = "InputError";
}

/** Bytes that break their format. Whoever reads them turns this into a finding or an {@link InputError}. */
export class Malformed extends Error {
  override readonly name = "Malformed";
}

/** Returns what `read` returns, or why its input is malformed. Any other error is a fault, and is passed on. */
export function attempt<T>(read: () => T): T | Malformed {
  try {
    return read();
  } catch (error) {
    return asMalformed(error);
  }
}

/** {@link attempt} for a promise's `catch`. */
export function asMalformed(error: unknown): Malformed {
  if (error instanceof Malformed) return error;
  throw error;
}

/** Quotes text from the evidence for a message, cut so that it cannot drown the message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120).toWellFormed()}…` : text);
}
