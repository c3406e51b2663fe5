// Merkle trees in the shape of RFC 6962, and the proofs of RFC 9162.
//
// Sizes reach 2^53 and JavaScript's bitwise operators cut to 32 bits, so bits are taken by division.

import { blake3 } from "@noble/hashes/blake3.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { keccak_256 } from "@noble/hashes/sha3.js";
import { concat, hex, unhex, type Hash } from "./bytes.js";
import { Malformed } from "./errors.js";
import { exactly, hash, list, seq, type Shape } from "./shape.js";

export interface Suite {
  readonly name: string;
  leaf(data: Uint8Array): Hash;
  node(left: Hash, right: Hash): Hash;
}

type Digest = (data: Uint8Array) => Uint8Array;

function suite(name: string, leaf: Digest, node: Digest): Suite {
  return {
    name,
    leaf: (data) => hex(leaf(concat(Uint8Array.of(0), data))),
    node: (left, right) => hex(node(unhex(`01${left}${right}`))),
  };
}

/** The suite of every log tree. */
export const SHA256 = suite("sha256", sha256, sha256);
export const SUITES: readonly Suite[] = [suite("blake3-keccak256", blake3, keccak_256), SHA256];

export function suiteNamed(name: string): Suite | undefined {
  return SUITES.find((known) => known.name === name);
}

/** A tree, by its size and its root. */
export interface Head {
  readonly size: number;
  readonly root: Hash;
}

const isOdd = (n: number) => n % 2 === 1;
const half = (n: number) => Math.floor(n / 2);

/** A growing tree, of which only the frontier is kept. */
export class Tree {
  readonly #suite: Suite;
  readonly #frontier: Hash[];
  #size: number;

  constructor(suite: Suite, size = 0, frontier: readonly Hash[] = []) {
    const peaks = size.toString(2).replaceAll("0", "").length;
    if (frontier.length !== peaks) throw new Malformed(`a tree of size ${size} has ${peaks} perfect subtrees`);
    this.#suite = suite;
    this.#frontier = [...frontier];
    this.#size = size;
  }

  get size(): number {
    return this.#size;
  }

  append(leaf: Hash): void {
    let merged = 0;
    for (let n = this.#size++; isOdd(n); n = half(n)) merged++;
    const peaks = this.#frontier.splice(this.#frontier.length - merged);
    this.#frontier.push(peaks.reduceRight((right, left) => this.#suite.node(left, right), leaf));
  }

  /** An empty tree has no root here: no checkpoint and no seal may be of one. */
  root(): Hash | undefined {
    return this.#size === 0 ? undefined : this.#frontier.reduceRight((right, left) => this.#suite.node(left, right));
  }
}

/**
 * Says for each hash of a path whether it is a left sibling, starting from the node at `index` of a level whose last
 * node is `last`. It returns undefined if the path is not as long as that place demands.
 */
function sides(index: number, last: number, path: readonly Hash[]): { sibling: Hash; isLeft: boolean }[] | undefined {
  const lefts: boolean[] = [];
  for (; last > 0; index = half(index), last = half(last)) {
    // The last node of a level, if it is a left child, has no sibling and moves up as it is.
    if (isOdd(index) || index < last) lefts.push(isOdd(index));
  }
  return lefts.length === path.length ? path.map((sibling, i) => ({ sibling, isLeft: lefts[i] === true })) : undefined;
}

/** Climbs from a node to the root. The left siblings alone give the root of the tree that ends with that node. */
function climb(node: Hash, index: number, last: number, path: readonly Hash[]) {
  return sides(index, last, path)?.reduce(
    ({ root, prefix }, { sibling, isLeft }) =>
      isLeft
        ? { root: SHA256.node(sibling, root), prefix: SHA256.node(sibling, prefix) }
        : { root: SHA256.node(root, sibling), prefix },
    { root: node, prefix: node },
  );
}

/** If the proof puts the leaf at `index` in the tree, returns the tree that ends with that leaf. */
export function proveInclusion(leaf: Hash, index: number, tree: Head, proof: readonly Hash[]): Head | undefined {
  const top = index < tree.size ? climb(leaf, index, tree.size - 1, proof) : undefined;
  return top?.root === tree.root ? { size: index + 1, root: top.prefix } : undefined;
}

/** Whether the proof shows that `newer` extends `older`. Two trees of one size need an empty proof. */
export function isConsistent(older: Head, newer: Head, proof: readonly Hash[]): boolean {
  if (older.size < 1 || older.size > newer.size) return false;
  if (older.size === newer.size) return proof.length === 0 && older.root === newer.root;
  let [index, last] = [older.size - 1, newer.size - 1];
  while (isOdd(index)) [index, last] = [half(index), half(last)];
  // The proof starts at the older tree's last perfect subtree, and leaves it out if that is the whole tree.
  const [start, ...path] = index === 0 ? [older.root, ...proof] : proof;
  const top = start === undefined ? undefined : climb(start, index, last, path);
  return top?.prefix === older.root && top.root === newer.root;
}

export interface ConsistencyProof {
  readonly from: number;
  readonly to: number;
  readonly hashes: readonly Hash[];
}

const proofMembers = exactly({ from: seq, to: seq, hashes: list(hash) });

export const consistencyProof: Shape<ConsistencyProof> = (value) => {
  const proof = proofMembers(value);
  if (proof.from >= proof.to) throw new Malformed('its "from" is not below its "to"');
  return proof;
};
