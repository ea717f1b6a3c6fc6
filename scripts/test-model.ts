// Real inference through the built command. It asserts only what must hold however good or poor the model is.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  constants,
  copyFileSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import * as z from "zod";
import { Trace } from "../agent/trace.ts";
import { VerdictRecord } from "../evals/record.ts";
import { packagePath } from "../registry/package-root.ts";
import { testEngine } from "./test-engine.ts";
import { testWeights } from "./weights.ts";

const EXITS = { pass: 0, block: 1, inconclusive: 3 };
const TEAMS = ["incident", "billing", "account", "general"];
const MAX_TOKENS = 24;
const COMMAND_TIMEOUT_MS = 900_000;

const Evaluated = VerdictRecord.extend({ id: z.string(), calls: z.int() });
const Registered = z.object({ version: z.string(), digest: z.string() });
const Shown = z.object({ trials: z.array(z.object({ role: z.string(), trace: Trace })) });
const Compared = z.object({
  rows: z.array(
    z.object({ sha256: z.string(), missing: z.int(), tokensPerSecond: z.number(), memoryBytes: z.number() }),
  ),
});
const Failed = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

const weights = testWeights();
await import("./build.ts");
const cwd = mkdtempSync(join(tmpdir(), "gate-model-"));
const env: NodeJS.ProcessEnv = { ...process.env, GATE_DATABASE_URL: "", GATE_MODELS_DIR: join(cwd, "models") };
let passed = 0;

function gate(...args: string[]): { exit: number | null; stdout: string; stderr: string } {
  const options = { cwd, env, encoding: "utf8", timeout: COMMAND_TIMEOUT_MS } as const;
  const { status, stdout, stderr, error } = spawnSync(
    process.execPath,
    [packagePath("dist", "cli.js"), ...args],
    options,
  );
  if (error) throw error;
  return { exit: status, stdout, stderr };
}

function json<Document>(schema: z.ZodType<Document>, ...args: string[]): Document & { exit: number | null } {
  const { exit, stdout, stderr } = gate(...args, "--json");
  try {
    return { ...schema.parse(JSON.parse(stdout)), exit };
  } catch (cause) {
    throw new Error(`gate ${args.join(" ")} exited with ${exit}, and printed:\n${stdout}${stderr}`, { cause });
  }
}

function register(name: string, settings: object, model: object = {}): z.infer<typeof Registered> {
  const bundle = {
    model: { provider: "llama", file: "weights.gguf", contextSize: 1024, ...model },
    system: { file: "system.md" },
    prompt: "Ticket: {{ ticket }}",
    params: { maxTokens: MAX_TOKENS },
    ...settings,
  };
  writeFileSync(join(cwd, `${name}.yaml`), stringify(bundle));
  return json(Registered, "register", `${name}.yaml`);
}

function candidateTraces(verdict: string, ids: string[]): Trace[] {
  const trials = ids.flatMap((id) => json(Shown, "show", verdict, "--case", id).trials);
  return trials.filter(({ role }) => role === "candidate").map(({ trace }) => trace);
}

async function holds(claim: string, check: () => unknown): Promise<void> {
  await check();
  passed++;
  console.log(`ok  ${claim}`);
}

