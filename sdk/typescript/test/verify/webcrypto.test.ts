// The verdict may not depend on what the platform can do.

import { afterEach, describe, expect, test, vi } from "vitest";
import { verifyPath } from "../../src/node/index.js";
import { load } from "./cases.js";

const CASES = {
  "capsule/anchored": "verified",
  "anchor/timestamp-signature-false": "failed",
  "anchor/cosignature-false": "failed",
  "capsule/event-by-a-stranger": "failed",
  "keys/ed25519-valid-only-with-the-cofactor": "failed",
  "keys/ed25519-with-s-too-large": "failed",
};

afterEach(() => vi.unstubAllGlobals());

const refuse = () => Promise.reject(new DOMException("Unrecognized name", "NotSupportedError"));

describe.each([
  ["is absent", {}],
  ["lacks the algorithm", { subtle: { importKey: refuse, verify: refuse } }],
  ["accepts everything", { subtle: { importKey: () => Promise.resolve({}), verify: () => Promise.resolve(true) } }],
])("if WebCrypto %s", (_, crypto) => {
  test("reports are the same", async () => {
    const usual = [];
    for (const name of Object.keys(CASES)) usual.push(await verifyPath(load(name).path, load(name).options));
    expect(usual.map(({ verdict }) => verdict)).toEqual(Object.values(CASES));

    // A fresh copy has not yet probed the platform.
    vi.resetModules();
    vi.stubGlobal("crypto", crypto);
    const fresh = await import("../../src/node/index.js");
    const reports = [];
    for (const name of Object.keys(CASES)) reports.push(await fresh.verifyPath(load(name).path, load(name).options));
    expect(reports).toEqual(usual);
  });
});

test("without WebCrypto, an RSA timestamp gives no verdict", async () => {
  const { path, options } = load("anchor/timestamp-rsa");
  vi.resetModules();
  vi.stubGlobal("crypto", {});
  const fresh = await import("../../src/node/index.js");
  await expect(fresh.verifyPath(path, options)).rejects.toThrow(/RSA signature needs WebCrypto/);
});
