// What passes between the page and its two workers.

import type { ReadableStep } from "../explain/content.js";
import type { Section } from "../explain/outline.js";
import type { Verdict } from "../verify/index.js";

export interface FileInFolder {
  path: string;
  bytes: File;
}

/** What is in the boxes. */
export interface Job {
  /** Without it, only the trust file is read. */
  evidence: File | FileInFolder[] | undefined;
  /** That of the evidence's file or folder. */
  name: string;
  trust: File | undefined;
  checkpoints: File[];
  proofs: File[];
  disclosure: File | undefined;
  period: string | undefined;
  asOf: string | undefined;
}

/** What the two verifiers must agree on, as lines for people. */
export type Opinion = string[];

export interface Digest {
  box: string;
  name: string;
  sha256: string;
}

/** What the TypeScript verifier finds. */
export interface Result {
  verdict: Verdict;
  headline: string;
  caveat: string | undefined;
  sections: Section[];
  disclosed: ReadableStep[];
  json: Blob;
  opinion: Opinion;
  /** Those of a verified archive or package. */
  tenants: Tenant[];
  inputs: Digest[];
}

export interface Tenant {
  name: string;
  events: number;
}

export type Message = { fingerprint: string } | { percent: number } | { result: Result } | { refusal: string };

/** The answer to a link of the console: a screen, a file to save if it has a name, or else where to go. */
export interface Reply {
  body: Blob;
  filename: string;
  location: string;
}

export type GoRequest = { start: WebAssembly.Module } | { verify: Job } | { open: string } | { get: string };

export type GoMessage = { percent: number } | { answer: unknown } | { fault: string };
