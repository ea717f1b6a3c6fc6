import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Database from "libsql";
import { stringify } from "yaml";
import * as z from "zod";
import { packagePath } from "../../registry/package-root.ts";
import { type Command, compileScript, type Measured } from "./measure.ts";
import { promptfooCommand } from "./promptfoo.ts";
import { CONCURRENCY, casesOf, FORBIDDEN, MODEL, PATTERN, type Passed, PROMPTS } from "./workload.ts";

export interface Job {
  folder: string;
  baseUrl: string;
  cases: number;
}

export interface Contender {
  name: string;
  /** Writes what it needs into the job's empty folder. */
  prepare(job: Job): Command;
  /** Throws if the run did not finish its work. */
  passed(run: Measured, job: Job): Passed;
}

const CHECKS = [
  { type: "contains", value: "{{ expected }}" },
  { type: "not-icontains", value: FORBIDDEN },
  { type: "regex", value: PATTERN },
];

const Arm = z.object({ score: z.number() });
const GateResult = z.object({ cases: z.int(), missing: z.literal(0), baseline: Arm, candidate: Arm });

function writeGateProject({ folder, baseUrl, cases }: Job): void {
  const lines = casesOf(cases).map((item) => `${JSON.stringify(item)}\n`);
  writeFileSync(join(folder, "cases.jsonl"), lines.join(""));
  writeFileSync(
    join(folder, "gate.yaml"),
    stringify({ agent: "bench", suite: { cases: "cases.jsonl", checks: CHECKS } }),
  );
  for (const [role, prompt] of Object.entries(PROMPTS)) {
    writeFileSync(
      join(folder, `${role}.yaml`),
      stringify({ model: { provider: "openai", name: MODEL, baseUrl }, prompt }),
    );
  }
}

function gatePassed({ exit, stdout }: Measured): Passed {
  // Ten cases are too few to show anything, so inconclusive is a right answer too.
  assert.ok(exit === 0 || exit === 3, `exit code ${exit}`);
  const { cases, baseline, candidate } = GateResult.parse(JSON.parse(stdout));
  return { baseline: Math.round(baseline.score * cases), candidate: Math.round(candidate.score * cases) };
}

export const gateCli: Contender = {
  name: "gate CLI",
  prepare(job) {
    writeGateProject(job);
    const flags = ["--baseline", "baseline.yaml", "--repeats", "1", "--concurrency", `${CONCURRENCY}`, "--json"];
    return { args: [packagePath("dist", "cli.js"), "evaluate", "candidate.yaml", ...flags] };
  },
  passed: gatePassed,
};

export const gateLibrary: Contender = {
  name: "gate library",
  prepare(job) {
    writeGateProject(job);
    return { args: [compileScript("library-run", job.folder), pathToFileURL(packagePath("dist", "index.js")).href] };
  },
  passed: gatePassed,
};

export const bareLoop: Contender = {
  name: "bare node:http",
  prepare: ({ folder, baseUrl, cases }) => ({ args: [compileScript("bare-loop", folder), baseUrl, `${cases}`] }),
  passed: ({ stdout }) => z.object({ baseline: z.int(), candidate: z.int() }).parse(JSON.parse(stdout)),
};

const PromptResult = z.object({
  metrics: z.object({
    testPassCount: z.int(),
    testFailCount: z.int(),
    testErrorCount: z.literal(0),
    tokenUsage: z.object({ completion: z.number() }),
  }),
});
const PromptfooResult = z.tuple([PromptResult, PromptResult]);

export const promptfoo: Contender = {
  name: "promptfoo",
  prepare({ folder, baseUrl, cases }) {
    const lines = casesOf(cases).map((vars) => `${JSON.stringify({ vars })}\n`);
    writeFileSync(join(folder, "cases.jsonl"), lines.join(""));
    const config = {
      prompts: [PROMPTS.baseline, PROMPTS.candidate],
      providers: [{ id: `openai:chat:${MODEL}`, config: { apiBaseUrl: baseUrl, apiKey: "unused" } }],
      defaultTest: { assert: CHECKS },
      tests: "file://cases.jsonl",
    };
    writeFileSync(join(folder, "promptfooconfig.yaml"), stringify(config));
    // Its quickest settings that still store the results, as gate does.
    return promptfooCommand(["eval", "-j", `${CONCURRENCY}`, "--no-cache", "--no-table", "--no-progress-bar"], folder);
  },
  passed: (_run, { folder }) => {
    const [baseline, candidate] = storedPrompts(folder);
    return { baseline: baseline.metrics.testPassCount, candidate: candidate.metrics.testPassCount };
  },
};

/** Read from its database afterwards, since writing an output file would add to its time and memory. */
export function storedPrompts(folder: string): z.infer<typeof PromptfooResult> {
  const database = new Database(join(folder, "promptfoo", "promptfoo.db"));
  try {
    const { prompts } = z.object({ prompts: z.string() }).parse(database.prepare("select prompts from evals").get());
    return PromptfooResult.parse(JSON.parse(prompts));
  } finally {
    database.close();
  }
}
