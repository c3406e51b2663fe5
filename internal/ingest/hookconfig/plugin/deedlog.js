// Records what OpenCode does. `deedlog hook install opencode` wrote this file, and replaces any change to it.
import { spawn } from "node:child_process";
import process from "node:process";
import { clearTimeout, setTimeout } from "node:timers";

/** @type {{ hook: string[], seconds: number, wayOut: string }} */
const settings = { hook: [], seconds: 0, wayOut: "" };

/**
 * @typedef {{ id: string, parentID?: string, version?: string, agent?: string }} Session
 * @typedef {{ id: string, sessionID: string, role: string, time: { completed?: number } }} Message
 * @typedef {{ id: string, sessionID: string, type: string, tool?: string, callID?: string, state?: { status: string } }} Part
 * @typedef {{ id: string, sessionID: string, tool?: { callID: string } }} Question
 * @typedef {{ tool: string, sessionID: string, callID: string, args?: unknown }} Call
 * @typedef {{ type: "session.created", properties: { info: Session } }
 *   | { type: "session.idle" | "session.compacted", properties: { sessionID: string } }
 *   | { type: "message.updated", properties: { info: Message } }
 *   | { type: "message.part.updated", properties: { part: Part } }
 *   | { type: "permission.asked", properties: Question }
 *   | { type: "permission.replied", properties: { sessionID: string, requestID: string, reply: string } }} BusEvent
 * @typedef {{ session: { get(request: { path: { id: string } }): Promise<{ data?: Session }> } }} Client
 */

/**
 * Gives the hook one payload. It resolves to why that failed, or to "".
 * @param {string} payload
 * @returns {Promise<string>}
 */
function runHook(payload) {
  return new Promise((resolve) => {
    const [program = "", ...args] = settings.hook;
    const hook = spawn(program, args, { cwd: "/", stdio: ["pipe", "ignore", "pipe"], windowsHide: true });
    let said = "";
    const end = (/** @type {string} */ failure) => {
      clearTimeout(timer);
      resolve(failure);
    };
    const timer = setTimeout(() => {
      hook.kill("SIGKILL");
      end(settings.wayOut);
    }, settings.seconds * 1000);
    hook.stderr.setEncoding("utf8").on("data", (/** @type {string} */ text) => (said += text));
    hook.on("error", () => {
      end(settings.wayOut);
    });
    hook.on("close", (code) => {
      end(code === 0 ? "" : said.trim() || settings.wayOut);
    });
    hook.stdin.on("error", () => undefined); // how the hook ends says more
    hook.stdin.end(payload);
  });
}

/** Sends OpenCode's events to the hook, one at a time and in their order. */
class Recorder {
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** @type {Map<string, Session>} */
  #sessions = new Map();
  /** The sessions that have had a step, other than those of subagents. @type {Set<string>} */
  #open = new Set();

  /**
   * @param {Client} client
   * @param {string} directory
   */
  constructor(client, directory) {
    this.client = client;
    this.directory = directory;
  }

  /** @param {Session} session */
  know(session) {
    this.#sessions.set(session.id, session);
  }

  /**
   * Resolves to why the event was not recorded, or to "".
   * @param {string} event
   * @param {string} sessionID
   * @param {object} details
   * @returns {Promise<string>}
   */
  record(event, sessionID, details) {
    const asItIsNow = JSON.stringify({ cwd: this.directory, ...details });
    const send = async () => {
      const own = await this.#session(sessionID);
      const root = await this.#rootOf(own);
      this.#open.add(root.id);
      const subagent = own === root ? {} : { agent_id: own.id, agent_type: own.agent };
      const head = JSON.stringify({ hook_event_name: event, session_id: root.id, ...subagent });
      return runHook(`${head.slice(0, -1)},${asItIsNow.slice(1)}`);
    };
    const sent = this.#queue.then(send).catch(() => settings.wayOut);
    this.#queue = sent;
    return sent;
  }

  /** Records what waits, and the end of each session. */
  async close() {
    await this.#queue;
    await Promise.all([...this.#open].map((id) => this.record("dispose", id, { reason: "exit" })));
  }

  /** @param {string} id */
  async #session(id) {
    if (!this.#sessions.has(id)) {
      const found = await this.client.session.get({ path: { id } }).catch(() => ({ data: undefined }));
      this.know(found.data ?? { id });
    }
    return this.#sessions.get(id) ?? { id };
  }

  /** @param {Session} session */
  async #rootOf(session) {
    const deepest = 16;
    for (let depth = 0; session.parentID !== undefined && depth < deepest; depth++) {
      session = await this.#session(session.parentID);
    }
    return session;
  }
}

