import { mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect, inject, vi } from "vitest";
import { browserName, executablePath, launch } from "./launch.js";
import { chooseFolderByScript, dropByScript, isFolder } from "./staged.js";

export class Tab {
  page!: Page;
  /** A temporary one. */
  folder = "";
  /** What the page has asked for, or was refused, or has thrown. */
  incidents: string[] = [];

  async open(path = inject("page")): Promise<void> {
    await this.page.goto(pathToFileURL(path).href);
    await this.page.locator("#more summary").click();
  }

  /** Opens a copy of the page with one text replaced. Its policy pins only the main script, and not those of workers. */
  async openAltered(text: string | RegExp, replacement: string): Promise<void> {
    const page = await readFile(inject("page"), "utf8");
    const altered = page.replace(text, replacement);
    expect(altered === page, `the page has no ${String(text)}`).toBe(false);
    await writeFile(join(this.folder, "verify.html"), altered);
    await this.open(join(this.folder, "verify.html"));
  }

  /** Picks files or a folder with a box's button. */
  async choose(slot: string, ...paths: string[]): Promise<void> {
    const inputs = this.page.locator(`#${slot} input`);
    if (!isFolder(paths[0])) await inputs.first().setInputFiles(paths);
    else if (browserName === "firefox") await chooseFolderByScript(inputs.nth(1), paths[0] ?? "");
    else await inputs.nth(1).setInputFiles(paths);
  }

  /** Drops files or folders on an element, as from a file manager. In Firefox, the evidence's folder is chosen. */
  async drop(selector: string, ...files: string[]): Promise<void> {
    if (browserName === "chromium") await this.#dropNatively(selector, files);
    else if (selector === "#evidence" && files.length === 1 && isFolder(files[0]))
      await this.choose("evidence", ...files);
    else await dropByScript(this.page.locator(selector), files);
  }

  async #dropNatively(selector: string, files: string[]): Promise<void> {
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

  /** Follows the first link or button with this name, and waits for the screen that it leads to. */
  async follow(name: string | RegExp, timeout = 30_000): Promise<void> {
    const named = (role: "link" | "button") => this.page.getByRole(role, { name, exact: true });
    await this.move(() => named("link").or(named("button")).first().click({ timeout }), timeout);
  }

  /** Waits for the screen that an action leads to. */
  async move(action: () => Promise<unknown>, timeout = 30_000): Promise<void> {
    await this.page.evaluate(() => document.querySelector("#screen h1")?.classList.add("left"));
    await action();
    await this.page.locator("#screen h1:not(.left)").waitFor({ timeout });
  }

  screen(): Promise<string> {
    return this.page.locator("#screen").innerText();
  }

  /** Presses a button or follows a link, and returns the path of the file that it saves. */
  async save(label: string, timeout = 30_000): Promise<string> {
    const folder = await mkdtemp(join(this.folder, "saved-"));
    const press = () => this.page.getByText(label, { exact: true }).click();
    if (browserName === "firefox") {
      await press();
      return this.#takeDownload(folder, timeout);
    }
    const [download] = await Promise.all([this.page.waitForEvent("download", { timeout }), press()]);
    const path = join(folder, download.suggestedFilename());
    await download.saveAs(path);
    return path;
  }

  /** Firefox tells of no download that a script starts. It leaves an empty file and a ".part" until it has all. */
  async #takeDownload(folder: string, timeout: number): Promise<string> {
    const takeWhole = async () => {
      const [name = ".part", ...others] = await readdir(this.downloads);
      const path = join(this.downloads, name);
      if (others.length > 0 || name.endsWith(".part") || (await stat(path)).size === 0)
        throw new Error("no file is saved");
      await rename(path, join(folder, name));
      return join(folder, name);
    };
    return vi.waitFor(takeWhole, { timeout });
  }

  get downloads(): string {
    return join(this.folder, "downloads");
  }

  /** Empties the boxes, which is quicker than opening the page again. */
  async empty(): Promise<void> {
    await this.page.evaluate(() => {
      const next = () => document.querySelector<HTMLElement>(".chosen button[aria-label^=Remove]");
      for (let remove = next(); remove; remove = next()) remove.click();
    });
  }

  section(title: string): Promise<string> {
    return this.page
      .locator("section", { has: this.page.getByRole("heading", { name: title, exact: true }) })
      .innerText();
  }
}

/** Gives each test the page, from a file, in a browser that can resolve no host. A test fails on any incident. */
export function useTab({ opensOnce = false } = {}): Tab {
  const tab = new Tab();
  let close: (() => Promise<void>) | undefined;

  beforeAll(async () => {
    if (!executablePath) return;
    tab.folder = await mkdtemp(join(tmpdir(), "deedlog-page-"));
    const browser = await launch(tab.folder, tab.downloads);
    close = () => browser.close();
    tab.page = await browser.newPage({ viewport: { width: 1000, height: 900 } });
    tab.page.context().on("request", (request) => {
      // A worker's program and a saved file are blobs, which the page makes itself.
      if (!/^blob:|\/verify\.html$/.test(request.url())) tab.incidents.push(request.url());
    });
    tab.page.on("pageerror", (error) => tab.incidents.push(error.message));
    tab.page.on("console", (message) => tab.incidents.push(message.text()));
  });
  beforeEach(async ({ skip }) => {
    skip(!executablePath, `this test needs ${browserName}, which is not on the PATH; .ci/install provides it`);
    if (opensOnce && tab.page.url() !== "about:blank") await tab.empty();
    else await tab.open();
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
