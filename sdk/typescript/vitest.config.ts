import { defineConfig } from "vitest/config";

const timeouts = { testTimeout: 60_000, hookTimeout: 300_000 };

function inBrowser(browser: "chromium" | "firefox") {
  const include = ["test/page/*.test.ts"];
  return { test: { name: browser, include, provide: { browser }, globalSetup: "test/support/page.ts", ...timeouts } };
}

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    maxWorkers: 2,
    projects: [
      { test: { name: "node", include: ["test/**/*.test.ts"], exclude: ["test/page/**"], ...timeouts } },
      inBrowser("chromium"),
      inBrowser("firefox"),
    ],
  },
});
