import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox, type Browser } from "playwright-core";
import { inject } from "vitest";

export const browserName = inject("browser");

const programs = browserName === "firefox" ? ["firefox-esr", "firefox"] : ["chromium"];

export const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => programs.map((program) => join(folder, program)))
  .find((path) => existsSync(path));

/** Starts the browser that is installed, so that it can resolve no host. */
export function launch(home: string, downloadsPath: string): Promise<Browser> {
  const options = { executablePath, downloadsPath, env: { ...process.env, HOME: home } };
  if (browserName === "firefox") {
    // This channel speaks WebDriver BiDi. Playwright 1.66 sends a command that Firefox 157 does not have yet.
    return firefox.launch({ ...options, channel: "moz-firefox", firefoxUserPrefs: { "network.dns.disabled": true } });
  }
  return chromium.launch({
    ...options,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}
