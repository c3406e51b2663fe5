import type { Place } from "./place.js";
import { printable } from "./words.js";

export interface Line {
  readonly text: string;
  /** Set for the evidence's own text, which must be shown apart from the report's words. */
  readonly quoted: boolean;
  /** Set for disclosed content that is already laid out for a terminal. */
  readonly laidOut?: true;
}

export interface Section {
  readonly title: string;
  readonly items: Line[][];
}

export const FOUND = "What was found";
export const DISCLOSED = "What is disclosed";
export const NEXT = "What to do next";
export const PROVEN = "What is proven";
export const NOT_PROVEN = "What is not proven";

/** A report in words, without its layout. All text is escaped as it enters. */
export class Outline {
  readonly sections: Section[] = [];
  readonly place: Place;
  #title: string | undefined;

  constructor(place: Place) {
    this.place = place;
  }

  /** The section appears with its first item, so none is empty. */
  section(title: string): void {
    this.#title = title;
  }

  item(text: string): void {
    if (this.#title !== undefined) this.sections.push({ title: this.#title, items: [] });
    this.#title = undefined;
    this.sections.at(-1)?.items.push([]);
    this.more(text);
  }

  itemIf(applies: boolean, text: string): void {
    if (applies) this.item(text);
  }

  /** Continues the item on a new line. */
  more(text: string, quoted = false): void {
    const item = this.sections.at(-1)?.items.at(-1);
    item?.push({ text: printable(text), quoted });
  }

  /** Continues the item with a row of disclosed content, which must be marked. */
  row(text: string): void {
    this.sections.at(-1)?.items.at(-1)?.push({ text, quoted: true, laidOut: true });
  }

  quote(text: string): void {
    if (text === "") return;
    for (const line of text.replace(/\n$/, "").split("\n")) this.more(line, true);
  }
}