try {
  for (const name of ["gate.yaml", "cases.jsonl", "system.md"]) {
    copyFileSync(packagePath("fixtures", "support", name), join(cwd, name));
  }
  copyFileSync(weights, join(cwd, "weights.gguf"), constants.COPYFILE_FICLONE);
  const lines = readFileSync(join(cwd, "cases.jsonl"), "utf8").trim().split("\n");
  const ids = lines.map((line) => z.object({ id: z.string() }).parse(JSON.parse(line)).id);

  const { sha256 } = json(z.object({ sha256: z.string() }), "models", "pull", "weights.gguf");
  const output = { type: "object", properties: { team: { enum: TEAMS } }, required: ["team"] };
  const baseline = register("baseline", {});
  const candidate = register("candidate", {
    prompt: `Ticket: {{ ticket }}\nWhich team (${TEAMS.join(", ")})? One word:`,
  });
  const structured = register("structured", { output, params: { maxTokens: 64 } });
  const cramped = register("cramped", { system: "Route the ticket to one team. ".repeat(100) }, { contextSize: 256 });
  // Nothing has run yet, so every call below is made from the registered copy.
  rmSync(join(cwd, "weights.gguf"));

  const paired = ["evaluate", candidate.version, "--baseline", baseline.version, "--repeats", "1"];
  const first = json(Evaluated, ...paired);
  await holds("registered bundles run after their weights file is deleted", () => {
    assert.notEqual(candidate.digest, baseline.digest);
    assert.ok(first.calls >= 2 * ids.length, `only ${first.calls} calls`);
  });
  await holds("the verdict has every trial, and the exit code is the verdict's", () => {
    assert.deepEqual([first.cases, first.missing, first.exit], [ids.length, 0, EXITS[first.verdict]]);
    for (const arm of [first.baseline, first.candidate])
      assert.ok(arm && arm.trials >= ids.length && arm.missing === 0);
  });
  await holds("real tokens are counted, with the prefix that trials share", () => {
    const systemWords = readFileSync(join(cwd, "system.md"), "utf8").trim().split(/\s+/).length;
    const traces = candidateTraces(first.id, ids);
    assert.ok(traces.length >= ids.length);
    for (const { usage, output, latencyMs, engine } of traces) {
      assert.ok(usage && usage.inputTokens > systemWords, `input tokens: ${usage?.inputTokens}`);
      assert.ok(usage.outputTokens >= 1 && usage.outputTokens <= MAX_TOKENS, `output tokens: ${usage.outputTokens}`);
      assert.ok(output !== null && latencyMs > 0 && engine?.llamaCpp);
    }
    assert.ok(
      traces.some(({ output }) => output?.trim()),
      "the model wrote nothing",
    );
    assert.ok(
      Number(first.candidate.inputTokens) > Number(first.baseline?.inputTokens),
      "its prompt is the longer one",
    );
  });
  await holds("a rerun makes no calls, and gives the same verdict", () => {
    const again = json(Evaluated, ...paired);
    assert.deepEqual([again.calls, again.verdict, again.delta], [0, first.verdict, first.delta]);
  });
  await holds("an output schema is obeyed", () => {
    const traces = candidateTraces(json(Evaluated, "evaluate", structured.version, "--repeats", "1").id, ids);
    assert.ok(traces.length >= ids.length);
    for (const { output, fault } of traces) {
      assert.equal(fault, undefined);
      z.strictObject({ team: z.enum(TEAMS) }).parse(JSON.parse(String(output)));
    }
  });
  await holds("a prompt that is too long for the context is an error that says what to do", () => {
    const { exit, error } = json(Failed, "evaluate", cramped.version, "--repeats", "1");
    assert.deepEqual([exit, error.code], [2, "context_too_small"]);
    assert.match(error.message, /do not fit in 256.*contextSize/);
  });

  // A byte after the last tensor makes these other weights, as far as gate can tell.
  const { size } = statSync(weights);
  const other = join(cwd, "other.gguf");
  copyFileSync(weights, other, constants.COPYFILE_FICLONE);
  appendFileSync(other, "\0");
  const compare = ["models", "compare", structured.version, "other.gguf", "--repeats", "1"];
  await holds("too little memory is an error that says what to do", () => {
    env.GATE_LLAMA_MEMORY_MB = `${Math.floor(size / 2e6)}`;
    const { exit, error } = json(Failed, ...compare);
    assert.deepEqual([exit, error.code], [4, "out_of_memory"]);
  });
  await holds("models that do not fit together take turns", () => {
    env.GATE_LLAMA_MEMORY_MB = `${Math.floor((1.9 * size) / 1e6)}`;
    const brief = register("brief", { system: "Name the team.", params: { maxTokens: 4 } }, { sha256 });
    const { rows } = json(Compared, ...compare.with(2, brief.version));
    assert.equal(new Set(rows.map((row) => row.sha256)).size, 2);
    assert.ok(rows.every((row) => row.missing === 0 && row.tokensPerSecond > 0 && row.memoryBytes > size));
  });
  env.GATE_LLAMA_MEMORY_MB = undefined;
  await holds("a checkpoint that was cut off does not run", () => {
    truncateSync(other, Math.floor(size / 2));
    const { exit, error } = json(Failed, ...compare);
    assert.deepEqual([exit, error.code], [4, "weights_unloadable"]);
  });
  await testEngine(sha256, env, holds);

  console.log(`\n$ gate ${paired.join(" ")}\n${gate(...paired).stdout}\n${passed} passed, 0 failed`);
} finally {
  rmSync(cwd, { recursive: true, force: true });
}
