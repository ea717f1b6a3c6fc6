// actionlint reads workflows, and of an action only its inputs and outputs. So the action's steps are also given to it
// as a workflow of their own. It needs actionlint on PATH.
import { spawnSync } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import * as z from "zod";
import { writeNew } from "../gate/write-files.ts";

const Action = z.object({
  inputs: z.record(z.string(), z.object({ default: z.string() })),
  outputs: z.record(z.string(), z.object({ value: z.string() })),
  runs: z.object({ steps: z.array(z.unknown()) }),
});

const action = await readFile("action.yml", "utf8");
const { inputs, outputs, runs } = Action.parse(parse(action));
const steps = {
  on: {
    workflow_call: {
      inputs: Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, { ...input, type: "string" }])),
    },
  },
  jobs: {
    action: {
      "runs-on": "ubuntu-latest",
      outputs: Object.fromEntries(Object.entries(outputs).map(([name, { value }]) => [name, value])),
      steps: runs.steps,
    },
  },
};
const example = (await readFile("ci/github-workflow.yml", "utf8")).replace("your-org/gate@main", "./");
const files = {
  "action.yml": action,
  ".github/workflows/steps.yml": stringify(steps),
  ".github/workflows/example.yml": example,
};

const folder = await mkdtemp(join(tmpdir(), "gate-action-"));
try {
  await writeNew(folder, new Map(Object.entries(files)), "the check", "");
  spawnSync("git", ["init", "--quiet"], { cwd: folder });
  const { status, error } = spawnSync("actionlint", [], { cwd: folder, stdio: "inherit" });
  console.log(error ? `actionlint could not be started: ${error.message}` : `actionlint exited with ${status}.`);
  process.exitCode = status ?? 1;
} finally {
  await rm(folder, { recursive: true, force: true });
}
