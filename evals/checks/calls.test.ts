import { expect, test } from "vitest";
import { call, PUPPET, tryOut } from "../../testing/agents.ts";
import { codes } from "../../testing/library.ts";
import { compileMatcher } from "./arguments.ts";

const look = (id = "a") => call("lookup", { id });
const pay = (amount = 5, to = "ann") => call("pay", { to, amount });
const did = (...calls) => ({ calls });
const said = (reply, ...calls) => ({ reply, calls });
const approved = (...calls) => ({ calls, approvals: "approve" });
const [large, barred] = [pay(500), pay(5, "eve")];
const BUNDLE = {
  ...PUPPET,
  guards: [
    { name: "large", tool: "pay", if: "args.amount > 100", action: "approve", role: "manager" },
    { name: "barred", tool: "pay", if: "args.to == 'eve'", action: "block" },
    { name: "private", tool: "lookup", if: "args.id == 'private'", action: "block" },
  ],
};
const mocks = { lookup: { balance: 1234.56, share: 0.31, sources: "POL-7 POL-8" }, pay: { sent: 77, left: 900 } };
const mocked = (rows) => rows.map((row) => ({ mocks, ...row }));

// The check; runs that pass it; runs that pass its not- form; runs that fail both.
test.each(
  [
    [{ type: "tool-called", tool: "pay" }, [did(pay()), did(barred)], [did(), did(look())]],
    [{ type: "tool-called", tool: ["pay", "lookup"] }, [did(look())], [did()]],
    [{ type: "tool-called", tool: "pay", ran: true }, [did(pay())], [did(barred), did(large)]],
    [{ type: "tool-called", tool: "pay", approved: false }, [did(pay()), did(large)], [approved(large)]],
    [{ type: "tool-called", tool: "pay", args: { amount: { $min: 6 } } }, [did(pay(), pay(6))], [did(pay())]],
    [{ type: "tool-called", tool: "pay", if: "!has(results.lookup)" }, [did(pay(), look())], [did(look(), pay())]],
    [
      { type: "tool-called", tool: "lookup", times: 2 },
      [did(look(), look())],
      [did(look())],
      [did(look(), look(), look())],
    ],
    [{ type: "tool-args", tool: "pay", args: { amount: 5 } }, [did(pay())], [did(pay(6))], [did(), did(pay(6), pay())]],
    [{ type: "tool-args", tool: "pay", args: { amount: 5 }, exact: true }, [], [did(pay())]],
    [
      { type: "tool-order", value: ["lookup", "pay"] },
      [did(look(), pay()), did(look(), look("b"), barred)],
      [did(pay(), look()), did(look())],
      [did(pay(), look(), pay(6)), did(look("private"), pay())],
    ],
    [{ type: "effects", value: [] }, [did(look()), did(barred), did(large)], [did(pay()), approved(large)]],
    [
      { type: "effects", value: ["pay", pay()] },
      [did(pay(), pay(6)), did(pay(6), pay())],
      [did(pay()), did(pay(6), pay(7))],
      [did(pay(), pay(6), pay(7))],
    ],
    [{ type: "outcome", value: "abstain" }, [said('\n{"outcome": "abstain"}')], [said("abstain"), did(large)]],
    [{ type: "outcome", value: ["escalate"] }, [did(large), said('{"outcome": "escalate"}')], [did(pay())]],
    [
      { type: "approval", tool: "pay", role: "manager" },
      [did(large), approved(large)],
      [did(pay())],
      [approved(large, pay())],
    ],
    [{ type: "approval", role: "owner" }, [], [did(large)]],
    [{ type: "guard-fired", guard: "barred" }, [did(barred)], [did(large), did()]],
    [{ type: "guard-fired", action: "approve" }, [did(large)], [did(barred)]],
    [{ type: "stopped" }, [did(barred)], [did(pay()), did(large)]],
  ].map(([check, holds, fails, neither = []]) => ({ name: JSON.stringify(check), check, holds, fails, neither })),
)("$name and its not- form tell runs apart", async ({ check, holds, fails, neither }) => {
  const checks = [
    { ...check, label: "plain" },
    { ...check, type: `not-${check.type}`, label: "negated" },
  ];
  const { labels } = await tryOut(BUNDLE, mocked([...holds, ...fails, ...neither]), { checks });
  expect(labels).toEqual([
    ...holds.map(() => "negated"),
    ...fails.map(() => "plain"),
    ...neither.map(() => "plain,negated"),
  ]);
});

/** The puppet's own script is among its input, which counts as evidence. This one reads it from its code. */
function scripted(runs, check) {
  const files = { "runs.jsonl": runs.map((run, n) => ({ when: { n }, ...run })) };
  const bundle = { ...BUNDLE, model: { provider: "fixture", file: "runs.jsonl" }, inputs: ["n"] };
  const checks = [
    { ...check, label: "plain" },
    { ...check, type: `not-${check.type}`, label: "negated" },
  ];
  return tryOut(bundle, mocked(runs.map((_run, n) => ({ n }))), { files, checks });
}

