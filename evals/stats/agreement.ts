import { sum } from "./paired.ts";
import { type Interval, Z_95 } from "./proportion.ts";

/** Counts of a check's calls against the labels. "Flagged" is the positive class. */
export interface Confusion {
  truePositives: number;
  falsePositives: number;
  falseNegatives: number;
  trueNegatives: number;
}

export interface Estimate extends Interval {
  value: number;
}

function kappaOf([both, checkOnly, labelOnly, neither]: readonly [number, number, number, number]): Estimate | null {
  const total = both + checkOnly + labelOnly + neither;
  const [flagged, labelled] = [(both + checkOnly) / total, (both + labelOnly) / total];
  const chance = flagged * labelled + (1 - flagged) * (1 - labelled);
  if (!(chance < 1)) return null;
  const value = ((both + neither) / total - chance) / (1 - chance);
  // The large-sample variance of Fleiss, Cohen and Everitt (1969).
  const spread = sum([
    both * (1 - (flagged + labelled) * (1 - value)) ** 2,
    neither * (1 - (2 - flagged - labelled) * (1 - value)) ** 2,
    checkOnly * ((1 - value) * (labelled + 1 - flagged)) ** 2,
    labelOnly * ((1 - value) * (flagged + 1 - labelled)) ** 2,
  ]);
  const variance = (spread / total - (value - chance * (1 - value)) ** 2) / (total * (1 - chance) ** 2);
  const half = Z_95 * Math.sqrt(Math.max(0, variance));
  return { value, low: value - half, high: value + half };
}

/**
 * Cohen's kappa with a 95% interval, or null when both sides gave one and the same answer throughout. The interval
 * also covers that of the table with a half added to each cell: an empty cell would otherwise give it no width.
 */
export function kappa(counts: Confusion): Estimate | null {
  const { truePositives: a, falsePositives: b, falseNegatives: c, trueNegatives: d } = counts;
  const [seen, padded] = [kappaOf([a, b, c, d]), kappaOf([a + 0.5, b + 0.5, c + 0.5, d + 0.5])];
  if (!seen || !padded) return null;
  const [low, high] = [Math.min(seen.low, padded.low), Math.max(seen.high, padded.high)];
  return { value: seen.value, low: Math.max(-1, low), high: Math.min(1, high) };
}
