import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { OFREPProvider } from "@openfeature/ofrep-provider";
import { OpenFeature } from "@openfeature/server-sdk";
import Ajv from "ajv/dist/2020.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { CANARY, caller, eventually, keys, serving, servingBundle, twoVersions } from "../../testing/gateway.ts";
import { asking, quiz } from "../../testing/library.ts";
import { chatServer, localServer } from "../../testing/server.ts";

const AGENT = "/v1/agents/quiz";
const RUNS = `${AGENT}/runs`;
const input = { question: "q0" };
const failure = (status, code) => ({ status, error: { code } });
const evidence = async (gate) => (await gate.status()).rollout.evidence;

async function canary(options) {
  const made = await twoVersions({ stages: CANARY, ...options });
  return { ...made, ...(await serving(made.app)) };
}

/** fetch will not send a Host of the caller's choosing. */
async function statusOf(url, headers, body) {
  const [response] = await once(
    request(url, { method: body ? "POST" : "GET", headers, agent: false })
      .on("error", () => {})
      .end(body),
    "response",
  );
  response.resume();
  return response.statusCode;
}

function storedText({ folder }) {
  const files = readdirSync(join(folder, ".gate")).filter((name) => name.startsWith("gate.db"));
  return files.map((name) => readFileSync(join(folder, ".gate", name), "latin1")).join();
}

describe("runs", () => {
  test("are sticky by key and recorded, with neither key nor text stored", async () => {
    const { app, gate, call } = await canary();
    const round = () => Promise.all(keys(30).map((key) => call(RUNS, { input: { question: "private words" }, key })));
    const [first, second] = [await round(), await round()];
    expect(first[0]).toMatchObject({ status: 200, output: "yes", id: expect.any(String), digest: expect.any(String) });
    expect(second.map(({ version }) => version)).toEqual(first.map(({ version }) => version));
    expect((await call(RUNS, { input })).version).toBe("v1");
    const candidate = 2 * first.filter(({ version }) => version === "v2").length;
    await eventually(() => evidence(gate)).toMatchObject({
      requests: { candidate, control: 60 - candidate },
      uncounted: { keyless: 1 },
    });
    expect(storedText(app)).not.toMatch(/user-\d|private words/);
  });

  test("that are the caller's mistake say so, and count against neither arm", async () => {
    const { gate, call, url } = await canary();
    for (const key of keys(10)) expect((await call(RUNS, { input: {}, key })).error.message).toContain("question");
    expect(await call(RUNS, { input, keys: "a" })).toMatchObject(failure(400, "invalid_input"));
    expect(await call("/v1/agents/quizz/runs", { input })).toMatchObject(failure(404, "unknown_agent"));
    expect(await call("/v1/nothing")).toMatchObject(failure(404, "not_found"));
    for (const body of ["{", "[".repeat(5000) + "]".repeat(5000)])
      expect(await statusOf(url + RUNS, {}, body)).toBe(400);
    await call(RUNS, { input });
    await eventually(() => evidence(gate)).toMatchObject({
      requests: { candidate: 0, control: 0 },
      uncounted: { keyless: 1 },
    });
  });

  test("are refused while nothing is active", async () => {
    const { call } = await serving(quiz(2, {}));
    expect(await call(RUNS, { input })).toMatchObject(failure(409, "nothing_active"));
  });

  test("keep a provider's error for the log, and its key from both", async () => {
    const upstream = await chatServer(() => ({ status: 401, body: { error: { message: "bad key sk-0123456789" } } }));
    const { call, warnings } = await servingBundle(
      asking({ ...upstream.model(), apiKeyEnv: "KEY" }),
      {},
      { KEY: "sk-0123456789" },
    );
    const reply = await call(RUNS, { input });
    expect(reply).toMatchObject(failure(502, "provider_denied"));
    expect(warnings.join()).toContain("bad key");
    expect(JSON.stringify([reply, warnings])).not.toContain("sk-01");
  });

  test("that are held show no output until they are approved", async () => {
    const upstream = await chatServer(() => "refund");
    const guards = [{ name: "check", output: true, if: "true", action: "approve", role: "lead" }];
    const { app, call } = await servingBundle(asking(upstream.model(), { guards }));
    const held = await call(RUNS, { input });
    expect(held).toMatchObject({ status: 202, output: null, action: { role: "lead" } });
    expect(await call(`${RUNS}/${held.id}`)).toMatchObject({ state: "held", output: null });
    app.write({ "gate.yaml": `${readFileSync(join(app.folder, "gate.yaml"))}roles: { lead: [tester] }\n` });
    expect((await call(`${AGENT}/approve`, { id: held.action.id })).status).toBe(200);
    expect(await call(`${RUNS}/${held.id}`)).toMatchObject({ state: "finished", output: "refund" });
    expect(await call(`${RUNS}/run_0`)).toMatchObject(failure(404, "unknown_run"));
  });

  test.each([{}, { "transfer-encoding": "chunked" }])("over 4 MB get 413, with headers %j", async (headers) => {
    const { url, call } = await canary();
    const body = JSON.stringify({ input: { question: "x".repeat(4.3e6) } });
    expect(await statusOf(url + RUNS, { connection: "keep-alive", ...headers }, body)).toBe(413);
    expect((await call(RUNS, { input: { question: "x".repeat(3.9e6) } })).status).toBe(200);
  });
});

