// Measures the gateway against a bare proxy, with a canary on. Exits 1 if a target is missed.
// npm run bench:gateway -- [--postgres postgres://user@host/database] [--seconds 1.5] [--profile folder]
// Postgres, which GATE_TEST_POSTGRES_URL can also name, gets a database of its own that is dropped afterwards.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import * as z from "zod";
import { packagePath } from "../../registry/package-root.ts";
import { type Canary, withCanary } from "./canary.ts";
import { startChatServer } from "./chat-server.ts";
import { controllerMicros } from "./controller-work.ts";
import { CONNECTIONS, Load } from "./load.ts";
import { compileScript, measure } from "./measure.ts";
import { machine, median, outcome, quantile } from "./report.ts";
import { type Server, startServer } from "./servers.ts";
import { replyTo } from "./workload.ts";

const ROUNDS = 3;
/** Requests before any is timed, for the compiler to settle. */
const WARM_UP = 10_000;
const RATE = 500;
const HISTORIES = [10_000, 300_000];
const CLI = packagePath("dist", "cli.js");

const { values: flags } = parseArgs({
  options: { postgres: { type: "string" }, seconds: { type: "string", default: "1.5" }, profile: { type: "string" } },
});
const seconds = z.coerce.number().positive().parse(flags.seconds);
const postgresUrl = flags.postgres ?? process.env.GATE_TEST_POSTGRES_URL;

function report(name: string, text: string, target?: string, met = false): void {
  console.log(`  ${name.padEnd(19)}${text}${target ? ` (target ${target}: ${outcome(met)})` : ""}`);
}

interface Contender {
  server: Server;
  load: Load;
}

/** The two take turns, so that a busy spell on the machine falls on both. */
async function inTurns<T>(gate: Contender, bare: Contender, run: (one: Contender) => Promise<T>): Promise<[T[], T[]]> {
  const results: [T[], T[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    results[0].push(await run(gate));
    results[1].push(await run(bare));
  }
  return results;
}

async function throughput(gate: Contender, bare: Contender): Promise<void> {
  for (const { load } of [gate, bare]) while (load.sent < WARM_UP) await load.flood(0.25);
  const [ours, theirs] = await inTurns(gate, bare, async ({ server, load }) => {
    const [cpuBefore, sentBefore] = [await server.cpuMicros(), load.sent];
    const rate = await load.flood(seconds);
    return { rate, micros: ((await server.cpuMicros()) - cpuBefore) / (load.sent - sentBefore) };
  });
  const middle = (runs: typeof ours, of: "rate" | "micros"): number => Math.round(median(runs.map((run) => run[of])));
  const [rate, bareRate] = [middle(ours, "rate"), middle(theirs, "rate")];
  const text = `${rate} requests a second, ${(rate / bareRate).toFixed(2)} of the bare proxy's ${bareRate}`;
  report("Throughput", text, "at least 0.5", rate >= bareRate / 2);
  report("CPU a request", `${middle(ours, "micros")} µs, against ${middle(theirs, "micros")} µs`);
}

/** What is added is measured from a direct call, so it includes the extra hop. */
async function latency(gate: Contender, direct: Load): Promise<void> {
  const [through, straight]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    through.push(...(await gate.load.paced(RATE, seconds)));
    straight.push(...(await direct.paced(RATE, seconds / 2)));
  }
  for (const [share, limitMs] of [
    [0.5, 2],
    [0.99, 5],
  ] as const) {
    const [ms, directMs] = [quantile(through, share), quantile(straight, share)];
    const text = `${(ms - directMs).toFixed(2)} ms over a direct call's ${directMs.toFixed(2)}, at ${RATE} a second`;
    report(`Added at p${share * 100}`, text, `under ${limitMs}`, ms - directMs < limitMs);
  }
}

/** A figure counts only if the gateway recorded every request that it was sent. */
async function requireRecorded({ gate }: Canary, sent: number): Promise<void> {
  let recorded = 0;
  for (let tries = 0; tries < 50 && recorded !== sent; tries++) {
    await sleep(200);
    const { control = 0, candidate = 0 } = (await gate.status()).rollout?.evidence.requests ?? {};
    recorded = control + candidate;
  }
  assert.equal(recorded, sent, `${recorded} of ${sent} requests were recorded`);
  report("Recorded", `all ${sent} requests`);
}

/** The whole command, from start to exit, while one gateway is under load. */
async function rollback(canary: Canary, load: Load, gateways: number): Promise<void> {
  const timesMs: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const command = { args: [CLI, "rollback", "--json"], env: canary.env };
    const [run] = await Promise.all([measure(command, canary.folder), load.paced(RATE, 0.6)]);
    const Acknowledged = z.object({ gateways: z.array(z.object({ acknowledged: z.literal(true) })).length(gateways) });
    Acknowledged.parse(JSON.parse(run.stdout));
    timesMs.push(run.seconds * 1000);
    await canary.start();
  }
  const worstMs = Math.max(...timesMs);
  const text = `${timesMs.map(Math.round).join(", ")} ms, with ${gateways === 1 ? "1 gateway" : `${gateways} gateways`}`;
  report("gate rollback", text, "within 500", worstMs <= 500);
}

async function serving(canary: Canary, baseUrl: string): Promise<void> {
  const servers: Server[] = [];
  const direct = new Load(baseUrl);
  const start = async (...args: string[]): Promise<Contender> => {
    const server = await startServer(args, canary.folder, canary.env);
    servers.push(server);
    return { server, load: new Load(server.url) };
  };
  try {
    const profiling = flags.profile ? ["--cpu-prof", "--cpu-prof-dir", resolve(flags.profile)] : [];
    const gate = await start(...profiling, CLI, "serve", "--port", "0");
    await throughput(gate, await start(compileScript("bare-proxy", canary.folder), baseUrl));
    await latency(gate, direct);
    await requireRecorded(canary, gate.load.sent);
    if (canary.env.GATE_DATABASE_URL) await start(CLI, "serve", "--port", "0");
    await rollback(canary, gate.load, servers.length - 1);
  } finally {
    await Promise.all([direct.close(), ...servers.map((server) => server.stop())]);
  }
}

await import("../build.ts");
console.log(machine());
console.log(
  `Chat Completions on ${CONNECTIONS} connections, a canary at 50%, one live check. Medians of ${ROUNDS} rounds.`,
);
const upstream = await startChatServer(replyTo);
const forgetting = setInterval(upstream.takeCalls, 1000);
try {
  for (const url of postgresUrl ? [undefined, postgresUrl] : [undefined]) {
    console.log(`\n${url ? "Postgres" : "SQLite"}`);
    await withCanary(upstream.baseUrl, url, async (canary) => {
      await canary.start();
      await serving(canary, upstream.baseUrl);
      await canary.gate.rollback();
      await canary.start();
      const [short = Number.NaN, long = Number.NaN] = await controllerMicros(canary, HISTORIES);
      const text = `${short.toFixed(1)} µs of CPU a request after ${HISTORIES[0]}, ${long.toFixed(1)} µs after ${HISTORIES[1]}`;
      report("Controller", text, "at most 1.5 times as much", long <= 1.5 * short);
    });
  }
} finally {
  clearInterval(forgetting);
  upstream.close();
}
