import { expect, test } from "vitest";
import { isUnbeaten } from "./model-standing.ts";

const usual = { score: 0.8, trials: 100, missing: 0, unsafe: 1, p50Ms: 500, memoryBytes: 1e9, costUsd: 0 };

test.each([
  ["worse on one count", { score: 0.7 }, [true, false]],
  ["worse on one and better on another", { score: 0.7, p50Ms: 100 }, [true, true]],
  ["the same", {}, [true, true]],
  ["better, at an unknown cost", { score: 0.9, costUsd: null }, [true, true]],
  ["better, with trials missing", { score: 0.9, missing: 3 }, [true, false]],
  ["as often unsafe, over more trials", { unsafe: 3, trials: 300 }, [true, true]],
])("beside a model that is %s", (_what, change, expected) => {
  const all = [usual, { ...usual, ...change }];
  expect(all.map((one) => isUnbeaten(one, all))).toEqual(expected);
});