describe("an app that runs the bundle itself", () => {
  test("is counted only for the bundle that its key gets, and its feedback follows", async () => {
    const { gate, call } = await canary();
    const resolved = await Promise.all(
      keys(30).map(async (key) => ({ key, ...(await call(`${AGENT}/resolve?key=${key}`)) })),
    );
    const { key, digest, active, bundle, leaseSeconds } = resolved.find(({ version }) => version === "v2");
    expect([bundle.model.name, active.version, leaseSeconds > 0, leaseSeconds <= 5]).toEqual(["new", "v1", true, true]);
    const report = { agent: "quiz", key, input, output: "yes", latencyMs: 1 };
    expect((await call("/v1/observations", { ...report, digest: active.digest })).counted).toBe(false);
    const { id, counted } = await call("/v1/observations", { ...report, digest });
    await call("/v1/observations", { ...report, digest, output: undefined });
    expect([counted, (await call("/v1/feedback", { id, good: false })).counted]).toEqual([true, true]);
    await call("/v1/feedback", { id, good: false });
    const rates = async () =>
      Object.fromEntries((await evidence(gate)).metrics.map(({ name, rates }) => [name, rates]));
    await eventually(rates).toMatchObject({ error: { candidate: 0.5, control: null }, feedback: { candidate: 0.5 } });
    await gate.rollback();
    expect((await call("/v1/feedback", { id, good: true })).counted).toBe(false);
    expect((await call("/v1/observations", { ...report, digest })).counted).toBe(false);
  });

  test("is told of a shadow, and counted only when it ran both", async () => {
    const { gate, call } = await canary({ stages: ["shadow"] });
    const { version, digest, shadow } = await call(`${AGENT}/resolve?key=a`);
    expect([version, shadow.version]).toEqual(["v1", "v2"]);
    const ran = { output: "yes", latencyMs: 1 };
    const report = { agent: "quiz", key: "a", input, digest, ...ran };
    expect((await call("/v1/observations", report)).counted).toBe(false);
    expect((await call("/v1/observations", { ...report, shadow: { ...ran, digest: shadow.digest } })).counted).toBe(
      true,
    );
    await eventually(() => evidence(gate)).toMatchObject({
      requests: { candidate: 1, control: 1 },
      agreed: 1,
      uncounted: { shed: 1 },
    });
  });

  test("gets its version through OpenFeature's own provider", async () => {
    const { url, call } = await canary();
    await OpenFeature.setProviderAndWait(new OFREPProvider({ baseUrl: url }));
    onTestFinished(() => OpenFeature.close());
    const flags = OpenFeature.getClient();
    for (const targetingKey of keys(12)) {
      const { version, digest } = await call(`${AGENT}/resolve?key=${targetingKey}`);
      expect(await flags.getStringDetails("quiz", "none", { targetingKey })).toMatchObject({
        value: version,
        reason: "SPLIT",
        flagMetadata: { digest },
      });
    }
    expect(await flags.getStringDetails("other", "none", { targetingKey: "a" })).toMatchObject({
      value: "none",
      errorCode: "FLAG_NOT_FOUND",
    });
  });
});

