import { InputError, verify, type Options, type Report } from "../verify/index.js";
import { checkOptions } from "../verify/inputs.js";
import { openEvidence } from "./files.js";

/** Checks the evidence at a path: a folder, a zip file, a capsule or a proof. It rejects as `verify` does. */
export async function verifyPath(path: string, options: Options = {}): Promise<Report> {
  if (typeof path !== "string") throw new InputError("the evidence's path must be a string");
  const given = checkOptions(options);
  return verify(await openEvidence(path), { name: path, ...given });
}
