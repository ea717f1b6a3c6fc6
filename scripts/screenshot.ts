// Makes docs/images/dashboard.png: the demo, with one more candidate taken as far as a canary under live traffic.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Gate } from "../gate/index.ts";
import { demo } from "../gate/operations/demo.ts";
import { packagePath } from "../registry/package-root.ts";
import { launchChromium } from "./chromium.ts";

const CANARY_REQUESTS = 200;
const PAUSE_MS = 100;

async function startCanary(gate: Gate, url: string, folder: string): Promise<void> {
  const example = (...parts: string[]): string => packagePath("fixtures", "account-risk", ...parts);
  const file = join(folder, "shorter.yaml");
  writeFileSync(
    file,
    JSON.stringify({ extends: example("bundles", "reference.yaml"), prompt: "Review {{ account }}." }),
  );
  const { version } = (await gate.evaluate(file)).candidate;
  const rows = readFileSync(example("traffic.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const lowRisk = rows.filter(({ risk }) => risk === "low");
  let users = 0;
  const send = async (requests: number, pauseMs: number): Promise<void> => {
    for (const end = users + requests; users < end; users++) {
      const body = JSON.stringify({ input: lowRisk[users % lowRisk.length], key: `visitor-${users}` });
      const response = await fetch(`${url}/v1/agents/account-risk/runs`, { method: "POST", body });
      if (!response.ok) throw new Error(await response.text());
      await setTimeout(pauseMs);
    }
  };
  for (let step = await gate.promote(version); step.rollout?.stage !== "canary"; step = await gate.promote(version)) {
    if (step.outcome === "refused") throw new Error(step.message);
    await send(30, 20);
  }
  await send(CANARY_REQUESTS, PAUSE_MS);
}

const browser = await launchChromium();
const folder = mkdtempSync(join(tmpdir(), "gate-screenshot-"));
const { gate, close } = await demo(() => {});
const server = await gate.serve({ port: 0 });
try {
  await startCanary(gate, server.url, folder);
  const page = await browser.newPage({ viewport: { width: 1200, height: 1062 }, deviceScaleFactor: 1.5 });
  await page.goto(`${server.url}/agents/account-risk`);
  await page.waitForSelector(".chart svg");
  mkdirSync(packagePath("docs", "images"), { recursive: true });
  await page.screenshot({ path: packagePath("docs", "images", "dashboard.png") });
} finally {
  await browser.close();
  await server.close();
  await close();
  rmSync(folder, { recursive: true, force: true });
}
