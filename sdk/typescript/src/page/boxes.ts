// Which box a file belongs in. Nothing gets into the trust file's box unless the auditor puts it there.

import { FOLDER, HEAD_SIZE, kindOf, type Input, type Kind } from "../explain/kinds.js";
import { acceptCopy, find } from "./dom.js";
import type { Slot } from "./slot.js";

export type Slots = Readonly<Record<Input, Slot>>;

/** Why there is no verdict, and perhaps a button that would put it right. */
export interface MixUp {
  readonly cause: string;
  readonly fix: { readonly label: string; readonly move: () => void } | undefined;
}

interface Misplaced {
  readonly file: File;
  readonly kind: Kind;
  readonly from: Slot;
  /** Undefined if no box takes it. */
  readonly to: Slot | undefined;
}

const MAX_NAMED = 5;
const more = find("#more", HTMLDetailsElement);

/** Reads only the file's start. One that cannot be read is left to the verifier. */
async function kindOfFile(file: File): Promise<Kind | undefined> {
  const head = await file
    .slice(0, HEAD_SIZE)
    .arrayBuffer()
    .catch(() => undefined);
  return head && kindOf(new Uint8Array(head));
}

/** Names the files that are plainly in the wrong box, if there are any. */
export async function findMixUp(slots: Slots): Promise<MixUp | undefined> {
  const misplaced: Misplaced[] = [];
  for (const from of Object.values(slots)) {
    for (const file of from.files) {
      const kind = await kindOfFile(file);
      const right = kind?.inputs.map((input) => slots[input]) ?? [];
      if (kind && !right.includes(from)) misplaced.push({ file, kind, from, to: right[0] });
    }
  }
  if (misplaced.length === 0) return undefined;
  const sentences = misplaced
    .slice(0, MAX_NAMED)
    .map(
      ({ file, kind, from, to }) => `${file.name}, in the box "${from.title}", is ${kind.name}; ${advice(kind, to)}`,
    );
  if (misplaced.length > MAX_NAMED) sentences.push("More files are in a wrong box");
  if (misplaced.some(({ to }) => to === slots.trust)) {
    sentences.push("Use a trust file only if you got it apart from the evidence");
  }
  return { cause: sentences.join(". "), fix: fixFor(misplaced) };
}

function advice(kind: Kind, to: Slot | undefined): string {
  return to ? `it belongs in the box "${to.title}"` : (kind.remedy ?? "no box takes such a file");
}

/** A move is offered only if it replaces no file. */
function fixFor(misplaced: readonly Misplaced[]): MixUp["fix"] {
  const moves = misplaced.flatMap(({ file, from, to }) => (to ? [{ file, from, to }] : []));
  const hasRoom = (slot: Slot) => {
    const leaving = moves.filter(({ from }) => from === slot).length;
    const arriving = moves.filter(({ to }) => to === slot).length;
    return slot.takesMany || slot.items.length - leaving + arriving <= 1;
  };
  const [first] = moves;
  if (!first || misplaced.length > MAX_NAMED || !moves.every(({ to }) => hasRoom(to))) return undefined;
  return {
    label: moves.length === 1 ? `Move it to "${first.to.title}"` : "Move them to their boxes",
    move: () => {
      for (const { file, from } of moves) from.remove(file);
      for (const { file, to } of moves) to.take([file]);
      more.open ||= more.querySelector(".chosen li") !== null;
    },
  };
}

/** Unfolds the folded section under a drag, and sorts what is dropped on it into its boxes. */
export function sortDropsOnFoldedSection(slots: Slots, refused: (cause: string) => void): void {
  for (const type of ["dragenter", "dragover", "drop"] as const) {
    more.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.stopPropagation();
      acceptCopy(event);
      more.open = true;
      if (type !== "drop") return;
      // The items can be read only during the event.
      const dropped = [...event.dataTransfer.items].flatMap((item) => {
        const file = item.getAsFile();
        return file ? [{ file, isFolder: item.webkitGetAsEntry()?.isDirectory === true }] : [];
      });
      void sortIn(dropped, slots).then((cause) => {
        if (cause) refused(cause);
      });
    });
  }
}

/** Takes all of the files, or says why it takes none. */
async function sortIn(dropped: { file: File; isFolder: boolean }[], slots: Slots): Promise<string | undefined> {
  const sorted = new Map<Slot, File[]>();
  for (const { file, isFolder } of dropped) {
    const kind = isFolder ? FOLDER : await kindOfFile(file);
    if (!kind) return `${file.name} does not look like a checkpoint, a proof or a disclosure; drop it in its own box`;
    const [input] = kind.inputs;
    const slot = input && slots[input];
    if (!slot || slot === slots.evidence || slot === slots.trust) {
      return `${file.name} is ${kind.name}; ${advice(kind, slot)}`;
    }
    if (sorted.has(slot) && !slot.takesMany) return `the box "${slot.title}" takes one file at a time`;
    sorted.set(slot, [...(sorted.get(slot) ?? []), file]);
  }
  for (const [slot, files] of sorted) slot.take(files);
  return undefined;
}
