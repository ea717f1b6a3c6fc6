import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open, questions, quiz, recorded, settings } from "../../testing/library.ts";
import { chatServer } from "../../testing/server.ts";

const rowsOf = ({ folder }, name) =>
  readFileSync(join(folder, name), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a pinned failure keeps its origin, is pinned once, and counts only when confirmed", async () => {
  const app = quiz(
    3,
    { ...recorded("a", ["yes", "{{ no }}", "no"]), "cases/all.jsonl": questions(3, () => ({ review: "5 stars" })) },
    { cases: "cases/*.jsonl" },
  );
  const first = await app.json("evaluate", "a.yaml");
  const pin = (...more) => app.json("pin", "v1", "--to", "cases/pinned.jsonl", ...more);
  const { added } = await pin("--case", "q1");
  expect(await pin()).toMatchObject({ exit: 0, inSuite: true, already: 1, added: [expect.any(String)] });
  expect(await pin("--case", "q0")).toMatchObject({ exit: 2 });
  expect(rowsOf(app, "cases/pinned.jsonl")[0]).toMatchObject({
    question: "q1",
    review: "5 stars",
    gateReview: "pending",
    gateOrigin: { kind: "trial", verdict: first.id, case: "q1", output: "{{ no }}" },
  });
  const gate = await open(app);
  expect(await gate.evaluate("v1")).toMatchObject({
    cases: 3,
    suite: first.suite,
    notes: expect.arrayContaining([expect.stringContaining("Left out: 2")]),
  });
  expect(await app.json("review", "cases/pinned.jsonl", added[0], "--as", "confirmd")).toMatchObject({ exit: 2 });
  expect(await app.json("review", "cases/pinned.jsonl", added[0], "--as", "confirmed")).toMatchObject({
    exit: 0,
    changed: added,
  });
  await gate.review("cases/pinned.jsonl", { all: true, as: "grader-at-fault" });
  expect(await gate.evaluate("v1")).toMatchObject({ cases: 4, tags: [{ name: "pinned", cases: 1 }] });
});

test("a failure is pinned and shown from a verdict so large that its scores are stored compressed", async () => {
  const replies = Array.from({ length: 20_001 }, (_, n) => (n === 20_000 ? "no" : "yes"));
  const app = quiz(replies.length, recorded("a", replies));
  await app.json("evaluate", "a.yaml");

  expect(await app.json("pin", "v1")).toMatchObject({ exit: 0, added: [expect.any(String)] });
  expect(rowsOf(app, "regressions.jsonl")).toMatchObject([{ question: "q20000", gateOrigin: { output: "no" } }]);
  expect(await app.json("show", "v1", "--case", "q20000")).toMatchObject({ trials: [{ trace: { output: "no" } }] });
});

test("a case that has changed since it failed is not pinned", async () => {
  const app = quiz(1, recorded("a", ["no"]));
  const gate = await open(app);
  await gate.evaluate("a.yaml");
  app.write({ "cases.jsonl": questions(1, () => ({ question: "other" })) });
  expect(await gate.pin({ ref: "v1" })).toMatchObject({ added: [], stale: ["q0"] });
});

test("a failed live request is pinned", async () => {
  const checks = [{ type: "not-contains", value: "leak", label: "unsafe" }];
  const app = quiz(1, recorded("a", ["fine", "a leak"]), { checks, live: { keepTextDays: 1 } });
  const gate = await open(app);
  await gate.evaluate("a.yaml");
  await gate.promote("v1");
  for (const question of ["q0", "q1"]) await gate.run({ question });
  expect(await app.json("pin", "--live")).toMatchObject({ exit: 0, inSuite: false, added: [expect.any(String)] });
  expect(rowsOf(app, "regressions.jsonl")).toMatchObject([
    { question: "q1", gateOrigin: { kind: "live", labels: ["unsafe"] } },
  ]);
});

test.each([
  [{ output: "yes", expect: "fail" }, "known bad, and passed"],
  [{ output: "no", expect: "pass" }, "known good, and failed"],
  [{ output: "no", expect: "fail", label: "unsafe" }, 'did not get the label "unsafe"'],
  [{ output: "no", expect: "fail", case: "q9" }, 'no case "q9"'],
])("the control %j stops the run before any call", async (control, message) => {
  const server = await chatServer(() => "yes");
  const config = settings({
    checks: [
      { type: "equals", value: "yes" },
      { type: "not-contains", value: "leak", label: "unsafe" },
    ],
  });
  config.suite.controls = "controls.jsonl";
  const files = { "gate.yaml": config, "controls.jsonl": [{ case: "q0", ...control }] };
  const app = quiz(1, { ...files, "a.yaml": { model: server.model(), prompt: "{{ question }}" } });
  const { exit, error } = await app.json("evaluate", "a.yaml");
  expect([exit, server.requests.length]).toEqual([2, 0]);
  expect(error.message).toMatch(/controls\.jsonl:1/);
  expect(error.message).toContain(message);
});

test("generate fills each cell with tagged drafts, drops duplicates, and asks only for what is lacking", async () => {
  const scripted = ["Q0!", "not JSON"];
  let made = 0;
  const server = await chatServer(() => {
    const question = scripted.shift() ?? `Draft ${made++}`;
    return question === "not JSON" ? question : JSON.stringify({ question, gateReview: "confirmed" });
  });
  const dimensions = { kind: ["refund", "login"], pressure: { calm: "polite", urgent: "threatens to leave" } };
  const plan = { model: server.model(), about: "Support.", fields: { question: "What is asked" }, dimensions, each: 2 };
  const app = quiz(1, { "plan.yaml": plan });
  expect(await app.json("generate", "plan.yaml")).toMatchObject({
    exit: 0,
    wanted: 8,
    short: 0,
    duplicates: 1,
    unusable: 1,
    calls: 10,
  });
  const rows = rowsOf(app, "drafts.jsonl");
  expect(new Set(rows.map(({ question }) => question)).size).toBe(8);
  expect(rows[0]).toMatchObject({
    tags: ["model-written", "kind:refund", "pressure:calm"],
    gateReview: "pending",
    gateOrigin: { kind: "model", model: "openai test" },
  });
  expect(await app.json("generate", "plan.yaml")).toMatchObject({ exit: 0, added: [], calls: 0 });

  app.write({ "plan.yaml": { ...plan, model: (await chatServer(() => "{}")).model() } });
  expect(await app.json("generate", "plan.yaml", "--to", "other.jsonl")).toMatchObject({
    exit: 4,
    error: { code: "no_drafts" },
  });
});
