import tQuantile from "@stdlib/stats-base-dists-t-quantile";
import type { Paired } from "./paired.ts";

/** A one-sided t interval, widened by one imagined bad trial: no regression seen is not the same as no risk. */
export function halfWidth({ cases, trials, variance }: Paired, alpha: number): number {
  if (cases < 2) return Number.POSITIVE_INFINITY;
  const guard = 1 / (trials + 1);
  return guard + tQuantile(1 - alpha, cases - 1) * Math.sqrt(variance / cases + guard ** 2);
}

export function lowerBound(paired: Paired): number {
  return paired.mean - halfWidth(paired, 0.05);
}

export function upperBound(paired: Paired): number {
  return paired.mean + halfWidth(paired, 0.025);
}
