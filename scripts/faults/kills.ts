import assert from "node:assert/strict";
import { inParallel } from "../../evals/in-parallel.ts";
import { aimByClock, chooseAim, isWrite, LEDGER, type Point } from "./aim.ts";
import { liveThrough, type Note, SIDES, STEPS, type Step, type Strike, stopped } from "./lifecycle.ts";
import { inProject, type Layout } from "./project.ts";
import type { Trouble } from "./trouble.ts";
import { runWired, type Wired } from "./wired.ts";

/** Three bundles' lives: the fewest in which each command writes the ledger twice. */
export const LEAST_KILLS = 11;
const KILLS_A_STORE = 20;
const LANES = 3;

/** The points that each command passes when nothing harms it. */
type Rehearsal = Map<Step, Point[]>;

/** `kill -9`, until that many have hit a running command. Each command must be hit on both sides of its ledger write. */
export async function kill(trouble: Trouble, newStore: () => Promise<string | undefined>): Promise<void> {
  const { random, kills } = trouble;
  const unseen = new Set(STEPS.flatMap((step) => SIDES.map((side) => stopped(step, side))));
  const note: Note = (what) => {
    unseen.delete(what);
    trouble.note(what);
  };
  const turns: Record<Step, number> = { register: 0, evaluate: 0, promote: 0, rollback: 0 };
  const killIn = (layout: Layout, rehearsal: Rehearsal, goal: number): Promise<void> =>
    inProject(layout, (project) => {
      let hits = 0;
      const strike: Strike = async (step, args, isRefusal) => {
        const points = rehearsal.get(step) ?? [];
        // A refusal has no ledger write, so it must not use up a turn that aims at one.
        const aim = isRefusal ? aimByClock(points, random) : chooseAim(points, turns[step]++, random);
        const ended = await runWired(project, args, aim);
        if (ended.exit === null) {
          hits += 1;
          noteKill(ended, note);
        }
        return ended;
      };
      return liveThrough(project, strike, () => hits >= goal, note);
    });

  const plans: { stages: string[]; rehearsal: Rehearsal }[] = [];
  for (const stages of [[], ["canary"]])
    plans.push({ stages, rehearsal: await rehearse({ stages, databaseUrl: await newStore() }) });
  const stores = Array.from({ length: Math.ceil(kills / KILLS_A_STORE) }, (_, n) => n);
  await inParallel(stores, LANES, async (n) => {
    const { stages, rehearsal } = plans[n % plans.length] ?? assert.fail();
    const goal = Math.min(KILLS_A_STORE, kills - n * KILLS_A_STORE);
    await killIn({ stages, databaseUrl: await newStore() }, rehearsal, goal);
  });
  assert(unseen.size === 0, `No kill fell here: ${[...unseen].join("; ")}.`);
}

async function rehearse(layout: Layout): Promise<Rehearsal> {
  const rehearsal: Rehearsal = new Map();
  await inProject(layout, (project) => {
    const watch: Strike = async (step, args) => {
      const ended = await runWired(project, args, null);
      assert(
        ended.points.some(({ kind }) => kind === LEDGER),
        `No ledger write was seen in gate ${step}: ${ended.stdout}${ended.stderr}`,
      );
      rehearsal.set(step, ended.points);
      return ended;
    };
    return liveThrough(
      project,
      watch,
      () => rehearsal.size === STEPS.length,
      () => {},
    );
  });
  return rehearsal;
}

function noteKill({ points, isInCall }: Wired, note: Note): void {
  note("kills");
  const [last, lastWrite] = [points.at(-1), points.findLast(isWrite)];
  if (isInCall && last && last === lastWrite) note("kills inside a native write");
  else if (lastWrite && !points.some(({ kind }) => kind === LEDGER))
    note("kills between a first write and the ledger's");
}
