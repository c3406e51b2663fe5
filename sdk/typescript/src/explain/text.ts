import wrap from "word-wrap";
import type { Report } from "../verify/report.js";
import { headline, sections } from "./explain.js";
import { IN_PROGRAM } from "./place.js";

/** The report for a terminal. */
export function text(report: Report): string {
  const lines = [wrapped(headline(report), "", "")];
  for (const { title, items } of sections(report, 20, IN_PROGRAM)) {
    lines.push("", title);
    for (const item of items) {
      for (const [i, { text, quoted, laidOut }] of item.entries()) {
        if (laidOut) lines.push(`    ${text}`);
        else lines.push(quoted ? `    | ${text}` : wrapped(text, i === 0 ? "  - " : "    ", "    "));
      }
    }
  }
  return `${lines.join("\n")}\n`;
}

function wrapped(text: string, first: string, indent: string): string {
  return first + wrap(text, { width: 96 - indent.length, indent, trim: true }).slice(indent.length);
}
