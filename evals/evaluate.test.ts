import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { databaseUrl, ENGINES } from "../testing/database.ts";
import { asking, codes, open, questions, quiz, recorded, settings } from "../testing/library.ts";
import { chatServer } from "../testing/server.ts";

const DAY_MS = 86_400_000;

/** old.yaml and new.yaml on one server. `reply` gets the model, the question, and how often that pair was asked. */
async function pair(count, reply = () => "yes", { config, files, bundle, engine = "sqlite", now } = {}) {
  const asked = new Map();
  const server = await chatServer((question, { body }) => {
    const key = `${body.model} ${question}`;
    asked.set(key, (asked.get(key) ?? 0) + 1);
    return reply(body.model, question, asked.get(key));
  });
  const bundles = ["old", "new"].map((name) => [`${name}.yaml`, asking(server.model(name), bundle)]);
  const env = { GATE_DATABASE_URL: await databaseUrl(engine) };
  const app = quiz(count, { ...Object.fromEntries(bundles), ...files }, config, env);
  const gate = await open(app, { now });
  const evaluate = (options) => gate.evaluate("new.yaml", { baseline: "old.yaml", ...options });
  return { app, gate, evaluate, asked, requests: server.requests };
}

describe.each(ENGINES)("on %s", (engine) => {
  test("three repeats are three calls a case; asking again makes none, and gives the same verdict", async () => {
    const reply = (_model, question) => (question === "q0" ? "a\0b\ud83d" : "yes");
    const { gate, evaluate, asked } = await pair(10, reply, { engine });
    const first = await evaluate();
    expect(first).toMatchObject({ verdict: "pass", calls: 60 });
    expect(await evaluate()).toEqual({ ...first, calls: 0 });
    expect([...asked.values()]).toEqual(Array(20).fill(3));
    expect((await gate.show(first.id, { case: "q0" })).trials[0].trace.output).toBe("a\0b\ud83d");
  });

  test("two evaluations at once both finish, and agree with what is stored", async () => {
    const reply = (_model, question, time) => sleep(10, question === "q0" || time % 2 ? "yes" : "no");
    const { app, evaluate } = await pair(40, reply, { engine, config: { policy: { repeats: 3, margin: 0.5 } } });
    const both = await Promise.all([1, 2].map(() => app.json("evaluate", "new.yaml", "--baseline", "old.yaml")));
    const { id, calls } = await evaluate();
    expect(both).toMatchObject(Array(2).fill({ exit: 0, id }));
    expect(calls).toBe(0);
  });
});

test("both arms get the same seeds, each trial its own, and neither sees the expected answer", async () => {
  const { evaluate, requests } = await pair(6);
  await evaluate();
  const seeds = (model) => new Set(requests.filter(({ body }) => body.model === model).map(({ body }) => body.seed));
  expect(seeds("old")).toEqual(seeds("new"));
  expect(seeds("old").size).toBe(18);
  expect(JSON.stringify(requests.map(({ body }) => body))).not.toContain("yes");
});

test("a changed check costs no calls; a new case or a changed bundle costs only its own", async () => {
  const { app, gate, evaluate } = await pair(6);
  await gate.adopt("old.yaml");
  await evaluate();
  app.write({ "cases.jsonl": questions(7).reverse() });
  expect((await evaluate()).calls).toBe(6);
  const { model } = (await gate.show("new.yaml")).bundle;
  app.write({ "new.yaml": asking(model, { params: { temperature: 0 } }) });
  expect((await evaluate()).calls).toBe(21);
  app.write({ "gate.yaml": settings({ checks: [{ type: "equals", value: "no" }] }) });
  expect(await (await open(app)).evaluate("new.yaml")).toMatchObject({ verdict: "block", calls: 0 });
});

test("trials from one endpoint do not count for another", async () => {
  const [good, bad] = [await chatServer(() => "yes"), await chatServer(() => "no")];
  const app = quiz(2, { "a.yaml": asking({ ...good.model(), baseUrl: "${LLM_URL}" }) }, {}, { LLM_URL: good.url });
  expect((await (await open(app)).evaluate("a.yaml")).verdict).toBe("pass");
  app.env.LLM_URL = bad.url;
  expect((await (await open(app)).evaluate("a.yaml")).verdict).toBe("block");
});

test("cases with the same input get trials of their own", async () => {
  const { evaluate } = await pair(0, undefined, { files: { "cases.jsonl": questions(6, () => ({ question: "q" })) } });
  expect((await evaluate()).calls).toBe(36);
});

test.skipIf(process.platform === "win32").each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("after %s, finished trials are not paid for again", async (signal, exit) => {
  let [answers, stall] = [20, undefined];
  const stalled = new Promise((resolve) => {
    stall = resolve;
  });
  const { app, gate, evaluate } = await pair(10, () => (answers-- > 0 ? "yes" : stall()));
  const run = app.start("evaluate", "new.yaml", "--baseline", "old.yaml", "--concurrency", "1");
  await stalled;
  // Finished trials are written in groups, a few milliseconds apart.
  if (signal === "SIGKILL") await sleep(1000);
  run.child.kill(signal);
  expect((await run.done).exit).toBe(exit);
  expect((await gate.log()).events.map(({ type }) => type)).not.toContain("evaluated");
  answers = Number.POSITIVE_INFINITY;
  expect(await evaluate()).toMatchObject({ verdict: "pass", calls: 40, missing: 0 });
});

