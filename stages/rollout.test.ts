import { describe, expect, onTestFinished, test } from "vitest";
import { openWorkspace } from "../gate/workspace.ts";
import { asking, open, quiz } from "../testing/library.ts";
import { project } from "../testing/project.ts";
import { chatServer, localServer } from "../testing/server.ts";
import { Stages } from "./config.ts";
import { Gateway } from "./gateway.ts";

// A request says how each bundle is to answer it: "b:wrong" makes b, the candidate, answer "wrong".
const RESPONDER = `export default ({ question }, { system, calls }) => {
  const reply = new RegExp(system + ":(\\\\w+)").exec(question)?.[1] ?? "yes";
  if (reply === "crash") throw new Error("crashed");
  return reply === "pay" && calls.length === 0 ? { calls: [{ tool: "pay", args: {} }] } : reply;
};`;
const CHECKS = [
  { type: "not-contains", value: "wrong" },
  { type: "not-contains", value: "secret", label: "unsafe" },
];
const UNCHECKED = { checks: undefined, policy: {} };
const SCRIPTED = { provider: "fixture", module: "responder.mjs" };
const QUICK = { margin: 0.2, minSeconds: 0, settleSeconds: 0 };
const canary = (keys) => [{ canary: { steps: [50], ...QUICK, ...keys } }];
const keysFrom = (first, count) => Array.from({ length: count }, (_, n) => `user-${first + n}`);

/** v1 is active and v2 has entered `stages`. Time stands still until `wait`. */
async function rollout(stages, { config, bundle, env } = {}) {
  const bundles = ["a", "b", "c"].map((system) => [`${system}.yaml`, asking(SCRIPTED, { system, ...bundle })]);
  const settings = { checks: CHECKS, policy: { never: ["unsafe"] }, stages, ...config };
  const app = quiz(6, { "responder.mjs": RESPONDER, ...Object.fromEntries(bundles) }, settings, env);
  let [nowMs, users] = [Date.now(), 0];
  const as = (actor) => open(app, { actor, now: () => new Date(nowMs) });
  const gate = await as("tester");
  await gate.adopt("a.yaml");
  await gate.evaluate("b.yaml");
  expect((await gate.promote("v2")).outcome).not.toBe("refused");
  const replay = (rows) => {
    app.write({ "requests.jsonl": rows });
    return gate.replay("requests.jsonl");
  };
  return {
    app,
    gate,
    as,
    replay,
    wait: (seconds) => (nowMs += seconds * 1000),
    /** One request from each of `count` new users. */
    send(count, question = "hello", fields = {}) {
      users += count;
      return replay(keysFrom(users - count, count).map((key) => ({ key, question, ...fields })));
    },
    last: async () => (await gate.log()).events.at(-1),
    async gateway() {
      const workspace = await openWorkspace({ cwd: app.folder, env: app.env, now: () => new Date(nowMs) });
      const gateway = await Gateway.open(workspace);
      onTestFinished(() => gateway.close(0).finally(workspace.store.close));
      const ask = (key, question = "hello") =>
        gateway.handle(key, { fields: { question }, requestFor: () => ({ fields: { question } }) });
      const settle = () => gateway.router.drain().then(() => gateway.tick());
      return { gateway, ask, settle };
    },
  };
}

const waiting = (code) => ({ outcome: "waiting", code });
const harm = (reason) => ({ type: "rolledBack", actor: "controller", reason: expect.stringContaining(reason) });

