// Answers the Go tests in internal/systest/conformance: [operation, ...arguments] on each line, with bytes in base64.

import { createInterface } from "node:readline";
import { base64 } from "@scure/base";
import { headline, sections } from "../src/explain/explain.js";
import { kindOf } from "../src/explain/kinds.js";
import { NEXT, NOT_PROVEN, PROVEN } from "../src/explain/outline.js";
import { IN_PROGRAM } from "../src/explain/place.js";
import { text } from "../src/explain/text.js";
import { main } from "../src/node/cli.js";
import { verifyEd25519, verifyEd25519Exact } from "../src/verify/ed25519.js";
import { canonicalize } from "../src/verify/json.js";
import type { Report } from "../src/verify/report.js";

type Request =
  ["verify", string[]] | ["claims" | "text" | "kind" | "canonicalize", string] | ["ed25519", string, string, string];

async function answer(request: Request): Promise<unknown> {
  switch (request[0]) {
    case "verify": {
      const output = { stdout: "", stderr: "" };
      const exit = await main(request[1], {
        stdout: (text) => (output.stdout += text),
        stderr: (text) => (output.stderr += text),
      });
      return { exit, ...output };
    }
    case "claims": {
      const report = JSON.parse(request[1]) as Report;
      const claims = sections(report, 0, IN_PROGRAM).filter(({ title }) => [PROVEN, NOT_PROVEN, NEXT].includes(title));
      return [
        headline(report),
        ...claims.flatMap(({ title, items }) => [title, ...items.flat().map(({ text }) => text)]),
      ];
    }
    case "text":
      return text(JSON.parse(request[1]) as Report);
    case "kind":
      return kindOf(base64.decode(request[1]))?.name ?? "";
    case "canonicalize":
      try {
        return base64.encode(canonicalize(base64.decode(request[1])));
      } catch {
        return null;
      }
    case "ed25519": {
      const args = [base64.decode(request[1]), base64.decode(request[2]), base64.decode(request[3])] as const;
      return [await verifyEd25519(...args), verifyEd25519Exact(...args)];
    }
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line) as Request)));
}
