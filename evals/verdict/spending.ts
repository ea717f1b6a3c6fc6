import * as z from "zod";
import { quote } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { EPSILON, mean, percentile } from "../stats/paired.ts";
import type { CaseEvidence, Evidence, Finding, Role, TrialScore } from "./evidence.ts";
import { dollars, milliseconds, percent } from "./figures.ts";
import { baselineToo } from "./limits.ts";

/** What an arm's trials took. Costs and tokens are means for one trial, and null when they are not known. */
export const Spending = z.object({
  costUsd: z.number().nullable(),
  p95CostUsd: z.number().nullable(),
  inputTokens: z.number().nullable(),
  outputTokens: z.number().nullable(),
  p50Ms: z.number().nullable(),
  p95Ms: z.number().nullable(),
});
export type Spending = z.infer<typeof Spending>;

type Reading = (trial: TrialScore) => number | undefined;

function readings(trials: readonly TrialScore[], read: Reading): number[] {
  return trials.map(read).filter((value) => value !== undefined);
}

/** Each case weighs the same, so that arms with different numbers of repeats compare. */
function meanOver(cases: readonly CaseEvidence[], role: Role, read: Reading): number | null {
  return mean(cases.map((item) => mean(readings(item[role], read))).filter((value) => value !== undefined)) ?? null;
}

function latencies(cases: readonly CaseEvidence[], role: Role): number[] {
  return cases.flatMap((item) => readings(item[role], (trial) => trial.latencyMs));
}

export function spendingOf(cases: readonly CaseEvidence[], role: Role): Spending {
  const times = latencies(cases, role);
  return {
    costUsd: meanOver(cases, role, (trial) => trial.costUsd),
    p95CostUsd:
      percentile(
        cases.flatMap((item) => readings(item[role], (trial) => trial.costUsd)),
        0.95,
      ) ?? null,
    inputTokens: meanOver(cases, role, (trial) => trial.usage?.inputTokens),
    outputTokens: meanOver(cases, role, (trial) => trial.usage?.outputTokens),
    p50Ms: percentile(times, 0.5) ?? null,
    p95Ms: percentile(times, 0.95) ?? null,
  };
}

export function spendingFindings({ cases, mode }: Evidence, { cost, latency }: Policy): Finding[] {
  const byClass = Object.entries(latency?.classes ?? {}).flatMap(([name, { p95Ms }]) => {
    const members = cases.filter((item) => item.class === name);
    return latencyFindings(members, p95Ms, ` of the class ${quote(name)}`);
  });
  return [
    ...(cost && mode !== "alone" ? costFindings(cases, cost.maxIncrease) : []),
    ...(latency?.p95Ms === undefined ? [] : latencyFindings(cases, latency.p95Ms, "")),
    ...byClass,
  ];
}

function costFindings(cases: readonly CaseEvidence[], maxIncrease: number): Finding[] {
  const costOf: Reading = (trial) => trial.costUsd;
  // Both means are over the same cases, or a candidate would look cheap for having no figure on the dear ones.
  const priced = cases.filter((item) => [item.baseline, item.candidate].every((arm) => readings(arm, costOf).length));
  const [before, after] = [meanOver(priced, "baseline", costOf), meanOver(priced, "candidate", costOf)];
  // A trial that never answered has no cost to report. One that passed and reports none could hide any amount.
  const isUnpriced = ({ score, costUsd }: TrialScore): boolean => Boolean(score) && costUsd === undefined;
  if (before == null || after == null || cases.some(({ candidate }) => candidate.some(isUnpriced))) {
    return [
      { effect: "open", code: "cost_unmeasured", message: "The cost has a limit, and some trials reported no usage." },
    ];
  }
  if (after <= before * (1 + maxIncrease) * (1 + EPSILON)) return [];
  const rise = `The cost of a trial rose from ${dollars(before)} to ${dollars(after)}`;
  return [{ effect: "block", code: "cost", message: `${rise}, by more than the ${percent(maxIncrease)} allowed.` }];
}

function latencyFindings(cases: readonly CaseEvidence[], limitMs: number, scope: string): Finding[] {
  const subject = `The p95 latency${scope}`;
  const p95 = (role: Role, unknownMs: number): number =>
    percentile(
      cases.flatMap((item) => item[role].map(({ latencyMs }) => latencyMs ?? unknownMs)),
      0.95,
    ) ?? 0;
  if (p95("candidate", Number.POSITIVE_INFINITY) <= limitMs) return [];
  if (p95("candidate", 0) <= limitMs) {
    return [
      {
        effect: "open",
        code: "latency_unmeasured",
        message: `${subject} has a limit, and too many trials have no time.`,
      },
    ];
  }
  const seen = milliseconds(percentile(latencies(cases, "candidate"), 0.95) ?? 0);
  const message = `${subject} is ${seen}, over the limit of ${milliseconds(limitMs)}.`;
  return [{ effect: "block", code: "latency", message: message + baselineToo(p95("baseline", 0) > limitMs) }];
}
