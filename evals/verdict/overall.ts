import { count } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { lowerBound, upperBound } from "../stats/interval.ts";
import { defaultMargin, EPSILON, mean, type Paired, variance } from "../stats/paired.ts";
import type { Comparison } from "./comparison.ts";
import type { CaseEvidence, Evidence, Finding } from "./evidence.ts";
import { percent, points, signed } from "./figures.ts";

/** With no margin set, a seen drop this large never passes, however wide the default margin is. */
const LARGEST_UNSHOWN_DROP = 0.05;
const MOST_CASES_WORTH_ASKING = 1_000_000;
const MOST_REPEATS = 100;

export function marginFor(policy: Policy, mode: Evidence["mode"], trials: number): number {
  return policy.margin ?? (mode === "exact" ? 0 : defaultMargin(trials));
}

export function dropsExactly({ mean }: Paired, { margin = 0 }: Policy): boolean {
  return mean < -margin - EPSILON;
}

function isRegression(paired: Paired, { margin }: Policy): boolean {
  return upperBound(paired) < -EPSILON && (margin === undefined || paired.mean <= -margin + EPSILON);
}

export function isShownSafe(paired: Paired, policy: Policy): boolean {
  if (policy.margin === undefined && paired.mean <= -LARGEST_UNSHOWN_DROP + EPSILON) return false;
  return !isRegression(paired, policy) && lowerBound(paired) > -marginFor(policy, "sampled", paired.trials) + EPSILON;
}

/** The rule for the score over all cases. */
export function overallFindings({ mode, cases }: Evidence, scores: Comparison, policy: Policy): Finding[] {
  const { worst, best, possible, seen } = scores;
  const isExact = mode === "exact";
  if (isExact ? dropsExactly(best, policy) : isRegression(best, policy)) {
    const fall = `The score fell by ${points(seen ?? best.mean)}, ${fromTo(scores)}`;
    const beyond = policy.margin === undefined ? "" : ` The margin is ${points(policy.margin)}.`;
    const message = `${fall}${isExact ? "" : ", which is more than noise explains"}.${beyond}`;
    return [{ effect: "block", code: "regression", message }];
  }
  const couldBlock = possible.some((paired) => (isExact ? dropsExactly : isRegression)(paired, policy));
  if (!couldBlock && (isExact || isShownSafe(worst, policy))) return [];

  const margin = marginFor(policy, mode, worst.trials);
  if (best.mean - worst.mean > EPSILON) {
    const range = `from ${signed(worst.mean)} to ${signed(best.mean)} points`;
    const message = `Depending on the trials that are missing, the change is anywhere ${range}.`;
    return [{ effect: "open", code: "not_shown_safe", message }];
  }
  const doubt =
    lowerBound(worst) > -margin + EPSILON
      ? `The score fell by ${points(worst.mean)}: too far to pass, though it may be noise.`
      : `${margin === 0 ? "A drop" : `A drop of ${points(margin)}`} is not ruled out, and none is shown.`;
  const needs = whatWouldSettle(cases, worst, policy);
  const alternative = needs?.repeats ? `, or ${needs.repeats} repeats of each,` : "";
  const advice = needs
    ? `About ${count(needs.moreCases, "more case")}${alternative} would settle it.`
    : "The change is so near the margin that no number of cases is likely to settle it.";
  return [{ effect: "open", code: "not_shown_safe", message: `${doubt} ${advice}`, needs }];
}

export function fromTo({ baseline, candidate }: Comparison): string {
  return `from ${percent(baseline.seen)} to ${percent(candidate.seen)}`;
}

/** Assumes that the change and its spread stay as they were seen. */
function whatWouldSettle(cases: readonly CaseEvidence[], paired: Paired, policy: Policy): Finding["needs"] {
  const settles = (next: Paired): boolean => isRegression(next, policy) || isShownSafe(next, policy);
  const repeats = paired.trials / paired.cases;
  const noise = Math.min(paired.variance, noiseOf(cases) ?? paired.variance);
  const moreCases = firstThat(paired.cases, MOST_CASES_WORTH_ASKING, (size) =>
    settles({ ...paired, cases: size, trials: size * repeats }),
  );
  const moreRepeats = firstThat(Math.round(repeats), MOST_REPEATS, (times) =>
    settles({ ...paired, trials: paired.cases * times, variance: paired.variance - noise * (1 - repeats / times) }),
  );
  return moreCases ? { moreCases: moreCases - paired.cases, repeats: moreRepeats ?? null } : undefined;
}

/** The part of the differences' variance that repeats would average away. It takes two repeats to tell. */
function noiseOf(cases: readonly CaseEvidence[]): number | undefined {
  const repeated = cases.filter(({ baseline, candidate }) => baseline.length > 1 && candidate.length > 1);
  const noise = (trials: CaseEvidence["baseline"]): number =>
    variance(trials.map(({ score }) => score ?? 0)) / trials.length;
  return mean(repeated.map(({ baseline, candidate }) => noise(baseline) + noise(candidate)));
}

function firstThat(start: number, limit: number, holds: (size: number) => boolean): number | undefined {
  for (let size = start + 1; size <= limit; size = Math.ceil(size * 1.05)) if (holds(size)) return size;
  return undefined;
}
