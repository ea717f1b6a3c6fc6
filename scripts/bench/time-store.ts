import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { resolveRef } from "../../gate/refs.ts";
import { openWorkspace, readRelease, type Workspace } from "../../gate/workspace.ts";
import { MB } from "../../registry/files/text.ts";
import { packagePath } from "../../registry/package-root.ts";
import type { Canary } from "./canary.ts";
import { AGENT } from "./load.ts";
import { measure } from "./measure.ts";
import { median } from "./report.ts";
import { startServer } from "./servers.ts";
import { type Size, stock } from "./stocked-store.ts";
import {
  AFTERWARDS,
  ROLLBACK,
  ROLLBACK_REQUEST,
  requestsFor,
  type TimedCommand,
  type TimedRequest,
  WITH_GATEWAY,
  WITHOUT_GATEWAY,
} from "./timed-calls.ts";
import { casesOf, MODEL, PROMPTS } from "./workload.ts";

export interface Timing {
  kind: "Command" | "Endpoint";
  name: string;
  seconds: number;
  targetSeconds?: number | undefined;
}

interface Bench extends Canary {
  site: Workspace;
  runs: number;
}

const CLI = packagePath("dist", "cli.js");
/** A call that has no target is not made again once its runs have taken this long. */
const ENOUGH_SECONDS = 0.4;

/** Fills the canary's store to this size, and times every call on it. */
export async function timeStore(canary: Canary, size: Size, runs: number): Promise<Timing[]> {
  const site = await openWorkspace({ cwd: canary.folder, env: canary.env });
  try {
    const env = { ...canary.env, GATE_ACTOR: "reviewer", GATE_MODELS_DIR: join(canary.folder, "models") };
    const bench = { ...canary, env, site, runs };
    await stock(canary, site, size);
    await writeInputs(site, size, runs);
    const bare = await medianOf(runs, async () => (await measure({ args: ["-e", "0"] }, canary.folder)).seconds);
    const timings: Timing[] = [{ kind: "Command", name: "`node -e 0`", seconds: bare }];
    for (const command of WITHOUT_GATEWAY) timings.push(await timeCommand(bench, command));
    timings.push(...(await timeGateway(bench)));
    for (const command of AFTERWARDS) timings.push(await timeCommand(bench, command));
    if (canary.env.GATE_DATABASE_URL) timings.push(await timeWorker(bench));
    return timings;
  } finally {
    await site.store.close();
  }
}

async function writeInputs(site: Workspace, { cases }: Size, runs: number): Promise<void> {
  const folder = site.cwd;
  const write = (name: string, value: unknown): void => writeFileSync(join(folder, name), JSON.stringify(value));
  const decision = (fails: boolean): string => (fails ? "fail" : "pass");
  write(
    "labels.json",
    casesOf(cases).map((_row, id) => ({ id, label: decision(id % 5 === 0), predicted: decision(id % 10 === 0) })),
  );
  write(
    "requests.json",
    casesOf(100).map((row, key) => ({ ...row, key })),
  );
  const tests = casesOf(10).map((vars) => ({ vars, assert: [{ type: "contains", value: vars.expected }] }));
  write("promptfooconfig.yaml", { prompts: [PROMPTS.baseline], providers: [`openai:chat:${MODEL}`], tests });
  for (let run = 0; run < runs; run++) {
    const weights = Buffer.alloc(64 * MB, run);
    weights.write("GGUF");
    writeFileSync(join(folder, `weights-${run}.gguf`), weights);
  }
  write("other.yaml", { model: { ...(await resolveRef(site, "v2")).bundle.model, name: "other" } });
  writeFileSync(
    join(folder, "drafter.mjs"),
    "export default (_input, { seed }) => JSON.stringify({ ticket: `Draft ${seed}` });",
  );
  const dimensions = { team: Array.from({ length: 10 }, (_, team) => `team-${team}`) };
  const model = { provider: "fixture", module: "drafter.mjs" };
  write("plan.yaml", { model, about: "It routes tickets.", fields: { ticket: "A ticket" }, dimensions, each: 10 });
}

