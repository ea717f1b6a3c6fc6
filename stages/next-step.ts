import type { LedgerEvent } from "../registry/events.ts";
import { count } from "../registry/wording.ts";
import type { Phase } from "./phase.ts";
import type { Rollout } from "./release.ts";
import type { Summary } from "./summary.ts";
import { FAILURES } from "./tally.ts";

const LEAST_SIGNALLED_KEYS = 20;

export type NextStep =
  | { kind: "hold"; code: string; reason: string; keysNeeded?: number }
  | { kind: "signOff"; reason: string }
  | { kind: "advance"; reason: string; event: LedgerEvent }
  | { kind: "rollBack"; cause: "harm" | "deadline"; reason: string };

/** What the evidence allows now. `rollout` is undefined for the watch after an activation. */
export function nextStep(phase: Phase, rollout: Rollout | undefined, seen: Summary, nowMs: number): NextStep {
  // Harm is checked first: a thin sample may stop a rollout but never advance one.
  if (seen.harm) return { kind: "rollBack", cause: "harm", reason: seen.harm.message };
  const { step } = phase;
  if (!rollout || !step) return { kind: "hold", code: "watching", reason: "It is being watched." };

  const lack = lackOfEvidence(phase, seen, nowMs);
  const isOnTime = step.advanceOn === "time";
  if (lack && !(isOnTime && rollout.signedOffBy) && nowMs >= phase.endMs) {
    return { kind: "rollBack", cause: "deadline", reason: `Its time ran out, inconclusive. ${lack.reason}` };
  }
  if (lack && !isOnTime) return { kind: "hold", ...lack };
  const leftMs = phase.sinceMs + phase.minMs - nowMs;
  if (leftMs > 0) return { kind: "hold", code: "too_soon", reason: `It needs ${duration(leftMs)} more in this step.` };
  if (step.signOff && !rollout.signedOffBy) {
    const who = step.signOff === true ? "someone else" : `someone else in the role ${step.signOff}`;
    return {
      kind: "signOff",
      reason: `It needs a sign-off from ${who}${lack ? ", and will be shown as unproven" : ""}.`,
    };
  }

  const keys = count(seen.keys.candidate, "key");
  const evidence = lack ? `Unproven: left on time and a sign-off, after ${keys}.` : `Shown no worse on ${keys}.`;
  const common = { bundle: rollout.digest, evidence, unproven: lack !== undefined };
  const event: LedgerEvent =
    rollout.step + 1 < rollout.steps.length
      ? { type: "advanced", ...common, step: rollout.step + 1 }
      : {
          type: "activated",
          ...common,
          verdict: rollout.verdict,
          override: false,
          gauge: rollout.gauge,
          rates: seen.controlRates,
        };
  return { kind: "advance", reason: evidence, event };
}

/** No alarm is not enough: the candidate has to be shown no worse, on every metric. */
function lackOfEvidence(
  phase: Phase,
  seen: Summary,
  nowMs: number,
): { code: string; reason: string; keysNeeded?: number } | undefined {
  const [keys, requests] = [seen.keys.candidate, seen.requests.candidate];
  // A tie with an active bundle that is down shows nothing.
  const broken = seen.metrics.find(
    ({ name, rates }) => (name === "error" || name === "check") && rates.candidate === 1,
  );
  if (broken) {
    const reason = `It had ${FAILURES[broken.name]} on every request so far, ${requests} in all.`;
    return { code: "not_shown_safe", reason };
  }
  const stuck = seen.metrics.find(({ keysNeeded }) => keysNeeded === null);
  if (stuck) {
    const reason = `Its rate of ${FAILURES[stuck.name]} is not shown to be no worse after ${count(keys, "key")}, and at this pace will not be.`;
    return { code: "not_shown_safe", reason };
  }
  const needed = Math.max(phase.minRequests - requests, ...seen.metrics.map(({ keysNeeded }) => keysNeeded ?? 0));
  const isPaired = phase.stage === "shadow" && phase.gauge.exact;
  const hasSignal =
    seen.signalled >= Math.min(LEAST_SIGNALLED_KEYS, Math.max(1, keys)) || phase.step?.signals === "operational";
  if (!hasSignal && (needed === 0 || (seen.signalled === 0 && keys >= LEAST_SIGNALLED_KEYS))) {
    const advice =
      'Add a check that needs no expected answer, send feedback within settleSeconds, or set "signals: operational" for the next rollout.';
    return { code: "no_signal", reason: `Too few requests have any signal of quality. ${advice}` };
  }
  if (needed === 0) return undefined;

  const settling = isPaired ? 0 : Math.round(seen.unsettled * (phase.stage === "canary" ? phase.share : 1));
  const keysNeeded = Math.max(0, needed - settling);
  if (keysNeeded === 0)
    return {
      code: "settling",
      reason: `Its newest keys need up to ${duration(phase.settleMs)} to settle.`,
      keysNeeded,
    };
  const pace = keys >= 5 ? `, which at this pace takes ${duration((keysNeeded * (nowMs - phase.sinceMs)) / keys)}` : "";
  const unit = isPaired ? "more request" : "more key";
  return { code: "needs_traffic", reason: `It needs about ${count(keysNeeded, unit)}${pace}.`, keysNeeded };
}

export function duration(milliseconds: number): string {
  const seconds = Math.ceil(milliseconds / 1000);
  if (seconds < 120) return count(seconds, "second");
  if (seconds < 7200) return count(Math.round(seconds / 60), "minute");
  return seconds < 172_800 ? count(Math.round(seconds / 3600), "hour") : count(Math.round(seconds / 86_400), "day");
}
