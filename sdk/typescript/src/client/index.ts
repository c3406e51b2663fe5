/**
 * Records to a deedlog server. A process that uses it holds a token and no key.
 *
 *     const client = new Client("https://deedlog.example.com", token);
 *     const run = await client.openRun({ session: "s1", user: "ana" });
 *     await run.add({ kind: "prompt", content: { input: "Refund order 7" } });
 *     const refund = run.tool("refund", (input: { order: number }) => payments.refund(input.order));
 *     await refund({ order: 7 }); // is durable in the ledger first, or does not run
 *     await run.seal();
 *
 * Content never leaves the process in clear. The client sends a salted commitment to it and whatever of it the
 * ledger's vault keeps, encrypted to the vault's recipients.
 *
 * @module
 */
export type { CallFilter, Selection, SessionFilter, SummaryOptions } from "./account.js";
export { Client, type ClientOptions, type Event, type RunOptions } from "./client.js";
export type {
  Command,
  Confirmation,
  Counts,
  Decision,
  Outcome,
  Session,
  Shape,
  Statement,
  Summary,
  TimelineRow,
  ToolCall,
  Who,
} from "./deeds.js";
export { DeedlogError } from "./error.js";
export type { EventFilter, RecordedEvent, RecordedRun, RecordedStep, RunFilter } from "./list.js";
export type { Receipt } from "./reply.js";
export type { Ruling } from "./ruling.js";
export type { Run } from "./run.js";
export type { Step } from "./step.js";
export type { ToolContext, ToolOptions } from "./tool.js";
