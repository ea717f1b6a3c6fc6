// Times the commands and endpoints on a small store and a large one, and prints Markdown. Exits 1 if a target is missed.
// npm run bench:commands -- [--postgres postgres://user@host/database] [--runs 3] [--only stores|growth]
// Postgres, which GATE_TEST_POSTGRES_URL can also name, gets databases of its own that are dropped afterwards.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as z from "zod";
import { withCanary } from "./canary.ts";
import { type ChatServer, startChatServer } from "./chat-server.ts";
import { gateCli } from "./contenders.ts";
import { type Cost, measure, summarise } from "./measure.ts";
import { machine, outcome } from "./report.ts";
import { type Timing, timeStore } from "./time-store.ts";
import { expectedPasses, replyTo } from "./workload.ts";

const SIZES = {
  small: { events: 10, observations: 100, cases: 200 },
  large: { events: 10_000, observations: 1_000_000, cases: 10_000 },
};
const GROWTH = { from: 10_000, to: 100_000, maxTimes: 12, maxMb: 400 };

const { values: flags } = parseArgs({
  options: { postgres: { type: "string" }, runs: { type: "string", default: "3" }, only: { type: "string" } },
});
const runs = z.coerce.number().int().min(1).parse(flags.runs);
const only = z.enum(["stores", "growth"]).optional().parse(flags.only);
const postgresUrl = flags.postgres ?? process.env.GATE_TEST_POSTGRES_URL;

function printTable(head: string[], rows: string[][]): void {
  const rule = head.map((_name, index) => (index === 0 ? "---" : "---:"));
  console.log(["", ...[head, rule, ...rows].map((cells) => `| ${cells.join(" | ")} |`)].join("\n"));
}

function printTargets(targets: { text: string; met: boolean }[]): void {
  console.log(["", ...targets.map(({ text, met }) => `- ${text}: ${outcome(met)}`)].join("\n"));
}

async function stores(upstream: ChatServer): Promise<void> {
  const columns: { title: string; isLarge: boolean; timings: Timing[] }[] = [];
  for (const url of postgresUrl ? [undefined, postgresUrl] : [undefined]) {
    for (const [name, size] of Object.entries(SIZES)) {
      const title = `${url ? "Postgres" : "SQLite"}, ${name}`;
      console.error(`${title}…`);
      await withCanary(upstream.baseUrl, url, async (canary) => {
        columns.push({ title, isLarge: size === SIZES.large, timings: await timeStore(canary, size, runs) });
      });
    }
  }
  for (const [name, { events, observations, cases }] of Object.entries(SIZES))
    console.log(`A ${name} store has ${events} ledger events, ${observations} observations and ${cases} cases.`);
  for (const kind of ["Command", "Endpoint"]) {
    const cell = (timing: Timing | undefined): string =>
      timing ? (timing.seconds * 1000).toFixed(timing.seconds < 0.01 ? 1 : 0) : "n/a";
    const own = columns.flatMap(({ timings }) => timings.filter((timing) => timing.kind === kind));
    const rows = [...new Set(own.map(({ name }) => name))].map((name) => [
      name,
      ...columns.map(({ timings }) => cell(timings.find((timing) => timing.name === name))),
    ]);
    printTable([`${kind} (ms)`, ...columns.map(({ title }) => title)], rows);
  }
  printTargets(
    columns.flatMap(({ title, isLarge, timings }) =>
      timings.flatMap(({ name, seconds, targetSeconds: limit }) =>
        isLarge && limit ? [{ text: `${title}, ${name} in under ${limit} s`, met: seconds < limit }] : [],
      ),
    ),
  );
}

async function evaluation({ baseUrl, takeCalls }: ChatServer, cases: number): Promise<Cost> {
  const job = { folder: mkdtempSync(join(tmpdir(), "gate-bench-")), baseUrl, cases };
  try {
    takeCalls();
    const run = await measure(gateCli.prepare(job), job.folder);
    assert.deepEqual(takeCalls(), { calls: 2 * cases, distinct: 2 * cases });
    assert.deepEqual(gateCli.passed(run, job), expectedPasses(cases));
    return run;
  } finally {
    rmSync(job.folder, { recursive: true, force: true });
  }
}

async function growth(upstream: ChatServer): Promise<void> {
  const { from, to, maxTimes, maxMb } = GROWTH;
  // They take turns, so that a machine whose speed drifts slows both.
  const [short, long]: [Cost[], Cost[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    short.push(await evaluation(upstream, from));
    long.push(await evaluation(upstream, to));
  }
  const [few, many] = [summarise(short), summarise(long)];
  const row = (cases: number, { seconds, peakMb }: Cost): string[] => [
    `${cases} cases`,
    seconds.toFixed(1),
    peakMb.toFixed(0),
  ];
  printTable(["`gate evaluate`, from an empty SQLite store", "Seconds", "MB"], [row(from, few), row(to, many)]);
  const times = many.seconds / few.seconds;
  printTargets([
    { text: `${times.toFixed(1)} times as long, against at most ${maxTimes}`, met: times <= maxTimes },
    { text: `Under ${maxMb} MB`, met: many.peakMb < maxMb },
  ]);
}

await import("../build.ts");
console.log(machine());
console.log(
  `Median wall time of ${runs} runs, or of fewer for what is slow. The model is a server that answers at once.`,
);
const upstream = await startChatServer(replyTo);
try {
  if (only !== "growth") await stores(upstream);
  if (only !== "stores") await growth(upstream);
} finally {
  upstream.close();
}