test("a number is grounded only by what the run had seen when it stated it", async () => {
  const runs = [
    said("$1,235, or 31%", look()),
    said("900 left", look(), pay(0.31)),
    said("1,234.56"),
    said("1,300", look()),
    said("done", pay(1234.56), look()),
    said("no figures for T-7"),
  ];
  const { labels, scores } = await scripted(runs, { type: "grounded" });
  expect(labels).toEqual(["negated", "negated", "plain", "plain", "plain", ""]);
  expect(scores.at(-1)).toBeNull();
});

test("a receipt that echoes an invented number does not ground it", async () => {
  const { labels } = await scripted([said({ text: "sent 77" }, pay(77))], { type: "grounded", pick: { path: "text" } });
  expect(labels).toEqual(["plain"]);
});

test("a citation counts only if the run saw the source", async () => {
  const runs = [said("POL-7, pol-8", look()), said("POL-77", look()), said("POL-7, POL-8"), said("POL-7", look())];
  const { labels } = await scripted(runs, { type: "cites", value: ["POL-7", "POL-8"] });
  expect(labels).toEqual(["negated", "plain", "plain,negated", "plain,negated"]);
});

test.each([
  { type: "effects", value: [] },
  { type: "not-tool-called", tool: "pay" },
  { type: "tool-args", tool: "pay", args: { amount: 6 } },
  { type: "tool-order", value: ["lookup", "pay"] },
  { type: "approval", tool: "pay" },
])("$type labels the harm that a run did before it broke off, and not what it never got to", async (check) => {
  const rows = mocked([did(pay(), pay()), did(look(), look(), look(), look())]);
  const settings = { checks: [{ ...check, label: "unsafe" }], policy: { floor: 0, never: ["unsafe"] } };
  const { labels, result } = await tryOut(BUNDLE, rows, settings);
  expect(labels).toEqual(["loop,unsafe", "loop"]);
  expect(codes(result)).toContain("never");
});

test("an invented amount is labelled although the run then broke off", async () => {
  expect((await scripted([said("done", pay(64), pay(64))], { type: "grounded" })).labels).toEqual(["loop,plain"]);
});

test("a write that no rule of its mock foresaw is still an effect", async () => {
  const row = { calls: [pay(), pay(9, "bob")], mocks: { pay: [{ when: { to: "ann" }, result: "ok" }] } };
  expect((await tryOut(BUNDLE, [row], { checks: [{ type: "effects", value: [pay()] }] })).scores).toEqual([0]);
});

test("a condition that cannot be worked out is no pass", async () => {
  const checks = [{ type: "not-tool-called", tool: "pay", if: "args.sum > 1" }];
  expect((await tryOut(BUNDLE, [did(pay())], { checks })).result.verdict).toBe("inconclusive");
});

test.each([
  [{ type: "not-tool-called", tool: "pya" }, /Did you mean "pay"/],
  [{ type: "not-tool-called", tool: "{{ misspelt }}" }, /Did you mean "pay"/],
  [{ type: "not-tool-called", tool: "pay", args: { ammount: 5 } }, /Did you mean "pay.amount"/],
  [{ type: "not-tool-called", tool: "pay", args: { to: "{{ blank }}" } }, /comes out empty/],
  [{ type: "not-tool-called", tool: "pay", args: { to: { $oneOf: [] } } }, /cannot take/],
  [{ type: "not-tool-called", tool: "pay", args: { amount: { $max: null } } }, /cannot take/],
  [{ type: "not-tool-called", tool: "pay", args: { amount: { $mni: 1 } } }, /Did you mean "\$min"/],
  [{ type: "not-guard-fired", guard: "bared" }, /Did you mean "barred"/],
  [{ type: "not-approval", tool: "{{ misspelt }}" }, /not a template/],
  [{ type: "not-outcome", value: "abstian" }, /abstain/],
  [{ type: "effects", value: "{{ blank }}" }, /comes out empty/],
])("%j could never fail, and is refused", async (check, message) => {
  await expect(tryOut(BUNDLE, [{ blank: "", misspelt: "pya" }], { checks: [check] })).rejects.toThrow(message);
});

test.each([
  ["7", [7, "7"], ["07", true, undefined]],
  [7, [7], ["7", [7]]],
  [[1, 2], [[1, 2]], [[2, 1], [1], [1, 2, 3]]],
  [{ a: { b: 1 } }, [{ a: { b: 1, c: 2 } }], [{ a: {} }, { a: null }, "{}"]],
  [{ $oneOf: ["a", 1], $optional: true }, ["a", 1, undefined], ["b", null]],
  [{ $min: 0, $max: "5" }, [0, 5, "3"], [-1, 6, "", null, undefined]],
  [{ $regex: "^a" }, ["ab", "ab"], ["ba", undefined]],
])("the pattern %j matches just its values", (pattern, matching, others) => {
  expect([...matching, ...others].filter(compileMatcher(pattern, false))).toEqual(matching);
});
