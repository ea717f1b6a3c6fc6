import { hash } from "node:crypto";
import type { Gauge, Rates, RolloutStep } from "../registry/rollout-plan.ts";
import { deadlineMsOf } from "./config.ts";
import type { Release } from "./release.ts";

const DEFAULTS = {
  shadow: { margin: 0.05, minSeconds: 0 },
  canary: { margin: 0.02, minSeconds: 600 },
  watch: { margin: 0, minSeconds: 0 },
};

/** A stretch of live traffic that is judged as one: a rollout's step, or the watch after an activation. */
export interface Phase {
  stage: "shadow" | "canary" | "watch";
  /** The event that began it. It names the phase, and its stream of observations. */
  generation: number;
  candidate: string;
  gauge: Gauge;
  /** The share of keys that take part. */
  share: number;
  margin: number;
  sinceMs: number;
  minMs: number;
  minRequests: number;
  settleMs: number;
  endMs: number;
  /** How many canary steps share the chance of a false alarm. */
  canarySteps: number;
  rates: Rates;
  step: RolloutStep | undefined;
}

export function phaseOf({ rollout, active }: Release): Phase | undefined {
  const step = rollout?.steps[rollout.step];
  const subject = rollout ?? active;
  const generation = rollout?.generation ?? active?.watch?.generation;
  if (!subject?.gauge || generation === undefined) return undefined;
  const stage = step?.stage ?? "watch";
  const sinceMs = Date.parse(subject.since);
  return {
    stage,
    generation,
    candidate: subject.digest,
    gauge: subject.gauge,
    share: step?.stage === "canary" ? step.percent / 100 : (step?.sample ?? 1),
    margin: marginOf(step),
    sinceMs,
    minMs: (step?.minSeconds ?? DEFAULTS[stage].minSeconds) * 1000,
    minRequests: step?.minRequests ?? 20,
    // A watch settles its keys as the last step did, since that is how the rates that it holds them to were taken.
    settleMs: (step?.settleSeconds ?? (step ? undefined : subject.gauge.settleSeconds) ?? 60) * 1000,
    endMs: sinceMs + (step ? deadlineMsOf(step) : subject.gauge.watchSeconds * 1000),
    canarySteps: rollout?.steps.filter((one) => one.stage === "canary").length ?? 0,
    rates: (!rollout && active?.watch?.rates) || {},
    step,
  };
}

export function marginOf(step: RolloutStep | undefined): number {
  return step?.margin ?? DEFAULTS[step?.stage ?? "watch"].margin;
}

export function streamOf(agent: string, { generation }: Pick<Phase, "generation">): string {
  return `${agent}/${generation}`;
}

/** A key as it is stored. The salt is the rollout's own, so the same users are not first every time. */
export function hashKey({ gauge }: Phase, key: string): string {
  return hash("sha256", `${gauge.salt} ${key}`).slice(0, 16);
}

/** A key's place is fixed for the whole rollout, so widening keeps the keys that are already in. */
export function takesPart({ share }: Phase, hashedKey: string): boolean {
  return Number.parseInt(hashedKey.slice(0, 12), 16) / 2 ** 48 < share;
}

export function describeStep(step: RolloutStep | undefined): string {
  return !step ? "active" : step.stage === "shadow" ? "shadow" : `canary at ${step.percent}%`;
}