test("a small inconclusive run is topped up once, and fewer repeats cannot undo that", async () => {
  const { evaluate } = await pair(3);
  const first = await evaluate();
  expect(first).toMatchObject({ verdict: "pass", repeats: 10, calls: 60 });
  expect(await evaluate({ repeats: 1 })).toMatchObject({ id: first.id, calls: 0 });
});

test("more repeats add to the stored trials, and fewer drop none", async () => {
  const { evaluate } = await pair(30, (model, _question, time) => (model === "new" && time > 1 ? "no" : "yes"));
  expect(await evaluate({ repeats: 1 })).toMatchObject({ verdict: "pass", calls: 60 });
  expect(await evaluate({ repeats: 2 })).toMatchObject({ verdict: "block", calls: 60 });
  expect(await evaluate({ repeats: 1 })).toMatchObject({ verdict: "block", calls: 0, repeats: 2 });
});

test("a margin of 0 is honoured, and pointed out before any call when it is out of reach", async () => {
  const { evaluate, requests } = await pair(4, undefined, { config: { policy: { margin: 0, repeats: 1 } } });
  const callsAtWarning = [];
  const result = await evaluate({ onWarning: () => callsAtWarning.push(requests.length) });
  expect(result).toMatchObject({ verdict: "inconclusive", margin: 0 });
  expect(callsAtWarning).toEqual([0]);
});

test.each([
  ["a case that broke", [], () => true, "broken_case", 20],
  ["a critical case that broke", ["c0"], () => true, "critical_case", 20],
  ["a critical case that was unlucky", ["c0"], (time) => time === 1, "no_regression", 20],
  ["a critical case that half broke", ["c0"], (time) => time % 2, "critical_case", 60],
])("a second look settles %s, once", async (_name, critical, fails, code, looks) => {
  const reply = (model, question, time) => (model === "new" && question === "q0" && fails(time) ? "no" : "yes");
  const files = { "cases.jsonl": questions(40, (n) => ({ class: `c${n}` })) };
  const { evaluate } = await pair(0, reply, { files, config: { policy: { critical } } });
  const first = await evaluate();
  expect([codes(first), first.calls]).toEqual([[code], 240 + looks]);
  expect(await evaluate()).toMatchObject({ id: first.id, calls: 0 });
  expect(codes(await evaluate({ repeats: 4 }))).toEqual([code]);
});

test("trials that fail to run are counted and rule out a pass, and a rerun fills only those", async () => {
  let isDown = true;
  const reply = (model, question) => (isDown && model === "new" && question < "q5" ? { status: 400 } : "yes");
  const { evaluate } = await pair(10, reply);
  expect(await evaluate()).toMatchObject({ verdict: "inconclusive", missing: 15, error: { code: "provider_failed" } });
  isDown = false;
  expect(await evaluate()).toMatchObject({ verdict: "pass", missing: 0, calls: 15 });
});

describe("a bundle whose process dies", () => {
  const files = {
    "dies.yaml": asking({ provider: "fixture", module: "dies.mjs" }),
    "dies.mjs": 'export default ({ question }) => (question < "q2" ? process.exit(0) : "yes");',
    ...recorded("poor", ["no", "no", "yes", "yes"]),
  };

  test("fails those trials, even if the only check is not-contains", async () => {
    const gate = await open(quiz(4, files, { checks: [{ type: "not-contains", value: "secret" }] }));
    expect(await gate.evaluate("dies.yaml")).toMatchObject({ verdict: "block", candidate: { score: 0.5 } });
  });

  test.each([false, true])("does not, as a baseline, excuse a poor candidate (stored crashes: %s)", async (stored) => {
    const gate = await open(quiz(4, files));
    if (stored) await gate.evaluate("dies.yaml");
    const result = await gate.evaluate("poor.yaml", { baseline: "dies.yaml" });
    expect(result).toMatchObject({ verdict: "inconclusive", missing: 2 });
    expect(codes(result)).toContain("baseline_failed");
  });
});

describe("a bundle that runs out of time on its first try", () => {
  const reply = (model, question, time) => (model === "old" && question === "q0" && time === 1 ? undefined : "yes");
  const options = { bundle: { limits: { timeoutMs: 1000 } }, config: { policy: { repeats: 1 } } };

  test("keeps that failure as a candidate, after a better try as a baseline", async () => {
    const { gate, evaluate } = await pair(2, reply, options);
    expect((await gate.evaluate("old.yaml")).verdict).toBe("block");
    expect(await evaluate()).toMatchObject({ baseline: { score: 1 }, missing: 0, calls: 3 });
    expect(await gate.evaluate("old.yaml")).toMatchObject({ verdict: "block", calls: 0 });
  });

  test("is tried afresh as a candidate: its retries as a baseline do not count", async () => {
    const { gate, evaluate } = await pair(2, reply, options);
    expect(await evaluate()).toMatchObject({ baseline: { score: 1 }, missing: 0 });
    expect((await gate.evaluate("old.yaml")).calls).toBe(1);
  });
});

