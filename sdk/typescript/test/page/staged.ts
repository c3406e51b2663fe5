// WebDriver BiDi can neither drop a file nor choose a folder. So in Firefox the files are first put into an input of
// the test's own, and a script hands them on as the browser would.

import { statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import type { JSHandle, Locator, Page } from "playwright-core";

/** A folder among the paths is only said to be one, and has no files. */
async function stage(page: Page, paths: string[]): Promise<JSHandle<DataTransfer>> {
  const input = await page.evaluateHandle(() =>
    document.body.appendChild(Object.assign(document.createElement("input"), { type: "file", multiple: true })),
  );
  await input.setInputFiles(paths.filter((path) => !isFolder(path)));
  return input.evaluateHandle(
    (input, folders) => {
      const transfer = new DataTransfer();
      for (const file of input.files ?? []) transfer.items.add(file);
      for (const name of folders) {
        Object.assign(transfer.items.add(new File([], name)) ?? {}, {
          webkitGetAsEntry: () => ({ isDirectory: true }),
        });
      }
      input.remove();
      return transfer;
    },
    paths.filter(isFolder).map((path) => basename(path)),
  );
}

export function isFolder(path = ""): boolean {
  return statSync(path).isDirectory();
}

export async function dropByScript(target: Locator, paths: string[]): Promise<void> {
  await target.evaluate(
    (element, dataTransfer) => {
      for (const type of ["dragenter", "dragover", "drop"]) {
        element.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true }));
      }
    },
    await stage(target.page(), paths),
  );
}

export async function chooseFolderByScript(input: Locator, folder: string): Promise<void> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  const names = paths.map((path) => `${basename(folder)}/${relative(folder, path)}`);
  await input.evaluate(
    (element: HTMLInputElement, { transfer, names }) => {
      element.files = transfer.files;
      [...element.files].forEach((file, i) => Object.defineProperty(file, "webkitRelativePath", { value: names[i] }));
      element.dispatchEvent(new Event("change"));
    },
    { transfer: await stage(input.page(), paths), names },
  );
}
