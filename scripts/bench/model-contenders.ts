import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import * as z from "zod";
import { Trace } from "../../agent/trace.ts";
import { VerdictRecord } from "../../evals/record.ts";
import { sum } from "../../evals/stats/paired.ts";
import { packagePath } from "../../registry/package-root.ts";
import { openStore } from "../../registry/store/open.ts";
import { storedPrompts } from "./contenders.ts";
import { promptTokensRead, withLlamaServer } from "./llama-server.ts";
import { type Command, compileScript, measure } from "./measure.ts";
import type { DirectJob, ModelWorkload } from "./model-workloads.ts";
import { promptfooCommand } from "./promptfoo.ts";

export interface Race {
  workload: ModelWorkload;
  weights: string;
  threads: number;
  /** An empty folder. */
  folder: string;
}

export interface Timed {
  seconds: number;
  outputTokens: number;
}

const Plain = z.object({ loopSeconds: z.number(), outputTokens: z.int() });
const Raw = z.object({
  startSeconds: z.number(),
  sharedTokens: z.int(),
  ownTokens: z.int(),
  rates: z.object({ shared: z.number(), own: z.number(), batched: z.number(), alone: z.number() }),
});
export type Raw = z.infer<typeof Raw>;

async function printed<T>(schema: z.ZodType<T>, command: Command, folder: string): Promise<T & { seconds: number }> {
  const { seconds, stdout, stderr } = await measure(command, folder);
  try {
    return { ...schema.parse(JSON.parse(stdout)), seconds };
  } catch (cause) {
    throw new Error(`${command.args.join(" ")} printed:\n${stdout.slice(-2000)}\n${stderr.slice(-2000)}`, { cause });
  }
}

function gateCommand({ folder, threads }: Race, ...args: string[]): Command {
  const env = { GATE_MODELS_DIR: join(folder, "models"), GATE_LLAMA_THREADS: `${threads}`, GATE_LLAMA_GPU: "off" };
  return { args: [packagePath("dist", "cli.js"), ...args, "--json"], env };
}

/** Writes the project, and puts the weights in its cache. The others need no such step, and it is not timed. */
export async function setUpGate(race: Race): Promise<void> {
  const { folder, weights, workload } = race;
  const { cases, check, systems, maxTokens } = workload;
  writeFileSync(join(folder, "cases.jsonl"), cases.map((item) => `${JSON.stringify(item)}\n`).join(""));
  const project = { agent: "bench", suite: { cases: "cases.jsonl", checks: [check] }, policy: { repeats: 1 } };
  writeFileSync(join(folder, "gate.yaml"), stringify(project));
  for (const [index, system] of systems.entries()) {
    for (const strict of [false, true]) {
      const model = { provider: "llama", file: weights, strict };
      const bundle = { model, system, prompt: "{{ text }}", params: { maxTokens } };
      writeFileSync(join(folder, `${strict ? "strict" : "fast"}-${index}.yaml`), stringify(bundle));
    }
  }
  await printed(z.object({ sha256: z.string() }), gateCommand(race, "models", "pull", weights), folder);
}

/** Gives the traces that the run added, in an order that depends only on the cases. */
export async function runGate(
  race: Race,
  mode: "fast" | "strict",
  candidate: 1 | 2,
): Promise<Timed & { traces: Trace[] }> {
  const args = ["evaluate", `${mode}-${candidate}.yaml`, "--baseline", `${mode}-0.yaml`, "--no-stop-early"];
  const result = await printed(VerdictRecord.extend({ calls: z.int() }), gateCommand(race, ...args), race.folder);
  const arms = candidate === 1 && result.baseline ? [result.baseline, result.candidate] : [result.candidate];
  assert.deepEqual([result.calls, result.missing], [arms.length * race.workload.cases.length, 0]);
  const store = await openStore(join(race.folder, ".gate"), undefined);
  const traces: Trace[] = [];
  for (const { subject } of arms) {
    const shelf = { subject, sinceMs: 0 };
    const rows = await store.getTrials(shelf, await store.listTrials(shelf));
    traces.push(...rows.sort((a, b) => (a.slot < b.slot ? -1 : 1)).map(({ body }) => Trace.parse(JSON.parse(body))));
  }
  await store.close();
  return { seconds: result.seconds, outputTokens: sum(traces.map(({ usage }) => usage?.outputTokens ?? 0)), traces };
}

function directCommand(script: string, { workload, weights, threads, folder }: Race, cases = workload.cases): Command {
  const { systems, maxTokens } = workload;
  const library = import.meta.resolve("node-llama-cpp");
  const job: DirectJob = { library, weights, threads, systems: systems.slice(0, 2), cases, maxTokens };
  writeFileSync(join(folder, "job.json"), JSON.stringify(job));
  return { args: [compileScript(script, folder), "job.json"] };
}

/** Its cases share no work, so it runs `size` of them, and the time of its loop is scaled to the rest. */
export async function runPlainLoop(race: Race, size: number): Promise<Timed> {
  const all = race.workload.cases;
  const cases = all.filter((_, index) => index % Math.ceil(all.length / size) === 0);
  const run = await printed(Plain, directCommand("plain-llama", race, cases), race.folder);
  const scale = all.length / cases.length;
  return { seconds: run.seconds + run.loopSeconds * (scale - 1), outputTokens: Math.round(run.outputTokens * scale) };
}

export function runRaw(race: Race): Promise<Raw> {
  return printed(Raw, directCommand("raw-llama", race), race.folder);
}

/** The server's start is counted, as gate's loading of the weights is. */
export function runPromptfoo(
  { workload, folder, ...server }: Race,
  slots: number,
): Promise<Timed & { promptTokens: number }> {
  const { systems, cases, check, maxTokens } = workload;
  const chat = (content: string): string =>
    JSON.stringify([
      { role: "system", content },
      { role: "user", content: "{{ text }}" },
    ]);
  return withLlamaServer({ ...server, slots }, async (apiBaseUrl, startSeconds) => {
    const settings = { apiBaseUrl, apiKey: "unused", temperature: 0, max_tokens: maxTokens };
    const config = {
      prompts: systems.slice(0, 2).map(chat),
      providers: [{ id: "openai:chat:local", config: settings }],
      defaultTest: { assert: [check] },
      tests: cases.map((vars) => ({ vars })),
    };
    writeFileSync(join(folder, "promptfooconfig.yaml"), stringify(config));
    const args = ["eval", "-j", `${slots}`, "--no-cache", "--no-table", "--no-progress-bar"];
    const { seconds } = await measure(promptfooCommand(args, folder), folder);
    const metrics = storedPrompts(folder).map((prompt) => prompt.metrics);
    for (const { testPassCount, testFailCount } of metrics) assert.equal(testPassCount + testFailCount, cases.length);
    const outputTokens = sum(metrics.map(({ tokenUsage }) => tokenUsage.completion));
    return { seconds: startSeconds + seconds, outputTokens, promptTokens: await promptTokensRead(apiBaseUrl) };
  });
}
