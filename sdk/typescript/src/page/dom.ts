export function find<T extends Element>(selector: string, type: new () => T): T {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** Strings become text nodes, so nothing from the evidence is ever parsed as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Takes a drag, but never as a move, after which its source might delete the file. */
export function acceptCopy(event: DragEvent): void {
  event.preventDefault();
  if (event.dataTransfer) event.dataTransfer.dropEffect = "copy";
}

/** Makes the address of a worker's script, which the page holds as text. */
export function addressOfScript(selector: string): string {
  return URL.createObjectURL(new Blob([find(selector, HTMLScriptElement).text], { type: "text/javascript" }));
}

export function save(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(element("a"), { href, download: name }).click();
  // The browser may first ask where to put it.
  setTimeout(() => {
    URL.revokeObjectURL(href);
  }, 600_000);
}

export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
