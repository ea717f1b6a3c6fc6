import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { databaseUrl, ENGINES } from "../testing/database.ts";
import { asking, open, quiz } from "../testing/library.ts";
import { example } from "../testing/project.ts";
import { chatServer, completion, localServer } from "../testing/server.ts";

const DAY_MS = 86_400_000;
const later = (milliseconds) => ({ now: () => new Date(Date.now() + milliseconds) });

/** account-risk with an escalation held. Its service is behind a relay, which can lose the answer to one. */
async function heldEscalation(engine) {
  const app = example("account-risk", { ACCOUNTS_TOKEN: "a-token", GATE_DATABASE_URL: await databaseUrl(engine) });
  const service = spawn(process.execPath, [join(app.folder, "service.mjs")], { env: {} });
  onTestFinished(() => void service.kill());
  const { url } = JSON.parse(await once(service.stdout, "data"));
  const hooks = { escalated: () => {} };
  const relay = await localServer(async ({ url: path, headers, body }) => {
    const key = { "idempotency-key": headers["idempotency-key"] ?? "" };
    const answer = await fetch(url + path, { method: "POST", headers: key, body: JSON.stringify(body) });
    if (path.endsWith("escalate")) await hooks.escalated();
    return { status: answer.status, body: await answer.text() };
  });
  app.env.ACCOUNTS_URL = relay.url;
  await (await open(app)).adopt("bundles/reference.yaml");
  const held = await app.json("run", "account=acct-1");
  expect(held).toMatchObject({ exit: 3, outcome: "held", action: { tool: "escalate", role: "account-lead" } });
  app.env.GATE_ACTOR = "lead";
  return {
    app,
    hooks,
    id: held.action.id,
    sent: () => relay.requests.filter((request) => request.url.endsWith("escalate")).length,
    effects: async () => (await (await fetch(`${url}/effects`)).json()).map(({ tool }) => tool),
  };
}

describe.each(ENGINES)("account-risk on %s", (engine) => {
  test("twenty racing approvals leave one effect", async () => {
    const { app, id, effects } = await heldEscalation(engine);
    expect(await effects()).toEqual(["create_task"]);
    const results = await Promise.all(Array.from({ length: 20 }, () => app.json("approve", id)));
    expect(results.filter(({ exit }) => exit === 0)).toMatchObject([{ run: { outcome: "escalate" } }]);
    expect(results.filter(({ code }) => code === "already_decided").length).toBeGreaterThan(0);
    expect(await effects()).toEqual(["create_task", "escalate"]);
  });

  test("a kill between the effect and its record leaves one effect, once the run is taken up again", async () => {
    const { app, id, hooks, sent, effects } = await heldEscalation(engine);
    const { child, done } = app.start("approve", id);
    hooks.escalated = () => child.kill("SIGKILL") && done;
    await done;
    const gate = await open(app, { actor: "lead", ...later(10_000) });
    expect((await gate.status()).actions).toMatchObject([{ id, state: "interrupted" }]);
    expect((await gate.approve(id)).run.outcome).toBe("escalate");
    expect([sent(), await effects()]).toEqual([2, ["create_task", "escalate"]]);
    expect((await gate.status()).actions).toEqual([]);
  });
});

const RESPONDER = `export default ({ question }, { calls }) => {
  const amounts = question.match(/\\d+/g) ?? [];
  return calls.length < amounts.length ? { calls: [{ tool: "pay", args: { amount: amounts[calls.length] } }] } : question;
};`;

/** An agent that pays each amount in the question. v2 is active, over v1. `pay` is not idempotent. */
async function payments({ guard = {}, answer = () => ({}), config, model } = {}) {
  const bank = await localServer((...request) => answer(...request));
  const bundle = (system) =>
    asking(model ?? { provider: "fixture", module: "responder.mjs" }, {
      system,
      tools: [
        {
          name: "pay",
          description: "Pays.",
          parameters: { type: "object", properties: { amount: { type: "string" } } },
          http: { url: `\${BANK_URL}/pay` },
        },
      ],
      guards: guard ? [{ name: "two-eyes", tool: "pay", action: "approve", role: "finance", ...guard }] : [],
    });
  const files = { "responder.mjs": RESPONDER, "a.yaml": bundle("a"), "b.yaml": bundle("b") };
  const checks = [{ type: "not-contains", value: "rude" }];
  const app = quiz(2, files, { checks, roles: { finance: ["tester"] }, ...config }, { BANK_URL: bank.url });
  const gate = await open(app);
  await gate.adopt("a.yaml");
  await gate.promote("b.yaml", { override: true, reason: "set-up" });
  const hold = async (question = "pay 5") => (await gate.run({ question })).action.id;
  return { app, gate, hold, paid: () => bank.requests.map(({ body }) => body.amount) };
}

