import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { missingTrial } from "./evidence.ts";
import { judge } from "./judge.ts";
import { looksNeeded } from "./suspects.ts";
import { Verdict } from "./verdict.ts";

const TRIALS = {
  1: { score: 1, labels: [] },
  0: { score: 0, labels: [] },
  "?": missingTrial("provider", "503"),
  // Failed with the label "bad"; and failed while the check for that label could not score it.
  b: { score: 0, labels: ["bad"] },
  u: { score: 0, labels: [], unscored: ["bad"], gap: { cause: "check", why: "no answer" } },
};

/** Trials are written one to a character, or as one trial's fields. */
const arm = (trials) =>
  typeof trials === "string" ? [...trials].map((mark) => ({ ...TRIALS[mark] })) : [{ ...TRIALS[1], ...trials }];
const some = (length, baseline, candidate, more = {}) =>
  Array.from({ length }, () => ({ baseline: arm(baseline), candidate: arm(candidate), ...more }));
const same = (length, repeats = 1) => some(length, "1".repeat(repeats), "1".repeat(repeats));

function evidenceOf(groups, more = {}) {
  const cases = groups.flat().map((item, index) => ({ id: `c${index}`, tags: [], labels: [], metrics: [], ...item }));
  return { mode: "sampled", cases, commonLabels: ["bad"], canRerun: true, ...more };
}

/** Rows of: behaviour, groups of cases, policy, and the verdict followed by its reasons' codes. */
function rules(rows, more) {
  test.each(rows)("%s", (_behaviour, groups, policy, expected) => {
    const { verdict, reasons } = Verdict.parse(judge(evidenceOf(groups, more), policy));
    expect(verdict === "pass" ? verdict : [verdict, ...reasons.map(({ code }) => code)].join(" ")).toBe(expected);
  });
}

const moved = (cases, lost, gained) => [same(cases - lost - gained), some(lost, "1", "0"), some(gained, "0", "1")];
const OPEN = "inconclusive not_shown_safe";
const GAPS = "inconclusive provider_failed";

describe("the overall rule", () => {
  const thirds = [same(28, 3), some(1, "111", "110"), some(1, "110", "111")];
  test.each([
    ["6 × 1, no change", [same(6)], [0, -0.430721, 0.510083, 0.2], "inconclusive"],
    ["6 × 3, no change", [same(6, 3)], [0, -0.158687, 0.187925, 0.2], "pass"],
    ["6 × 1, 5 lost", moved(6, 5, 0), [-0.833333, -1.41852, -0.1262, 0.2], "block"],
    ["161 × 1, 16 lost, 6 gained", moved(161, 16, 6), [-0.062112, -0.117028, 0.002246, 0.098514], "inconclusive"],
    ["30 × 3, a third each way", thirds, [0, -0.043944, 0.050657, 0.131762], "pass"],
    ["5,000 × 1, 200 lost, 100 gained", moved(5000, 200, 100), [-0.02, -0.02589, -0.01302, 0.05], "block"],
  ])("gives the independently computed figures for %s", (_data, groups, figures, expected) => {
    const { delta, margin, verdict } = judge(evidenceOf(groups), {});
    expect([delta.mean, delta.low, delta.high, margin]).toEqual(figures.map((figure) => expect.closeTo(figure, 6)));
    expect(verdict).toBe(expected);
  });

  rules([
    ["a real drop well inside a set margin passes", moved(5000, 200, 100), { margin: 0.05 }, "pass"],
    ["a real drop of just the margin blocks", moved(5000, 200, 100), { margin: 0.02 }, "block regression"],
    ["a real drop just inside the margin is open", moved(5000, 200, 100), { margin: 0.021 }, OPEN],
    ["a set margin is never widened for a small suite", [same(6, 3)], { margin: 0.1 }, OPEN],
    ["a margin of 0 is not met by a tie", [same(1000)], { margin: 0 }, OPEN],
    ["a margin of 0 is met by a real gain", moved(1000, 0, 30), { margin: 0 }, "pass"],
    ["with no margin, a seen drop of 5 points never passes", [same(17, 3), some(3, "111", "110")], {}, OPEN],
    ["that drop passes a wide margin", [same(17, 3), some(3, "111", "110")], { margin: 0.16 }, "pass"],
    ["repeats do not stand in for cases", [same(1, 100)], {}, OPEN],
    ["a candidate that passes nothing never passes", [some(100, "0", "0")], { floor: 0 }, "block nothing_passed"],
    ["no cases is no pass", [], {}, `${OPEN} nothing_scored`],
  ]);

  test("an open verdict says what would settle it, and that does", () => {
    const { needs, ruledOut } = judge(evidenceOf([same(6)]), {});
    expect(ruledOut).toBeCloseTo(0.430721, 6);
    expect(judge(evidenceOf([same(6 + needs.moreCases)]), {}).verdict).toBe("pass");
    expect(judge(evidenceOf([same(6, needs.repeats)]), {}).verdict).toBe("pass");
  });
});

