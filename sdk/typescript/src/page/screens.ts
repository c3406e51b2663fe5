// Browses verified evidence. The Go program makes each screen as it does for `deedlog ui`, and the address
// holds the console's link after its "#", so that the browser's history works. With several tenants, the link
// follows the tenant's name, as in "#acme/sessions".

import { number, printable } from "../explain/words.js";
import { causeOf, find, save } from "./dom.js";
import * as frame from "./frame.js";
import type { Reply, Tenant } from "./messages.js";
import type { Program } from "./program.js";
import { hideProgress, showProgress } from "./progress.js";
import type { Samples } from "./samples.js";

/** Of one tenant. All its steps are held in memory, of which the Go program has under 3 GiB. */
const MAX_EVENTS = 500_000;

const chooser = find("#tenants", HTMLElement);
const choice = find("#tenants select", HTMLSelectElement);

/** Among the console's links, only those to a file have a dot, as "report.html" does. */
function isOfFile(link: URL): boolean {
  return link.pathname.includes(".");
}

export class Screens {
  readonly #program: Program;
  readonly #tenants: Tenant[];
  readonly #samples: Samples;
  readonly #closed = new AbortController();
  #tenant: Tenant;
  /** Settles once that tenant has been read. */
  #opened: Promise<void>;
  /** Counts the moves from one view to another, so that a late screen is not shown. */
  #moves = 0;
  #pending = 0;
  /** How far down each view was when a link led away from it. */
  readonly #scrolled = new Map<string, number>();

  constructor(program: Program, tenants: [Tenant, ...Tenant[]], samples: Samples) {
    this.#program = program;
    this.#tenants = tenants;
    this.#samples = samples;
    // The choice still has the tenant that was open before this check.
    this.#tenant = tenants.find(({ name }) => name === choice.value) ?? tenants[0];
    this.#opened = this.#open(this.#tenant);
    choice.replaceChildren(...tenants.map(({ name }) => new Option(name)));
    choice.value = this.#tenant.name;
    chooser.hidden = tenants.length < 2;

    const { signal } = this.#closed;
    const changeTenant = () => {
      this.#go(frame.resolveLink("./"), choice.value);
    };
    choice.addEventListener("change", changeTenant, { signal });
    addEventListener("hashchange", () => void this.#show(), { signal });
    frame.screen.addEventListener("click", this.#click.bind(this), { signal });
    frame.screen.addEventListener("submit", this.#submit.bind(this), { signal });
    // The address may still be that of a screen of other evidence.
    history.replaceState(null, "", this.#hashOf(frame.resolveLink(frame.VERDICT)));
  }

  showBoxes(): void {
    if (!frame.screen.hidden) this.#go(frame.resolveLink(frame.VERDICT));
  }

  close(): void {
    this.#closed.abort();
    this.#moves++;
    chooser.hidden = true;
    frame.hideTabs();
    frame.showVerifier();
  }

  /** Reads a tenant while the auditor reads the verdict. The first screen that is asked for tells of any error. */
  #open(tenant: Tenant): Promise<void> {
    const read = async () => {
      if (tenant.events > MAX_EVENTS) {
        throw new Error(
          `the page browses up to ${number(MAX_EVENTS)} events of a tenant; ask the operator for a package of each month`,
        );
      }
      await this.#work("Reading the evidence", (onProgress) => this.#program.open(tenant.name, onProgress));
      const overview = await frame.parse((await this.#ask("Counting", "/")).body);
      if (!this.#closed.signal.aborted) frame.showTabsOf(overview);
    };
    const opened = read();
    opened.catch(() => undefined);
    return opened;
  }

  async #work<T>(name: string, work: (onProgress: (percent: number) => void) => Promise<T>): Promise<T> {
    if (this.#pending++ === 0 && !this.#closed.signal.aborted) showProgress(name);
    try {
      return await work((percent) => {
        // What follows a reading of the events does not know how long it will take.
        showProgress(name, percent < 99 ? percent : undefined);
      });
    } finally {
      if (--this.#pending === 0) hideProgress();
    }
  }

  #ask(work: string, link: string): Promise<Reply> {
    return this.#work(work, (onProgress) => this.#program.get(link, onProgress));
  }

  #click(event: MouseEvent): void {
    const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
    if (!href) return;
    event.preventDefault(); // also with a key that would open a new tab, which has no evidence
    this.#go(frame.resolveLink(href.slice(1)));
  }

  #submit(event: SubmitEvent): void {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    const link = frame.resolveLink(event.submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "");
    for (const [name, value] of new FormData(form, event.submitter)) link.searchParams.append(name, value as string);
    this.#go(link);
  }

  #hashOf(link: URL, tenant = this.#tenant.name): string {
    return frame.hashOf(link, this.#tenants.length > 1 ? tenant : "");
  }

  #go(link: URL, tenant?: string): void {
    if (isOfFile(link)) {
      void this.#load("Making the file", link);
      return;
    }
    const hash = this.#hashOf(link, tenant);
    this.#scrolled.set(location.hash, scrollY);
    this.#scrolled.delete(hash);
    if (hash !== location.hash) history.pushState(null, "", hash);
    void this.#show();
  }

  /** Shows the view that the address names. One that names no tenant, as a tab's does, means the open one. */
  async #show(): Promise<void> {
    this.#moves++;
    const { tenant, link } = frame.readHash(location.hash);
    const named = this.#tenants.find(({ name }) => name === tenant);
    if (named && named !== this.#tenant) this.#switchTo(named);
    history.replaceState(null, "", this.#hashOf(link));
    if (link.pathname === frame.VERDICT) frame.showVerifier();
    else await this.#load("Reading the evidence", link);
  }

  #switchTo(tenant: Tenant): void {
    frame.clearScreen();
    choice.value = tenant.name;
    this.#tenant = tenant;
    this.#opened = this.#open(tenant);
  }

  async #load(work: string, link: URL): Promise<void> {
    const moves = this.#moves;
    // That a file could not be made must be told wherever the auditor has gone since.
    const isStillWanted = () => (isOfFile(link) ? !this.#closed.signal.aborted : moves === this.#moves);
    try {
      await this.#opened;
      const reply = await this.#ask(work, link.pathname + link.search);
      if (reply.filename) {
        save(reply.body, reply.filename);
        return;
      }
      const page = await frame.parse(reply.body);
      if (!isStillWanted()) return;
      if (reply.location) {
        history.replaceState(null, "", this.#hashOf(frame.resolveLink(reply.location)));
        await this.#show();
        return;
      }
      frame.showScreen(page);
      this.#samples.noteFrom(frame.screen);
      this.#scroll(link.hash.slice(1));
    } catch (error) {
      if (isStillWanted()) frame.showFault(`The verdict stands, but ${printable(causeOf(error))}.`);
    }
  }

  #scroll(id: string): void {
    const earlier = this.#scrolled.get(location.hash);
    const sought = earlier === undefined && id ? document.getElementById(id) : null;
    if (sought) sought.scrollIntoView();
    else scrollTo(0, earlier ?? 0);
  }
}