describe("promote", () => {
  test("takes one step at a time, each on its own evidence, and says what it waits for", async () => {
    const { app, gate, send } = await rollout(["shadow", ...canary({ steps: [25, 50] })]);
    const message = "v2 stays in shadow. It needs about 20 more requests.";
    expect(await app.json("promote", "v2")).toMatchObject({ exit: 3, message, keysNeeded: 20 });
    expect(await app.json("promote", "c.yaml")).toMatchObject({ exit: 1, code: "rollout_in_progress" });
    for (const percent of [25, 50]) {
      await send(300);
      expect(await gate.promote("v2")).toMatchObject({ outcome: "advanced", rollout: { stage: "canary", percent } });
      expect(await gate.promote("v2")).toMatchObject(waiting("needs_traffic"));
    }
    await send(300);
    expect(await app.json("promote", "v2")).toMatchObject({ exit: 0, active: { version: "v2" }, rollout: null });
  });

  test("waits for keys to settle, and then for minSeconds", async () => {
    const { gate, send, wait } = await rollout([{ canary: { steps: [50], margin: 0.2 } }]);
    await send(300);
    expect(await gate.promote("v2")).toMatchObject(waiting("settling"));
    wait(60);
    expect(await gate.promote("v2")).toMatchObject(waiting("too_soon"));
    wait(540);
    expect((await gate.promote("v2")).outcome).toBe("activated");
  });

  test("follows the stages that the rollout began with, whatever gate.yaml says now", async () => {
    const { app, as } = await rollout(canary());
    app.write({ "gate.yaml": { agent: "quiz", suite: { cases: "cases.jsonl", checks: CHECKS }, stages: [] } });
    expect(await (await as("tester")).promote("v2")).toMatchObject(waiting("needs_traffic"));
  });

  test("loses to a rollback that races it", async () => {
    const { gate, as, send } = await rollout(canary());
    const { generation } = (await send(300)).status;
    const other = await as("other");
    const [, rollback] = await Promise.all([gate.promote("v2"), other.rollback()]);
    expect(rollback.outcome).toBe("rolledBack");
    expect((await gate.promote("v2", { generation })).code).toBe("conflict");
    expect(await gate.promote("v2")).toMatchObject({ code: "rolled_back", active: { version: "v1" }, rollout: null });
  });

  test("by override ends a rollout at once, and status says so", async () => {
    const { app, gate } = await rollout(canary());
    expect((await gate.promote("v2", { override: true, reason: "outage" })).outcome).toBe("activated");
    expect((await app.run("status")).stdout).toContain("OVERRIDE by tester: outage");
  });

  test("by override does not bring back a bundle that live traffic took down", async () => {
    const { gate, send } = await rollout(["shadow"]);
    await send(1, "b:secret");
    await gate.evaluate("v2");
    const refused = { code: "rolled_back", active: { version: "v1" } };
    expect(await gate.promote("v2", { override: true, reason: "hurry" })).toMatchObject(refused);
    expect((await gate.promote("v2", { reason: "mended" })).rollout.stage).toBe("shadow");
    expect(await gate.promote("v2", { override: true, reason: "hurry" })).toMatchObject(refused);
  });
});

describe("a step", () => {
  test("is signed off by someone else in the role, for that step alone", async () => {
    const config = { roles: { lead: ["tester", "ann"] } };
    const { gate, as, send } = await rollout(canary({ steps: [40, 50], signOff: "lead" }), { config });
    await send(300);
    expect(await gate.promote("v2")).toMatchObject({ ...waiting("sign_off"), next: "gate approve v2" });
    expect((await gate.approve("v2")).code).toBe("own_request");
    expect((await (await as("bob")).approve("v2")).code).toBe("wrong_role");
    expect((await (await as("ann")).approve("v2")).outcome).toBe("signedOff");
    expect((await gate.promote("v2")).rollout.percent).toBe(50);
    await send(300);
    expect(await gate.promote("v2")).toMatchObject(waiting("sign_off"));
    expect(await (await as("ann")).reject("v2")).toMatchObject({ outcome: "rolledBack", rollout: null });
  });

  test("is not left on a sign-off without the evidence", async () => {
    const { gate, as } = await rollout(canary({ signOff: true }));
    await (await as("ann")).approve("v2");
    expect(await gate.promote("v2")).toMatchObject(waiting("needs_traffic"));
  });

  test("that is left on time shows as unproven, even after later steps pass", async () => {
    const stages = [{ shadow: { advanceOn: "time", signOff: true, minSeconds: 60 } }, ...canary()];
    const { app, gate, as, send, wait } = await rollout(stages);
    expect(await gate.promote("v2")).toMatchObject(waiting("too_soon"));
    wait(60);
    expect(await gate.promote("v2")).toMatchObject(waiting("sign_off"));
    await (await as("ann")).approve("v2");
    expect((await gate.promote("v2")).message).toContain("Unproven");
    expect((await send(300)).status.rollout.unproven).toBe(true);
    await gate.promote("v2");
    expect((await app.run("status")).stdout).toMatch(/v2 is active.*\n +UNPROVEN/);
  });

  test.each([
    [{ advanceOn: "time" }, "needs a signOff"],
    [{ advanceOn: "time", signOff: true, minSeconds: 8 * 86_400 }, "Raise deadlineDays"],
    [{ steps: [50, 5] }, "must rise"],
  ])("cannot be set to %j", (keys, why) => {
    expect(() => Stages.parse([{ canary: keys }])).toThrow(why);
  });

  test.each([
    [true, "v2"],
    [undefined, "v1"],
  ])("with auto %s and the evidence in leaves %s active", async (auto, version) => {
    const { send } = await rollout(canary({ auto }));
    expect((await send(300)).status.active.version).toBe(version);
  });

  test("ends as inconclusive at its deadline", async () => {
    const { gate, wait, last } = await rollout(canary());
    wait(7 * 86_400);
    expect(await gate.promote("v2")).toMatchObject({ outcome: "refused", code: "deadline", rollout: null });
    expect(await last()).toMatchObject(harm("inconclusive"));
  });

  test.each([
    [undefined, waiting("no_signal")],
    ["operational", { outcome: "activated" }],
  ])("with no signal of quality and signals %s gives %j", async (signals, result) => {
    const { gate, send } = await rollout(canary({ signals }), { config: UNCHECKED });
    await send(300);
    expect(await gate.promote("v2")).toMatchObject(result);
  });

  test.each(["crash", "wrong"])("is not left on a tie in which both bundles always answer %s", async (reply) => {
    const { gate, send } = await rollout([{ shadow: { signals: "operational" } }]);
    await send(30, `a:${reply} b:${reply}`);
    expect(await gate.promote("v2")).toMatchObject(waiting("not_shown_safe"));
  });
});