async function medianOf(
  runs: number,
  run: (number: number) => Promise<number>,
  enough = ENOUGH_SECONDS,
): Promise<number> {
  const seconds: number[] = [];
  while (seconds.length < runs && seconds.reduce((sum, one) => sum + one, 0) < enough)
    seconds.push(await run(seconds.length));
  return median(seconds);
}

async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
}

async function timeCommand({ site, runs, folder, env }: Bench, command: TimedCommand): Promise<Timing> {
  const { line, note, exit = 0, targetSeconds, once } = command;
  const run = async (number: number): Promise<number> => {
    await command.before?.(site);
    const ran = await measure({ args: [CLI, ...line.replaceAll("#", String(number)).split(" ")], env }, folder);
    assert.equal(ran.exit, exit, `gate ${line} exited ${ran.exit}:\n${ran.stdout.slice(-2000)}${ran.stderr}`);
    return ran.seconds;
  };
  const seconds = await medianOf(once ? 1 : runs, run, targetSeconds && Number.POSITIVE_INFINITY);
  const name = `\`${line.replace(/-[#0]/g, "")}\`${note ? ` (${note})` : ""}`;
  return { kind: "Command", name, seconds, targetSeconds };
}

async function timeWorker({ folder, env }: Bench): Promise<Timing> {
  const startMs = performance.now();
  const worker = await startServer([CLI, "worker"], folder, env, /(working) for/);
  const seconds = (performance.now() - startMs) / 1000;
  await worker.stop();
  return { kind: "Command", name: "`worker` (until it is ready)", seconds };
}

async function timeGateway(bench: Bench): Promise<Timing[]> {
  const startMs = performance.now();
  const server = await startServer([CLI, "serve", "--port", "0"], bench.folder, bench.env);
  try {
    const timings: Timing[] = [
      { kind: "Command", name: "`serve` (until it listens)", seconds: (performance.now() - startMs) / 1000 },
    ];
    const send = (path: string, body?: object): Promise<Response> =>
      fetch(
        new URL(path, server.url),
        body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) },
      );
    const first = await send(`/v1/agents/${AGENT}/runs`, { input: { ticket: "Ticket 0" }, key: "someone" });
    const { id, digest } = z.object({ id: z.string(), digest: z.string() }).parse(await first.json());
    // A promotion waits for every observation to be read, so nothing below competes with the gateway's start.
    await send(`/v1/agents/${AGENT}/promote`, { ref: "v2" });
    const { rollout } = await readRelease(bench.site);
    assert.ok(rollout);
    const values = (path: string): Record<string, unknown> => ({
      agent: AGENT,
      ref: "v2",
      from: "v1",
      to: "v2",
      generation: rollout.generation,
      id: path.includes("/runs/") ? id : rollout.verdict,
    });
    const timeRequest = async ({ path, query = "", body, status = 200, before }: TimedRequest): Promise<Timing> => {
      const seconds = await medianOf(bench.runs, async () => {
        await before?.(bench.site);
        return secondsOf(async () => {
          const reply = await send(
            path.replace(/\{(\w+)\}/g, (_all, name) => String(values(path)[name])) + query,
            body,
          );
          const text = await reply.text();
          assert.equal(reply.status, status, `${path} answered ${reply.status}: ${text.slice(0, 2000)}`);
        });
      });
      const name = `\`${body ? "POST" : "GET"} ${path}${query}\`${status === 200 ? "" : ` (${status})`}`;
      return { kind: "Endpoint", name, seconds };
    };

    const requests = requestsFor({ run: id, digest });
    const { paths } = z
      .object({ paths: z.record(z.string(), z.unknown()) })
      .parse(await (await send("/openapi.json")).json());
    const untimed = Object.keys(paths).filter(
      (path) => ![...requests, ROLLBACK_REQUEST].some((one) => one.path === path),
    );
    assert.deepEqual(untimed, [], `Add these to timed-calls.ts: ${untimed.join(", ")}`);
    for (const command of WITH_GATEWAY) timings.push(await timeCommand(bench, command));
    for (const request of requests) timings.push(await timeRequest(request));
    return [...timings, await timeCommand(bench, ROLLBACK), await timeRequest(ROLLBACK_REQUEST)];
  } finally {
    await server.stop();
  }
}
