// Shows what disclosed content would otherwise hide.

export const ABOUT_MARKS =
  "A mark in ⟦ ⟧ stands for a character that would be hidden or acted on, or for a byte that is no text.";

/** The bracket that starts a mark is marked itself, so that no content can pass for one. U+2800 is a blank. */
const HIDDEN = /[^\p{L}\p{M}\p{N}\p{P}\p{S} \n\t]|[\p{Default_Ignorable_Code_Point}\u2800⟦]/gu;

export function needsMarks(text: string): boolean {
  return text.search(HIDDEN) >= 0;
}

/**
 * Replaces whatever a terminal or a browser would act on, hide or reorder by a mark: ⟦U+202E⟧ for a character, and
 * ⟦0xFF⟧ for a byte that is not UTF-8. Line feeds and tabs stay.
 */
export function marked(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const point = character.codePointAt(0) ?? 0;
    const hex = (n: number) => n.toString(16).toUpperCase();
    if (character === "\r") return "⟦CR⟧";
    const isStrayByte = point >= 0xdc80 && point <= 0xdcff;
    return isStrayByte ? `⟦0x${hex(point - 0xdc00)}⟧` : `⟦U+${hex(point).padStart(4, "0")}⟧`;
  });
}