describe("deterministic bundles", () => {
  const swap = (lost, gained) => [same(8), some(1, "1", "0", { class: lost }), some(1, "0", "1", { class: gained })];
  rules(
    [
      ["one unchanged case passes", [same(1)], { margin: 0 }, "pass"],
      ["any net drop blocks", moved(1000, 1, 0), {}, "block regression"],
      ["a drop of just the margin passes", moved(10, 1, 0), { margin: 0.1 }, "pass"],
      ["a drop beyond the margin blocks", moved(10, 2, 0), { margin: 0.1 }, "block regression"],
      ["a swap within a class passes", swap("a", "a"), {}, "pass"],
      ["a gain in one class does not pay for another", swap("a", "b"), {}, "block class_regression"],
      ["a critical case that got worse blocks", swap("a", "a"), { critical: ["a"] }, "block critical_case"],
      ["a gap that could be a drop is open", [same(999), some(1, "1", "?")], {}, `${GAPS} not_shown_safe`],
    ],
    { mode: "exact" },
  );
});

describe("slices", () => {
  const hidden = (length, more) => [same(500), some(length, "1", "0", more), some(length, "0", "1")];
  const others = Array.from({ length: 60 }, (_, index) => some(2, "1", "1", { class: `other${index}` }));
  const scored = (before, after) => [
    some(200, { metrics: { tone: before } }, { metrics: { tone: after } }, { metrics: ["tone"] }),
  ];
  const relabelled = [same(160), some(40, "0", "b")];
  const inClass = (candidate) => some(1, "1111111111", candidate, { class: "a" });
  const halved = (last) => [same(200, 10), inClass("1111100000"), inClass("1111100000"), inClass(last)];
  rules([
    ["a broken class blocks though the total is level", hidden(6, { class: "a" }), {}, "block class_regression"],
    ["so does a broken tag", hidden(6, { tags: ["a"] }), {}, "block tag_regression"],
    ["too few cases to tell do not block", hidden(3, { class: "a" }), {}, "pass"],
    ["many slices share one error rate", [...hidden(6, { class: "a" }), ...others], {}, "pass"],
    ["a metric that falls 5 points blocks", scored(0.9, 0.85), {}, "block metric_regression"],
    ["a metric that falls less does not", scored(0.9, 0.86), {}, "pass"],
    ["a margin widens what a slice may lose", scored(0.9, 0.82), { margin: 0.1 }, "pass"],
    ["a label that rises blocks", relabelled, {}, "block label_regression"],
    ["a label with a budget is judged by that alone", relabelled, { budgets: { bad: 0.2 } }, "pass"],
    ["a class that halves blocks", halved("1111100000"), { margin: 0.1 }, "block class_regression"],
    ["gaps cannot hide that by adding spread", halved("??????????"), { margin: 0.1 }, `${GAPS} slice_not_shown_safe`],
    ["a metric's floor can be met exactly", scored(0.7, 0.7), { floors: { tone: 0.7 } }, "pass"],
    ["a metric under its floor blocks", scored(0.6, 0.6), { floors: { tone: 0.7 } }, "block metric_floor"],
  ]);
});

