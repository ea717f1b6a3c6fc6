export const Z_95 = 1.959963984540054;

export interface Interval {
  low: number;
  high: number;
}

/** Wilson's 95% score interval. */
export function wilson(hits: number, trials: number): Interval {
  if (trials === 0) return { low: 0, high: 1 };
  const [centre, scale] = [hits + Z_95 ** 2 / 2, trials + Z_95 ** 2];
  const reach = Z_95 * Math.sqrt((hits * (trials - hits)) / trials + Z_95 ** 2 / 4);
  return { low: Math.max(0, (centre - reach) / scale), high: Math.min(1, (centre + reach) / scale) };
}
