#!/usr/bin/env node
import { main, NO_VERDICT } from "./cli.js";

const { stdout, stderr } = process;

// Node exits with 1 on an uncaught error, such as a closed pipe, and that would read as the verdict "failed".
process.exitCode = NO_VERDICT;
process.on("uncaughtException", (error) => {
  stderr.write(`deedlog-verify: there is no verdict, because of a fault: ${error.name}\n`);
  process.exit(NO_VERDICT);
});

let shown = "";

/** Replaces the line of progress on the terminal. */
function show(line: string): void {
  if (line !== shown) stderr.write(`\r\x1b[K${line}`);
  shown = line;
}

function writer(stream: NodeJS.WriteStream): (text: string) => void {
  return (text) => {
    show("");
    stream.write(text);
  };
}

process.exitCode = await main(process.argv.slice(2), {
  stdout: writer(stdout),
  stderr: writer(stderr),
  progress(done, total) {
    if (stderr.isTTY && done < total) show(`Checking: ${Math.floor((100 * done) / total)}%`);
  },
});