describe("a canary", () => {
  test("with no requests, or two, holds and says what it needs", async () => {
    const { gate, send } = await rollout([{ canary: { steps: [50] } }]);
    const needs = { ...waiting("needs_traffic"), message: expect.stringMatching(/needs about \d+ more keys/) };
    expect(await gate.promote("v2")).toMatchObject(needs);
    await send(2);
    expect(await gate.promote("v2")).toMatchObject(needs);
  });

  test("with 20 failures in 100, where the baseline has none, is rolled back", async () => {
    const { replay, last } = await rollout(canary({ steps: [25] }));
    await replay(keysFrom(0, 400).map((key, n) => ({ key, question: n % 5 ? "hello" : "b:wrong" })));
    expect(await last()).toMatchObject(harm("failed checks"));
  });

  test("is neither rolled back nor advanced by a few users who ask again and again", async () => {
    const { gate, replay } = await rollout(canary());
    await replay(Array.from({ length: 400 }, (_, n) => ({ key: `user-${n % 4}`, question: n % 8 ? "hi" : "b:wrong" })));
    expect(await gate.promote("v2")).toMatchObject({ outcome: "waiting", rollout: { version: "v2" } });
  });

  test("at 10% takes about 100 of 1,000 keys, none changes sides, and widening keeps them", async () => {
    const { gate, send, gateway: openGateway } = await rollout(canary({ steps: [10, 50] }));
    const inCanary = ({ gateway }) => keysFrom(0, 1000).filter((key) => gateway.route(key, {}).served.version === "v2");
    const [one, another] = [await openGateway(), await openGateway()];
    const first = inCanary(one);
    expect(Math.abs(first.length - 100)).toBeLessThan(50);
    for (let round = 0; round < 25; round++) expect([inCanary(one), inCanary(another)]).toEqual([first, first]);
    expect((await send(1000)).served.v2).toBe(first.length);
    await gate.promote("v2");
    const wider = inCanary(await openGateway());
    expect(Math.abs(wider.length - 500)).toBeLessThan(85);
    expect(wider).toEqual(expect.arrayContaining(first));
  });

  test("neither serves nor counts requests without a key or outside its filter", async () => {
    const { send } = await rollout(canary({ filter: { risk: "low" } }));
    expect((await send(40, "hello", { risk: "high" })).served).toEqual({ v1: 40 });
    const { served, status } = await send(30, "hello", { risk: "low", key: undefined });
    expect(served).toEqual({ v1: 30 });
    const none = { control: 0, candidate: 0 };
    expect(status.rollout.evidence).toMatchObject({ requests: none, uncounted: { filtered: 40, keyless: 30 } });
    expect((await send(40, "hello", { risk: "low" })).served.v2).toBeGreaterThan(0);
  });

  test("can hold its own writes, which a rollback cancels", async () => {
    const bank = await localServer(() => ({}));
    const bundle = { tools: [{ name: "pay", description: "Pays.", http: { url: bank.url } }] };
    const { gate, send } = await rollout(canary({ holdWrites: "ops" }), {
      bundle,
      config: { roles: { ops: ["tester"] } },
    });
    const { served, held, status } = await send(40, "a:pay b:pay");
    // A held run is evidence only of having gone wrong, as one is that a busy machine made slow.
    const { uncounted, requests, metrics } = status.rollout.evidence;
    const slow = Math.round(requests.candidate * metrics.find(({ name }) => name === "slow").rates.candidate);
    expect([held, uncounted.held + slow]).toEqual([served.v2, served.v2]);
    await gate.approve(status.actions[0].id);
    await gate.rollback();
    expect((await gate.approve(status.actions[1].id)).outcome).toBe("refused");
    expect(bank.requests).toHaveLength(served.v1 + 1);
  });

  test("is rolled back by one never label of its own, and not by the control's", async () => {
    const { gate, send, last, gateway } = await rollout(canary());
    expect((await send(30, "a:secret")).status.rollout).not.toBeNull();
    const { gateway: router } = await gateway();
    const key = keysFrom(0, 40).find((each) => router.route(each, {}).served.version === "v2");
    await gate.run({ question: "b:secret" }, { key });
    expect(await last()).toMatchObject(harm("must never occur"));
    expect((await gate.run({ question: "hello" }, { key })).version).toBe("v1");
  });

  test.each([
    ["while the control succeeds is rolled back", "b:crash", "rolledBack"],
    ["while the control fails too is not", "a:crash b:crash", "rolloutStarted"],
  ])("that gives 20 errors in a row %s", async (_name, question, type) => {
    const { gateway: openGateway, last } = await rollout(canary());
    const { gateway, ask, settle } = await openGateway();
    const keyOn = (version) => keysFrom(0, 40).find((key) => gateway.route(key, {}).served.version === version);
    const keys = [keyOn("v1"), keyOn("v2")];
    for (let errors = 0; errors < 20; errors++) {
      expect((await last()).type).toBe("rolloutStarted");
      for (const key of keys) await ask(key, question);
      await settle();
    }
    expect((await last()).type).toBe(type);
  });
});

