import { detailBatches } from "./details.ts";
import { type CaseDetail, evidenceOf, type VerdictRecord } from "./record.ts";
import { lowerBound, upperBound } from "./stats/interval.ts";
import { EPSILON, type Paired } from "./stats/paired.ts";
import type { Interval } from "./stats/proportion.ts";
import { changeOf, spanOf } from "./verdict/comparison.ts";
import { type CaseEvidence, type Evidence, scoreOf, type TrialScore } from "./verdict/evidence.ts";
import { type Slice, slicesOf } from "./verdict/slices.ts";

export const CASE_FILTERS = ["lost", "gained", "flaky", "missing", "failed", "all"] as const;
export type CaseFilter = (typeof CASE_FILTERS)[number];

/** One line of a verdict's list of cases. */
export interface CaseRow {
  id: string;
  class: string | undefined;
  baseline: number | null;
  candidate: number | null;
  /** The filters that it is in. */
  kinds: CaseFilter[];
  /** Why the candidate failed, or why a trial has no score. */
  why: string | undefined;
}

export interface Breakdown {
  counts: Record<CaseFilter, number>;
  /** Of each slice's change. For a label it is the change in its rate. */
  intervals: ({ kind: Slice["kind"]; name: string } & Interval)[];
}

/** Reads a verdict's cases once, only as far as someone has asked, and keeps a row for each. */
export class CaseIndex {
  readonly #record: VerdictRecord;
  readonly #batches: AsyncGenerator<CaseDetail[]>;
  readonly #rows: CaseRow[] = [];
  readonly #slices = new Map<string, Pick<Slice, "kind" | "name"> & { worst: Paired; best: Paired }>();
  #reading: Promise<boolean> | undefined;

  constructor(record: VerdictRecord, details: Buffer) {
    [this.#record, this.#batches] = [record, detailBatches(details)];
  }

  /** The first `most` rows that match, in the order in which they are stored. */
  async find(matches: (row: CaseRow) => boolean, most: number): Promise<CaseRow[]> {
    const found: CaseRow[] = [];
    for (let index = 0; found.length < most; index++) {
      const row = this.#rows[index] ?? ((await this.#readMore()) ? this.#rows[index] : undefined);
      if (!row) break;
      if (matches(row)) found.push(row);
    }
    return found;
  }

  async breakdown(): Promise<Breakdown> {
    while (await this.#readMore());
    const counts = { lost: 0, gained: 0, flaky: 0, missing: 0, failed: 0, all: 0 };
    for (const { kinds } of this.#rows) for (const kind of kinds) counts[kind] += 1;
    const intervals = [...this.#slices.values()].map(({ kind, name, worst, best }) => {
      const isExact = this.#record.mode === "exact";
      const low = isExact ? worst.mean : Math.max(-1, lowerBound(worst));
      const high = isExact ? best.mean : Math.min(1, upperBound(best));
      return kind === "label" ? { kind, name, low: 0 - high, high: 0 - low } : { kind, name, low, high };
    });
    return { counts, intervals };
  }

  /** False at the end. Callers share one read, and a read that failed stays failed: a short list must not look whole. */
  #readMore(): Promise<boolean> {
    this.#reading ??= this.#batches.next().then(({ done, value }) => {
      if (done) return false;
      this.#add(evidenceOf(this.#record, value));
      this.#reading = undefined;
      return true;
    });
    return this.#reading;
  }

  #add(evidence: Evidence): void {
    const { mode, partial, labels } = this.#record;
    for (const item of evidence.cases) this.#rows.push(rowOf(item));
    // An interval holds for a sample whose size was fixed beforehand.
    if (mode === "alone" || partial?.cause === "early") return;
    // Naming every label keeps it in the batches where it never occurs.
    for (const { kind, name, comparison } of slicesOf(evidence, { never: labels.map((label) => label.name) })) {
      const known = this.#slices.get(`${kind} ${name}`);
      const [worst, best] = [pool(comparison.worst, known?.worst), pool(comparison.best, known?.best)];
      this.#slices.set(`${kind} ${name}`, { kind, name, worst, best });
    }
  }
}

function rowOf(item: CaseEvidence): CaseRow {
  const { id, baseline, candidate } = item;
  const change = changeOf(item, scoreOf) ?? 0;
  const failed = candidate.find(({ score = 1 }) => score < 1);
  const missing = candidate.find(hasNoScore) ?? baseline.find(hasNoScore);
  const holds: Record<CaseFilter, boolean> = {
    lost: change < -EPSILON,
    gained: change > EPSILON,
    flaky: flips(baseline) || flips(candidate),
    missing: missing !== undefined,
    failed: failed !== undefined,
    all: true,
  };
  return {
    id,
    class: item.class,
    baseline: spanOf(baseline, scoreOf).seen ?? null,
    candidate: spanOf(candidate, scoreOf).seen ?? null,
    kinds: CASE_FILTERS.filter((filter) => holds[filter]),
    why: (failed ?? missing)?.why,
  };
}

function hasNoScore({ score }: TrialScore): boolean {
  return score === undefined;
}

function flips(trials: readonly TrialScore[]): boolean {
  return trials.some(({ score }) => score === 1) && trials.some(({ score = 1 }) => score < 1);
}

/** The summary of two samples taken together (Chan, Golub and LeVeque). */
function pool(one: Paired, other: Paired | undefined): Paired {
  if (!other?.cases) return one;
  if (one.cases === 0) return other;
  const [cases, gap] = [one.cases + other.cases, other.mean - one.mean];
  const within = one.variance * (one.cases - 1) + other.variance * (other.cases - 1);
  const variance = (within + (gap ** 2 * one.cases * other.cases) / cases) / (cases - 1);
  return { cases, trials: one.trials + other.trials, mean: one.mean + (gap * other.cases) / cases, variance };
}
