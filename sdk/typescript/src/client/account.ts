import type { CallOptions, Connection } from "./call.js";
import type { Confirmation, Outcome, Session, Summary, TimelineRow, ToolCall } from "./deeds.js";
import { invalid } from "./error.js";
import { checkFields, wireFields } from "./fields.js";
import { isPlain } from "./json.js";
import { items, picked, words, type Item } from "./pages.js";

/** Narrows the account. An absent field selects all. */
export interface Selection {
  /** Its whole id. */
  session?: string;
  /** Matches `person`, `onBehalfOf`, `account` and a call's approver, in any case. */
  person?: string;
  client?: string;
  host?: string;
  /** By the sources' own times, and for a session by its start. */
  since?: Date;
  /** Is left out. */
  until?: Date;
}

/** Selects tool calls. */
export interface CallFilter extends Selection {
  /** In any case. */
  tool?: string;
  /** In any case. */
  program?: string;
  /** A file or a folder. A relative path matches whole names anywhere. */
  path?: string;
  outcome?: Outcome;
  confirmation?: Confirmation;
  /** Only those that ran with no hook to see them. */
  unhooked?: boolean;
  /** Only those whose person is not known. */
  noPerson?: boolean;
  /** Only those whose host is not known. */
  noHost?: boolean;
}

/** Says what to count. */
export interface SummaryOptions extends Selection {
  /** Gives a summary for each of these. */
  by?: "person" | "client" | "model" | "tool" | "day";
}

/** Selects sessions. */
export interface SessionFilter extends Selection {
  /** The folder in or below which it began. */
  project?: string;
  /** The least number of tool calls. */
  minCalls?: number;
  minDenied?: number;
  minFailed?: number;
  /** The least `firstSeq`. */
  fromSeq?: number;
}

const selection = words("session person client host since until");
const callFilter = [...selection, ...words("tool program path outcome confirmation unhooked noPerson noHost")];
const sessionFilter = [...selection, ...words("project minCalls minDenied minFailed fromSeq")];

const whoFields = words("person person_proven unknown_owner_of on_behalf_of account host client");
const countFields = [
  ...words("prompts model_calls tool_calls denied failed"),
  ...words("input_tokens output_tokens cache_read_tokens cache_creation_tokens"),
];
const callFields = [
  ...whoFields,
  ...words("time session call_id agent tool tool_aliases programs paths outcome exit_code"),
  ...words("sources seqs parts unsure erased changed scanned not_scanned more_changed overlapped scan_seqs"),
  ...words("confirmation unhooked at_provider"),
];
const commandFields = words("program subcommands options paths writes more_paths hosts runs_output_of remote");
const decisionFields = words("decision by how sent_by");
const statementFields = words("sender source tool programs paths outcome seqs other_command");
const summaryFields = [...words("person client model tool day sessions"), ...countFields];
const sessionFields = [
  ...whoFields,
  ...countFields,
  ...words("state detail life_cycles people project started_at last_at"),
  ...words("sources runs steps first_seq chatter erased part_of parts"),
];
const rowFields = [
  ...words("time kind name detail outcome approval exit_code call_id person client agent depth"),
  ...words("user host chatter sources tokens owners seqs"),
];

// The server may first have to bring its index up to date.
const workMs = 600_000;

/** Yields tool calls in order of time. */
export async function* listCalls(connection: Connection, filter: CallFilter, options: CallOptions) {
  const query = wireFields(filter, callFilter, "the filter");
  for await (const call of items(connection, "/v1/calls", query, options, workMs)) {
    yield {
      ...picked(call, callFields),
      approval: approvalOf(call),
      ...(isPlain(call.shape) && { shape: shapeOf(call.shape) }),
      ...(isPlain(call.typed_into) && { typedInto: shellOf(call.typed_into) }),
      ...(Array.isArray(call.disputed) && { disputed: call.disputed.map(statementOf) }),
      ...(Array.isArray(call.others) && { others: call.others.map(statementOf) }),
    } as ToolCall;
  }
}

function approvalOf(call: Item): object | null {
  return isPlain(call.approval) ? picked(call.approval, decisionFields) : null;
}

function shapeOf(shape: Item): object {
  const commands = Array.isArray(shape.commands) ? shape.commands.filter(isPlain) : [];
  return {
    ...picked(shape, words("dir unparsed cut unfinished")),
    commands: commands.map((command) => picked(command, commandFields)),
  };
}

function shellOf(shell: Item): object {
  return { ...picked(shell, words("call_id programs")), approval: approvalOf(shell) };
}

function statementOf(statement: Item): object {
  return {
    ...picked(statement, statementFields),
    ...(isPlain(statement.approval) && { approval: picked(statement.approval, decisionFields) }),
  };
}

/** Returns a summary for each group. */
export async function summarize(connection: Connection, what: SummaryOptions, options: CallOptions) {
  const query = wireFields(what, [...selection, "by"], "what to count");
  const summaries: Summary[] = [];
  for await (const group of items(connection, "/v1/summary", query, options, workMs)) {
    summaries.push(picked(group, summaryFields) as Summary);
  }
  return summaries;
}

/** Yields sessions, oldest first. */
export async function* listSessions(connection: Connection, filter: SessionFilter, options: CallOptions) {
  const query = wireFields(filter, sessionFilter, "the filter");
  for await (const session of items(connection, "/v1/sessions", query, options, workMs)) {
    yield { id: session.session, ...picked(session, sessionFields) } as Session;
  }
}

/** Yields a session's rows in order of time. */
export async function* listTimeline(
  connection: Connection,
  session: string,
  options: CallOptions & { chatter?: boolean },
) {
  checkFields(options, ["chatter", "signal"], "the options of timeline");
  if (typeof session !== "string" || session === "") throw invalid("a timeline needs a session's id");
  const query = { session, chatter: options.chatter };
  for await (const row of items(connection, "/v1/timeline", query, options, workMs)) {
    yield picked(row, rowFields) as TimelineRow;
  }
}
