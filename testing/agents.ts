import { existsSync, readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { inputReader } from "../agent/input.ts";
import { Runtime } from "../agent/runtime.ts";
import { resolveRef } from "../gate/refs.ts";
import { openWorkspace } from "../gate/workspace.ts";
import { open } from "./library.ts";
import { project } from "./project.ts";

export const call = (tool, args = {}) => ({ tool, args });
export const object = (properties, required) => ({ type: "object", properties, required });
export const steps = ({ trace }, kind = "tool") => trace.steps.filter((step) => step.kind === kind);
export const statuses = (trial) => steps(trial).map(({ status }) => status);

export const LOOKUP = { name: "lookup", effect: "read", parameters: object({ id: { type: "string" } }) };
export const PAY = { name: "pay", parameters: object({ to: { type: "string" }, amount: { type: "number" } }) };

/** A model that makes each case's `calls`, one a step, and then gives its `reply`. */
export const PUPPET = {
  model: { provider: "fixture", module: "puppet.mjs" },
  inputs: ["calls", "reply"],
  tools: [LOOKUP, PAY],
};
const PUPPET_CODE = `export default ({ calls, reply }, seen) => {
  const next = calls[seen.calls.length];
  return next ? { calls: [next], usage: { inputTokens: 10, outputTokens: 0 } } : reply;
};`;

/** A project whose a.yaml is `bundle`. The rows become the cases c0, c1, …. */
export function agentProject(bundle, rows, { checks, services, policy, files, env } = {}) {
  const suite = { cases: "cases.jsonl", checks: checks ?? [{ type: "not-contains", value: "forbidden" }], services };
  const cases = rows.map((row, n) => ({ id: `c${n}`, calls: [], reply: "done", ...row }));
  const config = { agent: "clerk", suite, policy, stages: [] };
  return project(
    { "gate.yaml": config, "cases.jsonl": cases, "a.yaml": bundle, "puppet.mjs": PUPPET_CODE, ...files },
    env,
  );
}

/** Evaluates the bundle alone, and gives each case's first trial. */
export async function tryOut(bundle, rows, { concurrency, ...settings } = {}) {
  const home = agentProject(bundle, rows, settings);
  const gate = await open(home);
  const result = await gate.evaluate("a.yaml", { repeats: 1, concurrency });
  const shown = await Promise.all(rows.map((_row, n) => gate.show("v1", { case: `c${n}` })));
  const trials = shown.map(({ trials }) => trials[0]);
  const [scores, labels] = [trials.map(({ score }) => score), trials.map(({ labels = [] }) => labels.join())];
  return { home, gate, result, trials, scores, labels, outputs: trials.map(({ trace }) => trace?.output) };
}

/** Runs a.yaml once in a mode. */
export async function runIn(mode, { folder, env }, fields, setting = {}) {
  const workspace = await openWorkspace({ cwd: folder, env });
  const runtime = new Runtime(workspace);
  onTestFinished(() => runtime.close().then(() => workspace.store.close()));
  const registered = await resolveRef(workspace, "a.yaml");
  const input = inputReader(registered.bundle).read({ fields: { calls: [], reply: "done", ...fields } });
  return { trace: await (await runtime.open(registered, mode)).run(input, { id: "run", seed: 1, ...setting }) };
}

export const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : []);

/** A process that has ended, and that nobody has waited for yet, is not running. */
export function isRunning(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** An MCP stdio server. `answer` is the source of a function from a call's params to its result. */
export const mcpServer = (answer, preamble = "") => `import { createInterface } from "node:readline";
${preamble}
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const hello = { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "t", version: "1" } };
  const result = method === "initialize" ? hello : await (${answer})(params);
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}`;

/** A command agent. `answer` is the source of a function from input and context to a reply. */
export const commandAgent = (answer, preamble = "") => `import { createInterface } from "node:readline";
${preamble}
console.log('{"ready": true}');
for await (const line of createInterface({ input: process.stdin })) {
  const { id, input, context } = JSON.parse(line);
  console.log(JSON.stringify({ id, ...(await (${answer})(input, context)) }));
}`;
