import { printable } from "../explain/words.js";
import { acceptCopy, element, find } from "./dom.js";
import type { FileInFolder } from "./messages.js";

/** A folder has its files by their paths within it. */
type Item = File | { readonly name: string; readonly files: FileInFolder[] };

interface Listener {
  changed(): void;
  refused(cause: string): void;
}

/**
 * A box that takes one sort of input. Each sort has its own, so that nothing in the evidence passes for the trust file.
 *
 * Only an input element lists a folder, and a dropped one is left to it. Chromium's directory handles would silently
 * leave out names that it deems unsafe, such as that of a tenant `aux`, and its directory entries do not work from a file.
 */
export class Slot {
  items: Item[] = [];
  /** Whether the browser is still listing a dropped folder. */
  listing = false;
  readonly title: string;
  readonly takesMany: boolean;

  readonly #box: HTMLFieldSetElement;
  readonly #names = element("ol");
  #folderInput: HTMLInputElement | undefined;
  readonly #listener: Listener;

  constructor(id: string, listener: Listener) {
    const box = (this.#box = find(`#${id}`, HTMLFieldSetElement));
    const inputs = [...box.querySelectorAll("input")];
    this.takesMany = inputs.some((input) => input.multiple);
    this.#folderInput = inputs.find((input) => input.webkitdirectory);
    this.title = find(`#${id} legend`, HTMLElement).textContent;
    this.#listener = listener;
    this.#names.className = this.takesMany ? "chosen many" : "chosen";
    inputs[0]?.parentElement?.before(this.#names);

    for (const input of inputs) this.#listen(input);
    for (const type of ["dragenter", "dragover", "dragleave", "drop"] as const) {
      box.addEventListener(type, (event) => {
        if (event.dataTransfer?.types.includes("Files")) this.#drag(event, [...event.dataTransfer.items]);
      });
    }
  }

  get files(): File[] {
    return this.items.filter((item) => item instanceof File);
  }

  take(items: Item[]): void {
    this.#set(this.takesMany ? [...this.items, ...items] : items);
  }

  remove(item: Item): void {
    this.#set(this.items.filter((other) => other !== item));
  }

  #listen(input: HTMLInputElement): void {
    input.addEventListener("change", () => {
      if (input.isConnected) this.take(chosen(input));
      input.value = ""; // so that choosing the same file again reads it again
    });
    input.addEventListener("cancel", () => {
      if (this.listing && input === this.#folderInput) this.#set([]);
    });
  }

  /** A listing cannot be stopped, and would replace what came after it. So its input is given up. */
  #abandonListing(): void {
    const old = this.#folderInput;
    if (!old) return;
    this.#folderInput = Object.assign(element("input"), { type: "file", webkitdirectory: true });
    this.#listen(this.#folderInput);
    old.replaceWith(this.#folderInput);
  }

  #drag(event: DragEvent, all: DataTransferItem[]): void {
    event.stopPropagation();
    if (this.listing && event.type === "dragenter") this.#set([]);
    const within = event.relatedTarget instanceof Node && this.#box.contains(event.relatedTarget);
    // With this class, the input for folders covers the box.
    this.#box.classList.toggle("over", event.type === "dragleave" ? within : event.type !== "drop");
    const items = all.filter(({ kind }) => kind === "file");
    const mayBeNative = event.target === this.#folderInput && items.length <= 1;
    if (event.type !== "drop") {
      if (!mayBeNative) acceptCopy(event);
      return;
    }
    const folder = items.find((item) => item.webkitGetAsEntry()?.isDirectory);
    if (folder && mayBeNative) {
      this.#set([], true);
      return;
    }
    event.preventDefault();
    if (items.length > 1 && !this.takesMany)
      this.#listener.refused("drop one thing in that box, and each of the others in its own");
    else if (!folder) this.take(items.flatMap((item) => item.getAsFile() ?? []));
    else if (this.#folderInput) this.#listener.refused('the folder was not taken; use "Choose a folder"');
    else this.#listener.refused(misplacedFolder(folder.getAsFile()?.name ?? "that"));
  }

  #set(items: Item[], listing = false): void {
    if (this.listing) this.#abandonListing();
    [this.items, this.listing] = [items, listing];
    this.#names.replaceChildren(
      ...items.map((item) => {
        const remove = element("button", "Remove");
        remove.ariaLabel = `Remove ${printable(item.name)}`;
        remove.addEventListener("click", () => {
          this.remove(item);
          this.#box.querySelector("input")?.focus();
        });
        return element("li", element("bdi", printable(item.name)), remove);
      }),
    );
    this.#listener.changed();
  }
}

function misplacedFolder(name: string): string {
  return `${name} is a folder, and only the evidence can be a folder; it belongs in the box "Evidence"`;
}

function chosen(input: HTMLInputElement): Item[] {
  const all = [...(input.files ?? [])];
  if (!input.webkitdirectory) return all;
  const [name = "an empty folder"] = all[0]?.webkitRelativePath.split("/") ?? [];
  return [{ name, files: all.map((bytes) => ({ path: bytes.webkitRelativePath.slice(name.length + 1), bytes })) }];
}
