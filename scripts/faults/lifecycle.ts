// Takes bundles through their life, with a fault in each command, and checks what the store holds after each.
import assert from "node:assert/strict";
import * as z from "zod";
import type { Gate, LogResult } from "../../gate/index.ts";
import { jsonIn } from "../../registry/json.ts";
import type { Ended, Project } from "./project.ts";

export const STEPS = ["register", "evaluate", "promote", "rollback"] as const;
export type Step = (typeof STEPS)[number];
export const SIDES = ["before", "after"] as const;
/** Runs one command, and does it harm. A refusal is the promotion of a bad bundle, which must write no event. */
export type Strike = (step: Step, args: string[], isRefusal: boolean) => Promise<Ended>;
/** Counts something that happened. */
export type Note = (what: string) => void;

const EVENTS: Record<Step, string[]> = {
  register: ["registered"],
  evaluate: ["evaluated"],
  promote: ["activated", "rolloutStarted"],
  rollback: ["rolledBack"],
};
const Printed = z.object({ error: z.object({ code: z.string() }).optional(), id: z.string().optional() });

/** The note for a command that did not finish. The side is read from the ledger, not from where the fault was aimed. */
export function stopped(step: Step, side: (typeof SIDES)[number]): string {
  return `${step} stopped ${side} its ledger write`;
}

function isRefused(step: Step, isBad: boolean): boolean {
  return isBad && step === "promote";
}

/** The store verifies, and no bundle that answers wrongly has passed or gone live. */
export async function assertSound(gate: Gate): Promise<LogResult["events"]> {
  assert.deepEqual((await gate.verify()).problems, []);
  const { events } = await gate.log();
  const bad = new Set(
    events.flatMap((event) => (event.type === "registered" && /^bad/.test(event.file) ? event.bundle : [])),
  );
  const passed = new Set<string>();
  for (const event of events) {
    if (event.type === "evaluated" && event.decision === "pass") passed.add(event.bundle);
    if (EVENTS.promote.includes(event.type)) assert(passed.has(event.bundle), `${event.version} is live unearned`);
  }
  assert(![...bad].some((digest) => passed.has(digest)), "a bad bundle passed");
  return events;
}

/** Every third bundle is a bad one, which gets no further than a refused promotion. */
export async function liveThrough(
  project: Project,
  strike: Strike,
  isEnough: () => boolean,
  note: Note,
): Promise<void> {
  let before = await project.open(async (gate) => {
    await gate.adopt(project.bundle("base"));
    return (await gate.log()).events;
  });
  for (let n = 1; ; n++) {
    const isBad = n % 3 === 2;
    const file = project.bundle(`${isBad ? "bad" : "good"}${n}`);
    for (const step of isBad ? STEPS.slice(0, -1) : STEPS) {
      if (isEnough()) return;
      const ended = await strike(step, [step, file], isRefused(step, isBad));
      before = await project
        .open(async (gate) => {
          const after = await assertSound(gate);
          assert.deepEqual(after.slice(0, before.length), before, "history changed");
          const isDone = checkReport(step, isBad, ended, after.slice(before.length), note);
          await rerun(gate, step, file, isBad, isDone);
          return assertSound(gate);
        })
        .catch((cause: unknown) => {
          throw new Error(`gate ${step} ${file} ended as ${JSON.stringify(ended).slice(0, 2000)}`, { cause });
        });
    }
  }
}

/** Gives whether the command said that it was done. If it did, the ledger must agree. */
function checkReport(
  step: Step,
  isBad: boolean,
  { exit, stdout }: Ended,
  added: LogResult["events"],
  note: Note,
): boolean {
  const printed = Printed.safeParse(jsonIn(stdout)).data;
  const isDone = printed !== undefined && !printed.error;
  const isRefusal = isRefused(step, isBad);
  assert(added.length <= (isRefusal ? 0 : 1) && added.every(({ type }) => EVENTS[step].includes(type)), "stray events");
  if (exit !== null) assert.equal(exit, isDone ? Number(isBad && step !== "register") : 4);
  assert.notEqual(printed?.error?.code, "internal");
  if (isDone && !isRefusal) assert.equal(added.length, 1, "what it reported is lost");
  if (isDone && added[0]?.type === "evaluated") assert.equal(added[0].verdict, printed.id);
  if (exit !== null && isDone) note("commands that finished");
  else if (isRefusal) note("promote stopped on its way to a refusal");
  else note(stopped(step, added.length > 0 ? "after" : "before"));
  return isDone;
}

async function rerun(gate: Gate, step: Step, file: string, isBad: boolean, wasDone: boolean): Promise<void> {
  const { digest } = await gate.register(file);
  if (step === "evaluate") {
    const { verdict, calls, missing } = await gate.evaluate(file);
    assert.deepEqual({ verdict, missing }, { verdict: isBad ? "block" : "pass", missing: 0 });
    // A run that stopped early may have left trials unsaved that it never used. A whole one is paid for once.
    if (wasDone && !isBad) assert.equal(calls, 0, "trials were lost");
  } else if (step === "promote") {
    const { active, rollout } = await gate.promote(file);
    assert.equal((rollout ?? active)?.digest === digest, !isBad);
  } else if (step === "rollback") {
    const { active, rollout } = await gate.rollback({ ref: file });
    assert.deepEqual([active?.version, rollout], ["v1", null]);
  }
}
