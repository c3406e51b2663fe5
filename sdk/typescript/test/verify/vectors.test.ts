// Published vectors, which lie beside the repository.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { blake3 } from "@noble/hashes/blake3.js";
import { keccak_256 } from "@noble/hashes/sha3.js";
import { expect, test as plainTest } from "vitest";
import { hex, unhex, utf8 } from "../../src/verify/bytes.js";
import { parseCertificate } from "../../src/verify/certificate.js";
import { Element } from "../../src/verify/der.js";
import { verifyEd25519, verifyEd25519Exact } from "../../src/verify/ed25519.js";
import { Malformed } from "../../src/verify/errors.js";
import { verify } from "../../src/verify/index.js";
import { canonicalize, jcs, parse } from "../../src/verify/json.js";
import { anyKey } from "../../src/verify/keys.js";
import { isConsistent, proveInclusion, SHA256, suiteNamed, Tree } from "../../src/verify/merkle.js";
import { parseCheckpoint, signersOf, witnessKey } from "../../src/verify/note.js";
import { preAuthenticationEncoding } from "../../src/verify/seal.js";
import { verifyToken } from "../../src/verify/timestamp.js";
import { blob, folder, type Files } from "./forge.js";

const DATA = new URL("../../../../../shared/data/standards/", import.meta.url);
const bytes = (path: string) => new Uint8Array(readFileSync(new URL(path, DATA)));
const text = (path: string) => readFileSync(new URL(path, DATA), "utf8");
const json = (path: string): unknown => JSON.parse(text(path));
const base64ToHex = (encoded: string) => Buffer.from(encoded, "base64").toString("hex");

function test(name: string, body: () => void | Promise<void>): void {
  plainTest(name, async ({ skip }) => {
    skip(!existsSync(DATA), "the published vectors are not in ../shared/data");
    await body();
  });
}

test("JCS: the reference files", () => {
  const names = readdirSync(new URL("jcs/input", DATA));
  expect(names).toHaveLength(6);
  for (const name of names) expect(canonicalize(bytes(`jcs/input/${name}`)), name).toEqual(bytes(`jcs/output/${name}`));
});

test("JCS: numbers are printed, and read, in one spelling", () => {
  const rows = ["jcs/es6-numbers-10k.csv", "jcs/rfc8785-appendix-b.csv"].flatMap((f) => text(f).trim().split("\n"));
  expect(rows).toHaveLength(10_026);
  for (const [bits = "", spelling = ""] of rows.map((row) => row.split(","))) {
    const value = Buffer.from(bits.padStart(16, "0"), "hex").readDoubleBE();
    if (spelling === "ERROR") expect(() => jcs(value)).toThrow(Malformed);
    else expect([jcs(value), jcs(parse(spelling))]).toEqual([spelling, spelling]);
  }
});

test("BLAKE3 and Keccak-256 are the hashes of their suite", () => {
  const { cases } = json("blake3/test_vectors.json") as { cases: { input_len: number; hash: string }[] };
  const keccak = json("keccak/keccak256-bytes.json") as { msg: string; md: string }[];
  expect([cases.length, keccak.length]).toEqual([35, 256]);
  const suite = suiteNamed("blake3-keccak256");
  for (const { input_len, hash } of cases) {
    // Each input starts with a zero, as a leaf does.
    const input = Uint8Array.from({ length: input_len }, (_, i) => i % 251);
    expect(input_len > 0 ? suite?.leaf(input.subarray(1)) : hex(blake3(input))).toBe(hash.slice(0, 64));
  }
  for (const { msg, md } of keccak) expect(hex(keccak_256(unhex(msg)))).toBe(md);
  const [left, right] = ["ab".repeat(32), "cd".repeat(32)];
  expect(suite?.node(left, right)).toBe(hex(keccak_256(unhex(`01${left}${right}`))));
});

test("Ed25519: RFC 8032, on both paths, and not its prehashed form", async () => {
  const vectors = json("ed25519/rfc8032.json") as Record<"alg" | "public" | "message" | "signature", string>[];
  expect(vectors).toHaveLength(6);
  for (const vector of vectors) {
    const args = [unhex(vector.public), unhex(vector.message), unhex(vector.signature)] as const;
    const valid = vector.alg === "Ed25519";
    expect([await verifyEd25519(...args), verifyEd25519Exact(...args)]).toEqual([valid, valid]);
  }
});

test("ML-DSA: a signature of the ACVP holds only if it is valid and has no context", async () => {
  type Vector = Record<"pk" | "message" | "context" | "signature", string> & { testPassed: boolean };
  const { testGroups } = json("mldsa/sigVer-external-pure.json") as {
    testGroups: { parameterSet: string; tests: Vector[] }[];
  };
  expect(testGroups.flatMap(({ tests }) => tests)).toHaveLength(45);
  for (const { parameterSet, tests } of testGroups) {
    for (const { pk, message, context, signature, testPassed } of tests) {
      const key = anyKey(`${parameterSet.toLowerCase()}:${Buffer.from(pk, "hex").toString("base64")}`);
      expect(await key.verify(unhex(message), unhex(signature))).toBe(testPassed && context === "");
    }
  }
});

