// Times a latency-bound evaluation on one worker and on four, with a throwaway Postgres. Exits 1 if the target is missed.
// npm run bench:workers, after npm run build

import assert from "node:assert/strict";
import * as z from "zod";
import { type Postgres, startPostgres } from "../faults/postgres.ts";
import { CLI, inProject } from "../faults/project.ts";
import { measure } from "./measure.ts";
import { machine, outcome } from "./report.ts";

const [CASES, LATENCY_MS, SLOTS] = [600, 250, 8];
const LEAST_TIMES = 3.5;
const Outcome = z.object({
  verdict: z.string(),
  reasons: z.unknown(),
  delta: z.unknown(),
  lost: z.int(),
  missing: z.literal(0),
  calls: z.int(),
});
type Run = { seconds: number; outcome: z.infer<typeof Outcome> };

/** From the command's start to its exit. The workers are already waiting. */
async function timeWith(workers: number, postgres: Postgres): Promise<Run> {
  const databaseUrl = await postgres.newDatabase();
  return inProject({ databaseUrl, cases: CASES }, async ({ folder, provider, bundle, start }) => {
    provider.handle = ({ answer }) => void setTimeout(answer, LATENCY_MS);
    const started = Array.from({ length: workers }, () => start(["worker", "--concurrency", `${SLOTS}`]));
    await Promise.all(started.map(({ says }) => says(/working for/)));
    const args = [
      CLI,
      "evaluate",
      bundle("bad"),
      "--baseline",
      bundle("base"),
      "--workers",
      "--no-stop-early",
      "--json",
    ];
    const { seconds, stdout } = await measure({ args, env: { GATE_DATABASE_URL: databaseUrl } }, folder);
    const outcome = Outcome.parse(JSON.parse(stdout));
    assert.deepEqual([outcome.calls, provider.calls, outcome.lost], [2 * CASES, 2 * CASES, CASES / 2]);
    console.log(`${workers} at work: ${seconds.toFixed(1)} s, ${outcome.verdict}`);
    return { seconds, outcome };
  });
}

console.log(`${2 * CASES} calls of ${LATENCY_MS} ms, ${SLOTS} at once on each worker.`);
console.log(machine());
const postgres = await startPostgres();
try {
  const [one, four] = [await timeWith(1, postgres), await timeWith(4, postgres)];
  assert.deepEqual(four.outcome, one.outcome);
  const times = one.seconds / four.seconds;
  console.log(
    `${times.toFixed(2)} times as fast, same verdict. Target ${LEAST_TIMES}: ${outcome(times >= LEAST_TIMES)}.`,
  );
} finally {
  postgres.stop();
}
