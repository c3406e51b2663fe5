// Compiles the Go half of the page: the verifier, the account and the console's screens.

import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "pako";

const MAIN = "./internal/server/console/wasm";

/** All that decides the compiler's output. Go fetches this release of itself if another is installed. */
const settings = {
  GOTOOLCHAIN: "go1.26.8",
  GOOS: "js",
  GOARCH: "wasm",
  GOWASM: "satconv,signext",
  GOEXPERIMENT: "greenteagc",
  GOFIPS140: "off",
  GOFLAGS: "-trimpath -buildvcs=false -mod=readonly",
  GOWORK: "off",
  CGO_ENABLED: "0",
};

async function go(...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)("go", args, {
    cwd: new URL("../../..", import.meta.url),
    env: { ...process.env, ...settings },
  });
  return stdout.trim();
}

/** Something that the page includes. Its folder has its licence. */
export interface Dependency {
  title: string;
  folder: string;
}

export interface Wasm {
  /** The module, compressed with gzip, in base64. */
  packed: string;
  /** Go's script that runs a module. */
  runtime: string;
  dependencies: Dependency[];
}

export async function buildWasm(): Promise<Wasm> {
  const goRoot = await go("env", "GOROOT");
  return {
    // Node's own gzip gives other bytes on another version or processor.
    packed: Buffer.from(gzip(await compile())).toString("base64"),
    runtime: await readFile(join(goRoot, "lib/wasm/wasm_exec.js"), "utf8"),
    dependencies: [{ title: settings.GOTOOLCHAIN, folder: goRoot }, ...(await modules())],
  };
}

async function compile(): Promise<Uint8Array> {
  const folder = await mkdtemp(join(tmpdir(), "deedlog-wasm-"));
  try {
    const module = join(folder, "deedlog.wasm");
    await go("build", "-ldflags=-s -w -buildid=", "-o", module, MAIN);
    return await readFile(module);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function modules(): Promise<Dependency[]> {
  const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}";
  const lines = new Set((await go("list", "-deps", "-f", format, MAIN)).split("\n"));
  return [...lines].sort().map((line) => {
    const [title = "", folder = ""] = line.split("\t");
    return { title, folder };
  });
}