test("DSSE: the signed bytes", () => {
  const vector = json("dsse/protocol-vector.json") as Record<"body" | "payloadType" | "pae", string>;
  expect(preAuthenticationEncoding(vector.payloadType, utf8(vector.body))).toEqual(utf8(vector.pae));
});

test("RFC 6962: roots", () => {
  const vector = json("rfc6962/roots.json") as Record<"leafInputsHex" | "rootHexByTreeSize", string[]>;
  const tree = new Tree(SHA256);
  const roots = vector.leafInputsHex.map((input) => {
    tree.append(SHA256.leaf(unhex(input)));
    return tree.root();
  });
  expect(roots).toHaveLength(8);
  expect(roots).toEqual(vector.rootHexByTreeSize.slice(1));
});

interface Proof {
  file: string;
  proof: string[] | null;
  wantErr: boolean;
}

test("RFC 6962: inclusion proofs", () => {
  type Vector = Proof & Record<"leafIdx" | "treeSize", number> & Record<"root" | "leafHash", string>;
  const vectors = json("rfc6962/inclusion.json") as Vector[];
  expect(vectors).toHaveLength(98);
  for (const { file, proof, wantErr, leafIdx, treeSize, root, leafHash } of vectors) {
    const [leaf, head] = [base64ToHex(leafHash), { size: treeSize, root: base64ToHex(root) }];
    // The formats let no hash of another length get this far.
    const holds = leaf.length === 64 && proveInclusion(leaf, leafIdx, head, proof?.map(base64ToHex) ?? []);
    expect(!holds, file).toBe(wantErr);
  }
});

test("RFC 6962: consistency proofs", () => {
  type Vector = Proof & Record<"size1" | "size2", number> & Record<"root1" | "root2", string>;
  const vectors = json("rfc6962/consistency.json") as Vector[];
  expect(vectors).toHaveLength(98);
  for (const { file, proof, wantErr, size1, size2, root1, root2 } of vectors) {
    const older = { size: size1, root: base64ToHex(root1) };
    const newer = { size: size2, root: base64ToHex(root2) };
    expect(isConsistent(older, newer, proof?.map(base64ToHex) ?? []), file).toBe(!wantErr);
  }
});

test("C2SP: a public log's checkpoint, with three witnesses", async () => {
  const { logVkey, witnesses, checkpoint } = json("c2sp/real-cosigned-checkpoint.json") as {
    logVkey: string;
    witnesses: { vkey: string; timestamp: number }[];
    checkpoint: string;
  };
  const typed = Buffer.from(logVkey.split("+").slice(2).join("+"), "base64");
  const key = anyKey(`ed25519:${typed.subarray(1).toString("base64")}`);
  const pinned = witnesses.map(({ vkey }) => witnessKey(vkey));
  const { keys, cosigned } = await signersOf(parseCheckpoint(checkpoint), [key], pinned);
  expect(keys).toEqual([key]);
  expect(cosigned).toHaveLength(3);
  expect(cosigned.map(({ at }) => at)).toEqual(witnesses.map(({ timestamp }) => timestamp));
  const changed = parseCheckpoint(checkpoint.replace("\n4026479\n", "\n4026480\n"));
  await expect(signersOf(changed, [], pinned)).rejects.toThrow(Malformed);
});

for (const [name, data, pem, at] of [
  ["sigstage", "data.bin", "chain.pem", "2025-06-12T12:02:21.000000000Z"],
  ["openssl", "data.txt", "root.pem", "2026-12-25T17:18:15.000000000Z"],
] as const) {
  test(`RFC 3161: a token of ${name}`, async () => {
    const [, token] = Element.parse(bytes(`rfc3161/${name}-response.tsr`)).items();
    const blocks = text(`rfc3161/${name}-${pem}`).matchAll(/BEGIN CERTIFICATE-+([^-]+)/g);
    const path = [...blocks].map(([, encoded = ""]) => Buffer.from(encoded, "base64"));
    const roots = path.slice(-1).map(parseCertificate);
    const check = (stamped: Uint8Array, pinned = roots) => verifyToken(token?.bytes ?? utf8(""), stamped, path, pinned);
    const stamped = bytes(`rfc3161/${name}-${data}`);
    expect(await check(stamped)).toMatchObject({ at });
    expect(await check(stamped, [])).toBeUndefined();
    await expect(check(utf8("other data"))).rejects.toThrow(Malformed);
  });
}

test("evidence that a third program computed", async () => {
  const vector = json("../design-vectors.json") as { trust: object; checkpoint: string; files: Files; capsule: object };
  const trust = utf8(JSON.stringify(vector.trust));
  const files = folder(vector.files);
  expect(files).toHaveLength(4);
  const reports = [
    await verify(files, { trust, checkpoints: [utf8(vector.checkpoint)] }),
    await verify(files.slice(2), { trust, checkpoints: [utf8(vector.checkpoint)] }),
    await verify(blob(JSON.stringify(vector.capsule)), { trust }),
  ];
  expect(reports.map(({ verdict }) => verdict)).toEqual(["verified", "verified", "verified"]);
  expect(reports[0]?.ranges.acme).toMatchObject({ to_seq: 9, erased: 1, held_to_seq: 6 });
});