/** Picks from OpenCode's stream of events those that no other hook tells of. */
class Listener {
  /** The ids of the calls that are under way, by those of their parts. @type {Map<string, string>} */
  #calls = new Map();
  /** The id of the reply that is under way, by that of its session. @type {Map<string, string>} */
  #latest = new Map();
  /** The replies for which a model was asked. A fork and a person's own command have others. @type {Set<string>} */
  #replies = new Set();
  /** @type {Map<string, { callID: string, at: number }>} */
  #questions = new Map();
  #isUnattended = process.argv.slice(2).find((word) => !word.startsWith("-")) === "run";

  /** @param {Recorder} recorder */
  constructor(recorder) {
    this.recorder = recorder;
  }

  /**
   * A subagent that a command starts is announced under its part's id.
   * @param {Call} call
   */
  idOf(call) {
    return this.#calls.get(call.callID) ?? call.callID;
  }

  /** @param {string} sessionID */
  noteRequest(sessionID) {
    const reply = this.#latest.get(sessionID);
    if (reply !== undefined) {
      this.#replies.add(reply);
    }
  }

  /** @param {BusEvent} event */
  take({ type, properties }) {
    switch (type) {
      case "session.created":
        this.recorder.know(properties.info);
        return this.recorder.record(type, properties.info.id, { source: "startup", version: properties.info.version });
      case "session.idle":
      case "session.compacted":
        return this.recorder.record(type, properties.sessionID, {});
      case "message.updated":
        return this.#takeMessage(properties.info);
      case "message.part.updated":
        return this.#takePart(properties.part);
      case "permission.asked":
        return this.#takeQuestion(properties);
      case "permission.replied":
        return this.#takeAnswer(properties);
    }
  }

  /** @param {Message} message */
  #takeMessage(message) {
    if (message.role !== "assistant") {
      return undefined;
    }
    if (message.time.completed === undefined) {
      this.#latest.set(message.sessionID, message.id);
      return undefined;
    }
    return this.#replies.delete(message.id) ? this.recorder.record("message.completed", message.sessionID, { message }) : undefined;
  }

  /** @param {Part} part */
  #takePart({ id, sessionID, tool, callID, state }) {
    if (callID === undefined || state === undefined) {
      return undefined;
    }
    if (state.status === "pending" || state.status === "running") {
      this.#calls.set(id, callID);
      return undefined;
    }
    const hasFailedNow = this.#calls.delete(id) && state.status === "error";
    if (!hasFailedNow) {
      return undefined;
    }
    return this.recorder.record("tool.execute.error", sessionID, { tool_name: tool, tool_use_id: callID, state });
  }

  /** @param {Question} question */
  #takeQuestion({ id, sessionID, tool }) {
    if (tool === undefined) {
      return undefined;
    }
    this.#questions.set(id, { callID: tool.callID, at: Date.now() });
    return this.recorder.record("permission.asked", sessionID, { tool_use_id: tool.callID });
  }

  /** @param {{ sessionID: string, requestID: string, reply: string }} answer */
  #takeAnswer({ sessionID, requestID, reply }) {
    const question = this.#questions.get(requestID);
    if (question === undefined) {
      return undefined;
    }
    this.#questions.delete(requestID);
    const details = { tool_use_id: question.callID, reply, unattended: this.#isUnattended, waited_ms: Date.now() - question.at };
    return this.recorder.record("permission.replied", sessionID, details);
  }
}

/** @param {{ client: Client, directory: string }} context */
export const Deedlog = ({ client, directory }) => {
  const recorder = new Recorder(client, directory);
  const listener = new Listener(recorder);
  const named = (/** @type {Call} */ call) => ({ tool_name: call.tool, tool_use_id: listener.idOf(call) });
  return Promise.resolve({
    /** @type {(call: Call, output: { args: unknown }) => Promise<void>} */
    "tool.execute.before": async (call, { args }) => {
      const failure = await recorder.record("tool.execute.before", call.sessionID, { ...named(call), tool_input: args });
      if (failure !== "" && !settings.hook.includes("--fail-open")) {
        throw new Error(failure);
      }
    },
    /** @type {(call: Call, result?: { output?: unknown, metadata?: unknown }) => Promise<void>} */
    "tool.execute.after": async (call, result) => {
      // A subagent that a command has started, and that has failed, has no result here.
      if (result !== undefined) {
        const state = { status: "completed", input: call.args, output: result.output ?? result, metadata: result.metadata };
        await recorder.record("tool.execute.after", call.sessionID, { ...named(call), state });
      }
    },
    /** @type {(input: { sessionID: string }, output: { message: Message, parts: unknown[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await recorder.record("chat.message", sessionID, { prompt_id: message.id, parts });
    },
    /** @type {(request: { sessionID: string, agent: string, model: { id: string } }) => void} */
    "chat.params": ({ sessionID, agent, model }) => {
      // The request for a session's title is the one that leaves no message.
      if (agent === "title") {
        void recorder.record("chat.title", sessionID, { model: model.id });
      } else {
        listener.noteRequest(sessionID);
      }
    },
    /** @type {(input: { event: BusEvent }) => void} */
    event: ({ event }) => void listener.take(event),
    dispose: () => recorder.close(),
  });
};
