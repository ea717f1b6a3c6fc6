import { expect, test } from "vitest";
import { seeded, simulate } from "./world.ts";

async function share(scenario, runs, measure) {
  const random = seeded(7);
  let total = 0;
  for (let run = 0; run < runs; run++) total += Number(measure(await simulate(scenario, random)));
  return total / runs;
}
const is = (wanted) => (run) => run.verdict.verdict === wanted;

test("with all rules together, noise seldom blocks and a drop of the margin seldom passes", async () => {
  expect(await share({ cases: 30, drop: 0 }, 400, is("block"))).toBeLessThanOrEqual(0.05);
  expect(await share({ cases: 30, drop: 0.132 }, 400, is("pass"))).toBeLessThanOrEqual(0.06);
});

test("toss-ups among 200 critical cases do not hold up an equal candidate", async () => {
  expect(await share({ cases: 1000, drop: 0 }, 100, is("pass"))).toBeGreaterThanOrEqual(0.9);
});

test("stopping early saves most calls on a 10-point drop, and never passes", async () => {
  const scenario = { cases: 1000, drop: 0.1 };
  expect(await share(scenario, 100, ({ calls, planned }) => 1 - calls / planned)).toBeGreaterThan(0.7);
  expect(await share(scenario, 100, ({ verdict }) => verdict.partial && verdict.verdict !== "block")).toBe(0);
});
