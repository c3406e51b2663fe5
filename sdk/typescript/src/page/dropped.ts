// Turns what the user chose or dropped into files.

import type { FolderFile } from "../verify/index.js";

/** A folder has its files by their paths within it. */
export type Item = File | { readonly name: string; readonly files: FolderFile[] };

export function chosen(input: HTMLInputElement): Item[] {
  const all = [...(input.files ?? [])];
  if (!input.webkitdirectory) return all;
  const [name = "an empty folder"] = all[0]?.webkitRelativePath.split("/") ?? [];
  return [{ name, files: all.map((bytes) => ({ path: bytes.webkitRelativePath.slice(name.length + 1), bytes })) }];
}

/** Only Chromium has this method, and there a page from a file can list a dropped folder in no other way. */
type Dropped = DataTransferItem & { getAsFileSystemHandle?: () => Promise<FileSystemHandle | null> };

/** A folder's files and folders, each with its name. */
type Listing = AsyncIterable<[string, File | Listing]>;

/** It must be called while the drop is handled, after which the browser empties the list. */
export function dropped(transfer: DataTransfer): Promise<Item[]> {
  const items: Dropped[] = [...transfer.items].filter(({ kind }) => kind === "file");
  return Promise.all(
    items.map(async (item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      if (entry?.isDirectory) {
        const handle = await item.getAsFileSystemHandle?.();
        const listing = handle ? byHandle(handle as FileSystemDirectoryHandle) : byEntry(entry);
        return { name: entry.name, files: await filesIn(listing, "", []) };
      }
      if (!file) throw new Error("it is no file");
      return file;
    }),
  );
}

async function filesIn(listing: Listing, prefix: string, files: FolderFile[]): Promise<FolderFile[]> {
  for await (const [name, child] of listing) {
    if (child instanceof File) {
      files.push({ path: prefix + name, bytes: child });
    } else {
      files.push({ path: `${prefix}${name}/`, bytes: undefined });
      await filesIn(child, `${prefix}${name}/`, files);
    }
  }
  return files;
}

async function* byHandle(folder: FileSystemDirectoryHandle): Listing {
  for await (const [name, child] of folder) {
    yield [name, child.kind === "file" ? await child.getFile() : byHandle(child)];
  }
}

async function* byEntry(folder: FileSystemEntry): Listing {
  const reader = (folder as FileSystemDirectoryEntry).createReader();
  for (;;) {
    // They come a hundred at a time.
    const entries = await new Promise<FileSystemEntry[]>(reader.readEntries.bind(reader));
    if (entries.length === 0) return;
    for (const entry of entries as FileSystemFileEntry[]) {
      yield [entry.name, entry.isDirectory ? byEntry(entry) : await new Promise<File>(entry.file.bind(entry))];
    }
  }
}
