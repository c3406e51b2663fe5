import { jcs } from "../verify/json.js";
import type { Json, Report } from "../verify/report.js";

/** The report as one line, with every character escaped that a terminal might act on or hide. */
export function json(report: Report): string {
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  // JSON.stringify would overflow the stack on a deeply nested step.
  const line = jcs(report as unknown as Json);
  return `${line.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (hidden) => hidden.split("").map(escape).join(""))}\n`;
}
