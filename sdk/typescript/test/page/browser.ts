import { existsSync } from "node:fs";
import { mkdtemp, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { buildPage } from "../../scripts/page.js";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find((path) => existsSync(path));

export class Tab {
  page!: Page;
  /** A temporary one, which has the page. */
  folder = "";
  /** What the page has asked for, or was refused, or has thrown. */
  incidents: string[] = [];

  async open(): Promise<void> {
    await this.page.goto(pathToFileURL(join(this.folder, "verify.html")).href);
    await this.page.locator("#more summary").click();
  }

  /** Picks files or a folder with a box's button. */
  async choose(slot: string, ...paths: string[]): Promise<void> {
    const isFolder = (await stat(paths[0] ?? "")).isDirectory();
    await this.page
      .locator(`#${slot} input`)
      .nth(isFolder ? 1 : 0)
      .setInputFiles(paths);
  }

  /** Drops files or folders on an element, as from a file manager. */
  async drop(selector: string, ...files: string[]): Promise<void> {
    await this.page.locator(selector).scrollIntoViewIfNeeded();
    const box = await this.page.locator(selector).boundingBox();
    if (!box) throw new Error(`${selector} is not visible`);
    const session = await this.page.context().newCDPSession(this.page);
    const at = {
      x: box.x + box.width / 2,
      y: box.y + box.height / 2,
      data: { items: [], files, dragOperationsMask: 1 },
    };
    for (const type of ["dragEnter", "dragOver", "drop"] as const)
      await session.send("Input.dispatchDragEvent", { type, ...at });
    await session.detach();
  }

  async verdict(timeout = 30_000): Promise<string> {
    return this.page.locator("#verdict.headline").innerText({ timeout });
  }

  section(title: string): Promise<string> {
    return this.page
      .locator("section", { has: this.page.getByRole("heading", { name: title, exact: true }) })
      .innerText();
  }
}

/** Gives each test the page, from a file, in a browser that can resolve no host. A test fails on any incident. */
export function useTab(): Tab {
  const tab = new Tab();
  let close: (() => Promise<void>) | undefined;

  beforeAll(async () => {
    if (!executablePath) return;
    tab.folder = await mkdtemp(join(tmpdir(), "deedlog-page-"));
    await writeFile(join(tab.folder, "verify.html"), await buildPage());
    const browser = await chromium.launch({
      executablePath,
      env: { ...process.env, HOME: tab.folder },
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
    close = () => browser.close();
    tab.page = await browser.newPage({ viewport: { width: 1000, height: 900 } });
    tab.page.context().on("request", (request) => {
      // The worker's program is a blob, which the page makes from its own text.
      if (!/^blob:|\/verify\.html$/.test(request.url())) tab.incidents.push(request.url());
    });
    tab.page.on("pageerror", (error) => tab.incidents.push(error.message));
    tab.page.on("console", (message) => tab.incidents.push(message.text()));
  });
  beforeEach(async ({ skip }) => {
    skip(!executablePath, "this test needs chromium, which is not on the PATH; .ci/install provides it");
    await tab.open();
  });
  afterEach(() => {
    expect(tab.incidents.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await close?.();
    if (tab.folder) await rm(tab.folder, { recursive: true, force: true });
  });
  return tab;
}
