import { isPlain } from "./json.js";
import type { Vault } from "./vault.js";

/** An event's place in the tenant's chain. Whoever holds one knows that the event is durable. */
export interface Receipt {
  seq: number;
  /** In hex. */
  hash: string;
}

/** Takes a 200 of the server's. It returns undefined for a body that the server would not have sent. */
export type Reader<T> = (body: Uint8Array, headers: Headers) => T | undefined;

/** Returns the JSON object that a body is, or else an empty one. */
export function parse(body: Uint8Array): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(new TextDecoder().decode(body));
    return isPlain(value) ? value : {};
  } catch {
    return {};
  }
}

/** Reports whether a value can be an event's seq, and so a run's id. */
export function isSeq(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) > 0;
}

function receiptOf(value: unknown): Receipt | undefined {
  if (!isPlain(value)) return undefined;
  const { seq, hash } = value;
  return isSeq(seq) && typeof hash === "string" && /^[0-9a-f]{64}$/.test(hash) ? { seq, hash } : undefined;
}

/** Reads one receipt for each step. Only a step that has a key may have been skipped, and then gets null. */
export function stepReceipts(keyed: readonly boolean[]): Reader<(Receipt | null)[]> {
  return (body) => {
    const { receipts } = parse(body);
    if (!Array.isArray(receipts) || receipts.length !== keyed.length) return undefined;
    const read = receipts.map((item, i) => (keyed[i] && isPlain(item) && item.seq === 0 ? null : receiptOf(item)));
    return read.every((receipt) => receipt !== undefined) ? read : undefined;
  };
}

/** Reads one receipt for each event that was sent. */
export function eventReceipts(sent: number): Reader<Receipt[]> {
  const read = stepReceipts(new Array<boolean>(sent).fill(false));
  return (body, headers) => read(body, headers)?.filter((receipt) => receipt !== null);
}

/** Reads the id of a run that was opened. */
export const openedRun: Reader<number> = (body) => {
  const { run } = parse(body);
  return isSeq(run) ? run : undefined;
};

/** Reads what the vault keeps from the token's description. */
export const vaultSetting: Reader<Vault> = (body) => {
  const { vault, command_vault: commands = [] } = parse(body);
  if (!isStrings(vault) || !isStrings(commands)) return undefined;
  const onlyCommands = vault.length === 0 && commands.length > 0;
  return { recipients: onlyCommands ? commands : vault, onlyCommands };
};

function isStrings(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

/** Reads a file for the verifier, and leaves its bytes as they are. */
export const evidence: Reader<{ file: Uint8Array; warnings: string[] }> = (body, headers) => {
  if (body[0] !== "{".charCodeAt(0)) return undefined;
  // Headers joins a repeated header with commas, and the server escapes its own.
  const warnings = headers.get("Deedlog-Warning")?.split(",") ?? [];
  return { file: body, warnings: warnings.map((warning) => decodeURIComponent(warning.trim())) };
};
