import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { databaseUrl, ENGINES } from "../testing/database.ts";
import { CANARY, eventually, gatewayProcess, keys, relay, twoVersions } from "../testing/gateway.ts";
import { asking, questions } from "../testing/library.ts";
import { LEASE_MS } from "./lease.ts";

const KEYS = keys(40);

/** Keeps a few requests in flight on each gateway, until `stop`. */
function load(gateways) {
  const replies = [];
  let isOn = true;
  const work = async ({ call }, gateway, n) => {
    while (isOn) {
      const startedMs = performance.now();
      const body = { input: { question: "live" }, key: KEYS[n++ % KEYS.length] };
      const reply = await call("/v1/agents/quiz/runs", body).catch((error) => ({ error }));
      replies.push({ ...reply, gateway, startedMs });
      await sleep(5);
    }
  };
  const workers = gateways.flatMap((one, index) => [0, 10, 20, 30].map((first) => work(one, index, first)));
  const stop = async () => {
    isOn = false;
    await Promise.all(workers);
    return replies.filter(({ status }) => status !== 200);
  };
  onTestFinished(stop);
  /** The versions that answered, on each gateway, once every key has had time to ask since `sinceMs`. */
  async function versions(sinceMs = performance.now()) {
    const since = (index) => replies.filter(({ gateway, startedMs }) => gateway === index && startedMs >= sinceMs);
    await eventually(() => gateways.every((_, index) => since(index).length >= 2 * KEYS.length)).toBe(true);
    return gateways.map((_, index) => [...new Set(since(index).map(({ version }) => version))].sort().join());
  }
  return { versions, stop, replies };
}

const setUp = async (engine) => twoVersions({ stages: CANARY, env: { GATE_DATABASE_URL: await databaseUrl(engine) } });

test.each(ENGINES)(
  "under load on %s, no request fails, and none after a rollback reaches the candidate",
  async (engine) => {
    const { app, gate } = await setUp(engine);
    const gateways = await Promise.all((engine === "postgres" ? [1, 2] : [1]).map(() => gatewayProcess(app)));
    const all = (value) => gateways.map(() => value);
    const { versions, stop } = load(gateways);
    const rollBack = async () => {
      const { gateways: answered } = await gate.rollback();
      expect(await versions()).toEqual(all("v1"));
      expect(answered).toMatchObject(all({ acknowledged: true }));
    };
    expect(await versions()).toEqual(all("v1,v2"));
    await rollBack();

    // A bundle that was rolled back cannot be hurried by an override, so the rest takes a new one.
    app.write({ "third.yaml": { extends: "new.yaml", limits: { steps: 3 } } });
    await gate.evaluate("third.yaml");
    expect((await app.json("promote", "v3")).outcome).toBe("advanced");
    await eventually(versions).toEqual(all("v1,v3"));
    expect((await gate.promote("v3", { override: true, reason: "now" })).outcome).toBe("activated");
    await eventually(versions).toEqual(all("v3"));
    await rollBack();
    expect(await stop()).toEqual([]);
  },
);

test("two evaluations and a gateway share one SQLite store, and every request is recorded", async () => {
  const { app, gate, upstream } = await setUp("sqlite");
  const gateway = await gatewayProcess(app);
  app.write({
    "cases.jsonl": questions(300),
    "c.yaml": asking(upstream.model("c")),
    "d.yaml": asking(upstream.model("d")),
  });
  const { stop, replies } = load([gateway]);
  const results = await Promise.all(["c.yaml", "d.yaml"].map((file) => app.json("evaluate", file)));
  expect([results, await stop()]).toMatchObject([[{ exit: 0 }, { exit: 0 }], []]);
  const recorded = async () => Object.values((await gate.status()).rollout.evidence.requests).reduce((a, b) => a + b);
  await eventually(recorded).toBe(replies.length);
  expect(gateway.said().trim().split("\n")).toEqual([
    expect.stringContaining("serving"),
    expect.stringContaining("dashboard"),
  ]);
});

test("rollback names a gateway that died, and not one that was stopped", async () => {
  const { app } = await setUp("sqlite");
  const [stopped, killed] = await Promise.all([gatewayProcess(app), gatewayProcess(app)]);
  stopped.child.kill("SIGTERM");
  await stopped.done;
  killed.child.kill("SIGKILL");
  const { gateways, message } = await app.json("rollback");
  // Windows has no signal that a process can handle.
  if (process.platform !== "win32") expect(gateways).toHaveLength(1);
  expect(gateways).toContainEqual({ name: expect.stringContaining(`:${killed.child.pid}`), acknowledged: false });
  expect(message).toContain("its lease has run out");
});

describe.runIf(ENGINES.includes("postgres"))("a gateway that cannot reach the store", () => {
  async function cutOff() {
    const { app, gate } = await setUp("postgres");
    const link = await relay(app.env.GATE_DATABASE_URL);
    const gateways = await Promise.all([gatewayProcess(app, { GATE_DATABASE_URL: link.url }), gatewayProcess(app)]);
    const traffic = load(gateways);
    expect(await traffic.versions()).toEqual(["v1,v2", "v1,v2"]);
    return { gate, link, gateways, ...traffic };
  }

  test.each(["cut", "refuse"])("(%s) serves only the active bundle after its lease, and recovers", async (how) => {
    const { link, gateways, versions, stop } = await cutOff();
    link[how]();
    expect(await versions(performance.now() + LEASE_MS)).toEqual(["v1", "v1,v2"]);
    expect(await gateways[0].call("/healthz")).toMatchObject({ status: 200, store: "unreachable" });
    await eventually(gateways[0].said).toContain("serves no candidate");
    link.mend();
    await eventually(versions).toEqual(["v1,v2", "v1,v2"]);
    expect(await stop()).toEqual([]);
  });

  test("is waited out by rollback, which says so", async () => {
    const { gate, link, gateways, versions, stop } = await cutOff();
    link.cut();
    const { gateways: answered, message } = await gate.rollback();
    expect(await versions()).toEqual(["v1", "v1"]);
    const acknowledged = ({ child }) => answered.find(({ name }) => name.endsWith(`:${child.pid}`)).acknowledged;
    expect(gateways.map(acknowledged)).toEqual([false, true]);
    expect(message).toMatch(/1 gateway acknowledged\. .* did not answer, and its lease has run out/);
    expect(await stop()).toEqual([]);
  });
});
