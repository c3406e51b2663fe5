import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { browserName } from "./launch.js";

/**
 * Fails unless what is shown passes axe-core and fits the window, wide and at 390 px, and in Chromium also in dark.
 * If DEEDLOG_SCREENSHOTS names a folder, Chromium saves a picture of each there.
 */
export async function audit(page: Page, name: string): Promise<void> {
  await page.evaluate(axe.source);
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 900 });
    for (const colorScheme of browserName === "chromium" ? (["dark", "light"] as const) : (["light"] as const)) {
      await page.emulateMedia({ colorScheme });
      const look = `${name}-${width}-${colorScheme}`;
      const folder = process.env["DEEDLOG_SCREENSHOTS"];
      if (folder && browserName === "chromium")
        await page.screenshot({ path: join(folder, `${look}.png`), fullPage: true });
      expect(await page.evaluate(faults), look).toEqual([]);
    }
  }
}

async function faults(): Promise<string[]> {
  const { violations } = await (globalThis as unknown as { axe: typeof axe }).axe.run({ preload: false });
  const { scrollWidth, clientWidth } = document.documentElement;
  const tooWide = scrollWidth > clientWidth ? [`${scrollWidth} px wide`] : [];
  return [...tooWide, ...violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html ?? ""}`)];
}
