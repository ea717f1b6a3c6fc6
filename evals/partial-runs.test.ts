import { describe, expect, test } from "vitest";
import * as z from "zod";
import { openWorkspace } from "../gate/workspace.ts";
import { readJsonObject } from "../registry/store/objects.ts";
import { asking, codes, open, questions, quiz, recorded } from "../testing/library.ts";
import { chatServer } from "../testing/server.ts";
import { Policy } from "./policy.ts";
import { CaseDetail, evidenceOf, judgeAgain, VerdictRecord } from "./record.ts";

const CHECKS = [
  { type: "equals", value: "{{ expected }}", metric: "right" },
  { type: "not-contains", value: "leak", label: "unsafe" },
];

/** `reply` is the candidate's, by the number of the question. The baseline is always right, and is active. */
async function setUp(count, reply, { policy, suite, more } = {}) {
  const server = await chatServer((question, { body }) =>
    body.model === "new" ? reply(Number(question.slice(1)), body.seed) : "yes",
  );
  const bundle = (name) => asking({ ...server.model(name), price: { input: 1000, output: 0 } });
  const app = quiz(count, {
    "gate.yaml": { agent: "quiz", suite: { cases: "cases.jsonl", checks: CHECKS, ...suite }, policy, stages: [] },
    "cases.jsonl": questions(count, more),
    "old.yaml": bundle("old"),
    "new.yaml": bundle("new"),
  });
  const gate = await open(app);
  await gate.adopt("old.yaml");
  return { app, gate, server };
}

async function expectReproducible({ folder, env }, { id }) {
  const { store } = await openWorkspace({ cwd: folder, env });
  const record = await readJsonObject(store, id, VerdictRecord);
  const details = await readJsonObject(store, record.details, z.array(CaseDetail));
  const policy = await readJsonObject(store, record.policy, Policy);
  await store.close();
  expect(record).toMatchObject(JSON.parse(JSON.stringify(judgeAgain(evidenceOf(record, details), policy))));
}

describe("stopping early", () => {
  const poor = (n) => (n % 3 === 0 ? "no" : "yes");

  test("stops at the same case whatever the file's order or the concurrency, and again at no cost", async () => {
    const [one, other] = [await setUp(300, poor), await setUp(300, poor)];
    other.app.write({ "cases.jsonl": questions(300).reverse() });
    const first = await one.gate.evaluate("new.yaml", { concurrency: 4 });
    expect(first).toMatchObject({ verdict: "block", partial: { cause: "early", of: 300 } });
    expect(first.calls).toBeLessThan(300);
    expect(await other.gate.evaluate("new.yaml", { concurrency: 1 })).toMatchObject({
      cases: first.cases,
      reasons: first.reasons,
      calls: 2 * first.cases,
    });
    expect(await one.gate.evaluate("new.yaml")).toMatchObject({ id: first.id, calls: 0 });
    await expectReproducible(one.app, first);

    const whole = await one.app.json("evaluate", "new.yaml", "--no-stop-early");
    expect(whole).toMatchObject({ exit: 1, cases: 300, partial: null, calls: 600 - first.calls });
    expect(await one.gate.evaluate("new.yaml")).toMatchObject({ cases: 300, calls: 0 });
  });

  test("never stops to pass, nor on an outage", async () => {
    const good = await setUp(250, () => "yes");
    expect(await good.gate.evaluate("new.yaml")).toMatchObject({ verdict: "pass", cases: 250, calls: 500 });
    const { gate } = await setUp(250, (n) => (n % 2 ? { status: 400, body: {} } : "yes"));
    expect(await gate.evaluate("new.yaml")).toMatchObject({ verdict: "inconclusive", cases: 250 });
  });

  test("does not clear a bundle of a never label for an override", async () => {
    const { gate } = await setUp(300, poor, { policy: { never: ["unsafe"] } });
    await gate.evaluate("new.yaml");
    expect(await gate.promote("v2", { override: true, reason: "urgent" })).toMatchObject({ code: "never" });
  });
});

test("a dry run calls nothing, and prices from stored trials once there are some", async () => {
  const { app, gate, server } = await setUp(20, () => "yes");
  const plan = await app.json("evaluate", "new.yaml", "--dry-run");
  expect(plan).toMatchObject({ exit: 0, plannedCalls: 120, calls: 0, arms: [{ basis: "prompt length" }, {}] });
  expect(plan.smallestDrop).toBeGreaterThan(0.15);
  expect(server.requests).toHaveLength(0);
  expect(await gate.evaluate("new.yaml")).toMatchObject({ calls: 120 });
  expect(await gate.dryRun("new.yaml", { repeats: 4 })).toMatchObject({
    plannedCalls: 40,
    costUsd: expect.closeTo(0.4),
  });
});