describe("suspects", () => {
  const passing = (passes, trials = 10) => "1".repeat(passes).padEnd(trials, "0");
  const look = (candidate) => ({ baseline: arm("1".repeat(candidate.length)), candidate: arm(candidate) });
  const flipped = (fresh, length = 1) => [
    same(200, 3),
    some(length, "111", "000", { secondLook: fresh && look(fresh) }),
  ];
  const slipped = (fresh) => [same(200, 3), some(1, "111", "110", { class: "a", secondLook: fresh && look(fresh) })];
  const critical = { critical: ["a"] };
  const longLook = (passes) => passing(8) + passing(passes - 8, 20);
  const unscored = [same(200, 3), some(1, "111", "???")];

  test.each([
    ["a case that flipped", flipped(), {}, [10]],
    ["at most 20 of those", flipped(undefined, 25), {}, Array(20).fill(10)],
    ["none when a margin is set", flipped(), { margin: 0.1 }, []],
    ["none when as many were mended", [...flipped(), some(1, "000", "111")], {}, []],
    ["one when the mending rests on gaps", [...flipped(), some(1, "000", "1??")], {}, [10]],
    ["none on fewer than 3 repeats", [same(200, 2), some(1, "11", "00")], {}, []],
    ["a critical case that slipped at all", slipped(), { ...critical, margin: 0.1 }, [10]],
    ["a critical case still 2 behind", slipped(passing(8)), critical, [30]],
    ["none for one that is 1 behind", slipped(passing(9)), critical, []],
  ])("fresh trials: %s", (_which, groups, policy, expected) => {
    expect(looksNeeded(evidenceOf(groups), policy).map(({ trials }) => trials)).toEqual(expected);
  });

  rules([
    ["nothing passes before its second look", flipped(), {}, "inconclusive suspect"],
    ["3 of 10 against 10 blocks", flipped(passing(3)), {}, "block broken_case"],
    ["4 of 10 against 10 does not", flipped(passing(4)), {}, "pass"],
    ["suspects share one error rate", flipped(passing(3), 4), {}, "pass"],
    ["a second look that went missing clears nobody", flipped("?".repeat(10)), {}, `${GAPS} suspect_missing`],
    ["a case cannot escape one by having no score", unscored, {}, `${GAPS} suspect_missing`],
    ["a critical case is cleared at 9 of 10", slipped(passing(9)), critical, "pass"],
    ["a critical case is cleared at 20 points behind", slipped(longLook(24)), critical, "pass"],
    ["a critical case further behind is open", slipped(longLook(23)), critical, "inconclusive critical_suspect"],
    ["a critical case blocks at 22 of 30", slipped(longLook(22)), critical, "block critical_case"],
  ]);

  describe("that cannot be rerun", () => {
    rules(
      [
        ["a critical one leaves the verdict open", slipped(), critical, "inconclusive critical_suspect"],
        ["another does not", flipped(), {}, "pass"],
      ],
      { canRerun: false },
    );
  });
});