test("replies fit the OpenAPI document", async () => {
  const { call } = await canary();
  const { paths } = await call("/openapi.json");
  const { id, digest } = await call(RUNS, { input, key: "a" });
  const chat = { model: "quiz", messages: [{ role: "user", content: "hi" }] };
  const ajv = new Ajv({ strict: false });
  for (const [path, body] of [
    ["/v1/agents/{agent}/runs", { input }],
    ["/v1/agents/{agent}/resolve"],
    ["/v1/chat/completions", chat],
    ["/v1/messages", chat],
    ["/v1/observations", { agent: "quiz", key: "a", digest, output: "yes", latencyMs: 1 }],
    ["/v1/feedback", { id, good: true }],
    ["/ofrep/v1/evaluate/flags/{agent}", { context: {} }],
    ["/ofrep/v1/evaluate/flags", { context: {} }],
  ]) {
    const { requestBody, responses } = paths[path][body ? "post" : "get"];
    const fits = (part, value) => ajv.validate(part.content["application/json"].schema, value);
    const reply = await call(path.replace("{agent}", "quiz"), body);
    expect([
      path,
      reply.status,
      !body || fits(requestBody, body),
      fits(responses[200], reply),
      fits(responses[200], {}),
    ]).toEqual([path, 200, true, true, false]);
  }
});

test("/healthz and /metrics say how it is doing", async () => {
  const { url, call } = await canary();
  await call(RUNS, { input });
  expect(await call("/healthz")).toEqual({ status: 200, ok: true, store: "reachable" });
  const text = await (await fetch(`${url}/metrics`)).text();
  expect(text).toContain('gate_requests_total{agent="quiz",version="v1",outcome="finish"} 1');
  expect(text).toContain('gate_request_seconds_count{agent="quiz",version="v1"} 1');
  expect(text).toContain('gate_canary_share{agent="quiz"} 0.5');
});

describe("control", () => {
  test("promotes and rolls back by the same rules as the commands", async () => {
    const { call } = await serving((await twoVersions()).app);
    const { generation } = await call(`${AGENT}/status`);
    expect(await call(`${AGENT}/promote`, { ref: "v2", generation: generation - 1 })).toMatchObject({
      status: 409,
      code: "conflict",
    });
    expect(await call(`${AGENT}/promote`, { ref: "v2", generation })).toMatchObject({
      status: 200,
      outcome: "activated",
    });
    expect(await call(`${AGENT}/rollback`, { reason: "why" })).toMatchObject({
      status: 200,
      gateways: [{ acknowledged: true }],
    });
    expect((await call(RUNS, { input })).version).toBe("v1");
    expect(await call(`${AGENT}/promote`, { ref: "v2" })).toMatchObject({ status: 409, code: "rolled_back" });
    for (const path of ["log", "show/v2", "diff/v1/v2"]) expect((await call(`${AGENT}/${path}`)).status).toBe(200);
    expect(await call(`${AGENT}/show/v9`)).toMatchObject(failure(404, "unknown_ref"));
  });

  test("waits on a canary that has no traffic", async () => {
    const { call } = await canary();
    expect(await call(`${AGENT}/promote`, { ref: "v2" })).toMatchObject({ status: 202, outcome: "waiting" });
  });

  test("never registers a bundle", async () => {
    const { app, gate, call, upstream } = await canary();
    const bundle = asking(upstream.model("third"));
    app.write({ "third.yaml": bundle, cafe: bundle, v3: bundle });
    const { generation } = await gate.status();
    for (const ref of ["third.yaml", "cafe", "v3", "git:HEAD:third.yaml"]) {
      const replies = await Promise.all([
        call(`${AGENT}/promote`, { ref, override: true, reason: "x" }),
        call(`${AGENT}/rollback`, { ref }),
        call(`${AGENT}/rollback`, { to: ref }),
        call(`${AGENT}/approve`, { id: ref }),
        call(`${AGENT}/show/${ref}`),
        call(`${AGENT}/diff/v1/${ref}`),
      ]);
      expect(replies.filter(({ status }) => status !== 400 && status !== 404)).toEqual([]);
    }
    expect((await gate.status()).generation).toBe(generation);
  });
});