test.each([
  ["more repeats, which even the case out", { repeats: 4 }, {}],
  ["another baseline, and an override", { baseline: "new.yaml" }, { override: true, reason: "urgent" }],
])("a never label seen in a second look is not lifted by %s", async (_name, again, promotion) => {
  const slips = { new: { 1: "no", 5: "yes, secret" }, old: { 14: "no" } };
  const reply = (model, question, time) => (question === "q0" && slips[model][time]) || "yes";
  const checks = [
    { type: "contains", value: "yes" },
    { type: "not-contains", value: "secret", label: "unsafe" },
  ];
  const files = { "cases.jsonl": questions(30, (n) => ({ class: `c${n}` })) };
  const config = { checks, policy: { critical: ["c0"], never: ["unsafe"] } };
  const { gate, evaluate } = await pair(0, reply, { files, config });
  await gate.adopt("old.yaml");
  expect(codes(await evaluate())).toEqual(["never"]);
  const { verdict } = await evaluate(again);
  expect([verdict, (await gate.promote("new.yaml", promotion)).outcome]).toEqual(["block", "refused"]);
});

test("hosted trials expire after seven days, and so does a verdict, with its oldest trial", async () => {
  let day = 0;
  const { gate, evaluate } = await pair(6, undefined, { now: () => new Date(Date.UTC(2030, 0) + day * DAY_MS) });
  await gate.adopt("old.yaml");
  await evaluate();
  day = 6;
  expect(await evaluate()).toMatchObject({ calls: 0, expiresAt: "2030-01-08T00:00:00.000Z" });
  day = 8;
  expect(await gate.promote("new.yaml")).toMatchObject({ outcome: "refused", code: "evidence_expired" });
  expect((await evaluate()).calls).toBe(36);
  expect((await gate.promote("new.yaml")).outcome).toBe("activated");
});

test("a conversation is sent as it is, and is never read as a template", async () => {
  const server = await chatServer(() => "yes");
  const turns = ["user", "assistant", "user"].map((role) => ({ role, content: "{{ expected }}" }));
  const cases = [{ expected: "yes", messages: [{ role: "system", content: "Two." }, ...turns] }];
  const gate = await open(quiz(0, { "cases.jsonl": cases, "a.yaml": { model: server.model(), system: "One." } }));
  await gate.evaluate("a.yaml");
  expect(server.requests[0].body.messages).toEqual([{ role: "system", content: "One.\n\nTwo." }, ...turns]);
});

test("a git baseline is the candidate's file, and the files that it names, at that revision", async () => {
  const app = quiz(2, { ...recorded("a", ["yes", "yes"]), "b.yaml": "system: Another bundle" });
  const identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) {
    execFileSync("git", [...identity, ...args], { cwd: app.folder, stdio: "pipe" });
  }
  const gate = await open(app);
  const { digest } = await gate.register("a.yaml");
  app.write({ ...recorded("a", ["yes", "no"]), ...recorded("added", ["yes", "no"]) });
  for (const ref of ["a.yaml", "v2"]) {
    expect(await gate.evaluate(ref, { baseline: "git:HEAD" })).toMatchObject({
      verdict: "block",
      baseline: { digest },
    });
  }
  expect(await gate.evaluate("added.yaml", { baseline: "git:HEAD" })).toMatchObject({
    verdict: "block",
    mode: "alone",
  });
  execFileSync("git", ["mv", "a.yaml", "moved.yaml"], { cwd: app.folder });
  expect(await gate.evaluate("moved.yaml", { baseline: "git:HEAD" })).toMatchObject({ baseline: { digest } });
  execFileSync("git", ["mv", "b.yaml", "c.yaml"], { cwd: app.folder });
  await expect(gate.evaluate("moved.yaml", { baseline: "git:HEAD" })).rejects.toMatchObject({ code: "ambiguous_ref" });
  for (const baseline of ["", "git:typo", "git:", "git:HEAD:added.yaml"]) {
    await expect(gate.evaluate("moved.yaml", { baseline }), baseline).rejects.toMatchObject({ blame: "input" });
  }
});

test("with nothing active, a block stays in sight, and a pass alone says what it did not apply", async () => {
  const cases = [0, 1].map((n) => ({ question: `q${n}`, expected: "yes", class: "refund" }));
  const files = { ...recorded("a", ["yes", "yes"]), ...recorded("b", ["yes", "no"]), "cases.jsonl": cases };
  const gate = await open(quiz(2, files, { policy: { floor: 0.5, critical: ["refund"] } }));
  await gate.evaluate("b.yaml", { baseline: "a.yaml" });
  expect((await gate.status()).bundles[0]).toMatchObject({ version: "v2", state: "blocked" });
  expect((await gate.evaluate("v2")).notes.join(" ")).toMatch(/critical was not applied.*v2 was blocked against v1/);
});
