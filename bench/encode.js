// Reads one JSON value a line, and prints its JCS, sorted JSON and CBOR, in hex.
import { createInterface } from "node:readline";
import { encode, rfc8949EncodeOptions } from "cborg";
import sorted from "safe-stable-stringify";
import { canonicalize } from "../sdk/typescript/dist/verify/json.js";

for await (const line of createInterface({ input: process.stdin })) {
  const value = JSON.parse(line);
  const encodings = [canonicalize(Buffer.from(line)), sorted(value), encode(value, rfc8949EncodeOptions)];
  console.log(encodings.map((bytes) => Buffer.from(bytes).toString("hex")).join(" "));
}
