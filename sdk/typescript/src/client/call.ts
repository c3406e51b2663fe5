import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { sleep } from "./abort.js";
import type { Endpoint, Failure, Request } from "./endpoint.js";
import { DeedlogError } from "./error.js";
import { headerValue } from "./fields.js";
import type { Reader } from "./reply.js";

/** A server, and the patience that a client has with it. */
export interface Connection {
  endpoint: Endpoint;
  retryForMs: number;
  timeoutMs: number;
}

/** The options of any call. */
export interface CallOptions {
  /** Ends the call. A write that was under way may be recorded all the same. */
  signal?: AbortSignal;
}

/** The options of a write whose bytes are the same when the caller repeats it. */
export interface WriteOptions extends CallOptions {
  /** Lets you repeat the call, even from another process with the same token, and get the first reply. */
  idempotencyKey?: string;
}

const MiB = 1 << 20;
const utf8 = new TextEncoder();

/** Returns 128 random bits as text. */
export function randomId(): string {
  return bytesToHex(randomBytes(16));
}

/** One call of the caller's, with one idempotency key and one deadline, however many requests it takes. */
export class Call {
  readonly #connection: Connection;
  readonly #signal: AbortSignal | undefined;
  readonly #key: string;
  readonly #deadline: number;
  #mayBeRecorded = false;

  constructor(connection: Connection, { signal, idempotencyKey }: WriteOptions, since = performance.now()) {
    this.#connection = connection;
    this.#signal = signal;
    this.#key = idempotencyKey === undefined ? randomId() : headerValue(idempotencyKey, "an idempotency key");
    this.#deadline = since + connection.retryForMs;
  }

  /** Whether some attempt at a write has ended in doubt. A later refusal, as of a revoked token, does not undo that. */
  get mayBeRecorded(): boolean {
    return this.#mayBeRecorded;
  }

  /** Sends a write until the server takes or refuses it. */
  async write<T>(path: string, json: string, read: Reader<T>): Promise<T> {
    const body = utf8.encode(json);
    if (body.length > 64 * MiB) {
      const message = "the call is over the limit of 64 MiB for a request; record less at a time";
      throw this.#error({ code: "too-large", message });
    }
    return this.#send({ path, body, key: this.#key, read }, this.#connection.timeoutMs + (body.length / MiB) * 1000);
  }

  /** Gets what the server has at hand or, with `workMs`, what it may take that much longer to make. */
  async read<T>(path: string, read: Reader<T>, { json, workMs = 0 }: { json?: string; workMs?: number } = {}) {
    const body = json === undefined ? undefined : utf8.encode(json);
    return this.#send({ path, body, read }, this.#connection.timeoutMs + workMs);
  }

  async #send<T>(request: Request<T>, timeoutMs: number): Promise<T> {
    for (let backoffMs = 50; ; backoffMs = Math.min(backoffMs * 2, 2000)) {
      this.#checkSignal();
      const result = await this.#connection.endpoint.attempt(request, timeoutMs, this.#signal);
      if ("value" in result) return result.value;
      this.#mayBeRecorded ||= request.key !== undefined && !result.harmless;
      this.#checkSignal();
      const leftMs = this.#deadline - performance.now();
      if (result.retryAfterMs === undefined || result.retryAfterMs >= leftMs) throw this.#error(result);
      // The jitter comes on top of Retry-After, which is the same for every client of a full server.
      await sleep(Math.min(result.retryAfterMs + backoffMs * (0.5 + Math.random()), leftMs), this.#signal);
    }
  }

  #checkSignal(): void {
    if (this.#signal?.aborted) {
      throw this.#error({ code: "aborted", message: "the call was aborted" }, this.#signal.reason);
    }
  }

  #error({ code, message, status }: Pick<Failure, "code" | "message" | "status">, cause?: unknown): DeedlogError {
    const mayBeRecorded = this.#mayBeRecorded;
    const doubt = mayBeRecorded ? "; the write may have been recorded" : "";
    return new DeedlogError(message + doubt, { code, status, mayBeRecorded, cause });
  }
}
