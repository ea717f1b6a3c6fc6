// How long a large verdict takes to open, cold: a new gateway process and an empty browser cache for every run.

import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Browser } from "playwright-core";
import { openGate } from "../../gate/index.ts";
import { packagePath } from "../../registry/package-root.ts";
import { launchChromium } from "../chromium.ts";
import { machine, outcome, quantile } from "./report.ts";
import { startServer } from "./servers.ts";

const TARGET_MS = 1000;
/** What is on the page at each milestone. */
const MILESTONES = {
  "reasons and figures": ".decision",
  "first page of cases": '[aria-label="List of cases"] a',
  "counts and intervals": ".whisker",
};
/** It runs in the page, so that the time it takes to ask the browser is not counted. */
const STOPWATCH = `
  window.seen = {};
  new MutationObserver(() => {
    for (const [name, selector] of ${JSON.stringify(Object.entries(MILESTONES))})
      if (document.querySelector(selector)) seen[name] ??= performance.now();
  }).observe(document, { childList: true, subtree: true });`;

const { values: flags } = parseArgs({
  options: {
    cases: { type: "string", default: "100000" },
    runs: { type: "string", default: "5" },
    /** A folder in which the project is kept between runs of this script. */
    keep: { type: "string" },
  },
});

/** The candidate loses one case in a hundred and gains another. */
async function makeVerdict(folder: string, cases: number): Promise<string> {
  const bundle = (system: string): object => ({
    model: { provider: "fixture", module: "reply.mjs" },
    system,
    prompt: "{{ n }}",
  });
  const rows = Array.from({ length: cases }, (_, n) => JSON.stringify({ id: `case-${n}`, class: `team-${n % 7}`, n }));
  const checks = [{ type: "equals", value: "yes", label: "wrong" }];
  const files = {
    "gate.yaml": JSON.stringify({ agent: "bench", suite: { cases: "cases.jsonl", checks } }),
    "cases.jsonl": rows.join("\n"),
    "reply.mjs": `export default ({ n }, { system }) => (n % 100 === system.length ? "no" : "yes");`,
    "old.yaml": JSON.stringify(bundle("old")),
    "new.yaml": JSON.stringify(bundle("newer")),
  };
  const isKept = existsSync(join(folder, ".gate"));
  mkdirSync(folder, { recursive: true });
  if (!isKept) for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const gate = await openGate({ cwd: folder, env: {} });
  try {
    if (!isKept) await gate.adopt("old.yaml").then(() => gate.evaluate("new.yaml", { stopEarly: false }));
    const shown = await gate.show("v2");
    if (shown.kind !== "bundle" || shown.lastVerdict?.cases !== cases) throw new Error(`no verdict has ${cases} cases`);
    return shown.lastVerdict.id;
  } finally {
    await gate.close();
  }
}

async function openCold(browser: Browser, folder: string, verdict: string): Promise<Record<string, number>> {
  const page = await browser.newPage();
  const server = await startServer([packagePath("dist", "cli.js"), "serve", "--port", "0"], folder);
  try {
    await page.addInitScript(STOPWATCH);
    await page.goto(`${server.url}/agents/bench/verdicts/${verdict.slice(7)}`);
    for (const selector of Object.values(MILESTONES)) await page.waitForSelector(selector);
    const seen = await page.evaluate<Record<string, number>>("seen");
    const clicked = performance.now();
    await page.click(MILESTONES["first page of cases"]);
    await page.waitForSelector(".steps");
    return { ...seen, "then one case's traces": performance.now() - clicked };
  } finally {
    await page.close();
    await server.stop();
  }
}

const browser = await launchChromium();
const folder = flags.keep ?? mkdtempSync(join(tmpdir(), "gate-bench-"));
try {
  const verdict = await makeVerdict(folder, Number(flags.cases));
  const runs: Record<string, number>[] = [];
  while (runs.length < Number(flags.runs)) runs.push(await openCold(browser, folder, verdict));
  const at = (name: string, share: number): number =>
    Math.round(
      quantile(
        runs.map((run) => run[name] ?? Number.NaN),
        share,
      ),
    );
  console.log(`${flags.cases} cases; ${machine()}`);
  console.table(
    Object.fromEntries(
      Object.keys(runs[0] ?? {}).map((name) => [name, { "median ms": at(name, 0.5), "slowest ms": at(name, 1) }]),
    ),
  );
  const isMet = at("first page of cases", 0.5) < TARGET_MS;
  console.log(`The target, the first page of cases within ${TARGET_MS} ms, is ${outcome(isMet)}.`);
} finally {
  await browser.close();
  if (!flags.keep) rmSync(folder, { recursive: true, force: true });
}
