import { concatBytes } from "@noble/hashes/utils.js";
import { base64 } from "@scure/base";
import { Encrypter } from "age-encryption";
import { lp } from "./content.js";
import { amended } from "./error.js";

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
