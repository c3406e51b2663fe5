// Makes the one file of the page. The same checkout gives the same bytes, so that an auditor can compare its hash.

import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));

async function read(...path: string[]): Promise<string> {
  // A browser hashes an element's text with its line ends as LF.
  return (await readFile(join(root, ...path), "utf8")).replaceAll("\r\n", "\n");
}

/** It is not minified, so that it can be read. */
async function bundle(entry: string): Promise<{ code: string; packages: string[] }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    target: "es2022",
    legalComments: "none",
    metafile: true,
    write: false,
  });
  const code = outputFiles.map(({ text }) => text).join("");
  if (/<!--|<\/script/i.test(code)) throw new Error(`${entry} has text that would end its element`);
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  return { code, packages };
}

async function licence(folder: string): Promise<string> {
  const { name, version } = JSON.parse(await read(folder, "package.json")) as { name: string; version: string };
  const file = (await readdir(join(root, folder))).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${folder} has no licence`);
  return `${name} ${version}\n\n${await read(folder, file)}`;
}

export async function buildPage(): Promise<string> {
  const [main, worker, style] = await Promise.all([
    bundle("src/page/main.ts"),
    bundle("src/page/worker.ts"),
    read("src/page/page.css"),
  ]);
  const packages = [...new Set([...main.packages, ...worker.packages])].sort();
  const licences = [await read("../../LICENSE"), ...(await Promise.all(packages.map(licence)))];
  const allow = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const parts: Record<string, string> = {
    // A worker from a blob inherits this policy.
    policy: `default-src 'none'; script-src ${allow(main.code)}; style-src ${allow(style)}; worker-src blob:; base-uri 'none'; form-action 'none'`,
    style: `<style>${style}</style>`,
    version: (JSON.parse(await read("package.json")) as { version: string }).version,
    licences: licences.join("\n\n").replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
    scripts: `<script id="worker" type="text/plain">${worker.code}</script>\n<script>${main.code}</script>`,
  };
  return (await read("src/page/page.html")).replace(/\{\{(\w+)\}\}/g, (whole, name: string) => parts[name] ?? whole);
}
