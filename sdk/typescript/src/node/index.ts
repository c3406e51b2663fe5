import { verify, type Options, type Report } from "../verify/index.js";
import { openEvidence } from "./files.js";

/** Checks the evidence at a path: a folder, a zip file, a capsule or a proof. It rejects as `verify` does. */
export async function verifyPath(path: string, options: Options = {}): Promise<Report> {
  return verify(await openEvidence(path), { name: path, ...options });
}
