import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../../scripts/simulation/world.ts";
import { kappa } from "./agreement.ts";
import { passBet } from "./betting.ts";
import { clopperPearson } from "./exact.ts";
import { fisherOneSided } from "./fisher.ts";
import { passPowers } from "./pass-k.ts";
import { wilson } from "./proportion.ts";

const table = ([truePositives, falsePositives, falseNegatives, trueNegatives]) => ({
  truePositives,
  falsePositives,
  falseNegatives,
  trueNegatives,
});
const near = (low, high) => ({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });

test("intervals match those of the R package contingencytables", () => {
  expect(wilson(13, 16)).toEqual(near(0.5699, 0.9341));
  expect(clopperPearson(13, 16)).toEqual(near(0.5435, 0.9595));
  expect(clopperPearson(0, 10)).toEqual(near(0, 0.3085));
});

test("pass^k, Fisher's test and the bet for a pass match independently computed values", () => {
  const cases = [4, 3, 2, 0].map((passes) => ({ passes, trials: 4 }));
  expect(passPowers(cases, 4)).toEqual([0.5625, expect.closeTo(0.416667, 6), 0.3125, 0.25]);
  expect(fisherOneSided({ passes: 10, trials: 10 }, { passes: 4, trials: 10 })).toBeCloseTo(0.005417957, 8);
  const bet = passBet(0.05);
  const wealth = Array.from({ length: 150 }, () => bet.feed(0) ?? bet.wealth);
  expect(wealth[99]).toBeCloseTo(15.139291, 5);
  expect(wealth.findIndex((value) => value >= 100)).toBe(149);
});

test("kappa is 0.4 on the textbook table, undefined on one answer, and never certain on few rows", () => {
  expect(kappa(table([20, 5, 10, 15])).value).toBeCloseTo(0.4, 12);
  expect(kappa(table([9, 0, 0, 0]))).toBeNull();
  expect(kappa(table([3, 0, 0, 3])).low).toBeLessThan(0.5);
  expect(kappa(table([18, 12, 0, 0]))).toMatchObject({
    value: expect.closeTo(0, 12),
    high: expect.toSatisfy((high) => high > 0.1),
  });
});

test("kappa lies in its interval, and is the same with the two sides swapped", () => {
  const cell = fc.nat(200);
  fc.assert(
    fc.property(cell, cell, cell, cell, (a, b, c, d) => {
      const [found, swapped] = [kappa(table([a, b, c, d])), kappa(table([a, c, b, d]))];
      if (!found) return;
      expect(swapped).toEqual({ value: expect.closeTo(found.value, 9), ...near(found.low, found.high) });
      expect(found.low <= found.value + 1e-9 && found.value <= found.high + 1e-9).toBe(true);
    }),
  );
});

test.each([30, 200])("kappa's interval covers the truth about 19 times in 20, on %i rows", (rows) => {
  const random = seeded(rows);
  const truth = kappa(table([24, 7, 6, 63])).value;
  let covered = 0;
  for (let run = 0; run < 2000; run++) {
    const counts = [0, 0, 0, 0];
    for (let row = 0; row < rows; row++) {
      const draw = random();
      counts[[0.24, 0.31, 0.37, 1].findIndex((edge) => draw < edge)] += 1;
    }
    const found = kappa(table(counts));
    covered += Number(found !== null && found.low <= truth && truth <= found.high);
  }
  expect(covered / 2000).toBeGreaterThan(0.93);
});
