import { concatBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { Encrypter } from "age-encryption";
import { lp } from "./content.js";
import { amended } from "./error.js";

/** What a ledger's vault keeps, and for whom. With no recipients it keeps nothing. */
export interface Vault {
  recipients: readonly string[];
  onlyCommands: boolean;
}

export const noVault: Vault = { recipients: [], onlyCommands: false };

/** Returns the part of a step's content that goes into its entry. */
export function kept(content: ReadonlyMap<string, Uint8Array>, vault: Vault): ReadonlyMap<string, Uint8Array> {
  if (vault.recipients.length === 0) return new Map();
  return vault.onlyCommands ? new Map([...content].filter(([role]) => role === "command")) : content;
}

/** Returns the recipients as a request lists them, which also says whether only commands are encrypted. */
export function wireVault({ recipients, onlyCommands }: Vault): readonly string[] {
  return onlyCommands ? recipients.map((recipient) => `command:${recipient}`) : recipients;
}

/** Returns in base64 the vault's entry for a step's content, whose roles are in the order of their names. */
export async function vaultEntry(
  content: ReadonlyMap<string, Uint8Array>,
  recipients: readonly string[],
): Promise<string> {
  const plaintext = concatBytes(...[...content].flatMap(([role, bytes]) => [lp(role), lp(bytes)]));
  try {
    const age = new Encrypter();
    for (const recipient of recipients) age.addRecipient(recipient);
    return base64.encode(await age.encrypt(plaintext));
  } catch (error) {
    throw amended(error, {}, "the vault's recipients cannot be used: ");
  }
}