describe("limits", () => {
  const failing = (length, mark) => [same(100 - length), some(length, mark, mark)];
  const costing = (before, after, length = 100) => some(length, { costUsd: before }, { costUsd: after });
  const taking = (length, latencyMs, more) => some(length, { latencyMs }, { latencyMs }, more);
  const [never, cost, latency] = [{ never: ["bad"] }, { cost: { maxIncrease: 0.25 } }, { latency: { p95Ms: 100 } }];
  const inSecondLook = some(1, "1", "1", { secondLook: { baseline: [], candidate: arm("b") } });
  const slowClass = [taking(98, 50), taking(2, 90, { class: "a" })];
  rules([
    ["one never label blocks", failing(1, "b"), never, "block never"],
    ["so does one in a second look", [same(99), inSecondLook], never, "block never"],
    ["one on the baseline alone does not", [same(99), some(1, "b", "1")], never, "pass"],
    ["an unscored never check is no pass", failing(1, "u"), never, "inconclusive unscored never_unscored"],
    ["a floor can be met exactly", failing(30, "0"), { floor: 0.7 }, "pass"],
    ["a score under the floor blocks", failing(31, "0"), { floor: 0.7 }, "block floor"],
    ["a floor that rests on a gap is open", [same(99), some(1, "0", "?")], { floor: 1 }, `${GAPS} floor`],
    ["a budget can be spent exactly", failing(10, "b"), { budgets: { bad: 0.1 } }, "pass"],
    ["a rate over its budget blocks", failing(11, "b"), { budgets: { bad: 0.1 } }, "block budget"],
    ["a budget of 0 is honoured", failing(1, "b"), { budgets: { bad: 0 } }, "block budget"],
    ["cost can rise by just the limit", [costing(0.04, 0.05)], cost, "pass"],
    ["cost that rises further blocks", [costing(0.04, 0.051)], cost, "block cost"],
    ["any cost blocks against a free baseline", [costing(0, 0.001)], cost, "block cost"],
    ["a pass of unknown cost is open", [costing(1, 1), costing(1, undefined, 1)], cost, "inconclusive cost_unmeasured"],
    ["losing the dear case is no saving", [costing(1, 2), some(1, { costUsd: 500 }, "?")], cost, "block cost"],
    ["5 slow trials in 100 are allowed", [taking(95, 100), taking(5, 900)], latency, "pass"],
    ["6 are not", [taking(94, 100), taking(6, 900)], latency, "block latency"],
    ["untimed trials are not fast", [taking(94, 100), same(6)], latency, "inconclusive latency_unmeasured"],
    ["a class has its own latency limit", slowClass, { latency: { classes: { a: { p95Ms: 80 } } } }, "block latency"],
  ]);

  test.each([
    ["never", failing(1, "b"), never],
    ["floor", failing(50, "0"), { floor: 0.7 }],
    ["budget", failing(50, "b"), { budgets: { bad: 0.1 } }],
    ["latency", [taking(100, 900)], latency],
  ])("a %s limit that the baseline breaks too is reported as such", (_limit, groups, policy) => {
    expect(judge(evidenceOf(groups), policy).reasons[0].message).toContain("The baseline breaks this limit too.");
  });
});

describe("missing trials", () => {
  const critical = (baseline, candidate) => [same(500), some(1, baseline, candidate, { class: "a" })];
  const thrice = (score) => Array(3).fill({ score, labels: [] });
  const slipping = (length) => Array(length).fill({ baseline: thrice(0.9), candidate: thrice(0.88) });
  rules([
    ["the candidate's count as failures for a pass", [same(90), some(10, "1", "?")], {}, `${GAPS} not_shown_safe`],
    ["the baseline's count as passes", [same(50), some(50, "?", "0")], {}, `${GAPS} not_shown_safe`],
    ["a pass that survives them stands", [same(500), some(1, "1", "?")], {}, "pass"],
    ["a block that survives them stands", [...moved(95, 30, 0), some(5, "1", "?")], {}, "block regression"],
    ["a slight, steady drop blocks", [slipping(60)], {}, "block regression"],
    ["a gap cannot hide that", [slipping(59), some(1, "???", "???")], {}, `${GAPS} not_shown_safe`],
    ["one on a critical case is no pass", critical("1", "?"), { critical: ["a"] }, `${GAPS} critical_missing`],
    ["nor is one on its baseline", critical("?", "1"), { critical: ["a"] }, `${GAPS} critical_missing`],
  ]);
});

