import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../scripts/chromium.ts";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const VIEWS = [
  { colorScheme: "light", width: 1280 },
  { colorScheme: "dark", width: 1280 },
  { colorScheme: "light", width: 360 },
  { colorScheme: "dark", width: 360 },
];

/** Starts Chromium for this file. Any page fails its test by throwing, breaking its policy or calling another origin. */
export function withChromium() {
  let browser: Awaited<ReturnType<typeof launchChromium>>;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async function visit(url) {
    const page = await browser.newPage({ baseURL: url, viewport: { width: 1280, height: 800 } });
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        problems.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) problems.push(`asked for ${request.url()}`);
    });
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export function sees(scope, text) {
  return scope.getByText(text).first().waitFor();
}

export function button(scope, name) {
  return scope.getByRole("button", { name, exact: true });
}

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Continue").click();
}

/** Presses a button, gives a reason in its dialog, and confirms. Resolves to what the dialog then says. */
export async function act(page, name, reason, meanwhile = () => {}) {
  await button(page, name).first().click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Reason").fill(reason);
  await meanwhile();
  await button(dialog, name).click();
  await button(dialog, "Close").waitFor();
  const said = await dialog.getByRole("alert").innerText();
  await button(dialog, "Close").click();
  return said;
}

/** Presses Tab until the focus is on `target`, which must then show that it has it. */
export async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    if (presses > 100) throw new Error(`Tab never reached ${target}`);
    await page.keyboard.press("Tab");
  }
  expect(await target.evaluate((element) => getComputedStyle(element).outlineStyle)).not.toBe("none");
}

/** In light and dark, on a desk and a phone: axe finds nothing, and the page does not scroll sideways. */
export async function audit(page, name) {
  await page.waitForFunction(() => !document.querySelector(".loading, .chart:empty"));
  await page.evaluate(AXE);
  for (const { colorScheme, width } of VIEWS) {
    const view = `${name}-${colorScheme}-${width}`;
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth), { message: view, timeout: 10_000 })
      .toBeLessThanOrEqual(width);
    const { violations, passes } = await page.evaluate(() => window.axe.run({ preload: false }));
    const folder = process.env.GATE_TEST_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${view}.png`), fullPage: true });
    expect
      .soft(
        violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        view,
      )
      .toEqual([]);
    expect(passes.map(({ id }) => id)).toContain("color-contrast");
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}
