// Words what a disclosure shows.

import { base64 } from "@scure/base";
import type { Report } from "../verify/report.js";
import type { Outline } from "./outline.js";
import { asObject, asText, count, joined, sorted } from "./words.js";

export function content(o: Outline, r: Report): void {
  o.section("What is disclosed");
  for (const { index, run, step, content } of r.disclosed ?? []) {
    o.item(`Step ${index} of run ${run}: ${joined(", ", asText(step.kind), asText(step.name), asText(step.status))}.`);
    for (const [role, encoded] of sorted(content)) {
      const bytes = base64.decode(encoded);
      o.more(`Its ${role}, ${count(bytes.length, "byte")}:`);
      o.quote(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes));
    }
    const hidden = Object.keys(asObject(step.content)).filter((role) => !Object.hasOwn(content, role));
    if (hidden.length > 0) o.more(`Not disclosed: its ${hidden.sort().join(", ")}.`);
  }
}

export function unlessDisclosed(r: Report): string {
  return r.disclosed?.length ? ", unless they are disclosed above" : "";
}

export function provenContent(o: Outline, r: Report): void {
  if (r.disclosed?.length) {
    o.item(
      "Content: what is disclosed above is, byte for byte, what those steps committed to when they were recorded.",
    );
  }
}
