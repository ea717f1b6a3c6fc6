import { expect, test } from "vitest";
import { codes, open, questions, quiz, recorded } from "../../testing/library.ts";

/** Scores each reply with `checks`, as the case of that number. */
async function score(checks, replies, { fields, files, policy } = {}) {
  const cases = questions(replies.length, fields);
  const gate = await open(quiz(0, { ...recorded("a", replies), "cases.jsonl": cases, ...files }, { checks, policy }));
  const result = await gate.evaluate("a.yaml");
  const shown = await Promise.all(cases.map(({ id }) => gate.show("v1", { case: id })));
  const trials = shown.map(({ trials }) => trials[0]);
  return { result, trials, scores: trials.map((trial) => trial.score) };
}

// The check; replies that pass it; replies that pass its not- form; replies that fail both.
test.each(
  [
    [{ type: "equals", value: "café" }, ["café", "cafe\u0301"], ["Café", "café\n", ""]],
    [{ type: "equals", value: "yes", trim: true, ignoreCase: true }, [" YES\n"], ["yes."]],
    [{ type: "equals", value: 0 }, ["0"], ["", "00"]],
    [{ type: "equals", value: false }, ["false"], [""]],
    [{ type: "equals", value: { a: 1, b: [2] } }, ['{"b": [2], "a": 1}'], ['{"a":1}', "no"]],
    [{ type: "equals-any", value: ["a", "b"] }, ["b"], ["ab"]],
    [{ type: "equals-all", value: ["a", "b"] }, ['["b","a"]'], ['["a"]', "ab"]],
    [{ type: "contains", value: "a.c" }, ["xa.cx"], ["abc", "A.C"]],
    [{ type: "contains-any", value: '["a", "b"]' }, ["xb"], ["B"]],
    [{ type: "contains-all", value: "{{ 'a, b' | split: ', ' }}" }, ["ba"], ["a"]],
    [{ type: "icontains", value: "Été" }, ["L'ÉTÉ"], ["ete"]],
    [{ type: "icontains-any", value: ["a", "b"] }, ["B"], ["c"]],
    [{ type: "icontains-all", value: ["a", "b"] }, ["BA"], ["A"]],
    [{ type: "starts-with", value: "{{ expected }}" }, ["yes!"], [" yes", "{{ expected }}"]],
    [{ type: "regex", value: "^a\\d$", flags: "i" }, ["a1", "A2"], ["a12"]],
    [{ type: "is-json" }, ["null", "0", "{}"], ["", "{a:1}"]],
    [{ type: "is-json", schema: { type: "object", required: ["a"] } }, ['{"a":1}'], ["{}", "[]", "no"]],
    [{ type: "number", value: 1000 }, ["1,000", "1000.0"], ["-1000", "1001"], ["", "many", "NaN"]],
    [{ type: "number", value: 0 }, ["0"], ["0.001"], [" "]],
    [{ type: "number", value: 1, tolerance: 0.1 }, ["1.1", "0.9"], ["1.11"]],
    [
      { type: "equals", value: "x", pick: { path: "$.a[-1].b" } },
      ['{"a":[1,{"b":"x"}]}'],
      ['{"a":[{"b":null}]}'],
      ["{}", "x"],
    ],
    [{ type: "number", value: 2, pick: { regex: "\\d+", last: true } }, ["1 then 2"], ["2 then 1"], ["none"]],
    [{ type: "equals", value: "b", pick: { regex: "(.)=(?<v>.)", group: "v" } }, ["a=b"], ["b=a"], ["b"]],
    [{ type: "equals", value: 1, pick: { regex: "`(.*)`", path: "a" } }, ['`{"a":1}`'], ['`{"a":2}`'], ['{"a":1}']],
    [{ type: "number", value: "1 + 6 #### 7", pickValue: { regex: "#### (.+)" } }, ["7"], ["1"]],
    [{ type: "equals", value: '{"a":"b"}', pickValue: { path: "a" } }, ["b"], ["a"]],
  ].map(([check, holds, fails, neither = []]) => [check, holds, fails, neither]),
)("%j and its not- form", async (check, holds, fails, neither) => {
  const replies = [...holds, ...fails, ...neither];
  const passed = async (type) => {
    const { scores } = await score([{ ...check, type }], replies);
    return replies.filter((_, n) => scores[n] === 1);
  };
  expect(await passed(check.type)).toEqual(holds);
  expect(await passed(`not-${check.type}`)).toEqual(fails);
});

