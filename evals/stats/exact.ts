import betaQuantile from "@stdlib/stats-base-dists-beta-quantile";

/** The Clopper-Pearson 95% interval, which never covers less than it says, however few the trials. */
export function clopperPearson(hits: number, trials: number): { low: number; high: number } {
  return {
    low: hits === 0 ? 0 : betaQuantile(0.025, hits, trials - hits + 1),
    high: hits === trials ? 1 : betaQuantile(0.975, hits + 1, trials - hits),
  };
}
