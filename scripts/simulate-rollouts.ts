// Seeded rollouts through the real routing, recorder, controller and ledger, on SQLite, with a simulated clock.
// Only the users and their requests' outcomes are made up. Usage: simulate-rollouts [rollouts] [scenario…]

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { percent } from "../evals/verdict/figures.ts";
import { evaluate } from "../gate/operations/evaluate.ts";
import { adopt, promote } from "../gate/operations/promote.ts";
import { openWorkspace, type Workspace } from "../gate/workspace.ts";
import { openLedger } from "../registry/ledger.ts";
import { openStore } from "../registry/store/open.ts";
import { Controller } from "../stages/controller.ts";
import type { Reading } from "../stages/observation.ts";
import { Recorder } from "../stages/recorder.ts";
import type { LiveSite } from "../stages/site.ts";
import { buildView, route, type View } from "../stages/view.ts";
import { seeded } from "./simulation/world.ts";

const BASELINE_RATE = 0.02;
const TICK_SECONDS = 60;
const MEAN_RETURN_SECONDS = 300;
const START_MS = Date.UTC(2030, 0, 1);

interface Scenario {
  rate: number;
  /** Whether the fault shows in shadow too. One that lies in a write's effect would not. */
  showsInShadow: boolean;
  meetsTarget(shares: { rolledBack: number; activated: number }): boolean;
}

const SCENARIOS: Record<string, Scenario> = {
  equal: { rate: 0.02, showsInShadow: true, meetsTarget: ({ rolledBack }) => rolledBack <= 0.05 },
  "10%": { rate: 0.1, showsInShadow: true, meetsTarget: ({ rolledBack }) => rolledBack === 1 },
  "4%": { rate: 0.04, showsInShadow: true, meetsTarget: ({ activated }) => activated <= 0.05 },
  "10%-past-shadow": { rate: 0.1, showsInShadow: false, meetsTarget: ({ rolledBack }) => rolledBack === 1 },
};

interface User {
  key: string;
  /** Multiplies the failure rate. Its mean over users is 1. */
  proneness: number;
  loyalty: number;
}

interface Outcome {
  rolledBackIn: string | undefined;
  activated: boolean;
  /** Requests that the candidate answered, and those of them that failed. */
  served: number;
  harmed: number;
}

/** Gives the users who make a request in each second: a new one, and those who come back. */
function crowd(random: () => number): (second: number) => User[] {
  const due = new Map<number, User[]>();
  return (second) => {
    const newcomer = {
      key: `u${second}`,
      proneness: random() < 0.1 ? 5.5 : 0.5,
      loyalty: random() < 0.02 ? 0.95 : 0.4,
    };
    const users = [newcomer, ...(due.get(second) ?? [])];
    due.delete(second);
    for (const user of users.filter(({ loyalty }) => random() < loyalty)) {
      const back = second + 1 + Math.floor(-MEAN_RETURN_SECONDS * Math.log(1 - random()));
      due.set(back, [...(due.get(back) ?? []), user]);
    }
    return users;
  };
}

/** A project whose candidate has just entered the default stages, which are set to advance by themselves. */
async function startRollout(folder: string): Promise<Workspace> {
  const model = { provider: "fixture", file: "answers.jsonl", deterministic: false };
  const files = {
    "gate.yaml": {
      agent: "simulated",
      suite: { cases: "cases.json", checks: [{ type: "contains", value: "yes" }] },
      stages: [{ shadow: { auto: true } }, { canary: { auto: true } }],
    },
    "cases.json": Array.from({ length: 30 }, (_, n) => ({ question: `q${n}` })),
    "answers.jsonl": { when: {}, reply: "yes" },
    "a.yaml": { model, system: "a", prompt: "{{ question }}" },
    "b.yaml": { model, system: "b", prompt: "{{ question }}" },
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(content));
  const workspace = await openWorkspace({ cwd: folder, env: {}, now: () => new Date(START_MS) });
  await adopt(workspace, "a.yaml");
  await evaluate(workspace, "b.yaml");
  const { outcome, message } = await promote(workspace, "b.yaml");
  if (outcome !== "advanced") throw new Error(message);
  return workspace;
}

