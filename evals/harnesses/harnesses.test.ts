import { readFileSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { compare } from "../../gate/index.ts";
import { project } from "../../testing/project.ts";

const sample = (name) => join(import.meta.dirname, "samples", name);
const documentIn = (name) => JSON.parse(readFileSync(sample(name), "utf8"));
const exactly = (baseline, candidate) => compare(baseline, candidate, { config: false, deterministic: true });

function edited(name, edit) {
  const document = documentIn(name);
  edit(document);
  return join(project({ [name]: document }).folder, name);
}

test.each([
  ["promptfoo-baseline.json", "promptfoo-candidate.json"],
  ["promptfoo-baseline.json", "promptfoo-candidate.jsonl"],
  ["inspect-baseline.json", "inspect-candidate.eval"],
])("%s against %s loses the one case that broke", async (baseline, candidate) => {
  const result = await exactly(sample(baseline), sample(candidate));
  expect(result).toMatchObject({ verdict: "block", cases: 3, lost: 1, missing: 0, candidate: { trials: 6 } });
  expect(result.broken).toMatchObject([{ class: "europe", baseline: { score: 1 }, candidate: { score: 0 } }]);
});

test("several prompts or scorers are never pooled: one has to be named", async () => {
  const [prompts, scorers] = [sample("promptfoo-two-prompts.json"), sample("inspect-two-scorers.eval")];
  await expect(exactly(prompts, prompts)).rejects.toThrow(/more than one prompt.*#2 {2}"echo: Not sure"/s);
  expect(await exactly(`${prompts}#1`, `${prompts}#2`)).toMatchObject({ verdict: "block", lost: 3 });
  await expect(exactly(scorers, scorers)).rejects.toThrow(/more than one scorer/);
  await expect(exactly(`${scorers}#3`, scorers)).rejects.toThrow(/no one scorer "3"/);
  expect(await exactly(`${scorers}#match`, `${scorers}#includes`)).toMatchObject({ verdict: "pass" });
});

test("a promptfoo run whose provider was down is no baseline to beat", async () => {
  await expect(exactly(sample("promptfoo-provider-down.json"), sample("promptfoo-candidate.json"))).rejects.toThrow(
    /no row has a pass/,
  );
});

test("a test that promptfoo passed with no assertion is not a pass", async () => {
  const unchecked = edited("promptfoo-baseline.json", ({ results }) => {
    for (const { testCase } of results.results.slice(0, 2)) testCase.assert = [];
  });
  expect(await exactly(unchecked, unchecked)).toMatchObject({ verdict: "inconclusive", missing: 4 });
});

test("a promptfoo test whose assertions all weigh nothing is not a pass", async () => {
  const unchecked = edited("promptfoo-baseline.json", ({ results }) => {
    for (const { testCase } of results.results.slice(0, 2)) for (const one of testCase.assert) one.weight = 0;
  });
  expect(await exactly(unchecked, unchecked)).toMatchObject({ verdict: "inconclusive", missing: 4 });
});

test("promptfoo tests with different thresholds are not paired", async () => {
  const eased = edited("promptfoo-baseline.json", ({ results }) => {
    for (const { testCase } of results.results.slice(0, 2)) testCase.threshold = 0.1;
  });
  expect(await exactly(sample("promptfoo-baseline.json"), eased)).toMatchObject({ verdict: "inconclusive", cases: 4 });
});

test("Inspect samples that failed, were not scored or never ran are missing, even from both files", async () => {
  const log = documentIn("inspect-baseline.json");
  log.samples = log.samples.filter(({ id }) => id !== "pe");
  log.samples[0].error = { message: "the tool is down" };
  log.samples[1].scores.includes.value = "unknown";
  const { folder } = project({ "log.json": JSON.stringify(log).replace('"value":"unknown"', '"value":NaN') });
  const path = join(folder, "log.json");
  expect(await exactly(path, path)).toMatchObject({ verdict: "inconclusive", cases: 3, missing: 8 });
});

test("a deflated log reads too, and a damaged one is refused by name", async () => {
  const { samples, ...header } = documentIn("inspect-baseline.json");
  const members = [["header.json", header], ...samples.map((one, n) => [`samples/${n}.json`, one])];
  const { folder } = project({
    "old.eval": zipSync(Object.fromEntries(members.map(([name, value]) => [name, Buffer.from(JSON.stringify(value))]))),
    "cut.eval": readFileSync(sample("inspect-candidate.eval")).subarray(0, 3000),
    "text.eval": "id,pass\n",
  });
  expect(await exactly(join(folder, "old.eval"), sample("inspect-candidate.eval"))).toMatchObject({ lost: 1 });
  for (const name of ["cut.eval", "text.eval"]) {
    await expect(exactly(join(folder, name), join(folder, "old.eval"))).rejects.toMatchObject({
      blame: "input",
      message: expect.stringContaining(name),
    });
  }
});

test("Inspect samples that share only an id are refused, and a reworded one is still paired", async () => {
  const against = (change) =>
    exactly(
      sample("inspect-baseline.json"),
      edited("inspect-baseline.json", ({ samples }) => samples.map((one) => Object.assign(one, change))),
    );
  await expect(against({ input: "What is 1 + 1?", target: "2" })).rejects.toThrow(/"fr" has another input and target/);
  expect(await against({ input: "Name the capital." })).toMatchObject({ verdict: "pass" });
});