describe("feedback", () => {
  /** `rate` gives the feedback on a version's reply, if any. */
  async function rated(rate, afterSeconds = 0) {
    const live = await rollout(canary({ settleSeconds: 60 }), { config: UNCHECKED });
    const { gateway, ask, settle } = await live.gateway();
    const answers = [];
    for (const key of keysFrom(0, 300)) answers.push(await ask(key));
    await settle();
    live.wait(afterSeconds);
    for (const { id, served } of answers) {
      if (rate(served.version) !== undefined) gateway.observer.feedback(gateway.view, id, rate(served.version));
    }
    await settle();
    live.wait(60);
    return live;
  }

  test("is a signal to advance on", async () => {
    expect((await (await rated(() => true)).gate.promote("v2")).outcome).toBe("activated");
  });

  test.each([
    ["on the control alone", (version) => version === "v1" || undefined, 0],
    ["that comes after its keys have settled", () => true, 61],
  ])("%s is no signal", async (_name, rate, afterSeconds) => {
    expect(await (await rated(rate, afterSeconds)).gate.promote("v2")).toMatchObject(waiting("no_signal"));
  });

  test("rolls a canary back, however late it comes", async () => {
    expect(await (await rated((version) => version === "v1", 3600)).last()).toMatchObject(harm("bad feedback"));
  });
});

