import { printable } from "../explain/words.js";
import { element, find } from "./dom.js";
import { chosen, dropped, type Item } from "./dropped.js";

/** A box that takes one sort of input. Each sort has its own, so that nothing in the evidence passes for the trust file. */
export class Slot {
  items: Item[] = [];
  /** Why the last drop was not taken. There is no verdict until that is put right. */
  problem: string | undefined;
  /** Set while a dropped folder is listed. */
  pending: Promise<Item[]> | undefined;

  readonly #names = element("p");
  readonly #remove = element("button", "Remove");
  readonly #many: boolean;
  readonly #folders: boolean;
  readonly #onChange: () => void;

  constructor(id: string, onChange: () => void) {
    const box = find(`#${id}`, HTMLFieldSetElement);
    const inputs = [...box.querySelectorAll("input")];
    this.#many = inputs.some((input) => input.multiple);
    this.#folders = inputs.some((input) => input.webkitdirectory);
    this.#onChange = onChange;
    this.#names.className = "chosen";
    this.#names.hidden = this.#remove.hidden = true;
    inputs[0]?.parentElement?.before(this.#names);
    inputs.at(-1)?.parentElement?.after(this.#remove);

    for (const input of inputs) {
      input.addEventListener("change", () => {
        this.#take(chosen(input));
        input.value = ""; // so that choosing the same file again reads it again
      });
    }
    this.#remove.addEventListener("click", () => {
      this.#set([]);
    });
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      box.addEventListener(type, (event) => {
        event.preventDefault();
        event.stopPropagation();
        box.classList.toggle("over", type === "dragover");
        if (type === "drop" && event.dataTransfer) void this.#drop(dropped(event.dataTransfer));
      });
    }
  }

  get files(): File[] {
    return this.items.filter((item) => item instanceof File);
  }

  async #drop(pending: Promise<Item[]>): Promise<void> {
    this.pending = pending;
    this.#onChange();
    const items = await pending.catch(() => undefined);
    if (this.pending !== pending) return;
    if (items) this.#take(items);
    else this.#set([], "the browser could not read what you dropped; use the box's button, or a zip file");
  }

  #take(items: Item[]): void {
    const names = items.map(({ name }) => name).join(", ");
    if (items.length === 0) this.#set(this.items, this.problem);
    else if (!this.#folders && !items.every((item) => item instanceof File)) {
      this.#set([], `${names}: only the evidence can be a folder`);
    } else if (this.#many) this.#set([...this.items, ...items]);
    else if (items.length > 1) this.#set([], `${names}: drop one thing in that box, and each of the others in its own`);
    else this.#set(items);
  }

  #set(items: Item[], problem?: string): void {
    [this.items, this.problem, this.pending] = [items, problem, undefined];
    this.#names.textContent = printable(items.map(({ name }) => name).join(", "));
    this.#names.hidden = items.length === 0;
    this.#remove.hidden = items.length === 0 && !problem;
    this.#onChange();
  }
}
