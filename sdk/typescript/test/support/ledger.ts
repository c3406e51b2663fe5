import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { goProgram } from "./go.js";

/** A new ledger in a temporary folder, which is also the home and the working folder of its commands. */
export class Ledger {
  url = "";
  /** An admin's. */
  token = "";
  readonly folder: string;
  #stop: (() => Promise<void>) | undefined;

  private constructor(folder: string) {
    this.folder = folder;
  }

  static async create(): Promise<Ledger> {
    const ledger = new Ledger(await mkdtemp(join(tmpdir(), "deedlog-ledger-")));
    await ledger.cli("init", "--keep", "nothing");
    return ledger;
  }

  /** Makes a ledger and serves it on loopback. */
  static async start(): Promise<Ledger> {
    const ledger = await Ledger.create();
    ledger.token = await ledger.createToken("admin");
    await ledger.serve();
    return ledger;
  }

  get #options() {
    const { folder } = this;
    return { cwd: folder, env: { HOME: folder, USERPROFILE: folder, DEEDLOG_DIR: join(folder, "ledger") } };
  }

  /** Returns what `deedlog` prints, and throws unless it exits with 0. */
  cli(...args: string[]): Promise<string> {
    return this.#run("deedlog", args);
  }

  /** Is `cli` for `deedlog-verify`, with the ledger's trust file. */
  async verify(...args: string[]): Promise<string> {
    await this.write("own-trust.json", await this.cli("trust"));
    return this.#run("deedlog-verify", [...args, "--trust", "own-trust.json"]);
  }

  async #run(name: Parameters<typeof goProgram>[0], args: string[]): Promise<string> {
    return (await promisify(execFile)(goProgram(name), args, { ...this.#options, maxBuffer: 64 << 20 })).stdout;
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, data: string | Uint8Array): Promise<void> {
    return writeFile(this.path(name), data);
  }

  read(name: string): Promise<string> {
    return readFile(this.path(name), "utf8");
  }

  async createToken(scope: "read" | "write" | "admin", owner = "tests"): Promise<string> {
    return (await this.cli("token", "create", "--owner", owner, "--scope", scope)).trim();
  }

  /** Turns the vault on for a new key, which is left in the named file. */
  async vaultOn(identity: string, ...flags: string[]): Promise<void> {
    await this.cli("vault", "on", (await this.cli("vault", "keygen", identity, ...flags)).trim());
  }

  /** Returns the content of a sealed run's steps, once `match` has found that its capsule commits to it. */
  async disclosed(run: number, identity: string, ...flags: string[]): Promise<Record<string, Buffer>[]> {
    const disclosure = await this.cli("disclose", String(run), "--identity", identity, ...flags);
    await this.write("disclosure.json", disclosure);
    await this.write("capsule.json", await this.cli("capsule", String(run)));
    await this.verify("match", "disclosure.json", "capsule.json");
    const { steps } = JSON.parse(disclosure) as { steps: { content: Record<string, { data: string }> }[] };
    return steps.map(({ content }) =>
      Object.fromEntries(Object.entries(content).map(([role, { data }]) => [role, Buffer.from(data, "base64")])),
    );
  }

  /** Starts the server, at the address that it had before if it was stopped. */
  async serve(): Promise<void> {
    await this.listen("serve", "--listen", this.url ? new URL(this.url).host : "127.0.0.1:0");
  }

  /** Starts a command that prints its URL and goes on running. */
  async listen(...args: string[]): Promise<void> {
    const server = spawn(goProgram("deedlog"), args, { ...this.#options, stdio: ["ignore", "pipe", "ignore"] });
    const exited = once(server, "exit");
    this.#stop = async () => {
      server.kill("SIGKILL");
      await exited;
    };
    for await (const line of createInterface(server.stdout)) {
      this.url = line.trim();
      return;
    }
    throw new Error("deedlog has ended before it printed its URL");
  }

  /** Kills the server, as a crash would. */
  async stop(): Promise<void> {
    await this.#stop?.();
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.folder, { recursive: true, force: true });
  }
}
