import assert from "node:assert/strict";
import { openWorkspace } from "../../gate/workspace.ts";
import { Controller } from "../../stages/controller.ts";
import { hashKey, phaseOf, takesPart } from "../../stages/phase.ts";
import { Recorder } from "../../stages/recorder.ts";
import { foldLedger } from "../../stages/release.ts";
import type { Canary } from "./canary.ts";
import { median } from "./report.ts";

/** What a gateway records between two ticks, at 5,000 requests a second. */
const BATCH = 500;
const TICK_MS = 100;
const TICKS = 30;

/**
 * The controller's median CPU time for a request, in microseconds, after each length of history. Every request has a new
 * key and 2% fail, which is the most that it has to remember. The canary must have had no traffic.
 */
export async function controllerMicros({ folder, env }: Canary, histories: readonly number[]): Promise<number[]> {
  let [nowMs, requests] = [Date.now(), 0];
  const site = await openWorkspace({ cwd: folder, env, now: () => new Date(nowMs) });
  try {
    const [phase, recorder, controller] = [
      phaseOf(foldLedger(await site.ledger.read())),
      new Recorder(site),
      new Controller(site),
    ];
    assert.ok(phase);
    const served = { control: 0, candidate: 0 };
    const tick = async (count: number): Promise<number> => {
      nowMs += (TICK_MS * count) / BATCH;
      for (let index = 0; index < count; index++) {
        const key = hashKey(phase, String(requests++));
        const arm = takesPart(phase, key) ? "candidate" : "control";
        const reading = { checked: true, ms: 1, ...(++served[arm] % 50 === 0 && { failed: ["check"] }) };
        recorder.observe(phase.generation, { kind: "run", at: nowMs, key, [arm]: reading });
      }
      await recorder.flush();
      const before = process.cpuUsage();
      assert.equal((await controller.tick())?.step.kind, "hold");
      const { user, system } = process.cpuUsage(before);
      return (user + system) / count;
    };
    const medians: number[] = [];
    for (const history of histories) {
      while (requests < history) await tick(10 * BATCH);
      const micros: number[] = [];
      while (micros.length < TICKS) micros.push(await tick(BATCH));
      medians.push(median(micros));
    }
    return medians;
  } finally {
    await site.store.close();
  }
}
