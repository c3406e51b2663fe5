// Names the files that are plainly in the wrong place on the command line.

import { open, stat } from "node:fs/promises";
import { FOLDER, HEAD_SIZE, kindOf, type Input, type Kind } from "../explain/kinds.js";

const ARGUMENTS: Record<Input, string> = {
  evidence: "as the evidence",
  trust: "with --trust",
  checkpoints: "with --checkpoint",
  proofs: "with --proof",
  disclosure: "as the disclosure",
};

/** A sentence for each file that cannot go where it was given. Only their starts are read. */
export async function misplaced(given: Input, ...paths: (string | undefined)[]): Promise<string[]> {
  const sentences = [];
  for (const path of paths.filter((path) => path !== undefined)) {
    // Any error is left to whoever reads the file.
    const kind = await kindAt(path).catch(() => undefined);
    if (!kind || kind.inputs.includes(given)) continue;
    sentences.push(`${path} was given ${ARGUMENTS[given]}, but is ${kind.name}; ${whatToDo(kind)}`);
  }
  return sentences;
}

function whatToDo({ inputs: [right], remedy }: Kind): string {
  if (right === "disclosure") return `give it ${ARGUMENTS[right]}, right after \`match\``;
  return right ? `give it ${ARGUMENTS[right]}` : (remedy ?? "the verifier takes no such file");
}

/** A pipe is left unread. */
async function kindAt(path: string): Promise<Kind | undefined> {
  const stats = await stat(path);
  if (stats.isDirectory()) return FOLDER;
  if (!stats.isFile()) return undefined;
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(new Uint8Array(HEAD_SIZE), 0, HEAD_SIZE, 0);
    return kindOf(buffer.subarray(0, bytesRead));
  } finally {
    await file.close();
  }
}
