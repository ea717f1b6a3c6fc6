export interface Passes {
  passes: number;
  trials: number;
}

/** Fisher's exact test, one-sided: the chance that `behind` passes this seldom if the two arms are alike. */
export function fisherOneSided(ahead: Passes, behind: Passes): number {
  const passes = ahead.passes + behind.passes;
  let ways = 0;
  for (let own = 0; own <= behind.passes; own++)
    ways += choose(behind.trials, own) * choose(ahead.trials, passes - own);
  return Math.min(1, ways / choose(ahead.trials + behind.trials, passes));
}

export function choose(from: number, take: number): number {
  if (take > from) return 0;
  let ways = 1;
  for (let step = 1; step <= take; step++) ways = (ways * (from - take + step)) / step;
  return ways;
}
