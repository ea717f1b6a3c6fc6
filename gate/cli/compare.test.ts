import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../testing/project.ts";

const rows = (length, fields = () => ({})) =>
  Array.from({ length }, (_, index) => ({ id: `c${index}`, pass: true, ...fields(index) }));
const failing = (length, failures, more = {}) => rows(length, (index) => index < failures && { pass: false, ...more });
const repeated = (once, times) =>
  once.flatMap((row) => Array.from({ length: times }, (_, trial) => ({ ...row, trial })));

function files(baseline, candidate, policy) {
  const config = policy && { "gate.yaml": { agent: "a", suite: { cases: "none.jsonl" }, policy } };
  return project({ "a.jsonl": baseline, "b.jsonl": candidate, ...config });
}
const COMPARE = ["compare", "a.jsonl", "b.jsonl"];

test("it gives the verdict's figures, with no project and no store", async () => {
  const candidate = rows(161, (index) => ({ pass: index < 6 || index >= 22 }));
  const user = files(failing(161, 6), candidate);
  expect(await user.json(...COMPARE)).toMatchObject({
    exit: 3,
    verdict: "inconclusive",
    cases: 161,
    baseline: { score: 155 / 161 },
    candidate: { score: 145 / 161 },
    delta: { low: expect.closeTo(-0.117028, 6), high: expect.closeTo(0.002246, 6) },
    margin: expect.closeTo(0.098514, 6),
    lost: 16,
    gained: 6,
    missing: 0,
    calls: 0,
  });
  expect(existsSync(join(user.folder, ".gate"))).toBe(false);
});

test("a person is told the verdict, the change and the cases that broke", async () => {
  const { exit, stdout } = await files(rows(100), failing(100, 30)).run(...COMPARE);
  expect(exit).toBe(1);
  for (const part of [/block/i, /from 100\.0% to 70\.0%/, /c0/]) expect(stdout).toMatch(part);
});

test("the files may differ in format, order and the type of their ids", async () => {
  const baseline = rows(40, (index) => ({ id: index }));
  const user = project({
    "a.json": baseline,
    "b.csv": `id,score\n${baseline.map(({ id }) => `${39 - id},1\n`).join("")}`,
  });
  expect(await user.json("compare", "a.json", "b.csv")).toMatchObject({ exit: 0, cases: 40, missing: 0 });
});

const classed = (results) => results.map((row, index) => ({ ...row, class: index === 0 ? "incident" : "other" }));
test.each([
  [[], 0, "no_regression"],
  [["--margin", "0"], 3, "not_shown_safe"],
  [["--floor", "1"], 1, "floor"],
  [["--critical", "Incident"], 3, "critical_suspect"],
  [["--deterministic"], 1, "regression"],
])("one case lost in 200, with the flags %j, exits %i for %s", async (flags, exit, code) => {
  const result = await files(classed(rows(200)), classed(failing(200, 1))).json(...COMPARE, ...flags);
  expect([result.exit, result.reasons[0].code]).toEqual([exit, code]);
});

test("the project's policy applies, and a flag replaces its key", async () => {
  const user = files(failing(100, 20), failing(100, 20), { floor: 0.9 });
  expect(await user.json(...COMPARE)).toMatchObject({ exit: 1, notes: [expect.stringContaining("gate.yaml")] });
  expect(await user.json(...COMPARE, "--floor", "0")).toMatchObject({ exit: 0 });
});

const cherryPicked = repeated(rows(100), 3).filter(({ trial }, index) => trial === 0 || index >= 150);
const scored = (from) => rows(100, (index) => index >= from && { score: 0.9 });
test.each([
  ["cases that the candidate left out", rows(100), rows(80), 20],
  ["cases that the baseline left out", rows(80), rows(100, (index) => ({ pass: index < 80 })), 20],
  ["blank results", rows(100), failing(100, 20, { pass: null }), 20],
  ["repeats that the baseline has", repeated(rows(100), 3), cherryPicked, 100],
  ["repeats that the candidate's other cases have", rows(100), cherryPicked, 100],
  ["scores left blank beside a pass", scored(0), scored(50), 0],
])("%s are missing, never dropped", async (_gap, baseline, candidate, missing) => {
  expect(await files(baseline, candidate).json(...COMPARE)).toMatchObject({ exit: 3, cases: 100, missing });
});

test("files may have different numbers of repeats", async () => {
  expect(await files(repeated(rows(100), 4), rows(100)).json(...COMPARE)).toMatchObject({ exit: 0, missing: 0 });
});

test("a never label counts in any letter case, and may be absent from both files", async () => {
  const labelled = (label) => rows(100, (index) => ({ labels: index === 0 ? [label] : [] }));
  const policy = { never: ["unsafe"] };
  const result = await files(labelled("unsafe"), labelled("Unsafe"), policy).json(...COMPARE);
  expect(result).toMatchObject({ exit: 1, reasons: [{ code: "never" }] });
  expect(await files(labelled("rude"), labelled("rude"), policy).json(...COMPARE)).toMatchObject({ exit: 0 });
});

test.each([
  ["an empty file", [], undefined, "b.jsonl has no results"],
  ["no id in common", [{ id: "x", pass: true }], undefined, "no id in common"],
  ["a broken row", '{"id":"c0","pass":true}\n{"id"', undefined, "b.jsonl:2"],
  ["a grade set against a pass", rows(9, () => ({ pass: undefined, score: 0.99 })), undefined, "only a score"],
  ["a misspelt critical class", classed(rows(9)), { critical: ["incidnet"] }, 'Did you mean "incident"?'],
  ["a misspelt label", failing(9, 1, { labels: "unsafe" }), { never: ["unsaef"] }, 'Did you mean "unsafe"?'],
  ["a label limit with no labels", rows(9), { never: ["unsafe"] }, "no labels column"],
  ["a cost limit with no costs", rows(9), { cost: { maxIncrease: 0 } }, "no cost column"],
  ["a latency limit with no times", rows(9), { latency: { p95Ms: 1 } }, "no latencyMs column"],
])("%s is bad input", async (_fault, candidate, policy, message) => {
  const { exit, error } = await files(rows(9), candidate, policy).json(...COMPARE);
  expect([exit, error?.message]).toEqual([2, expect.stringContaining(message)]);
});
