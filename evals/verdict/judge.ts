import { count } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { lowerBound, upperBound } from "../stats/interval.ts";
import { EPSILON, sum } from "../stats/paired.ts";
import { type Comparison, changeOf, compareOn } from "./comparison.ts";
import { type CaseEvidence, type Evidence, type Finding, type Role, scoreOf, type TrialScore } from "./evidence.ts";
import { percent, points } from "./figures.ts";
import { limitFindings } from "./limits.ts";
import { marginFor, overallFindings } from "./overall.ts";
import { capFindings, stoppedFindings } from "./partial.ts";
import { type Slice, sliceFindings, slicesOf } from "./slices.ts";
import { spendingFindings, spendingOf } from "./spending.ts";
import { suspectFindings } from "./suspects.ts";
import type { ArmSummary, SliceSummary, Verdict } from "./verdict.ts";

const GAP_CODES = {
  provider: "provider_failed",
  baseline: "baseline_failed",
  check: "unscored",
  absent: "missing",
  cap: "not_run",
};

/** The verdict, as a pure function of the evidence. It passes only when no rule has anything to say. */
export function judge(evidence: Evidence, policy: Policy): Verdict {
  const { cases, mode } = evidence;
  const isPaired = mode !== "alone";
  const scores = compareOn(cases, scoreOf);
  const slices = slicesOf(evidence, policy);
  const findings = findingsOn(evidence, scores, slices, policy);
  const blocks = findings.filter(({ effect }) => effect === "block");
  const verdict = blocks.length > 0 ? "block" : findings.length > 0 ? "inconclusive" : "pass";
  const margin = isPaired ? marginFor(policy, mode, scores.worst.trials) : null;
  const reasons = {
    block: () => blocks,
    inconclusive: () => [...gapFindings(cases), ...findings],
    pass: () => [passReason(evidence, scores, margin ?? 0, policy)],
  }[verdict]();

  const changes = cases.map((item) => changeOf(item, scoreOf) ?? 0);
  const baseline = isPaired ? summariseArm(cases, "baseline", scores) : null;
  const candidate = summariseArm(cases, "candidate", scores);
  const delta = isPaired ? deltaOf(scores, mode === "exact") : null;
  const summaries = (kind: Slice["kind"]): SliceSummary[] =>
    slices.filter((slice) => slice.kind === kind).map((slice) => summariseSlice(slice, policy));
  return {
    verdict,
    reasons: reasons.map(({ code, message }) => ({ code, message })),
    mode,
    cases: cases.length,
    partial: evidence.partial ?? null,
    baseline,
    candidate,
    delta,
    margin,
    ruledOut: delta && delta.low > -1 ? Math.max(0, -delta.low) : null,
    needs: (verdict === "inconclusive" && findings.find(({ needs }) => needs)?.needs) || null,
    lost: changes.filter((change) => change < -EPSILON).length,
    gained: changes.filter((change) => change > EPSILON).length,
    missing: candidate.missing + (baseline?.missing ?? 0),
    classes: summaries("class"),
    tags: summaries("tag"),
    metrics: summaries("metric"),
    labels: summaries("label"),
  };
}

function findingsOn(evidence: Evidence, scores: Comparison, slices: Slice[], policy: Policy): Finding[] {
  const { mode, partial } = evidence;
  if (partial?.cause === "early") return stoppedFindings(evidence, scores, policy);
  return [
    ...capFindings(evidence),
    ...(mode === "alone" ? [] : overallFindings(evidence, scores, policy)),
    ...limitFindings(evidence, scores, slices, policy),
    ...(mode === "alone" ? [] : sliceFindings(slices, mode, policy)),
    ...suspectFindings(evidence, policy),
    ...spendingFindings(evidence, policy),
  ];
}

export function deltaOf({ seen = 0, worst, best }: Comparison, isExact: boolean): Verdict["delta"] {
  if (isExact) return { mean: seen, low: worst.mean, high: best.mean };
  // One case has no spread to estimate, so nothing that is possible is ruled out.
  return worst.cases < 2
    ? { mean: seen, low: -1, high: 1 }
    : { mean: seen, low: lowerBound(worst), high: upperBound(best) };
}

function summariseArm(cases: readonly CaseEvidence[], role: Role, scores: Comparison): ArmSummary {
  return {
    score: scores[role].seen ?? null,
    trials: sum(cases.map((item) => item[role].length)),
    missing: sum(cases.map((item) => item[role].filter(({ score }) => score === undefined).length)),
    ...spendingOf(cases, role),
  };
}

function summariseSlice({ kind, name, cases, comparison }: Slice, policy: Policy): SliceSummary {
  const isRate = kind === "label";
  const figure = (seen: number | undefined): number | null => (seen === undefined ? null : isRate ? 1 - seen : seen);
  return {
    name,
    cases: cases.length,
    baseline: figure(comparison.baseline.seen),
    candidate: figure(comparison.candidate.seen),
    change: comparison.seen === undefined ? null : isRate ? 0 - comparison.seen : comparison.seen,
    ...(kind === "class" && policy.critical?.includes(name) && { critical: true }),
  };
}

function passReason({ mode }: Evidence, scores: Comparison, margin: number, policy: Policy): Omit<Finding, "effect"> {
  if (mode === "alone") {
    const met = `The score is ${percent(scores.candidate.seen)}, which meets the floor of ${percent(policy.floor)}.`;
    return { code: "meets_policy", message: policy.floor === undefined ? "Every case passed." : met };
  }
  const within = margin === 0 ? "" : `, within a margin of ${points(margin)}`;
  return { code: "no_regression", message: `The candidate is no worse than the baseline on these cases${within}.` };
}

/** Why trials are missing: one line for each cause, with its first example. */
function gapFindings(cases: readonly CaseEvidence[]): Finding[] {
  const trialsOf = ({ baseline, candidate, secondLook }: CaseEvidence): TrialScore[] =>
    [baseline, candidate, secondLook?.baseline ?? [], secondLook?.candidate ?? []].flat();
  const gaps = [...new Set(cases.flatMap(trialsOf))].map(({ gap }) => gap).filter((gap) => gap !== undefined);
  return Object.entries(GAP_CODES).flatMap(([cause, code]): Finding[] => {
    const same = gaps.filter((gap) => gap.cause === cause);
    if (!same[0]) return [];
    return [
      { effect: "open", code, message: `${count(same.length, "trial has", "trials have")} no score: ${same[0].why}` },
    ];
  });
}
