import { groupBy } from "../../registry/groups.ts";
import { count, quote } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { halfWidth } from "../stats/interval.ts";
import { EPSILON, type Paired } from "../stats/paired.ts";
import { type Comparison, compareOn } from "./comparison.ts";
import {
  type CaseEvidence,
  casesWithLabel,
  type Evidence,
  type Finding,
  freeOf,
  type Measure,
  metricOf,
  scoreOf,
} from "./evidence.ts";
import { percent, points } from "./figures.ts";
import { dropsExactly, fromTo } from "./overall.ts";

const SMALLEST_SLICE_DROP = 0.05;
const SLICES_ALPHA = 0.01;

/** A part of the evidence that is compared in its own right. A label's figure is the share of trials free of it. */
export interface Slice {
  kind: "class" | "tag" | "metric" | "label";
  name: string;
  cases: readonly CaseEvidence[];
  comparison: Comparison;
}

export function slicesOf(evidence: Evidence, policy: Policy): Slice[] {
  const { cases } = evidence;
  const slices = (kind: Slice["kind"], groups: Map<string, readonly CaseEvidence[]>, of: (name: string) => Measure) =>
    [...groups]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, members]): Slice => ({ kind, name, cases: members, comparison: compareOn(members, of(name)) }));

  const labels = new Set([...(policy.never ?? []), ...Object.keys(policy.budgets ?? {})]);
  for (const item of cases) {
    for (const label of item.labels) labels.add(label);
    for (const trial of [...item.baseline, ...item.candidate]) for (const label of trial.labels) labels.add(label);
  }
  const byClass = groupBy(cases, (item) => (item.class === undefined ? [] : [item.class]));
  const byTag = groupBy(cases, (item) => item.tags);
  const byMetric = groupBy(cases, (item) => item.metrics);
  return [
    ...slices("class", byClass, () => scoreOf),
    ...slices("tag", byTag, () => scoreOf),
    ...slices("metric", byMetric, metricOf),
    ...slices("label", new Map([...labels].map((label) => [label, casesWithLabel(evidence, label)])), freeOf),
  ];
}

/** A gain elsewhere must not hide a slice that broke. The slices share one error rate between them. */
export function sliceFindings(slices: readonly Slice[], mode: Evidence["mode"], policy: Policy): Finding[] {
  const isExact = mode === "exact";
  const tested = slices.filter(({ kind, name, cases }) => {
    if (kind === "label") return !Object.hasOwn(policy.budgets ?? {}, name);
    return kind === "metric" || cases.length >= 2 || (isExact && kind === "class");
  });
  const drops = ({ kind }: Slice, paired: Paired): boolean => {
    if (isExact && kind === "class") return dropsExactly(paired, policy);
    if (paired.mean > -Math.max(SMALLEST_SLICE_DROP, policy.margin ?? 0) + EPSILON) return false;
    return isExact
      ? dropsExactly(paired, policy)
      : paired.mean + halfWidth(paired, SLICES_ALPHA / tested.length) < -EPSILON;
  };
  return tested.flatMap((slice): Finding[] => {
    const code = `${slice.kind}_regression`;
    if (drops(slice, slice.comparison.best)) return [{ effect: "block", code, message: describeDrop(slice) }];
    if (!slice.comparison.possible.some((paired) => drops(slice, paired))) return [];
    const message = `The missing trials could hide a regression in the ${slice.kind} ${quote(slice.name)}.`;
    return [{ effect: "open", code: "slice_not_shown_safe", message }];
  });
}

function describeDrop({ kind, name, cases, comparison }: Slice): string {
  const subject = `The ${kind} ${quote(name)}`;
  if (kind === "label") {
    const [before, after] = [comparison.baseline, comparison.candidate].map(({ seen, most }) => 1 - (seen ?? most));
    return `${subject} rose from ${percent(before)} to ${percent(after)} of trials.`;
  }
  const fall = points(comparison.seen ?? comparison.best.mean);
  return `${subject} fell by ${fall}, ${fromTo(comparison)}, on ${count(cases.length, "case")}.`;
}