describe("a held action", () => {
  test("waits while undecided, and only its role can decide it", async () => {
    const { app, gate, hold, paid } = await payments();
    const id = await hold();
    const stranger = await open(app, { actor: "stranger" });
    for (const decide of [stranger.approve, stranger.reject]) expect((await decide(id)).code).toBe("wrong_role");
    expect((await app.run("status")).stdout).toMatch(new RegExp(`${id} +v2 +needs finance`));
    expect(paid()).toEqual([]);
    const { run } = await gate.approve(id, { reason: "checked" });
    expect(run.trace.steps).toContainEqual(expect.objectContaining({ decision: "approved", by: "tester" }));
    expect([(await gate.approve(id)).code, paid()]).toEqual(["already_decided", ["5"]]);
  });

  test("never runs once rejected", async () => {
    const { gate, hold, paid } = await payments();
    const id = await hold();
    expect(await gate.reject(id)).toMatchObject({ outcome: "rejected", run: { outcome: "escalate" } });
    expect([(await gate.approve(id)).code, paid()]).toEqual(["already_decided", []]);
  });

  test("never runs once expired", async () => {
    const { app, hold, paid } = await payments({ guard: { expiresSeconds: 600 } });
    const id = await hold();
    expect([(await (await open(app, later(601_000))).approve(id)).code, paid()]).toEqual(["expired", []]);
  });

  test("never runs once its bundle is rolled back", async () => {
    const { gate, hold, paid } = await payments();
    const id = await hold();
    await gate.rollback();
    expect((await gate.status()).actions).toEqual([]);
    expect([(await gate.approve(id)).outcome, paid()]).toEqual(["refused", []]);
  });

  test("is approved for itself alone: not for other arguments, nor the same call in another run", async () => {
    const { gate, hold, paid } = await payments();
    const [first, twin] = [await hold("pay 5 and 500"), await hold("pay 5 and 500")];
    const { action } = (await gate.approve(first)).run;
    expect((await gate.approve(first)).code).toBe("already_decided");
    expect((await gate.status()).actions.map(({ id }) => id).sort()).toEqual([twin, action.id].sort());
    expect(paid()).toEqual(["5"]);
  });

  test("is not lost when the approver lacks the tool's address", async () => {
    const { app, gate, hold, paid } = await payments();
    const id = await hold();
    await expect((await open(app, { env: {} })).approve(id)).rejects.toMatchObject({ code: "missing_secret" });
    expect((await gate.status()).actions).toMatchObject([{ id, state: "interrupted" }]);
    expect([(await gate.approve(id)).run.outcome, paid()]).toEqual(["escalate", ["5"]]);
  });

  test("stays rejected when the model fails afterwards", async () => {
    const call = { id: "c", type: "function", function: { name: "pay", arguments: '{"amount":"5"}' } };
    const replies = [completion(null, { message: { role: "assistant", tool_calls: [call] } }), { status: 400 }, "ok"];
    const { gate, hold, paid } = await payments({ model: (await chatServer(() => replies.shift())).model() });
    const id = await hold();
    await expect(gate.reject(id)).rejects.toThrow("400");
    expect((await gate.status()).actions).toMatchObject([{ id, state: "interrupted" }]);
    expect(await gate.approve(id)).toMatchObject({ message: "The run was taken up again.", run: { output: "ok" } });
    expect(paid()).toEqual([]);
  });
});

describe("a write that is not idempotent is left as outcome unknown, and is not sent again", () => {
  async function expectUnknown(app, paid) {
    const gate = await open(app, later(10_000));
    const [{ id }] = (await gate.status()).actions;
    expect((await gate.approve(id)).run.error.message).toContain("the outcome of pay is unknown");
    expect((await app.run("status")).stdout).toContain("outcome unknown");
    expect((await (await open(app, later(400 * DAY_MS))).status()).actions).toMatchObject([{ state: "unknown" }]);
    await gate.reject(id);
    expect([(await gate.status()).actions, paid()]).toEqual([[], ["5"]]);
  }

  test("after a kill", async () => {
    const { app, hold, paid } = await payments({ answer: () => void approval.child.kill("SIGKILL") });
    const approval = app.start("approve", await hold());
    await approval.done;
    await expectUnknown(app, paid);
  });

  test("after a 503", async () => {
    const { app, paid } = await payments({ guard: null, answer: () => ({ status: 503 }) });
    expect((await app.json("run", "question=pay 5")).exit).toBe(4);
    await expectUnknown(app, paid);
  });
});

describe("live text", () => {
  const onDisk = ({ folder }) =>
    readdirSync(join(folder, ".gate"))
      .filter((name) => name.startsWith("gate.db"))
      .map((name) => readFileSync(join(folder, ".gate", name), "latin1"))
      .join();

  test("is not stored by default, and a write leaves only its receipt", async () => {
    const { app, gate } = await payments({ guard: null, answer: () => ({ body: { receipt: "R-1" } }) });
    const { id } = await gate.run({ question: "a rude confidence" }, { key: "ann@example.com" });
    await expect(gate.show(id)).rejects.toMatchObject({ code: "unknown_run" });
    expect(onDisk(app)).not.toMatch(/confidence|ann@example/);
    const shown = JSON.stringify(await gate.show((await gate.run({ question: "a confidence: pay 5" })).id));
    expect([shown.includes("R-1"), shown.includes("confidence")]).toEqual([true, false]);
  });

  test("of failures is kept for as long as the project says, and never with its key", async () => {
    const { app, gate } = await payments({ config: { live: { keepTextDays: 2 } } });
    const ask = async (question) =>
      (await gate.run({ question, key: "ann@example.com" }, { key: "ann@example.com" })).id;
    const [good, bad] = [await ask("kind"), await ask("rude")];
    await expect(gate.show(good)).rejects.toMatchObject({ code: "unknown_run" });
    expect(JSON.stringify(await (await open(app, later(DAY_MS))).show(bad))).toContain("rude");
    expect(onDisk(app)).not.toContain("ann@example");
    const afterwards = await open(app, later(3 * DAY_MS));
    await expect(afterwards.show(bad)).rejects.toMatchObject({ code: "unknown_run" });
    await afterwards.run({ question: "any request sweeps the store" });
    await expect(gate.show(bad)).rejects.toMatchObject({ code: "unknown_run" });
  });
});
