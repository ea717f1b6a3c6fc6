import type { Policy } from "../../evals/policy.ts";
import { EPSILON } from "../../evals/stats/paired.ts";
import { compareOn } from "../../evals/verdict/comparison.ts";
import { type CaseEvidence, scoreOf } from "../../evals/verdict/evidence.ts";
import { deltaOf } from "../../evals/verdict/judge.ts";
import type { SliceSummary, Verdict } from "../../evals/verdict/verdict.ts";
import { ownValue } from "../../registry/fields.ts";
import { groupBy } from "../../registry/groups.ts";
import { abbreviate, count } from "../../registry/wording.ts";
import type { Reportable } from "./verdict.ts";

/** A verdict with the scores behind it: all that a report file is made from. */
export interface Report {
  /** The agent, or what was compared. */
  title: string;
  /** The digest of a stored verdict. */
  id?: string | undefined;
  result: Reportable;
  cases: readonly CaseEvidence[];
  policy: Policy;
}

/** A command that gave no verdict. Its reports are still written, so that an older pass is not left in their place. */
export interface Failure {
  code: string;
  message: string;
}

export interface Format {
  verdict(report: Report): string;
  failure(failure: Failure): string;
}

type Figures = Verdict & Pick<Reportable, "baseline" | "candidate">;

export interface ClassRow extends SliceSummary {
  delta: Verdict["delta"];
}

export const DECISIONS = {
  pass: { word: "Pass", meaning: "The evidence supports this release." },
  block: { word: "Block", meaning: "Do not release this." },
  inconclusive: { word: "Inconclusive", meaning: "Not shown to be safe. This is not a pass." },
};

export function meaningOf({ verdict, partial }: Reportable): string {
  return verdict === "pass" && partial
    ? "On a subset only. That is no evidence for a release."
    : DECISIONS[verdict].meaning;
}

/** An interval holds for a sample whose size was fixed beforehand, and says nothing where there is no noise. */
export function hasIntervals({ mode, partial }: Reportable): boolean {
  return mode === "sampled" && partial?.cause !== "early";
}

export function subjectOf({ title, result: { baseline, candidate } }: Report): string {
  if (!candidate.version) return title;
  return `${title} ${candidate.version}${baseline ? ` against ${baseline.version}` : ", with no baseline"}`;
}

export function sizeOf({ id, result: { cases, repeats } }: Report): string {
  const parts = [count(cases, "case"), repeats && count(repeats, "repeat"), id && `verdict ${abbreviate(id)}`];
  return parts.filter(Boolean).join(" · ");
}

/** Whether a real model or a fixture gave the replies. */
export function producedBy({ baseline, candidate }: Figures): string {
  const describe = (source: string | undefined): string => {
    if (source === undefined) return "another harness, so gate cannot tell whether a real model answered";
    if (source === "fixture") return "a fixture, not a real model";
    return source.startsWith("outside ") ? `an ${source}, whose model gate cannot see` : `a real model: ${source}`;
  };
  const isSame = !baseline || baseline.source === candidate.source;
  const baselineToo = isSame ? "" : ` The baseline's came from ${describe(baseline.source)}.`;
  return `Replies came from ${describe(candidate.source)}.${baselineToo}`;
}

/** What a reader might take the verdict to cover, and it does not. */
export function notMeasured(result: Figures, policy: Policy): string[] {
  const { baseline, candidate, missing, labels, mode, cases, partial } = result;
  const isSingle = mode !== "exact" && candidate.trials <= cases;
  return [
    missing > 0 && `${count(missing, "trial")} with no score.`,
    partial && partial.of > cases && `${count(partial.of - cases, "case")} that the run left out.`,
    !baseline && "Any change: there was no baseline.",
    isSingle && "How a case varies between runs: each ran once.",
    labels.length === 0 && "Kinds of failure: no check has a label.",
    candidate.costUsd === null && "Cost: no price or usage is known.",
    candidate.p95Ms === null && "Latency: no times were recorded.",
    candidate.source === "fixture" && "The quality, cost and speed of any real model.",
    baseline && policy.floor === undefined && "Whether the score is good enough in itself: the policy has no floor.",
    "Live traffic, and inputs unlike these cases.",
  ].filter((line) => typeof line === "string");
}

/** The `most` classes that did worst, each with an interval of its own. */
export function worstClasses({ result, cases }: Report, most: number): ClassRow[] {
  const members = groupBy(cases, (item) => (item.class === undefined ? [] : [item.class]));
  return worstOf(result.classes, most, 1).map((slice) => {
    const scores = compareOn(members.get(slice.name) ?? [], scoreOf);
    const isKnown = result.delta && scores.seen !== undefined;
    return { ...slice, delta: isKnown ? deltaOf(scores, !hasIntervals(result)) : null };
  });
}

export function overallRow(result: Reportable, name: string): ClassRow {
  const { baseline, candidate, cases, delta } = result;
  const shown =
    delta && result.partial?.cause === "early" ? { mean: delta.mean, low: delta.mean, high: delta.mean } : delta;
  return {
    name,
    cases,
    baseline: baseline?.score ?? null,
    candidate: candidate.score,
    change: delta?.mean ?? null,
    delta: shown,
  };
}

/** `better` is 1 where a higher figure is better, and -1 for a label's rate. One that is not known comes first. */
export function worstOf(slices: readonly SliceSummary[], most: number, better: 1 | -1): SliceSummary[] {
  const rank = ({ change, candidate }: SliceSummary): number =>
    candidate === null ? -2 : better * (change ?? candidate);
  return slices.toSorted((a, b) => rank(a) - rank(b)).slice(0, most);
}

/** What the policy says of a label. */
export function limitOn(label: string, { never, budgets }: Policy): number | "never" | undefined {
  return never?.includes(label) ? "never" : ownValue(budgets, label);
}

export function isOver(rate: number | null, limit: number | "never"): boolean {
  return (rate ?? 0) > (limit === "never" ? 0 : limit + EPSILON);
}
