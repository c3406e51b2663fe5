import { Call, type Connection, type WriteOptions } from "./call.js";
import { amended, DeedlogError } from "./error.js";
import { clearJson } from "./json.js";
import { Queues } from "./queue.js";
import { eventReceipts, stepReceipts, vaultSetting, type Reader, type Receipt } from "./reply.js";
import { wireStep, type Draft } from "./step.js";
import { noVault, wireVault, type Vault } from "./vault.js";

/** Writes to runs, for all the handles of one client. */
export class Writer {
  readonly #connection: Connection;
  readonly #queues = new Queues();
  /** As last heard. The server refuses a wrong guess, so there is no need to ask first. */
  #vault: Vault = noVault;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Adds steps. `live` ones, which nobody could send again, go without their vault entry if they are too large. */
  add(run: number, drafts: readonly Draft[], { signal, live = false }: { signal?: AbortSignal; live?: boolean }) {
    return this.#queues.inTurn(run, signal, async (since) => {
      // The key stays when the bytes must change, so that of two versions of a write at most one is recorded.
      const call = new Call(this.#connection, { signal }, since);
      try {
        return await this.#send(call, run, drafts, false).catch((error: unknown) => {
          if (!live || !hasCode(error, "too-large") || this.#vault.recipients.length === 0) throw error;
          return this.#send(call, run, drafts, true);
        });
      } catch (error) {
        throw amended(error, { mayBeRecorded: call.mayBeRecorded });
      }
    });
  }

  /** Seals a run, after the steps that were added before. */
  seal(run: number, end: string | undefined, options: WriteOptions): Promise<Receipt> {
    const json = clearJson({ end }, "seal");
    const read: Reader<Receipt> = (body, headers) => eventReceipts(1)(body, headers)?.[0];
    return this.#queues.inTurn(run, options.signal, (since) =>
      new Call(this.#connection, options, since).write(`/v1/runs/${run}/seal`, json, read),
    );
  }

  async #send(call: Call, run: number, drafts: readonly Draft[], bare: boolean): Promise<(Receipt | null)[]> {
    const read = stepReceipts(drafts.map(({ fields }) => Boolean(fields.key)));
    const hasContent = drafts.some(({ content }) => content.size > 0);
    for (let tries = 1; ; tries++) {
      const vault = this.#vault;
      const steps = [];
      for (const step of drafts) steps.push(await wireStep(step, vault, bare));
      try {
        const json = JSON.stringify({ steps, vault: hasContent ? wireVault(vault) : undefined });
        return await call.write(`/v1/runs/${run}/steps`, json, read);
      } catch (error) {
        // Servers differ for a moment while a change of the vault reaches them all.
        if (!hasCode(error, "vault-changed") || tries === 5) throw error;
      }
      this.#vault = await call.read("/v1/self", vaultSetting);
    }
  }
}

function hasCode(error: unknown, code: string): boolean {
  return error instanceof DeedlogError && error.code === code;
}
