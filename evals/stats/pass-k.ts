import { choose, type Passes } from "./fisher.ts";
import { mean } from "./paired.ts";

/** pass^1 to pass^k: the chance that j trials of a case all pass, averaged over the cases. */
export function passPowers(cases: readonly Passes[], most: number): number[] {
  return Array.from(
    { length: most },
    (_, index) => mean(cases.map(({ passes, trials }) => choose(passes, index + 1) / choose(trials, index + 1))) ?? 0,
  );
}