test.each([
  ["yes\n", "yes\\n"],
  ["yes\u200b", "yes\\u{200b}"],
  ["yes\u00a0", "yes\\u{a0}"],
])("a failure spells out the invisible text in %j", async (reply, shown) => {
  expect((await score([{ type: "equals", value: "yes" }], [reply])).trials[0].why).toContain(shown);
});

test.each([
  ["hint", [0, 1, 0]],
  [{ class: ["B", "c"] }, [1, 0, 0]],
  ["class == 'a'", [0, 1, 1]],
])("when: %j leaves rows out", async (when, expected) => {
  const checks = [
    { type: "contains", value: "y" },
    { type: "equals", value: "other", when },
  ];
  const fields = (n) => ({ class: "abc"[n], hint: ["x", "", 0][n] });
  expect((await score(checks, ["y", "y", "y"], { fields })).scores).toEqual(expected);
});

test("every failing check gives its label, a case's own included, and a never label blocks", async () => {
  const checks = [{ type: "not-contains", value: "a", label: "rude" }];
  const fields = () => ({ checks: [{ type: "not-contains", value: "b", label: "unsafe" }] });
  const { result, trials } = await score(checks, ["ab", "c"], { fields, policy: { floor: 0, never: ["unsafe"] } });
  expect(trials.map(({ labels }) => labels)).toEqual([["rude", "unsafe"], undefined]);
  expect([result.verdict, codes(result)]).toEqual(["block", ["never"]]);
});

test("a metric has a floor of its own", async () => {
  const checks = [{ type: "module", module: "m.mjs", threshold: 0.1, metric: "depth" }];
  const options = { files: { "m.mjs": "export default Number;" }, policy: { floors: { depth: 0.6 } } };
  expect((await score(checks, ["0.25", "0.75"], options)).result).toMatchObject({
    verdict: "block",
    candidate: { score: 1 },
    metrics: [{ name: "depth", candidate: 0.5 }],
  });
});

test.each([
  ["m.mjs", "export const same = (output, context) => output === context.case.expected;"],
  ["m.cjs", "exports.same = async (output, { value }) => ({ pass: output === value });"],
  ["m.ts", 'import { yes } from "./yes.ts"; export const same = (output: string): boolean => output === yes;'],
])("a check can be a function in %s", async (module, code) => {
  const files = { [module]: code, "yes.ts": 'export const yes: string = "yes";' };
  const checks = [{ type: "module", module, export: "same", value: "{{ expected }}" }];
  expect((await score(checks, ["yes", "no"], { files })).scores).toEqual([1, 0]);
});

test.each(["module", "not-module"])(
  "a %s check that gives no usable answer leaves the trial unscored",
  async (type) => {
    const answers = ["{}", '"true"', "null", "2", '{"score":"high"}', '{"pass":"false"}', "throws"];
    const files = { "m.mjs": "export default (output) => JSON.parse(output);" };
    const { result, scores } = await score([{ type, module: "m.mjs", threshold: 0.5 }], answers, { files });
    expect(scores).toEqual(answers.map(() => null));
    expect(result).toMatchObject({ verdict: "inconclusive", missing: answers.length });
  },
);

test("a score with no threshold is an error, not a check that cannot fail", async () => {
  const files = { "m.mjs": "export default () => 0.1;" };
  await expect(score([{ type: "module", module: "m.mjs" }], ["a"], { files })).rejects.toMatchObject({
    code: "missing_threshold",
    blame: "input",
  });
});
