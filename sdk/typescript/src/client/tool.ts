import { randomId } from "./call.js";
import { contentBytes } from "./content.js";
import { amended, DeedlogError, invalid } from "./error.js";
import { checkFields } from "./fields.js";
import { contentJson } from "./json.js";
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
  output: () => unknown;
}

/** Records a call, and returns what records its result. If this throws, the tool must not run. */
async function begin<Input>(tool: Tool<Input>, input: Input, rest: unknown[]): Promise<(r: Result) => Promise<void>> {
  const { name } = tool;
  let shared: Pick<Step, "name" | "callId" | "agent" | "user">;
  try {
    const [context = {}, ...others] = rest;
    if (others.length > 0 || typeof context !== "object" || context === null) {
      throw invalid("only a tool's first argument is recorded, so it must hold the whole input");
    }
    const { toolCallId, abortSignal } = context as ToolContext;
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
      const value = output();
      if (value !== undefined) content.output = contentBytes(value, "the output");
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

/** An Error has no JSON, and its stack is not what the tool said. */
function thrownValue(reason: unknown): unknown {
  return reason instanceof Error ? String(reason) : reason;
}

/** Wraps a function that returns its output. The type of its context is the business of `Run`'s signatures. */
export function wrap<Input, Output>(tool: Tool<Input>, fn: (input: Input, context: never) => Output) {
  if (Object.prototype.toString.call(fn) === "[object AsyncGeneratorFunction]") {
    throw invalid(`the tool ${tool.name} yields its output; wrap it with streamingTool`);
  }
  return async (input: Input, ...rest: unknown[]): Promise<Awaited<Output>> => {
    const finish = await begin(tool, input, rest);
    let value: Awaited<Output>;
    try {
      value = await fn(input, (rest[0] ?? {}) as never);
    } catch (reason) {
      await finish({ status: "error", outcome: { status: "rejected", reason }, output: () => thrownValue(reason) });
      throw reason;
    }
    // How a stream will end is not known, so it gets no status.
    const streams = typeof value === "object" && value !== null && Symbol.asyncIterator in value;
    await finish({ status: streams ? undefined : "ok", outcome: { status: "fulfilled", value }, output: () => value });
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
      await finish({ status, outcome, output: () => yielded.json(outcome) });
    }
  };
}

/** The values of a stream, each as it was when it was yielded. */
class Yielded {
  #values: string[] | undefined = [];

  add(value: unknown): void {
    try {
      this.#values?.push(contentJson(value, "a value"));
    } catch {
      this.#values = undefined;
    }
  }

  json(outcome: PromiseSettledResult<unknown>): string {
    if (!this.#values) throw invalid("a value has no JSON");
    const error =
      outcome.status === "rejected" ? `"error":${contentJson(thrownValue(outcome.reason), "the error")},` : "";
    return `{${error}"values":[${this.#values.join(",")}]}`;
  }
}
