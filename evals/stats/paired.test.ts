import { expect, test } from "vitest";
import { fisherOneSided } from "./fisher.ts";
import { halfWidth } from "./interval.ts";
import { defaultMargin, percentile, summarise } from "./paired.ts";

test.each([
  [10, 4, 0.005417957],
  [10, 5, 0.01625387],
  [10, 0, 1 / 184_756],
  [0, 10, 1],
  [0, 0, 1],
])("Fisher's one-sided p for %i of 10 against %i of 10 is %f", (ahead, behind, p) => {
  expect(fisherOneSided({ passes: ahead, trials: 10 }, { passes: behind, trials: 10 })).toBeCloseTo(p, 8);
});

test("the default margin narrows with the trials, between 20 points and 5", () => {
  expect([1, 39, 100, 625, 10_000].map(defaultMargin)).toEqual([0.2, 0.2, 0.125, 0.05, 0.05]);
});

test("one case bounds nothing, however often it is repeated", () => {
  expect(halfWidth(summarise([0], 100), 0.05)).toBe(Number.POSITIVE_INFINITY);
});

test("a percentile is the value of nearest rank, in numeric order", () => {
  const times = Array.from({ length: 20 }, (_, index) => 100 - 5 * index);
  expect([percentile(times, 0.5), percentile(times, 0.95), percentile([], 0.95)]).toEqual([50, 95, undefined]);
});
