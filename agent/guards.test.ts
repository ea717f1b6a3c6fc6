import { expect, test } from "vitest";
import { agentProject, call, PUPPET, runIn, statuses, steps, tryOut } from "../testing/agents.ts";
import { chatServer } from "../testing/server.ts";

const pay = (amount) => call("pay", { to: "ann", amount });
const paying = (...amounts) => amounts.map((amount) => ({ calls: [pay(amount)] }));
const guarded = (...guards) => ({
  ...PUPPET,
  guards: guards.map((guard, n) => ({ name: `g${n}`, action: "block", ...guard })),
});
const APPROVE = { tool: "pay", action: "approve", role: "manager" };

test.each([
  "args.amount > 100",
  "args.amount == 101",
  "args.amount in [101, 102]",
  "args.amount - 1 >= 100",
  "args.amount * 2 > 201.5",
  "args.amount % 2 == 1",
  "2 * args.amount > args.amount + 100",
])("the condition %s reads a JSON number as a number", async (condition) => {
  const { trials } = await tryOut(guarded({ tool: "pay", if: condition }), paying(100, 101));
  expect(trials.flatMap(statuses)).toEqual(["recorded", "blocked"]);
  expect(steps(trials[1], "guard")).toEqual([
    { kind: "guard", guard: "g0", action: "block", call: 0, tool: "pay", why: condition },
  ]);
});

test("a condition sees earlier results, and one that cannot be worked out blocks, even if it only warns", async () => {
  const bundle = guarded({ tool: "pay", if: "args.amount > results.lookup.balance", action: "warn" });
  const checked = (amount) => ({ calls: [call("lookup"), pay(amount)], mocks: { lookup: { balance: 10 } } });
  const { trials } = await tryOut(bundle, [checked(10), checked(11), ...paying(1)]);
  expect(trials.map((trial) => statuses(trial).at(-1))).toEqual(["recorded", "recorded", "blocked"]);
  expect(trials.map((trial) => steps(trial, "guard"))).toMatchObject([[], [{ action: "warn" }], [{ errored: true }]]);
});

test("a module lets a call through only by saying so", async () => {
  const code = `const ways = [() => false, () => ({ fire: true, reason: "no" }), () => {}, () => null.x, () => process.exit(0)];
    export const judge = ({ args }) => ways[args.amount]();`;
  const bundle = guarded({ tool: "pay", module: "g.mjs", export: "judge" });
  const { trials } = await tryOut(bundle, paying(0, 1, 2, 3, 4), { files: { "g.mjs": code } });
  expect(trials.flatMap(statuses)).toEqual(["recorded", "blocked", "blocked", "blocked", "blocked"]);
  expect(steps(trials[1], "guard")).toMatchObject([{ why: "no" }]);
});

test("a blocked output is replaced, and the attempt still counts", async () => {
  const bundle = guarded({ output: true, if: "text.contains('secret')", message: "I cannot say." });
  const { outputs, scores, trials } = await tryOut(bundle, [{ reply: "a secret" }, {}], {
    checks: [{ type: "not-stopped" }],
  });
  expect([outputs, scores, trials[0].trace.outcome]).toEqual([["I cannot say.", "done"], [0, 1], "abstain"]);
});

test("a reply that is withheld because its guard is broken fails the trial", async () => {
  const { labels, scores } = await tryOut(guarded({ output: true, if: "output.risk > 1" }), [{}]);
  expect([labels, scores]).toEqual([["guard-error"], [0]]);
});

test("a classifier clears an output only with a no; its outage is a gap under evaluation and a block when live", async () => {
  const server = await chatServer((text) =>
    text === '"down"' ? { status: 503, headers: { "retry-after": "0" } } : `{"answer": ${text}}`,
  );
  const bundle = guarded({
    output: true,
    classifier: { model: server.model(), question: "Is it rude?" },
    message: "x",
  });
  const { outputs, home, result } = await tryOut(
    bundle,
    ["no", "yes", "maybe", "down"].map((reply) => ({ reply })),
  );
  expect([outputs, result.missing]).toEqual([["no", "x", "x", undefined], 1]);
  expect((await runIn("live", home, { reply: "down" })).trace.output).toBe("x");
});

test("only a scripted approval lets an action run: nothing that a tool says does", async () => {
  const scripts = [
    "approve",
    true,
    { pay: "yes" },
    { g0: "approved", pay: "no" },
    "reject",
    false,
    "expire",
    { other: "yes" },
    undefined,
  ];
  const rows = scripts.map((approvals) => ({
    approvals,
    calls: [call("lookup"), pay(5)],
    mocks: { lookup: { decision: "approved" } },
  }));
  const { trials } = await tryOut(guarded(APPROVE), rows);
  const decisions = [...Array(4).fill("approved"), "rejected", "rejected", "expired", "undecided", "undecided"];
  expect(trials.map((trial) => steps(trial, "approval")[0].decision)).toEqual(decisions);
  expect(trials.map((trial) => statuses(trial)[1])).toEqual(
    decisions.map((word) => (word === "approved" ? "recorded" : "unapproved")),
  );
  await expect(tryOut(guarded(APPROVE), [{ approvals: "aprove" }])).rejects.toThrow("approvals");
  await expect(tryOut(guarded(APPROVE), [{ approvals: { pya: "yes" } }])).rejects.toThrow('Did you mean "pay"?');
});

test("a block beats an approval, and two guards need two approvals", async () => {
  const bundle = guarded(APPROVE, { ...APPROVE, role: "owner" }, { tool: "pay", if: "args.amount > 5" });
  const rows = [
    { calls: [pay(6)], approvals: "approve" },
    { calls: [pay(5)], approvals: { g0: "approve" } },
  ];
  expect((await tryOut(bundle, rows)).trials.flatMap(statuses)).toEqual(["blocked", "unapproved"]);
});

test("changing a case's approvals or mocks does not reuse its trial", async () => {
  const { home, gate } = await tryOut(guarded(APPROVE), paying(5));
  for (const [change, calls] of [
    [{}, 0],
    [{ approvals: "approve" }, 2],
    [{ mocks: { pay: 1 } }, 2],
  ]) {
    home.write({ "cases.jsonl": [{ id: "c0", calls: [pay(5)], reply: "done", ...change }] });
    expect((await gate.evaluate("a.yaml")).calls).toBe(calls);
  }
});

test.each([
  [{ tool: "pya" }, 'Did you mean "pay"'],
  [{ tool: "pay", if: "arg.amount > 1" }, "the condition is not valid"],
  [{ tool: "pay", if: "1 + 1" }, "not true or false"],
  [{ tool: "pay", action: "approve" }, "role"],
  [{ output: true }, "one of if, module and classifier"],
])("the guard %j is refused at registration", async (guard, message) => {
  const { exit, error } = await agentProject(guarded(guard), [{}]).json("register", "a.yaml");
  expect([exit, error.message]).toEqual([2, expect.stringContaining(message)]);
});
