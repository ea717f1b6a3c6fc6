import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome.exe"];
/** Without these it calls its maker's servers at every start. */
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The browser that GATE_TEST_CHROMIUM names, or the first on PATH. Having none is an error, never a reason to skip. */
export async function launchChromium(): Promise<Browser> {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath =
    process.env.GATE_TEST_CHROMIUM ||
    NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!executablePath) throw new Error("Chromium is not on PATH. Install it, or name it in GATE_TEST_CHROMIUM.");
  return chromium.launch({ executablePath, args: FLAGS });
}