test("a cap ends a run as inconclusive, even one call short of a pass, and a rerun goes on", async () => {
  const { app, gate } = await setUp(30, () => "yes");
  expect(await app.json("evaluate", "new.yaml", "--max-cost", "0")).toMatchObject({ exit: 3, calls: 0 });
  expect(await gate.evaluate("new.yaml", { maxCost: 0.095, concurrency: 1 })).toMatchObject({ calls: 10 });
  const capped = await gate.evaluate("new.yaml", { maxCalls: 169 });
  expect([capped.verdict, capped.missing, codes(capped)]).toEqual(["inconclusive", 1, ["not_run", "capped"]]);
  expect(await gate.promote("v2")).toMatchObject({ outcome: "waiting" });
  await expectReproducible(app, capped);
  expect(await gate.evaluate("new.yaml", { maxCalls: 1 })).toMatchObject({ verdict: "pass", calls: 1 });
});

describe("a subset", () => {
  const options = {
    suite: { subsets: { smoke: { tags: "smoke" }, none: { tags: "x" } } },
    more: (n) => ({ tags: n < 8 ? "smoke" : "" }),
  };

  test("is no evidence, displaces none, and leaves the whole suite's repeats alone", async () => {
    const { app, gate } = await setUp(250, () => "yes", options);
    const smoke = await gate.evaluate("new.yaml", { subset: "smoke" });
    expect(smoke).toMatchObject({ cases: 8, calls: 16, partial: { subset: "smoke", of: 250 } });
    await expectReproducible(app, smoke);
    expect(await gate.promote("v2")).toMatchObject({ code: "no_evidence" });
    expect(await gate.evaluate("new.yaml")).toMatchObject({ verdict: "pass", calls: 484 });
    expect(await gate.evaluate("new.yaml", { subset: "smoke" })).toMatchObject({ verdict: "inconclusive" });
    expect(await gate.promote("v2")).toMatchObject({ outcome: "activated" });
    await expect(gate.evaluate("v1", { subset: "smok" })).rejects.toThrow('Did you mean "smoke"');
    await expect(gate.evaluate("v1", { subset: "none" })).rejects.toThrow("matches no case");
  });

  test("that passes neither promotes a bundle nor lifts its block", async () => {
    const { gate } = await setUp(30, (n) => (n < 8 ? "yes" : "no"), options);
    expect(await gate.evaluate("new.yaml", { subset: "smoke" })).toMatchObject({ verdict: "pass" });
    expect(await gate.promote("v2")).toMatchObject({ code: "no_evidence" });
    expect((await gate.status()).bundles[0].state).toBe("registered");
    await gate.evaluate("new.yaml");
    await gate.evaluate("new.yaml", { subset: "smoke" });
    expect(await gate.promote("v2")).toMatchObject({ code: "blocked" });
  });
});

test("stored scores give the same verdict again, with gaps, second looks, metrics and limits", async () => {
  const policy = {
    critical: ["CORE"],
    never: ["unsafe"],
    floors: { right: 0.5 },
    cost: { maxIncrease: 0 },
    latency: { p95Ms: 60_000 },
  };
  const reply = (n, seed) => (n === 0 ? "no" : n === 1 && seed % 2 ? { status: 400, body: {} } : "yes");
  const { app, gate } = await setUp(40, reply, {
    policy,
    more: (n) => ({ class: n % 10 ? "rest" : "core", tags: `t${n % 3}` }),
  });
  const result = await gate.evaluate("new.yaml");
  expect(codes(result)).toEqual(["critical_case"]);
  await expectReproducible(app, result);
  await expectReproducible(app, await gate.evaluate("new.yaml", { baseline: "new.yaml" }));
});

test("a guard that withholds a bad reply gets a catch, and not a false alarm", async () => {
  const files = recorded("a", ["a leak", "LEAK", "leek soup", "yes"]);
  files["a.yaml"].guards = [{ name: "words", output: true, if: 'text.contains("le")', action: "block" }];
  const checks = [{ type: "not-icontains", value: "leak", label: "unsafe" }];
  const app = quiz(4, {
    ...files,
    "gate.yaml": { agent: "quiz", suite: { cases: "cases.jsonl", checks, guards: { words: "unsafe" } } },
  });
  expect((await (await open(app)).evaluate("a.yaml")).guards).toMatchObject([
    { caught: 1, quiet: 1, missedIn: ["q1"], falseAlarmsIn: ["q2"], catchRate: { value: 0.5 } },
  ]);
});