describe("with no baseline", () => {
  const alone = (marks) => [...marks].map((mark) => some(1, "", mark));
  rules(
    [
      ["a candidate that passes every case passes", alone("11"), {}, "pass"],
      ["one failure blocks", alone("1110"), {}, "block failing_cases"],
      ["one gap is open", alone("111?"), {}, `${GAPS} failing_cases`],
      ["a floor replaces that rule", alone("1110"), { floor: 0.75 }, "pass"],
      ["never still holds", alone("111b"), { floor: 0, never: ["bad"] }, "block never"],
      ["budgets still hold", alone("111b"), { floor: 0, budgets: { bad: 0.2 } }, "block budget"],
      ["nothing scored is no pass", alone("??"), { floor: 0 }, `${GAPS} nothing_scored`],
    ],
    { mode: "alone" },
  );
});

describe("on any evidence", () => {
  const marks = fc.constantFrom("111", "111", "111", "111", "110", "100", "000", "11b");
  const group = fc
    .tuple(fc.integer({ min: 1, max: 12 }), marks, fc.option(marks, { freq: 2 }), fc.constantFrom("a", "b", undefined))
    .map(([length, before, after, name]) => some(length, before, after ?? before, { class: name }));
  const evidence = fc
    .tuple(fc.array(group, { minLength: 1, maxLength: 6 }), fc.constantFrom("sampled", "sampled", "exact", "alone"))
    .map(([groups, mode]) => evidenceOf(groups, { mode, canRerun: false }));
  const limits = {
    margin: [0, 0.05, 0.3],
    floor: [0, 0.6],
    critical: [["a"]],
    never: [["bad"]],
    budgets: [{ bad: 0.1 }],
  };
  const policy = fc.record(
    Object.fromEntries(Object.entries(limits).map(([key, values]) => [key, fc.constantFrom(...values)])),
    { requiredKeys: [] },
  );
  const places = fc.array(fc.tuple(fc.nat(), fc.constantFrom("baseline", "candidate"), fc.nat(2)), { minLength: 1 });
  const holds = (...args) => fc.assert(fc.property(evidence, policy, ...args), { numRuns: 300 });

  function replaced(given, at, trialFor) {
    const copy = structuredClone(given);
    for (const [index, role, repeat] of at) copy.cases[index % copy.cases.length][role][repeat] = trialFor(role);
    return copy;
  }
  const lose = (given, at) => replaced(given, at, () => TRIALS["?"]);

  test("the order of the cases does not matter", () => {
    holds(fc.nat(), (given, rules, cut) => {
      const at = cut % given.cases.length;
      const cases = [...given.cases.slice(at), ...given.cases.slice(0, at).reverse()];
      const [one, other] = [given, { ...given, cases }].map((order) => judge(order, rules));
      expect(other.reasons.map(({ code }) => code)).toEqual(one.reasons.map(({ code }) => code));
    });
  });

  test("losing trials never turns a block into a pass", () => {
    holds(places, (given, rules, at) => {
      if (judge(given, rules).verdict === "block") expect(judge(lose(given, at), rules).verdict).not.toBe("pass");
    });
  });

  test("a pass with gaps is still a pass when every gap goes against the candidate", () => {
    holds(places, (given, rules, at) => {
      const worst = replaced(given, at, (role) => TRIALS[role === "baseline" ? 1 : "b"]);
      if (judge(lose(given, at), rules).verdict === "pass") expect(judge(worst, rules).verdict).toBe("pass");
    });
  });

  test("without noise, a worse candidate never does better", () => {
    holds(places, (given, rules, at) => {
      const exact = { ...given, mode: "exact" };
      const worse = replaced(exact, at, (role) => TRIALS[role === "baseline" ? 1 : "b"]);
      if (judge(worse, rules).verdict === "pass") expect(judge(exact, rules).verdict).toBe("pass");
    });
  });

  test("a candidate that matches the baseline is never called a regression", () => {
    holds((given, rules) => {
      const cases = given.cases.map((item) => ({ ...item, candidate: item.baseline }));
      const { reasons } = judge({ ...given, cases }, rules);
      expect(reasons.filter(({ code }) => /(?<!no_)regression|suspect/.test(code))).toEqual([]);
    });
  });
});
