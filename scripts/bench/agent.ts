// What gate itself costs for a five-step trial, and how often it starts a command agent. Build first.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../../registry/package-root.ts";
import { measure } from "./measure.ts";
import { machine, median, outcome } from "./report.ts";

const [SMALL, LARGE] = [1_000, 6_000];
const ROUNDS = 3;
const TARGET_MS = 2;
const COMMAND = { cases: 2_000, workers: 4 };

const CALLS = [
  ...["a", "b", "c"].map((id) => ({ tool: "lookup", args: { id } })),
  { tool: "pay", args: { id: "a", amount: 5 } },
];
const parameters = { type: "object", properties: { id: { type: "string" }, amount: { type: "number" } } };
const TOOLS = [
  { name: "lookup", effect: "read", parameters },
  { name: "pay", parameters },
];
const GUARDS = [{ name: "funds", tool: "pay", if: "args.amount > results.lookup.balance", action: "block" }];
const CHECKS = [
  { type: "equals", value: "done" },
  { type: "tool-order", value: ["lookup", "pay"] },
  { type: "effects", value: [CALLS.at(-1)] },
];

const FILES = {
  "answers.jsonl": JSON.stringify({ when: {}, calls: CALLS, reply: "done" }),
  "responder.mjs": `const CALLS = ${JSON.stringify(CALLS)};
    export default (_input, { calls }) => (calls.length < CALLS.length ? { calls: [CALLS[calls.length]] } : "done");`,
  "bare.mjs": `import { openSync, readFileSync, writeSync } from "node:fs";
    import respond from "./responder.mjs";
    const traces = openSync("traces.jsonl", "w");
    for (const row of readFileSync("cases.jsonl", "utf8").split("\\n").map((line) => JSON.parse(line))) {
      const calls = [];
      for (let reply; (reply = await respond(row, { calls })).calls; )
        calls.push({ ...reply.calls[0], result: row.mocks[reply.calls[0].tool] });
      writeSync(traces, JSON.stringify(calls) + "\\n");
    }`,
  "agent.mjs": `import { appendFileSync } from "node:fs";
    import { createInterface } from "node:readline";
    appendFileSync(process.env.STARTS, ".");
    console.log('{"ready": true}');
    const steps = ${JSON.stringify(CALLS)}.map((call) => ({ kind: "tool", effect: call.tool === "pay" ? "write" : "read", ...call }));
    for await (const line of createInterface({ input: process.stdin }))
      console.log(JSON.stringify({ id: JSON.parse(line).id, output: "done", steps }));`,
  // Only Linux tells a process what its children used, in ticks of 10 ms.
  "cpu.cjs": `const fs = require("node:fs");
    process.on("exit", () => {
      const stat = fs.existsSync("/proc/self/stat") ? fs.readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ") : [];
      const { user, system } = process.cpuUsage();
      fs.writeFileSync("cpu.txt", String((user + system) / 1000 + 10 * (Number(stat[13] ?? 0) + Number(stat[14] ?? 0))));
    });`,
};

interface Run {
  wallMs: number;
  cpuMs: number;
  starts: number;
}

/** Evaluates a bundle on a new store, or without one runs the bare loop. */
async function run(cases: number, bundle: object | undefined, flags: string[] = []): Promise<Run> {
  const folder = mkdtempSync(join(tmpdir(), "gate-bench-"));
  const read = (name: string): string => readFileSync(join(folder, name), "utf8");
  const rows = Array.from({ length: cases }, (_, n) => ({ id: `c${n}`, n, mocks: { lookup: { balance: 10 + n } } }));
  const files = {
    ...FILES,
    starts: "",
    "cases.jsonl": rows.map((row) => JSON.stringify(row)).join("\n"),
    "gate.yaml": JSON.stringify({ agent: "bench", suite: { cases: "cases.jsonl", checks: CHECKS } }),
    "bundle.yaml": JSON.stringify({ inputs: ["n"], env: { STARTS: join(folder, "starts") }, ...bundle }),
  };
  try {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    const gate = [packagePath("dist", "cli.js"), "evaluate", "bundle.yaml", "--repeats", "1", "--json", ...flags];
    const args = ["--require", "./cpu.cjs", ...(bundle ? gate : ["bare.mjs"])];
    const { exit, stdout, stderr, seconds } = await measure({ args }, folder);
    if (exit !== 0) throw new Error(`The run exited with ${exit}:\n${stdout.slice(0, 1000)}${stderr}`);
    return { wallMs: seconds * 1000, cpuMs: Number(read("cpu.txt")), starts: read("starts").length };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The difference between two suite sizes leaves out start-up. */
async function costOfTrial(bundle: object | undefined): Promise<Omit<Run, "starts">> {
  const rounds: [Run, Run][] = [];
  while (rounds.length < ROUNDS) rounds.push([await run(SMALL, bundle), await run(LARGE, bundle)]);
  const each = (key: keyof Run): number =>
    median(rounds.map(([small, large]) => (large[key] - small[key]) / (LARGE - SMALL)));
  return { wallMs: each("wallMs"), cpuMs: each("cpuMs") };
}

console.log(machine());
console.log(
  `Five model steps, four calls, a guard and three checks a trial. ${LARGE} cases less ${SMALL}, median of ${ROUNDS}.`,
);
const scripted = (source: object): object => ({
  model: { provider: "fixture", ...source },
  tools: TOOLS,
  guards: GUARDS,
});
for (const [name, bundle] of [
  ["Bare loop", undefined],
  ["gate, recorded answers", scripted({ file: "answers.jsonl" })],
  ["gate, responder process", scripted({ module: "responder.mjs" })],
] as const) {
  const { cpuMs, wallMs } = await costOfTrial(bundle);
  const figures = `${name.padEnd(24)} ${cpuMs.toFixed(3)} ms CPU, ${wallMs.toFixed(3)} ms wall`;
  if (bundle) console.log(`${figures}; under ${TARGET_MS} ms: ${outcome(Math.max(cpuMs, wallMs) < TARGET_MS)}`);
  else console.log(figures);
}
const agent = { run: { command: [process.execPath, "agent.mjs"] }, effects: "none" };
const { starts } = await run(COMMAND.cases, agent, ["--concurrency", String(COMMAND.workers)]);
const started = `Command agent: ${starts} started for ${COMMAND.cases} cases`;
console.log(`${started}; at most its ${COMMAND.workers} workers: ${outcome(starts <= COMMAND.workers)}`);