/** The project's ledger in a store of its own, with a salt that the seed fixes. */
async function copyOf(project: Workspace, folder: string, seed: number, now: () => Date): Promise<LiveSite> {
  const store = await openStore(folder, undefined);
  const ledger = openLedger(store, project.agent, project.actor, now);
  for (const { event } of await project.ledger.read()) {
    const salted = event.type === "rolloutStarted" ? { ...event, gauge: { ...event.gauge, salt: `${seed}` } } : event;
    await ledger.append(await ledger.read(), salted);
  }
  return { ...project, store, ledger, now };
}

async function simulate(project: Workspace, scenario: Scenario, seed: number): Promise<Outcome> {
  const [random, folder] = [seeded(Math.imul(seed, 0x9e3779b1)), join(project.cwd, "rollout")];
  const outcome: Outcome = { rolledBackIn: undefined, activated: false, served: 0, harmed: 0 };
  let second = 0;
  const site = await copyOf(project, folder, seed, () => new Date(START_MS + second * 1000));
  const [recorder, controller, usersAt] = [new Recorder(site), new Controller(site), crowd(random)];

  function request(view: View, { key, proneness }: User, at: number): void {
    const { evidence, shadow } = view.active ? route(view, view.active, key, {}, true, at) : {};
    if (!evidence) return;
    const read = (rate: number): Reading => ({
      checked: true,
      ...(random() < rate * proneness && { failed: ["check"] }),
    });
    const isCandidate = evidence.arm === "candidate";
    const own = read(isCandidate ? scenario.rate : BASELINE_RATE);
    const pair = shadow && { candidate: read(scenario.showsInShadow ? scenario.rate : BASELINE_RATE) };
    recorder.observe(evidence.phase.generation, { kind: "run", at, key: evidence.key, [evidence.arm]: own, ...pair });
    outcome.served += Number(isCandidate);
    outcome.harmed += Number(isCandidate && own.failed !== undefined);
  }

  try {
    let view = await buildView(project, await site.ledger.read(), undefined);
    for (;;) {
      for (const end = second + TICK_SECONDS; second < end; second++) {
        for (const user of usersAt(second)) request(view, user, START_MS + second * 1000);
      }
      await recorder.flush();
      const turn = await controller.tick();
      if (!turn) return outcome;
      if (turn.event?.type === "rolledBack")
        return { ...outcome, rolledBackIn: turn.event.cause === "deadline" ? "deadline" : view.phase?.stage };
      outcome.activated ||= turn.event?.type === "activated";
      if (turn.event) view = await buildView(project, await site.ledger.read(), view);
    }
  } finally {
    await site.store.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

function report(name: string, { meetsTarget }: Scenario, outcomes: Outcome[]): void {
  const those = (holds: (outcome: Outcome) => unknown): number => outcomes.filter(holds).length;
  const quantile = (figure: "served" | "harmed", share: number): number | undefined =>
    outcomes.map((outcome) => outcome[figure]).sort((a, b) => a - b)[Math.floor(outcomes.length * share)];
  const rolledBack = those(({ rolledBackIn }) => rolledBackIn) / outcomes.length;
  const activated = those((outcome) => outcome.activated) / outcomes.length;
  const where = ["shadow", "canary", "watch", "deadline"].map(
    (stage) => `${stage} ${those(({ rolledBackIn }) => rolledBackIn === stage)}`,
  );
  const isMet = meetsTarget({ rolledBack, activated });
  console.log(`${name}: ${outcomes.length} rollouts, target ${isMet ? "met" : "MISSED"}`);
  console.log(`  activated ${percent(activated)}, rolled back ${percent(rolledBack)} (${where.join(", ")})`);
  console.log(
    `  the candidate answered a median of ${quantile("served", 0.5)} requests, and failed ` +
      `${quantile("harmed", 0.5)} (95th percentile ${quantile("harmed", 0.95)})`,
  );
  if (!isMet) process.exitCode = 1;
}

const [asked = 500, ...named] = process.argv.slice(2);
const rollouts = z.coerce.number().int().positive().parse(asked);
const names = z.array(z.enum(Object.keys(SCENARIOS))).parse(named);
const root = mkdtempSync(join(tmpdir(), "gate-simulation-"));
try {
  const project = await startRollout(root);
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    if (names.length > 0 && !names.includes(name)) continue;
    const outcomes: Outcome[] = [];
    for (let seed = 1; seed <= rollouts; seed++) outcomes.push(await simulate(project, scenario, seed));
    report(name, scenario, outcomes);
  }
  await project.store.close();
} finally {
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
}
