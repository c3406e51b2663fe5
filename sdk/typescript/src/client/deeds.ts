// What the account says. All of it is on the server's word, and times are in RFC 3339.

/** How a call ended. It is "unknown" if no source says. */
export type Outcome = "ok" | "error" | "denied" | "interrupted" | "unknown";

/** What the server's gateway and the client's own sources say of a tool call together. */
export type Confirmation = "confirmed" | "client_only" | "gateway_only" | "contradicted";

/** Who did something, and where. What no source says is empty. */
export interface Who {
  /** The owner of the token that sent the steps. Without one it is the user that a source names, or else the account. */
  person: string;
  /** Set if `person` is the server's word, and not a source's. */
  personProven: boolean;
  /** The id of the token that sent the steps, if its owner is not known. */
  unknownOwnerOf?: string;
  /** The user that a source names, where that is not the person. */
  onBehalfOf?: string;
  account: string;
  host: string;
  /** A product such as "claude-code", an OpenTelemetry service, or a run's source. */
  client: string;
}

/** Who allowed or denied a call. */
export interface Decision {
  decision: "allow" | "deny";
  /** The person who decided, on the word of whoever sent the step. Where no person is named, it is `how`. */
  by: string;
  /** The source's word for the way of deciding, such as "config" or "user". */
  how: string;
  /** The owner of the token that sent the step. */
  sentBy?: string;
}

/** What one source of one sender says of a call. */
export interface Statement {
  /** A token's owner, or its id if the owner is not known. It is empty for the ledger's own host. */
  sender: string;
  source: string;
  tool?: string;
  programs?: string[];
  paths?: string[];
  outcome?: Outcome;
  approval?: Decision;
  seqs: number[];
  /** Set if its command is not the one that the model asked for. */
  otherCommand?: boolean;
}

/** One program of a shell command, with those of its arguments that are safe in clear. */
export interface Command {
  /** Absent if its name is computed or is not known to be safe. */
  program?: string;
  subcommands?: string[];
  options?: string[];
  paths?: string[];
  /** Those of the paths that it is known to write, move or delete. */
  writes?: string[];
  /** Set if it is given further files, which are not named. */
  morePaths?: boolean;
  hosts?: string[];
  /** The programs whose output it runs as code. */
  runsOutputOf?: string[];
  /** Set if it runs on another host or in a container. */
  remote?: boolean;
}

/** What is stored in clear of a shell command. */
export interface Shape {
  commands: Command[];
  /** Where it leaves the shell, if that is another folder. */
  dir?: string;
  unparsed?: boolean;
  cut?: boolean;
  /** Set if it was typed into a process without the end of its line. */
  unfinished?: boolean;
}

/** One tool call, however many sources saw it. */
export interface ToolCall extends Who {
  time: string;
  session: string;
  callId: string;
  /** The subagent that made it. */
  agent?: string;
  tool: string;
  /** Other names that its sources give the tool. */
  toolAliases?: string[];
  programs: string[];
  paths: string[];
  shape?: Shape;
  /** The call that opened the shell into which this line was typed. */
  typedInto?: { callId: string; programs: string[]; approval: Decision | null };
  /** The files that changed while it ran. Without `scanned`, an empty list says nothing. */
  changed: { path: string; change: "created" | "modified" | "deleted" }[];
  /** The root of the work tree that a hook compared. */
  scanned?: string;
  /** Why a hook could not compare one. */
  notScanned?: string;
  /** The number of files that changed and are not listed. */
  moreChanged?: number;
  /** Set if another call ran at the same time, or `changed` also covers time before or after this one. */
  overlapped?: boolean;
  /** Of the steps other than its own on which `changed` rests. */
  scanSeqs?: number[];
  outcome: Outcome;
  exitCode?: number;
  /** Is null if no source saw a decision. */
  approval: Decision | null;
  sources: string[];
  /** Of the steps that it rests on. */
  seqs: number[];
  confirmation: Confirmation;
  /** Set if it ran and no hook saw it, though its owner has hooks for its client. */
  unhooked?: boolean;
  /** Set if the gateway saw the model's provider run it. */
  atProvider?: boolean;
  /** The sessions, such as traces, from which it got steps. */
  parts?: string[];
  /** Each source's word, if they disagree. */
  disputed?: Statement[];
  /** What other senders say of it, which changes no other field. */
  others?: Statement[];
  /** Set if steps were kept apart that may be about it, so it may be listed twice or lack its outcome. */
  unsure?: boolean;
  /** The kinds of step in its session that have lost their details, and may be about it. */
  erased?: string[];
}

/** How much was done. */
export interface Counts {
  prompts: number;
  modelCalls: number;
  toolCalls: number;
  /** Of the tool calls. */
  denied: number;
  /** Of the tool calls. */
  failed: number;
  /** Includes those that were read from a cache or written to one. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheCreationTokens: number;
}

/** The counts of one group. It has the one field that `by` names, unless that is unknown. */
export interface Summary extends Counts {
  person?: string;
  client?: string;
  model?: string;
  tool?: string;
  /** In UTC, as "2026-06-02". */
  day?: string;
  /** How many have a prompt or a call in the group. */
  sessions: number;
}

/** A session. The fields of `Who` are those of its first prompt or call. */
export interface Session extends Who, Counts {
  id: string;
  /** Absent if it has only runs, and no life cycle. */
  state?: "created" | "running" | "stopping" | "stopped" | "failed";
  /** Why it came to that state. */
  detail?: string;
  /** Each sender's state, if several have created it. The ledger's own host has no `token`. */
  lifeCycles?: { token?: string; state: NonNullable<Session["state"]>; detail?: string }[];
  /** Everyone who did something, if there are several. */
  people?: string[];
  /** The folder in which it began. */
  project?: string;
  startedAt?: string;
  lastAt: string;
  sources: string[];
  runs: number[];
  /** How many are recorded. */
  steps: number;
  firstSeq?: number;
  /** The number of steps in which a client speaks only of itself. */
  chatter?: number;
  /** By kind, as "tool_call", how many steps are erased. They are in no field of `Counts`. */
  erased?: Record<string, number>;
  /** The session under which its calls are listed, as a trace's are under its conversation. */
  partOf?: string;
  /** The sessions that are part of it. */
  parts?: string[];
}

/** One thing that happened in a session. Its words are for people, and may change. */
export interface TimelineRow {
  time: string;
  /** A step's, "session" for a transition, "workspace" for a file operation, or else "event". */
  kind: string;
  name?: string;
  detail?: string;
  outcome?: string;
  /** Who allowed or denied a tool call. */
  approval?: string;
  exitCode?: number;
  callId?: string;
  person?: string;
  client?: string;
  /** The subagent. */
  agent?: string;
  /** The number of agents above it. */
  depth?: number;
  user?: string;
  host?: string;
  chatter?: boolean;
  sources: string[];
  /** The ids of those that sent its events. */
  tokens?: string[];
  /** Of those tokens, where they are known. */
  owners?: string[];
  /** Of the events that it rests on. */
  seqs: number[];
}
