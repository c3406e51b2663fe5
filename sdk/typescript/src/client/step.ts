import { commit, contentBytes } from "./content.js";
import { invalid } from "./error.js";
import { checkFields, wireFields } from "./fields.js";
import { clearJson, isPlain } from "./json.js";
import { kept, vaultEntry, type Vault } from "./vault.js";

/** One thing that an agent did. All but `content` and `key` is stored in clear. */
export interface Step {
  kind:
    "prompt" | "llm_call" | "tool_call" | "tool_result" | "retrieval" | "subagent" | "approval" | "guardrail" | "other";
  /** Your claim of when it happened. By default the time of the call. */
  time?: Date;
  /** Of the tool or the model. */
  name?: string;
  /** Pairs a call with its result. */
  callId?: string;
  /** Such as "ok", "error" or "denied". */
  status?: string;
  /** The subagent that acted. */
  agent?: string;
  /** By default the run's. */
  user?: string;
  /** Such as `paths`, `program`, `input_tokens` and `output_tokens`. */
  attrs?: Record<string, unknown>;
  /** What the step commits to, by role: a string's UTF-8, bytes as they are, or any other value's canonical JSON. */
  content?: { input?: unknown; output?: unknown; command?: unknown; source?: unknown };
  /** Names the step within its session and source. One whose key is recorded is skipped, so the call can be repeated. */
  key?: string;
}

/** A step as it was at the call, which shares nothing with the caller's objects. */
export interface Draft {
  fields: Record<string, unknown>;
  content: ReadonlyMap<string, Uint8Array>;
}

const fieldNames = ["kind", "time", "name", "callId", "status", "agent", "user", "attrs", "content", "key"];
// By name, which is their order in a vault entry.
const roles = ["command", "input", "output", "source"] as const;
// The content of one step that fits a request, encrypted and in base64.
const maxVaulted = 44 << 20;

/** Checks a step, and puts commitments in the place of its content. */
export function draft(step: Step, user: string | undefined): Draft {
  const given = wireFields(step, fieldNames, "a step");
  if (given.attrs !== undefined && !isPlain(given.attrs)) throw invalid("step.attrs must be a plain object");
  const values = step.content ?? {};
  checkFields(values, roles, "step.content");
  const content = new Map(
    roles
      .filter((role) => values[role] !== undefined)
      .map((role) => [role, contentBytes(values[role], `step.content.${role}`)]),
  );
  const commitments = Object.fromEntries([...content].map(([role, bytes]) => [role, commit(bytes)]));
  const fields = { ...given, time: step.time ?? new Date(), user: step.user ?? user, content: undefined, commitments };
  return { fields: JSON.parse(clearJson(fields, "step")) as Draft["fields"], content };
}

/** Returns a step as it is sent. With `bare` it goes without the copy of its content, and says so. */
export async function wireStep({ fields, content: whole }: Draft, vault: Vault, bare: boolean) {
  const content = kept(whole, vault);
  if (content.size === 0) return fields;
  if (bare || [...content.values()].reduce((size, bytes) => size + bytes.length, 0) > maxVaulted) {
    // The record matters more than the copy.
    return { ...fields, attrs: { ...(fields.attrs as Step["attrs"]), unvaulted: "too-large" } };
  }
  return { ...fields, encrypted: await vaultEntry(content, vault.recipients) };
}
