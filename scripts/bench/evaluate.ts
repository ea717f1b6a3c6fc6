// Times one evaluation by gate, by a bare HTTP loop and by promptfoo. Exits 1 if a target is missed.
// npm run bench -- [--cases 10,1000,10000] [--runs 5] [--no-promptfoo]

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as z from "zod";
import { type ChatServer, startChatServer } from "./chat-server.ts";
import { bareLoop, type Contender, gateCli, gateLibrary, type Job, promptfoo } from "./contenders.ts";
import { type Command, type Cost, measure, summarise } from "./measure.ts";
import { isRerun, rerunOffline } from "./offline.ts";
import { installPromptfoo, PROMPTFOO_VERSION } from "./promptfoo.ts";
import { machine, outcome } from "./report.ts";
import { standing } from "./targets.ts";
import { CONCURRENCY, expectedPasses, replyTo } from "./workload.ts";

/** A contender is not run again once its runs at one size have taken this long. */
const ENOUGH_SECONDS = 30;
const RERUN = "gate CLI, full store";

const { values: flags } = parseArgs({
  options: {
    cases: { type: "string", default: "10,1000,10000" },
    runs: { type: "string", default: "5" },
    "no-promptfoo": { type: "boolean", default: false },
  },
});
const Count = z.coerce.number().int().min(1);
const sizes = z.array(Count).parse(flags.cases.split(","));
const rounds = Count.parse(flags.runs);
const withPromptfoo = !flags["no-promptfoo"];
const contenders = [gateCli, gateLibrary, bareLoop, ...(withPromptfoo ? [promptfoo] : [])];

/** A time counts only if the server saw each call once and the contender scored the replies rightly. */
async function verified(
  contender: Contender,
  command: Command,
  job: Job,
  server: ChatServer,
  calls: number,
): Promise<Cost> {
  const run = await measure(command, job.folder);
  try {
    assert.deepEqual(server.takeCalls(), { calls, distinct: calls });
    assert.deepEqual(contender.passed(run, job), expectedPasses(job.cases));
  } catch (cause) {
    const printed = `${run.stdout.slice(-2000)}\n${run.stderr.slice(-2000)}`;
    throw new Error(`${contender.name} did not do the job on ${job.cases} cases. It printed:\n${printed}`, { cause });
  }
  return { seconds: run.seconds, peakMb: run.peakMb };
}

/** Contenders take turns, so that a busy spell on the machine falls on all of them. */
async function race(cases: number, server: ChatServer): Promise<Map<string, Cost[]>> {
  const costs = new Map<string, Cost[]>();
  const runsOf = (name: string): Cost[] => costs.get(name) ?? [];
  const record = (name: string, cost: Cost): unknown => costs.set(name, [...runsOf(name), cost]);
  for (let round = 0; round < rounds; round++) {
    for (const contender of contenders) {
      if (runsOf(contender.name).reduce((sum, { seconds }) => sum + seconds, 0) > ENOUGH_SECONDS) continue;
      const job = { folder: mkdtempSync(join(tmpdir(), "gate-bench-")), baseUrl: server.baseUrl, cases };
      try {
        const command = contender.prepare(job);
        record(contender.name, await verified(contender, command, job, server, 2 * cases));
        if (contender === gateCli) record(RERUN, await verified(contender, command, job, server, 0));
      } finally {
        rmSync(job.folder, { recursive: true, force: true });
      }
    }
  }
  return costs;
}

function report(cases: number, costs: Map<string, Cost[]>): void {
  const { baseline, candidate } = expectedPasses(cases);
  console.log(
    `\n${cases} cases: each made ${2 * cases} calls (none on a full store), and passed ${baseline} and ${candidate}`,
  );
  for (const [name, runs] of costs) {
    const { seconds, peakMb } = summarise(runs);
    const figures = `${seconds.toFixed(2).padStart(8)} s${peakMb.toFixed(0).padStart(6)} MB`;
    console.log(`  ${name.padEnd(22)}${figures}   ${runs.length === 1 ? "1 run" : `${runs.length} runs`}`);
  }
  const costOf = ({ name }: Contender): Cost => summarise(costs.get(name) ?? []);
  for (const gate of [gateCli, gateLibrary]) {
    for (const { text, target } of standing(
      cases,
      costOf(gate),
      costOf(bareLoop),
      withPromptfoo ? costOf(promptfoo) : undefined,
    )) {
      console.log(`  ${gate.name}: ${text}${target ? ` (target ${target.text}: ${outcome(target.met)})` : ""}`);
    }
  }
}

if (!isRerun()) {
  await import("../build.ts");
  if (withPromptfoo) {
    installPromptfoo();
    process.exit(rerunOffline());
  }
}

console.log(machine());
console.log(
  withPromptfoo ? `promptfoo ${PROMPTFOO_VERSION}, on Node 22` : "Without promptfoo: its targets are not checked",
);
console.log(`Two bundles, three checks, one repeat, concurrency ${CONCURRENCY}. Median wall time and highest memory.`);
const server = await startChatServer(replyTo);
try {
  for (const cases of sizes) report(cases, await race(cases, server));
} finally {
  server.close();
}
