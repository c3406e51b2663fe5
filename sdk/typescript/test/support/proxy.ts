import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

/** A request that the proxy has received. */
export interface Seen {
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
  at: number;
}

/** What to do with a request. All but a reply of the proxy's own reach the server. */
export type Action =
  | "pass"
  | "drop-reply"
  | "cut-reply"
  | "stall-reply"
  | "hang"
  | { status: number; headers?: Record<string, string>; body?: string };

/** Stands before a server on loopback, keeps what is sent, and fails as it is told to. */
export class Proxy {
  url = "";
  readonly seen: Seen[] = [];
  /** Decides on the requests that come once the script has run out. */
  rule: (request: Seen) => Action | Promise<Action> = () => "pass";
  /** The actions for the next requests. */
  script: Action[] = [];
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch(() => response.destroy());
  });
  readonly #upstream: string;

  private constructor(upstream: string) {
    this.#upstream = upstream;
  }

  static async start(upstream: string): Promise<Proxy> {
    const proxy = new Proxy(upstream);
    await once(proxy.#server.listen(0, "127.0.0.1"), "listening");
    proxy.url = `http://127.0.0.1:${(proxy.#server.address() as AddressInfo).port}`;
    return proxy;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = "", method, headers } = request;
    const seen = { url, headers, body: await buffer(request), at: performance.now() };
    this.seen.push(seen);
    const action = this.script.shift() ?? (await this.rule(seen));
    if (typeof action === "object") {
      response.writeHead(action.status, action.headers).end(action.body);
      return;
    }
    const reply = await fetch(this.#upstream + url, {
      method,
      headers: Object.entries(headers).flatMap(([name, value]): [string, string][] =>
        /^(authorization|idempotency-key|deedlog-.*)$/.test(name) ? [[name, String(value)]] : [],
      ),
      body: method === "POST" ? new Uint8Array(seen.body) : undefined,
    });
    const body = new Uint8Array(await reply.arrayBuffer());
    if (action === "hang") return;
    if (action === "drop-reply") {
      response.destroy();
      return;
    }
    response.writeHead(reply.status, [...reply.headers].flat());
    if (action === "pass") response.end(body);
    else response.write(body.subarray(0, 5), () => action === "cut-reply" && response.destroy());
  }
}
