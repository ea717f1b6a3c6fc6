import * as z from "zod";
import type { TrialScore } from "./trial.ts";

export type { TrialScore };

/** Why a run has not seen the whole suite: it stopped `early` on a regression, hit a `cap`, or was of a `subset`. */
export const PartialRun = z.object({
  cause: z.enum(["early", "cap", "subset"]),
  /** The cases in the whole suite. */
  of: z.int(),
  subset: z.string().optional(),
});
export type PartialRun = z.infer<typeof PartialRun>;

export type Role = "baseline" | "candidate";
export type Arms = Record<Role, TrialScore[]>;

export interface CaseEvidence extends Arms {
  id: string;
  class: string | undefined;
  tags: readonly string[];
  /** The labels and metrics that this case's own checks can give. */
  labels: readonly string[];
  metrics: readonly string[];
  /** Fresh trials of a suspect. */
  secondLook?: Arms | undefined;
  /** The candidate's trials from any earlier second look. They count for `never` alone. */
  earlier?: TrialScore[] | undefined;
}

export interface Evidence {
  /**
   * How the arms relate: `sampled` is the general case, `exact` when neither has any noise (both are declared
   * deterministic, or they are one bundle), and `alone` when there is no baseline.
   */
  mode: "sampled" | "exact" | "alone";
  cases: readonly CaseEvidence[];
  /** Labels that any case can get. */
  commonLabels: readonly string[];
  /** Whether suspects can be run again. */
  canRerun: boolean;
  partial?: PartialRun | undefined;
}

export function missingTrial(cause: NonNullable<TrialScore["gap"]>["cause"], why: string): TrialScore {
  return { score: undefined, gap: { cause, why }, labels: [] };
}

/** Reads a figure in [0, 1] off a trial, where higher is better. Undefined when it is not known. */
export type Measure = (trial: TrialScore) => number | undefined;

export const scoreOf: Measure = (trial) => trial.score;

export function freeOf(label: string): Measure {
  return ({ labels, gap, unscored }) => {
    if (labels.includes(label)) return 0;
    return (gap && gap.cause !== "check") || unscored?.includes(label) ? undefined : 1;
  };
}

export function metricOf(name: string): Measure {
  return ({ metrics }) => metrics?.[name];
}

export function casesWithLabel({ cases, commonLabels }: Evidence, label: string): readonly CaseEvidence[] {
  return commonLabels.includes(label) ? cases : cases.filter(({ labels }) => labels.includes(label));
}

/** What one rule has to say. `open` rules out a pass without being grounds for a block. */
export interface Finding {
  effect: "block" | "open";
  code: string;
  message: string;
  /** Either of these would settle it. */
  needs?: { moreCases: number; repeats: number | null } | undefined;
}
