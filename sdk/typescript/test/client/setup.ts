import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { Client, DeedlogError, type ClientOptions } from "../../src/client/index.js";
import { Ledger } from "../support/ledger.js";
import { Proxy } from "../support/proxy.js";

/** Serves one ledger for a file's tests, and returns what gives a test its own client of it, behind a proxy. */
export function served(prepare?: (ledger: Ledger) => Promise<void>) {
  let ledger: Ledger;
  beforeAll(async () => {
    ledger = await Ledger.start();
    await prepare?.(ledger);
  });
  afterAll(() => ledger.remove());

  return async (options: ClientOptions = {}) => {
    const proxy = await Proxy.start(ledger.url);
    onTestFinished(() => {
      proxy.close();
    });
    const direct = new Client(ledger.url, ledger.token);
    const steps = (run: { id: number }) => all(direct.steps({ run: run.id }));
    return { ledger, proxy, direct, steps, client: new Client(proxy.url, ledger.token, options) };
  };
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

/** Returns the error with which a call must fail. */
export async function failure(call: Promise<unknown>): Promise<DeedlogError> {
  const error = await call.catch((error: unknown) => error);
  expect(error).toBeInstanceOf(DeedlogError);
  await expect(call).rejects.toBe(error);
  return error as DeedlogError;
}

export function event(action: string, meta?: Record<string, unknown>) {
  return { actor: "ci", actorKind: "system", action, meta } as const;
}
