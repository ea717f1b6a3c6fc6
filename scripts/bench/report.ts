import { availableParallelism, cpus, loadavg } from "node:os";
import { percentile } from "../../evals/stats/paired.ts";

export function machine(): string {
  return `${availableParallelism()} cores (${cpus()[0]?.model}), load ${loadavg()[0]?.toFixed(1)}, Node ${process.version}`;
}

/** The word for a target. One that is missed makes the script exit with 1. */
export function outcome(isMet: boolean): string {
  if (!isMet) process.exitCode = 1;
  return isMet ? "met" : "MISSED";
}

export function quantile(values: readonly number[], share: number): number {
  return percentile(values, share) ?? Number.NaN;
}

/** Of an even number, the mean of the middle two. */
export function median(values: readonly number[]): number {
  const fromAbove = -quantile(
    values.map((value) => -value),
    0.5,
  );
  return (quantile(values, 0.5) + fromAbove) / 2;
}
