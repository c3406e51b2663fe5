import { DeedlogError, invalid } from "./error.js";
import { headerValue } from "./fields.js";
import { parse, type Reader } from "./reply.js";

/** What is sent, the same in each attempt. */
export interface Request<T> {
  path: string;
  /** Absent in a GET. */
  body?: Uint8Array<ArrayBuffer>;
  key?: string;
  read: Reader<T>;
}

/** Why an attempt has failed. */
export interface Failure {
  code: string;
  message: string;
  status?: number;
  /** The server has certainly not acted on this attempt. */
  harmless: boolean;
  /** The least wait before another attempt. It is absent if that would fail alike. */
  retryAfterMs?: number;
}

/** Matches a hostname as URL normalises it. */
const thisHost = /^(localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1?\])$/;
const neverConnected = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;
const untrusted = /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE$|^ERR_SSL_WRONG_VERSION_NUMBER$/;

/** One server and one token. It makes single attempts, and tells the server's replies from anything else. */
export class Endpoint {
  readonly #base: string;
  readonly #token: string;
  readonly #tenant: string | undefined;
  readonly #fetch: typeof fetch | undefined;

  constructor(
    server: string | URL,
    token: string,
    options: { tenant?: string; fetch?: typeof fetch; allowHttp?: boolean },
  ) {
    // Neither message quotes its argument, which may be the token.
    const url = URL.canParse(server) ? new URL(server) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username + url.password + url.search + url.hash !== "") {
      throw invalid("the server is not given as a URL such as https://deedlog.example.com, with no user and no query");
    }
    if (url.protocol === "http:" && !thisHost.test(url.hostname) && options.allowHttp !== true) {
      throw invalid("the token would cross the network in clear; use an https:// URL, or set allowHttp");
    }
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) {
      throw new DeedlogError("the token must be the one word that `deedlog token create` prints", {
        code: "bad-token",
      });
    }
    this.#base = url.origin + url.pathname.replace(/\/+$/, "");
    this.#token = token.trim();
    this.#tenant = options.tenant === undefined ? undefined : headerValue(options.tenant, "the tenant");
    this.#fetch = options.fetch;
  }

  /** Sends a request once. The time limit covers the reply's body too. */
  async attempt<T>(request: Request<T>, timeoutMs: number, signal?: AbortSignal): Promise<{ value: T } | Failure> {
    // Not AbortSignal.timeout with AbortSignal.any: Node may collect such a signal before it fires.
    const controller = new AbortController();
    const abort = () => {
      controller.abort();
    };
    const timer = setTimeout(abort, Math.min(timeoutMs, 2 ** 31 - 1));
    signal?.addEventListener("abort", abort);
    try {
      const response = await (this.#fetch ?? fetch)(this.#base + request.path, {
        method: request.body ? "POST" : "GET",
        headers: this.#headers(request),
        body: request.body,
        redirect: "manual",
        signal: controller.signal,
      });
      // A network's login page also says 200, and has recorded nothing.
      if (response.redirected || !response.headers.has("Deedlog-Request")) {
        abort();
        return this.#stranger(response);
      }
      const body = new Uint8Array(await response.arrayBuffer());
      if (response.status !== 200) return this.#refusal(response, body);
      const value = request.read(body, response.headers);
      return value === undefined ? this.#stranger(response) : { value };
    } catch (error) {
      return this.#unreached(controller.signal.aborted ? new Error("it did not answer in time") : error);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  #headers({ body, key }: Request<unknown>): Record<string, string> {
    return {
      Authorization: `Bearer ${this.#token}`,
      ...(body && { "Content-Type": "application/json" }),
      // Only a client that says so is asked to encrypt commands alone.
      ...(key !== undefined && { "Idempotency-Key": key, "Deedlog-Keeps": "commands" }),
      ...(this.#tenant !== undefined && { "Deedlog-Tenant": this.#tenant }),
    };
  }

  #refusal(response: Response, body: Uint8Array): Failure {
    const { status } = response;
    const { code, message } = parse(body);
    if (typeof code !== "string" || typeof message !== "string") return this.#stranger(response);
    const text = this.#redact(`${message} (HTTP ${status})`);
    return { code, message: text, status, harmless: status < 500, retryAfterMs: retryAfter(response) };
  }

  /** Whatever has answered may also have passed the request on, so none of these is harmless. */
  #stranger(response: Response): Failure {
    const { status } = response;
    const retryAfterMs = retryAfter(response);
    let [code, message] = ["not-deedlog", `${this.#base} does not answer as a deedlog server does; check the URL`];
    if (retryAfterMs !== undefined) {
      [code, message] = ["unavailable", `a proxy cannot reach the server at ${this.#base}`];
    } else if (status === 413) {
      [code, message] = ["too-large", `a proxy before ${this.#base} refuses this size; it must allow 64 MiB`];
    } else if (response.type === "opaqueredirect" || (status >= 300 && status < 400)) {
      message = `${this.#base} answers with a redirect, which the token does not follow; give the server's own URL`;
    }
    return { code, message: this.#redact(`${message} (HTTP ${status})`), status, harmless: false, retryAfterMs };
  }

  /** Keeps only the error's words, since that of a caller's own fetch may hold the request and its headers. */
  #unreached(error: unknown): Failure {
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
    const code = cause instanceof Error && "code" in cause ? String(cause.code) : "";
    const why = (cause instanceof Error ? cause.message.trim() : "") || code || "the request failed";
    if (untrusted.test(code)) {
      const message = this.#redact(`${this.#base} is not trusted with the token: ${why}`);
      return { code: "untrusted", message, harmless: true };
    }
    const message = this.#redact(`the server is not available at ${this.#base}: ${why}`);
    return { code: "unavailable", message, harmless: neverConnected.test(code), retryAfterMs: 0 };
  }

  #redact(text: string): string {
    return text.replaceAll(this.#token, "[token]");
  }
}

function retryAfter({ status, headers }: Response): number | undefined {
  if (status !== 408 && status !== 429 && status < 500) return undefined;
  const value = headers.get("Retry-After") ?? "";
  const ms = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return ms > 0 ? ms : 0;
}
