export const EPSILON = 1e-12;

/** The differences between two arms, one for each case. The unit is the case, never the trial. */
export interface Paired {
  cases: number;
  /** Trials on one arm: cases times repeats. */
  trials: number;
  mean: number;
  variance: number;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: readonly number[]): number | undefined {
  return values.length === 0 ? undefined : sum(values) / values.length;
}

/** The sample variance; 0 for fewer than two values. */
export function variance(values: readonly number[]): number {
  const centre = mean(values) ?? 0;
  return sum(values.map((value) => (value - centre) ** 2)) / Math.max(1, values.length - 1);
}

/** By nearest rank. */
export function percentile(values: readonly number[], share: number): number | undefined {
  return Float64Array.from(values).sort()[Math.ceil(share * values.length - EPSILON) - 1];
}

export function summarise(differences: readonly number[], trials: number): Paired {
  return { cases: differences.length, trials, mean: mean(differences) ?? 0, variance: variance(differences) };
}

export function defaultMargin(trials: number): number {
  return Math.min(0.2, Math.max(0.05, 1.25 / Math.sqrt(trials)));
}
