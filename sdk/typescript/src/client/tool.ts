import { randomId } from "./call.js";
import { contentBytes } from "./content.js";
import { amended, DeedlogError, invalid } from "./error.js";
import { checkFields } from "./fields.js";
import { isPlain } from "./json.js";
import { isStream, outputOf, tagOf, thrownValue, Yielded, type Output } from "./output.js";
import type { Step } from "./step.js";

/** A tool's second argument, which is passed on and not recorded. The AI SDK's options for `execute` are one. */
export interface ToolContext {
  /** Becomes the `call_id`, which is otherwise random. */
  toolCallId?: string;
  /** Ends the wait for the call's record. The result of a tool that has run is recorded regardless. */
  abortSignal?: AbortSignal;
}

/** How a tool's calls are recorded. */
export interface ToolOptions<Input> {
  /** Says more of a call. `command` is content; the rest is in clear, as the attrs `paths` and `program` in timelines. */
  details?: (input: Input) => Pick<Step, "attrs" | "agent" | "user"> & { command?: string };
  /** Takes the error if the tool ran and its result cannot be recorded. The call then ends as the tool did. */
  onUnrecorded?: (error: DeedlogError) => void | Promise<void>;
}

/** What it takes to record one tool's calls. */
export interface Tool<Input> extends ToolOptions<Input> {
  name: string;
  record: (step: Step, signal?: AbortSignal) => Promise<unknown>;
}

/** How a call has ended. `output` makes the content, and may throw. */
interface Result {
  status: string | undefined;
  outcome: PromiseSettledResult<unknown>;
  output: () => Output;
}

/** An object with only other members is more input, which would reach the tool unrecorded. */
function isContext(value: unknown): value is ToolContext {
  if (typeof value !== "object" || value === null) return false;
  return "toolCallId" in value || "abortSignal" in value || (isPlain(value) && Object.keys(value).length === 0);
}

/** Records a call, and returns what records its result. If this throws, the tool must not run. */
async function begin<Input>(tool: Tool<Input>, input: Input, rest: unknown[]): Promise<(r: Result) => Promise<void>> {
  const { name } = tool;
  let shared: Pick<Step, "name" | "callId" | "agent" | "user">;
  try {
    const [context = {}, ...others] = rest;
    if (others.length > 0 || !isContext(context)) {
      throw invalid("only a tool's first argument is recorded, so it must hold the whole input");
    }
    const { toolCallId, abortSignal } = context;
    const details = tool.details?.(input) ?? {};
    checkFields(details, ["attrs", "agent", "user", "command"], "a call's details");
    const { attrs, agent, user, command } = details;
    shared = { name, callId: toolCallId || randomId(), agent, user };
    const recorded = inputBytes(input);
    // The step has no key: if an id came twice, the second call would be skipped and yet run.
    await tool.record({ ...shared, kind: "tool_call", attrs, content: { input: recorded, command } }, abortSignal);
    if (!sameBytes(recorded, inputBytes(input))) {
      throw new DeedlogError("its input was changed meanwhile", { code: "invalid", mayBeRecorded: true });
    }
  } catch (error) {
    throw amended(error, { toolRan: false }, `the tool ${name} did not run, because its call could not be recorded: `);
  }
  const startedAt = performance.now();

  return async ({ status, outcome, output }) => {
    const attrs: Step["attrs"] = { duration_ms: Math.round(performance.now() - startedAt) };
    const content: Step["content"] = {};
    try {
      const { value, stringified } = output();
      [content.output, attrs.stringified] = [value, stringified];
    } catch {
      // The tool has run, so its outcome is recorded even if no bytes stand for its output.
      attrs.uncommitted = "not-json";
    }
    try {
      await tool.record({ ...shared, kind: "tool_result", status, attrs, content });
    } catch (cause) {
      const prefix = `the tool ${name} has run, so do not repeat it, but its result could not be recorded: `;
      const error = amended(cause, { toolRan: true, outcome }, prefix);
      if (!tool.onUnrecorded) throw error;
      try {
        await tool.onUnrecorded(error);
      } catch (thrown) {
        // A failure of the handler must not take the outcome with it.
        throw amended(error, { toolRan: true, outcome, ...(thrown !== error && { cause: thrown }) });
      }
    }
  };
}

function inputBytes(input: unknown): Uint8Array | undefined {
  return input === undefined ? undefined : contentBytes(input, "input");
}

function sameBytes(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a && b ? a.length === b.length && a.every((byte, i) => byte === b[i]) : a === b;
}

/** Wraps a function that returns its output. The type of its context is the business of `Run`'s signatures. */
export function wrap<Input, Value>(tool: Tool<Input>, fn: (input: Input, context: never) => Value) {
  if (tagOf(fn) === "AsyncGeneratorFunction") {
    throw invalid(`the tool ${tool.name} yields its output; wrap it with streamingTool`);
  }
  return async (input: Input, ...rest: unknown[]): Promise<Awaited<Value>> => {
    const finish = await begin(tool, input, rest);
    let value: Awaited<Value>;
    try {
      value = await fn(input, (rest[0] ?? {}) as never);
    } catch (reason) {
      await finish({
        status: "error",
        outcome: { status: "rejected", reason },
        output: () => outputOf(thrownValue(reason)),
      });
      throw reason;
    }
    // How a stream will end is not known, so it gets no status.
    const status = isStream(value) ? undefined : "ok";
    await finish({ status, outcome: { status: "fulfilled", value }, output: () => outputOf(value) });
    return value;
  };
}

/**
 * Wraps a function that yields its output. It cannot be one with `wrap`: the AI SDK looks at once at what `execute`
 * returns, and the function may not be called until its call is durable.
 */
export function wrapStreaming<Input, Value>(
  tool: Tool<Input>,
  fn: (input: Input, context: never) => AsyncIterable<Value> | PromiseLike<AsyncIterable<Value>>,
) {
  return async function* (input: Input, ...rest: unknown[]): AsyncGenerator<Value, void, undefined> {
    const finish = await begin(tool, input, rest);
    const yielded = new Yielded();
    // These stay if the reader stops early.
    let status = "interrupted";
    let outcome: PromiseSettledResult<unknown> = { status: "fulfilled", value: undefined };
    try {
      for await (const value of await fn(input, (rest[0] ?? {}) as never)) {
        outcome = { status: "fulfilled", value };
        yielded.add(value);
        yield value;
      }
      status = "ok";
    } catch (reason) {
      [status, outcome] = ["error", { status: "rejected", reason }];
      throw reason;
    } finally {
      await finish({ status, outcome, output: () => yielded.output(outcome) });
    }
  };
}