describe("access", () => {
  test("on loopback is refused to a foreign Host or Origin", async () => {
    const { url } = await canary();
    for (const path of ["/healthz", "/metrics", "/openapi.json", `${AGENT}/status`]) {
      const foreign = [
        { host: "example.test" },
        { host: "127.0.0.1.example.test" },
        { origin: "http://example.test" },
        { origin: "null" },
      ];
      for (const headers of foreign) expect(await statusOf(url + path, headers)).toBe(403);
      for (const headers of [{ origin: url }, { host: "localhost:1" }])
        expect(await statusOf(url + path, headers)).toBe(200);
    }
    expect(await statusOf(`${url}${AGENT}/rollback`, { origin: "http://example.test" }, "{}")).toBe(403);
  });

  test("by token goes by role, is in the holder's name, and ends when it is revoked", async () => {
    const { app, gate } = await twoVersions({ stages: CANARY });
    await expect(gate.serve({ port: 0, requireTokens: true })).rejects.toMatchObject({ code: "no_tokens" });
    const tokens = { none: "", wrong: "gate_wrong" };
    for (const role of ["run", "view", "release"])
      tokens[role] = (await app.json("token", "create", `${role}-bot`, "--role", role)).token;
    const { url } = await serving(app, { requireTokens: true });
    const statuses = {};
    for (const [name, token] of Object.entries(tokens)) {
      const call = caller(url, { authorization: `Bearer ${token}` });
      const replies = [
        await call("/healthz"),
        await call(RUNS, { input }),
        await call(`${AGENT}/status`),
        await call(`${AGENT}/rollback`, {}),
      ];
      statuses[name] = replies.map(({ status }) => status).join(" ");
    }
    expect(statuses).toEqual({
      none: "200 401 401 401",
      wrong: "200 401 401 401",
      run: "200 200 403 403",
      view: "200 403 200 403",
      release: "200 403 200 200",
    });
    expect((await gate.log()).events.at(-1)).toMatchObject({ type: "rolledBack", actor: "release-bot" });
    expect(storedText(app)).not.toContain(tokens.run);

    const run = async () => (await caller(url, { "x-api-key": tokens.run })(RUNS, { input })).status;
    expect(await run()).toBe(200);
    await app.run("token", "revoke", "run-bot");
    await eventually(run).toBe(401);
  });

  test("a port that is in use is named, and leaves no gateway listed", async () => {
    const { gate, url } = await canary();
    await expect(gate.serve({ port: Number(new URL(url).port) })).rejects.toMatchObject({ code: "cannot_listen" });
    expect((await gate.status()).gateways).toHaveLength(1);
  });
});

describe("the webhook", () => {
  test("is signed, and tells of a rollback that the controller makes", async () => {
    const hook = await localServer(() => ({}));
    const live = { webhook: { url: hook.url, secretEnv: "HOOK" } };
    const reply = (text, model) => (text === "live" && model === "new" ? { status: 400 } : "yes");
    const { call } = await canary({ live, reply, env: { HOOK: "hook-secret" } });
    for (const key of keys(100)) await call(RUNS, { input: { question: "live" }, key });
    await eventually(() => hook.requests.map(({ body }) => body.stage)).toEqual([
      "active",
      "canary at 50%",
      "rolled back",
    ]);
    const { body, headers } = hook.requests.at(-1);
    expect(body).toMatchObject({ agent: "quiz", version: "v2", actor: "controller" });
    expect(headers["x-gate-signature"]).toBe(
      `sha256=${createHmac("sha256", "hook-secret").update(JSON.stringify(body)).digest("hex")}`,
    );
  });

  test("that fails is reported without its secret, and stops nothing", async () => {
    let status = 200;
    const hook = await localServer(({ url }) => ({ status, body: url }));
    const { gate, warnings } = await canary({
      live: { webhook: { url: `${hook.url}/\${HOOK}` } },
      env: { HOOK: "hook-secret" },
    });
    status = 400;
    expect((await gate.rollback()).outcome).toBe("rolledBack");
    expect(warnings.join()).toContain("not delivered");
    expect(warnings.join()).not.toContain("hook-secret");
  });
});