describe("a shadow", () => {
  test("gets the same input and the live arm's reads, never writes, and has no write credential", async () => {
    const service = await localServer(({ url }) => ({ body: { url, nth: service.requests.length } }));
    const calls = ["look", "peek", "pay"].map((name) => ({
      id: name,
      type: "function",
      function: { name, arguments: "{}" },
    }));
    const seen = { a: [], b: [] };
    const model = await chatServer((_text, { body: { messages } }) => {
      if (messages[1].content !== "live") return "yes";
      const system = messages[0].content;
      seen[system] = messages.slice(1).map(({ content }) => content);
      if (messages.length > 2) return "yes";
      const tool_calls = calls.filter(({ id }) => id !== "peek" || system === "b");
      return { body: { choices: [{ message: { role: "assistant", tool_calls }, finish_reason: "tool_calls" }] } };
    });
    const http = { url: `${service.url}/{tool}`, headers: { authorization: `Bearer \${WRITE_KEY}` } };
    const tools = calls.map(({ id }) => ({ name: id, description: id, effect: id === "pay" ? "write" : "read", http }));
    const bundle = { model: model.model(), tools, secrets: { live: ["WRITE_KEY"] } };
    const { send } = await rollout(["shadow"], { bundle, env: { WRITE_KEY: "write-key" } });
    expect((await send(1, "live")).served).toEqual({ v1: 1 });
    expect(seen.b.slice(0, 3)).toEqual(seen.a.slice(0, 3));
    expect(seen.b[2]).toContain('"nth":1');
    expect(service.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
      ["/look", "Bearer write-key"],
      ["/pay", "Bearer write-key"],
      ["/peek", undefined],
    ]);
  });

  test("that hangs delays no reply, and what cannot wait for it is shed and counted", async () => {
    let finish = () => {};
    const hang = new Promise((resolve) => (finish = resolve));
    const model = await chatServer((text, { body }) =>
      text === "live" && body.messages[0].content === "b" ? hang : "yes",
    );
    const config = { live: { shadowConcurrency: 1 } };
    const { gate, gateway } = await rollout(["shadow"], { bundle: { model: model.model() }, config });
    const { ask, settle } = await gateway();
    for (const key of keysFrom(0, 12)) expect((await ask(key, "live")).trace.output).toBe("yes");
    await new Promise(setImmediate);
    finish("yes");
    await settle();
    expect((await gate.status()).rollout.evidence).toMatchObject({
      requests: { candidate: 5 },
      uncounted: { shed: 7 },
    });
  });

  test.each(["crash", "wrong"])("that answers %s fails no reply, and is rolled back", async (reply) => {
    const { send, last } = await rollout(["shadow"]);
    expect(await send(25, `b:${reply}`)).toMatchObject({ served: { v1: 25 }, errors: 0 });
    expect((await last()).type).toBe("rolledBack");
  });

  test("that disagrees without being worse advances", async () => {
    const { gate, send } = await rollout(["shadow"]);
    expect((await send(20, "b:certainly")).status.rollout.evidence.agreed).toBe(0);
    expect((await gate.promote("v2")).outcome).toBe("activated");
  });

  test("can be sampled", async () => {
    const { send } = await rollout([{ shadow: { sample: 0.25 } }]);
    expect(Math.abs((await send(400)).status.rollout.evidence.requests.candidate - 100)).toBeLessThan(45);
  });
});

describe("after activation", () => {
  test.each([
    [0, "v1"],
    [3601, "v2"],
  ])("failures that begin %i seconds later leave %s active", async (seconds, version) => {
    const { gate, send, wait } = await rollout(canary());
    await send(300);
    await gate.promote("v2");
    expect((await send(50)).status.watch.evidence.keys.candidate).toBe(50);
    wait(seconds);
    expect((await send(30, "b:wrong")).status).toMatchObject({ active: { version }, watch: null });
  });

  test("a bundle that went through no stage is still rolled back by errors in a row", async () => {
    const { send, last } = await rollout([]);
    await send(25, "b:crash");
    expect(await last()).toMatchObject(harm("20 errors in a row"));
  });
});

describe("the commands", () => {
  test("run prints the reply, and its exit says how it went", async () => {
    const { app } = await rollout(["shadow"]);
    expect(await app.run("run", "question=a:certainly")).toMatchObject({
      exit: 0,
      stdout: expect.stringContaining("certainly"),
    });
    expect(await app.json("run", '{"question": "a:crash"}')).toMatchObject({ exit: 4, error: { code: "crash" } });
    for (const word of ["topic=x", "hello"]) expect((await app.json("run", word)).exit).toBe(2);
  });

  test("replay sends nothing from a file with a bad row, and exits 4 when nothing is answered", async () => {
    const { app, gate } = await rollout(["shadow"]);
    app.write({
      "bad.jsonl": [{ key: "ann", question: "hello" }, { key: "bob" }],
      "good.csv": "key,question\nann,hello\nbob,a:crash\n",
      "dead.jsonl": [{ question: "a:crash" }],
    });
    expect(await app.run("replay", "bad.jsonl")).toMatchObject({
      exit: 2,
      stderr: expect.stringContaining("bad.jsonl:2"),
    });
    expect((await gate.status()).rollout.evidence.requests.control).toBe(0);
    const stdout = expect.stringContaining("Replayed 2 requests: 2 by v1, 1 failed.");
    expect(await app.run("replay", "good.csv")).toMatchObject({ exit: 0, stdout });
    expect((await app.json("replay", "dead.jsonl")).exit).toBe(4);
  });

  test("demo goes from a blocked candidate to an automatic rollback", async () => {
    const { exit, stdout, stderr } = await project().run("demo");
    expect(stdout + stderr).toMatch(
      /BLOCK.*PASS.*shadow.*canary.*now active.*controller rolled back.*v1, the reference/s,
    );
    expect(exit).toBe(0);
  });
});
