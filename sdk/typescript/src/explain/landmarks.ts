import type { Finding, Landmark, Report } from "../verify/report.js";
import { joined } from "./words.js";

/** When, and in which session, a finding lies. What a damaged line says is given as its own word. */
export function whereabouts(r: Report, f: Finding): string {
  return joined(" ", ownWord(r, f), neighbours(f));
}

function ownWord(r: Report, { event }: Finding): string {
  if (!event) return "";
  if (r.evidence === "capsule") return `By the capsule's own word, its run was sealed on ${dateAndSession(event)}.`;
  if (event.intact) return `Event ${event.seq} is dated ${dateAndSession(event)}.`;
  return `By its own word, which may be false, event ${event.seq} is dated ${dateAndSession(event)}.`;
}

function neighbours({ previous, next }: Finding): string {
  if (previous && next) return `This lies between the intact events ${landmark(previous)} and ${landmark(next)}.`;
  if (previous) return `This lies after the intact event ${landmark(previous)}.`;
  if (next) return `This lies before the intact event ${landmark(next)}.`;
  return "";
}

function landmark(l: Landmark): string {
  return `${l.seq} (${dateAndSession(l)})`;
}

function dateAndSession({ occurred_at, session }: Landmark): string {
  const date = `${occurred_at.slice(0, 19).replace("T", " ")} UTC`;
  return session ? `${date}, in the session ${JSON.stringify(session)}` : date;
}
