import { expect, test } from "vitest";
import { blockBet, canaryWealth, passBet, rateBet } from "./betting.ts";

function fed(bet, outcomes) {
  for (const outcome of outcomes) bet.feed(outcome);
  return bet;
}
const ties = (count) => fed(passBet(0.05), Array(count).fill(0));

test("ties earn a pass at the pinned pace", () => {
  expect(ties(100).wealth).toBeCloseTo(15.139291, 6);
  expect([ties(149).wealth >= 100, ties(150).wealth >= 100]).toEqual([false, true]);
});

test("the canary's wealth has its pinned values", () => {
  expect(canaryWealth(0.05, 3, 0)).toBeCloseTo(86.136983, 6);
  expect(canaryWealth(0.05, 6, 20)).toBeCloseTo(57.079136, 6);
});

test.each([
  ["pass", () => passBet(0.05), -1, 0, 0.05],
  ["block", () => blockBet(0.025), -1, 0, 0.025],
  ["rate", () => rateBet(0.3), 1, 0, 0.3],
])("the %s bet is fair when its claim only just holds", (_name, bet, rare, usual, chance) => {
  expect(chance * fed(bet(), [rare]).wealth + (1 - chance) * fed(bet(), [usual]).wealth).toBeCloseTo(1, 12);
});

test("the estimate of what is still needed is near the truth, and null for a losing bet", () => {
  expect(ties(100).outcomesToReach(100)).toBeGreaterThanOrEqual(50);
  expect(ties(100).outcomesToReach(100)).toBeLessThan(55);
  expect(fed(passBet(0.05), Array(10).fill(-1)).outcomesToReach(20)).toBeNull();
});

test("overwhelming evidence is still a finite number", () => {
  expect(canaryWealth(0.05, 100_000, 0)).toBeLessThan(Number.POSITIVE_INFINITY);
});
