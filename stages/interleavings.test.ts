import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "../gate/operations/approve.ts";
import { evaluate } from "../gate/operations/evaluate.ts";
import { promote } from "../gate/operations/promote.ts";
import { rollback } from "../gate/operations/rollback.ts";
import { openWorkspace } from "../gate/workspace.ts";
import { open, quiz, recorded } from "../testing/library.ts";
import { Controller } from "./controller.ts";
import { phaseOf } from "./phase.ts";
import { Recorder } from "./recorder.ts";
import { foldLedger } from "./release.ts";

const REPLIES = { a: "yes", b: "yes", c: "yes", bad: "no" };
const BUNDLES = Object.assign({}, ...Object.entries(REPLIES).map(([name, reply]) => recorded(name, [reply])));
const stages = [
  { shadow: { minRequests: 2, auto: true } },
  { canary: { steps: [50], margin: 0.5, minSeconds: 0, settleSeconds: 0, signOff: true } },
];

class Crash extends Error {}

/** Sends a batch to the step in progress, and notes what that step was sent. */
async function traffic(site, world, isHarmful) {
  const phase = phaseOf(foldLedger(await site.ledger.read()));
  if (!phase) return;
  const recorder = new Recorder(site);
  const [control, candidate] = [{ checked: true }, { checked: true, failed: isHarmful ? ["check"] : undefined }];
  const paired = phase.stage === "shadow" ? [{ control, candidate }] : [{ control }, { candidate }];
  for (const arms of Array(20).fill(paired).flat())
    recorder.observe(phase.generation, { kind: "run", at: Date.now(), key: `k${world.keys++}`, ...arms });
  if (!isHarmful) world.fed.add(phase.generation);
  await recorder.flush();
}

/** `rolling` stands for the bundle that is rolling out, if there is one. */
const OPERATIONS = {
  evaluate: (site, { ref }) => evaluate(site, ref),
  promote: (site, { ref }) => promote(site, ref, { reason: "why not" }),
  release: (site, { ref }) => evaluate(site, ref).then(() => promote(site, ref, { reason: "why not" })),
  advance: (site, { rolling }) => promote(site, rolling, { reason: "why not" }),
  signOff: (site, { rolling }) => decide(site, rolling, true),
  traffic: (site, { world }) => traffic(site, world, false),
  harm: (site, { world }) => traffic(site, world, true),
  tick: (site) => new Controller(site).tick(),
  rollback: (site) => rollback(site),
};
const WEIGHTS = {
  evaluate: 1,
  promote: 1,
  release: 5,
  advance: 8,
  signOff: 6,
  traffic: 8,
  harm: 1,
  tick: 4,
  rollback: 1,
};

/** The real store, except that the scheduler orders its calls, and the process dies before or after one of them. */
function processOn(workspace, scheduler, { actor, crashAt }) {
  let steps = 0;
  const step = async () => {
    await scheduler.schedule(Promise.resolve());
    if (crashAt !== null && steps++ >= crashAt) throw new Crash();
  };
  const interleaved =
    (call) =>
    async (...args) => {
      await step();
      const result = await call(...args);
      await step();
      return result;
    };
  const { ledger, store } = workspace;
  return {
    ...workspace,
    actor,
    ledger: {
      read: interleaved(ledger.read),
      append: interleaved((seen, event, by = actor) => ledger.append(seen, event, by)),
    },
    store: { ...store, appendObservations: interleaved(store.appendObservations) },
  };
}

/** Reads the ledger with rules of its own, so that it does not rest on the fold. */
function audit(entries, fed) {
  const [verdicts, onceActive] = [new Map(), new Set()];
  let [active, rollout] = [null, null];
  for (const { event, actor, generation } of entries) {
    const { type, bundle } = event;
    if (type === "evaluated") verdicts.set(`${bundle} ${event.baseline}`, event.decision);
    if (type === "rolloutStarted") {
      expect([rollout, verdicts.get(`${bundle} ${active}`)]).toEqual([null, "pass"]);
      rollout = { bundle, starter: actor, step: 0, generation, isSigned: false };
    }
    if (type === "signedOff") {
      expect([rollout.bundle, rollout.starter === actor]).toEqual([bundle, false]);
      rollout.isSigned = true;
    }
    if (type === "advanced" || type === "activated") {
      expect(rollout).toMatchObject({ bundle, ...(type === "advanced" ? { step: 0 } : { step: 1, isSigned: true }) });
      expect(fed).toContain(rollout.generation);
      rollout = type === "advanced" ? { ...rollout, step: 1, generation, isSigned: false } : null;
    }
    if (type === "rolledBack") {
      expect(onceActive).toContain(event.to);
      onceActive.delete(bundle);
      for (const key of verdicts.keys()) if (key.startsWith(bundle)) verdicts.delete(key);
      [active, rollout] = [event.to, null];
    }
    if (type === "adopted" || type === "activated") active = bundle;
    onceActive.add(active);
  }
  const release = foldLedger(entries);
  expect([release.active.digest, release.rollout?.digest]).toEqual([active, rollout?.bundle]);
}

test("no interleaving of operations and crashes activates a bundle without evidence, or starts two rollouts", async () => {
  const operation = fc.record({
    kind: fc.oneof(...Object.entries(WEIGHTS).map(([kind, weight]) => ({ arbitrary: fc.constant(kind), weight }))),
    ref: fc.constantFrom("v1", "v2", "v3", "v4"),
    actor: fc.constantFrom("ann", "bob", "cy"),
    crashAt: fc.oneof({ arbitrary: fc.constant(null), weight: 6 }, fc.nat(6)),
  });
  const rounds = fc.array(fc.array(operation, { minLength: 1, maxLength: 3 }), { minLength: 30, maxLength: 40 });
  const seen = { activated: 0, rolledBack: 0, crashes: 0 };
  const property = fc.asyncProperty(fc.scheduler(), rounds, async (scheduler, plan) => {
    const app = quiz(1, BUNDLES, { stages, checks: [{ type: "equals", value: "yes" }] });
    const gate = await open(app);
    for (const name of Object.keys(REPLIES)) await gate.register(`${name}.yaml`);
    await gate.adopt("v1");
    const [workspace, world] = [await openWorkspace({ cwd: app.folder, env: {} }), { keys: 0, fed: new Set() }];
    for (const round of plan) {
      const rolling = (await gate.status()).rollout?.version;
      const running = round.map((one) =>
        OPERATIONS[one.kind](processOn(workspace, scheduler, one), {
          ...one,
          rolling: rolling ?? one.ref,
          world,
        }).catch((error) => (error instanceof Crash ? seen.crashes++ : Promise.reject(error))),
      );
      await scheduler.waitFor(Promise.all(running));
    }
    const entries = await workspace.ledger.read().finally(workspace.store.close);
    audit(entries, world.fed);
    for (const { event } of entries) if (event.type in seen) seen[event.type] += 1;
  });
  await fc.assert(property, { numRuns: 25, endOnFailure: true });
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(5);
});
