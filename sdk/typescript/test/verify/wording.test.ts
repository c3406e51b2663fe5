import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { headline, sections } from "../../src/explain/explain.js";
import { ON_PAGE } from "../../src/explain/place.js";
import { verifyPath } from "../../src/node/index.js";
import { InputError } from "../../src/verify/index.js";
import { cases } from "../support/suite.js";
import { load } from "./cases.js";

/** All that the page says about a case: its findings' details and its refusal too. */
async function wordsOnPage(name: string): Promise<string[]> {
  const { path, options } = load(name);
  try {
    const report = await verifyPath(path, { ...options, name: "evidence" });
    delete report.as_of_given; // so that the day is asked for
    const lines = sections(report, Infinity, ON_PAGE).flatMap(({ items }) => items.flat());
    return [headline(report), ...lines.map(({ text }) => text)];
  } catch (error) {
    if (error instanceof InputError) return [error.message];
    throw error;
  }
}

test("on every case, the page speaks of its own boxes, and of commands only as the operator's", async () => {
  const html = await readFile(new URL("../../src/page/page.html", import.meta.url), "utf8");
  const legends = [...html.matchAll(/<legend[^>]*>([^<]+)/g)].map(([, title = ""]) => title.trim());
  const lines = [];
  for (const { name } of cases) lines.push(...(await wordsOnPage(name)));

  const commands = /`deedlog (trust|checkpoint|prove|export|disclose)\b[^`]*`/g;
  const forAuditor = lines.map((line) => (line.includes("operator") ? line.replace(commands, "") : line));
  expect(forAuditor.filter((line) => /--[a-z]|`deedlog|deedlog-verify/.test(line))).toEqual([]);

  const boxes = new Set(
    lines.flatMap((line) => [...line.matchAll(/(?:box|boxes|" and) "([A-Z][a-z ]+)"/g)]).map(([, box]) => box),
  );
  expect(legends).toEqual(expect.arrayContaining([...boxes]));
  expect(boxes.size).toBe(5);
});
