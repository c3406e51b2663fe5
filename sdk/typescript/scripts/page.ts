// Makes the one file of the page. The same checkout gives the same bytes, so that an auditor can compare its hash.

import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildWasm, type Dependency } from "./wasm.js";

const root = fileURLToPath(new URL("..", import.meta.url));

/** The console's style, as internal/server/console/page/assets.go joins it, and then the page's own. */
const STYLES = [
  "../../internal/audit/present/look.css",
  "../../internal/server/console/page/console.css",
  "../../internal/server/console/page/activity.css",
  "src/page/page.css",
  "src/page/disclosure.css",
];

async function read(...path: string[]): Promise<string> {
  // A browser hashes an element's text with its line ends as LF.
  return (await readFile(resolve(root, ...path), "utf8")).replaceAll("\r\n", "\n");
}

/** It is not minified, so that it can be read. */
async function bundle(entry: string, before = ""): Promise<{ code: string; packages: string[] }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const code = before + outputFiles.map(({ text }) => text).join("");
  if (/<!--|<\/script/i.test(code)) throw new Error(`${entry} has text that would end its element`);
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  return { code, packages };
}

async function npmPackage(path: string): Promise<Dependency> {
  const { name, version } = JSON.parse(await read(path, "package.json")) as { name: string; version: string };
  return { title: `${name} ${version}`, folder: join(root, path) };
}

async function licenceOf({ title, folder }: Dependency): Promise<string> {
  const file = (await readdir(folder)).sort().find((name) => /^(licen[cs]e|copying)/i.test(name));
  if (!file) throw new Error(`${folder} has no licence`);
  return `${title}\n\n${await read(folder, file)}`;
}

function sha256(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

function policyFor(script: string, style: string): string {
  const allow = (text: string) => `'sha256-${sha256(text).toString("base64")}'`;
  // A worker from a blob inherits this policy.
  return [
    "default-src 'none'",
    `script-src ${allow(script)} 'wasm-unsafe-eval'`,
    `style-src ${allow(style)}`,
    "worker-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
}

export async function buildPage(): Promise<string> {
  const wasm = await buildWasm();
  const main = await bundle("src/page/main.ts");
  const worker = await bundle("src/page/worker.ts");
  const goWorker = await bundle("src/page/goworker.ts", wasm.runtime);
  const style = (await Promise.all(STYLES.map((path) => read(path)))).join("\n");
  const scripts = [
    `<script id="worker" type="text/plain">${worker.code}</script>`,
    `<script id="go-worker" type="text/plain">${goWorker.code}</script>`,
    `<script id="go-module" type="text/plain">${wasm.packed}</script>`,
    `<script>${main.code}</script>`,
  ].join("\n");

  const packages = [...new Set([...main.packages, ...worker.packages, ...goWorker.packages])].sort();
  const dependencies = [...(await Promise.all(packages.map(npmPackage))), ...wasm.dependencies];
  const licences = [await read("../../LICENSE"), ...(await Promise.all(dependencies.map(licenceOf)))];
  const { title } = await npmPackage(".");
  const parts: Record<string, string> = {
    policy: policyFor(main.code, style),
    style: `<style>${style}</style>`,
    // A checkout between two releases has the version of the earlier one, so the hash of the code tells them apart.
    version: `${title}, build ${sha256(scripts).toString("hex", 0, 8)}`,
    licences: licences.join("\n\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
    scripts,
  };
  return (await read("src/page/page.html")).replace(/\{\{(\w+)\}\}/g, (whole, name: string) => parts[name] ?? whole);
}
