import assert from "node:assert/strict";
import * as z from "zod";
import { assertSound } from "./lifecycle.ts";
import { CASES, inProject, until } from "./project.ts";
import { HEALTHY } from "./provider.ts";
import type { Trouble } from "./trouble.ts";

const TAKEOVER_MS = 60_000;
const Result = z.object({ verdict: z.string(), calls: z.int(), missing: z.int(), lost: z.int() });

/** Kills a worker that has trials in flight, and results that it has not handed in. */
export function killWorker({ random, note }: Trouble, databaseUrl: string): Promise<void> {
  return inProject({ databaseUrl }, async ({ open, bundle, provider, start }) => {
    await open((gate) => gate.adopt(bundle("base")));
    const doomed = start(["worker"]);
    await doomed.says(/working for/);
    const answered = 5 + Math.floor(random() * CASES);
    provider.handle = ({ answer }) => void (provider.calls <= answered && answer());
    const evaluation = start(["evaluate", bundle("bad"), "--workers", "--no-stop-early"]);
    await until("the worker to be busy", () => provider.calls >= answered + 8);
    doomed.child.kill("SIGKILL");
    await doomed.done;
    const killedMs = performance.now();
    provider.handle = HEALTHY;
    start(["worker"]);

    const { stdout } = await evaluation.done;
    const tookMs = performance.now() - killedMs;
    assert.deepEqual(Result.parse(JSON.parse(stdout)), {
      verdict: "block",
      calls: 2 * CASES,
      missing: 0,
      lost: CASES / 2,
    });
    assert(provider.calls > 2 * CASES, "no trial was run again");
    assert(tookMs < TAKEOVER_MS, `the takeover took ${tookMs} ms`);
    await open(async (gate) => {
      const { verdict, calls, repeats } = await gate.evaluate("bad.yaml");
      assert.deepEqual({ verdict, calls, repeats }, { verdict: "block", calls: 0, repeats: 1 });
      await assertSound(gate);
    });
    note(
      `finished ${Math.round(tookMs / 1000)} s after the kill, with ${provider.calls} calls for ${2 * CASES} trials`,
    );
  });
}
