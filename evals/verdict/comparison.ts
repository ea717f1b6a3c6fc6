import { mean, type Paired, summarise } from "../stats/paired.ts";
import type { CaseEvidence, Measure, TrialScore } from "./evidence.ts";

/** A mean, with the unknown values left out (`seen`), taken as 0 (`least`), and taken as 1 (`most`). */
export interface Span {
  seen: number | undefined;
  least: number;
  most: number;
}

export interface Comparison {
  baseline: Span;
  candidate: Span;
  /** The change over the cases that both arms have a figure for. */
  seen: number | undefined;
  /** With every gap going against the candidate. A pass has to survive this. */
  worst: Paired;
  /** With every gap going for the candidate. A block has to survive this. */
  best: Paired;
  /** Ways in which the gaps could have come out, `worst` among them. One of them must not be a block either. */
  possible: Paired[];
}

/** Sixtieths hit every change that up to 6 repeats, or 10, can give. */
const LEVELS = Array.from({ length: 121 }, (_, step) => step / 60 - 1);

export function spanOf(trials: readonly TrialScore[], measure: Measure): Span {
  let [total, known] = [0, 0];
  for (const trial of trials) {
    const value = measure(trial);
    if (value === undefined) continue;
    total += value;
    known += 1;
  }
  if (known === 0) return { seen: undefined, least: 0, most: 1 };
  return { seen: total / known, least: total / trials.length, most: (total + (trials.length - known)) / trials.length };
}

function meanSpan(spans: readonly Span[]): Span {
  return {
    seen: mean(spans.map(({ seen }) => seen).filter((seen) => seen !== undefined)),
    least: mean(spans.map(({ least }) => least)) ?? 0,
    most: mean(spans.map(({ most }) => most)) ?? 1,
  };
}

/** The change seen on one case. */
export function changeOf({ baseline, candidate }: CaseEvidence, measure: Measure): number | undefined {
  const [before, after] = [spanOf(baseline, measure).seen, spanOf(candidate, measure).seen];
  return before === undefined || after === undefined ? undefined : after - before;
}

export function compareOn(cases: readonly CaseEvidence[], measure: Measure): Comparison {
  const [before, after]: [Span[], Span[]] = [[], []];
  const [seen, worst, best]: [number[], number[], number[]] = [[], [], []];
  let trials = 0;
  for (const item of cases) {
    const [baseline, candidate] = [spanOf(item.baseline, measure), spanOf(item.candidate, measure)];
    before.push(baseline);
    after.push(candidate);
    if (baseline.seen !== undefined && candidate.seen !== undefined) seen.push(candidate.seen - baseline.seen);
    worst.push(candidate.least - baseline.most);
    best.push(candidate.most - baseline.least);
    trials += Math.min(item.baseline.length, item.candidate.length);
  }
  return {
    baseline: meanSpan(before),
    candidate: meanSpan(after),
    seen: mean(seen),
    worst: summarise(worst, trials),
    best: summarise(best, trials),
    possible: fillings(worst, best, trials),
  };
}

/**
 * The worst filling is not the likeliest to be blocked, since it widens the spread. For any mean, the narrowest
 * spread comes of bringing every open change as near to one level as it can go.
 */
function fillings(worst: readonly number[], best: readonly number[], trials: number): Paired[] {
  if (worst.every((least, index) => least === best[index])) return [summarise(worst, trials)];
  const near = (level: number): number[] =>
    worst.map((least, index) => Math.max(least, Math.min(level, best[index] ?? least)));
  return LEVELS.map((level) => summarise(near(level), trials));
}
