// Times a comparison of two bundles on a local model: gate, a plain loop, promptfoo with llama-server, and the limit.
// npm run bench:model -- [--long 32] [--short 16] [--plain 4] [--slots 4,16] [--threads n] [--data folder]
//                        [--no-promptfoo] [--no-strict]
// A size of 0 leaves that workload out. GATE_TEST_MODEL names the weights. Exits 1 if a target is missed.

import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import * as z from "zod";
import type { Trace } from "../../agent/trace.ts";
import { hashFile } from "../../models/llama/cache.ts";
import { LIBRARY_VERSION, usableCores } from "../../models/llama/machine.ts";
import { testWeights } from "../weights.ts";
import { llamaServerVersion } from "./llama-server.ts";
import {
  type Race,
  type Raw,
  runGate,
  runPlainLoop,
  runPromptfoo,
  runRaw,
  setUpGate,
  type Timed,
} from "./model-contenders.ts";
import { longAnswers, longPrompt } from "./model-workloads.ts";
import { isRerun, rerunOffline } from "./offline.ts";
import { installPromptfoo, PROMPTFOO_VERSION } from "./promptfoo.ts";
import { machine, median, outcome } from "./report.ts";

const TARGETS = { timesPlain: 3, timesPromptfoo: 2, overLimit: 0.1 };

const Size = z.coerce.number().int().min(0);
const Count = Size.min(1);
const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const options = { long: text, short: text, plain: text, slots: text, threads: text, data: text };
const flags = z
  .object({
    long: Size.default(32),
    short: Size.default(16),
    plain: Count.default(4),
    slots: z.string().default("4,16"),
    threads: Count.default(usableCores()),
    data: z.string().default(process.env.GATE_BENCH_DATA || join("..", "shared", "data")),
    "no-promptfoo": z.boolean().optional(),
    "no-strict": z.boolean().optional(),
  })
  .parse(parseArgs({ options: { ...options, "no-promptfoo": flag, "no-strict": flag } }).values);
const [longSlots, shortSlots = longSlots] = z.tuple([Count], Count).parse(flags.slots.split(","));

function show<T extends Timed>(name: string, timed: T): T {
  const figures = `${timed.seconds.toFixed(1).padStart(7)} s ${String(timed.outputTokens).padStart(6)} tokens written`;
  console.log(`  ${name.padEnd(46)}${figures}   load ${loadavg()[0]?.toFixed(1)}`);
  return timed;
}

function judge(claim: string, isMet: boolean): void {
  console.log(`  ${claim}: ${outcome(isMet)}`);
}

/** The engine's start, and then each token that has to be evaluated, at the engine's best rate for its kind. */
function showLimit(
  { startSeconds, sharedTokens, ownTokens, rates }: Raw,
  { outputTokens }: Timed,
  calls: number,
): Timed {
  // A call's first token comes with its prompt.
  const work = sharedTokens / rates.shared + ownTokens / rates.own + (outputTokens - calls) / rates.batched;
  const limit = show(`The limit (${startSeconds.toFixed(1)} s of it to start)`, {
    seconds: startSeconds + work,
    outputTokens,
  });
  const reading = `${sharedTokens} shared tokens at ${rates.shared.toFixed(0)}/s and ${ownTokens} more at ${rates.own.toFixed(0)}/s`;
  console.log(
    `    reads ${reading}; writes ${rates.batched.toFixed(0)}/s in batches, ${rates.alone.toFixed(0)}/s alone`,
  );
  return limit;
}

function showDifference(fast: readonly Trace[], strict: readonly Trace[]): void {
  const wrote = (trace: Trace | undefined): string =>
    JSON.stringify([trace?.output, trace?.steps.map((step) => step.kind === "model" && step.text)]);
  const differing = fast.filter((trace, index) => wrote(trace) !== wrote(strict[index])).length;
  const latency = (traces: readonly Trace[]): string => median(traces.map(({ latencyMs }) => latencyMs)).toFixed(0);
  console.log(`  Fast differs from strict in ${differing} of ${fast.length} replies.`);
  console.log(
    `  Median latency: ${latency(fast)} ms as fast mode charges it, ${latency(strict)} ms by the clock in strict.`,
  );
}

async function run(race: Race, slots: number, isLong: boolean): Promise<void> {
  const { name, cases } = race.workload;
  console.log(`\n${name}: ${cases.length} cases, two bundles`);
  await setUpGate(race);
  const gate = show("gate", await runGate(race, "fast", 1));
  const limit = showLimit(await runRaw(race), gate, 2 * cases.length);
  show("gate, a second candidate", await runGate(race, "fast", 2));
  const strict = flags["no-strict"] ? undefined : show("gate, strict", await runGate(race, "strict", 1));
  const scaled = flags.plain < cases.length ? `, scaled from at most ${flags.plain} cases` : "";
  const plain = show(`Plain loop${scaled}`, await runPlainLoop(race, flags.plain));
  const promptfoo = flags["no-promptfoo"]
    ? undefined
    : show(`promptfoo and llama-server, ${slots} slots`, await runPromptfoo(race, slots));
  if (promptfoo) console.log(`    llama-server evaluated ${promptfoo.promptTokens} prompt tokens`);

  if (strict) showDifference(gate.traces, strict.traces);
  const timesPlain = plain.seconds / gate.seconds;
  const againstPlain = `${timesPlain.toFixed(2)} times as fast as the plain loop`;
  if (isLong) judge(`${againstPlain} (target ${TARGETS.timesPlain})`, timesPlain >= TARGETS.timesPlain);
  else console.log(`  ${againstPlain}`);
  const [times, over] = [(promptfoo?.seconds ?? 0) / gate.seconds, gate.seconds / limit.seconds - 1];
  const againstLimit = `${(100 * over).toFixed(0)}% over the limit`;
  if (!promptfoo) return console.log(`  ${againstLimit}`);
  const target = `target ${TARGETS.timesPromptfoo} times, or else ${100 * TARGETS.overLimit}%`;
  const isMet = times >= TARGETS.timesPromptfoo || over <= TARGETS.overLimit;
  judge(`${times.toFixed(2)} times as fast as promptfoo, and ${againstLimit} (${target})`, isMet);
}

const data = resolve(flags.data);
const rounds = [
  { workload: longPrompt(data, flags.long), slots: longSlots, isLong: true },
  { workload: longAnswers(data, flags.short), slots: shortSlots, isLong: false },
].filter(({ workload }) => workload.cases.length > 0);
const weights = testWeights();
const rival = flags["no-promptfoo"] ? "" : `; promptfoo ${PROMPTFOO_VERSION}, llama-server ${llamaServerVersion()}`;
if (!isRerun()) {
  await import("../build.ts");
  if (rival) {
    installPromptfoo();
    process.exit(rerunOffline());
  }
}

console.log(`${flags.threads} threads; ${machine()}`);
console.log(`${basename(weights)}, SHA-256 ${await hashFile(weights)}`);
console.log(`node-llama-cpp ${LIBRARY_VERSION}${rival}`);
for (const { workload, slots, isLong } of rounds) {
  const folder = mkdtempSync(join(tmpdir(), "gate-bench-"));
  try {
    await run({ workload, weights, threads: flags.threads, folder }, slots, isLong);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
