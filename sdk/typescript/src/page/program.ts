import { base64 } from "@scure/base";
import { addressOfScript, find } from "./dom.js";
import type { GoMessage, GoRequest, Job, Opinion, Reply } from "./messages.js";

type OnProgress = (percent: number) => void;

const script = addressOfScript("#go-worker");
let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const packed = new Blob([base64.decode(find("#go-module", HTMLScriptElement).text) as Uint8Array<ArrayBuffer>]);
  const unpacked = new Response(packed.stream().pipeThrough(new DecompressionStream("gzip")));
  return WebAssembly.compile(await unpacked.arrayBuffer());
}

/**
 * The Go program in its worker: it verifies one job, and then answers the console's links about that evidence.
 * A method rejects with a sentence if the program cannot run. Once it is stopped, none settles.
 */
export class Program {
  #worker: Worker | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #isStopped = false;

  async start(): Promise<undefined> {
    compiled ??= compile();
    return this.#ask({ start: await compiled }, () => undefined);
  }

  verify(job: Job, onProgress: OnProgress): Promise<Opinion> {
    return this.#ask({ verify: job }, onProgress);
  }

  open(tenant: string, onProgress: OnProgress): Promise<undefined> {
    return this.#ask({ open: tenant }, onProgress);
  }

  get(link: string, onProgress: OnProgress): Promise<Reply> {
    return this.#ask({ get: link }, onProgress);
  }

  stop(): void {
    this.#isStopped = true;
    this.#worker?.terminate();
  }

  /** Waits for the requests before it. */
  #ask<Answer>(request: GoRequest, onProgress: OnProgress): Promise<Answer> {
    const asked = this.#last.then(() => this.#send<Answer>(request, onProgress));
    this.#last = asked.catch(() => undefined);
    return asked;
  }

  #send<Answer>(request: GoRequest, onProgress: OnProgress): Promise<Answer> {
    return new Promise((resolve, reject) => {
      if (this.#isStopped) return;
      this.#worker ??= new Worker(script);
      this.#worker.onmessage = ({ data }: MessageEvent<GoMessage>) => {
        if (this.#isStopped) return;
        if ("percent" in data) onProgress(data.percent);
        else if ("answer" in data) resolve(data.answer as Answer);
        else reject(new Error(data.fault));
      };
      this.#worker.onerror = ({ message }) => {
        if (!this.#isStopped) reject(new Error(message));
      };
      this.#worker.postMessage(request);
    });
  }
}
