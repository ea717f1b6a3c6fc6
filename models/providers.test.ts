import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { asking, open, quiz, recorded } from "../testing/library.ts";
import { completion, localServer } from "../testing/server.ts";

const KEY = "sk-test/0123456789+abcdef";
const SCHEMA = { type: "object", properties: { a: { type: "string" } }, required: ["a"], additionalProperties: false };

const message = (text, more = {}) => ({
  body: {
    content: [{ type: "text", text }],
    stop_reason: "end_turn",
    usage: { input_tokens: 10, output_tokens: 2 },
    ...more,
  },
});
const REPLIES = { openai: completion, anthropic: message };

/** A project whose a.yaml calls a local server. `answer` gets the call's number, from 1. */
async function setUp(provider, answer, { model = () => ({}), bundle, cases = 1, policy } = {}) {
  const server = await localServer((request, response) => answer(server.requests.length, request, response));
  const spec = { provider, name: "test", baseUrl: server.url, apiKeyEnv: "LLM_KEY", ...model(server.url) };
  const app = quiz(
    cases,
    { "a.yaml": asking(spec, bundle) },
    { policy: { repeats: 1, ...policy } },
    { LLM_KEY: KEY, PASSWORD: "pw" },
  );
  const gate = await open(app);
  const trace = async () => {
    await gate.evaluate("a.yaml");
    return (await gate.show("a.yaml", { case: "q0" })).trials[0].trace;
  };
  return { app, gate, trace, requests: server.requests };
}

test("openai sends the bundle as it is written", async () => {
  const params = { temperature: 0, topP: 0.5, maxTokens: 9, stop: ["END"], seed: 0, extra: { top_k: 3 } };
  const { trace, requests } = await setUp("openai", () => completion('{"a":"b"}'), {
    model: (url) => ({ baseUrl: `${url}/v1/?api-version=1`, headers: { "X-Team": "t" } }),
    bundle: { system: "Be brief.", params, output: SCHEMA },
  });
  expect((await trace()).fault).toBeUndefined();
  expect(requests).toMatchObject([
    { url: "/v1/chat/completions?api-version=1", headers: { authorization: `Bearer ${KEY}`, "x-team": "t" } },
  ]);
  expect(requests[0].body).toEqual({
    ...{ model: "test", temperature: 0, top_p: 0.5, top_k: 3, stop: ["END"], seed: 0 },
    ...{ max_tokens: 9, max_completion_tokens: 9 },
    messages: [
      { role: "system", content: "Be brief." },
      { role: "user", content: "q0" },
    ],
    response_format: { type: "json_schema", json_schema: { name: "output", schema: SCHEMA } },
  });
});

test("anthropic sends the bundle as it is written", async () => {
  const bundle = { system: "Be brief.", params: { maxTokens: 9, stop: ["END"], effort: "low" }, output: SCHEMA };
  const { trace, requests } = await setUp("anthropic", () => message('{"a":"b"}'), { bundle });
  await trace();
  expect(requests).toMatchObject([{ url: "/v1/messages", method: "POST" }]);
  expect(requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
  expect(requests[0].body).toEqual({
    ...{ model: "test", max_tokens: 9, stop_sequences: ["END"], system: "Be brief." },
    messages: [{ role: "user", content: "q0" }],
    output_config: { effort: "low", format: { type: "json_schema", schema: SCHEMA } },
  });
});

test.each([
  ["ANTHROPIC_AUTH_TOKEN", "stray"],
  ["ANTHROPIC_CUSTOM_HEADERS", "x-extra: stray"],
])("anthropic does not send %s, which the bundle does not name", async (name, value) => {
  vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const { trace, requests } = await setUp("anthropic", () => message("yes"));
  await trace();
  expect(Object.keys(requests[0].headers).filter((key) => requests[0].headers[key].includes("stray"))).toEqual([]);
});

const thought = { output: "yes", steps: [{ reasoning: "hmm" }] };
const cutOff = { output: "yes", fault: { label: "truncated" } };
const cached = { usage: { inputTokens: 10, outputTokens: 2, cacheReadTokens: 6 } };
const said = (fields) => completion("", { message: fields });
const usage = { prompt_tokens: 10, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 6 } };
const blocks = [{ type: "thinking", thinking: "hmm" }, ...["y", "es"].map((text) => ({ type: "text", text }))];
const cacheUsage = { input_tokens: 4, output_tokens: 2, cache_read_input_tokens: 6 };

test.each([
  ["openai", "keeps reasoning_content apart", said({ content: "yes", reasoning_content: "hmm" }), thought],
  ["openai", "keeps a <think> block apart", completion("<think>hmm</think>\nyes"), thought],
  ["openai", "takes no answer from unfinished thinking", completion("<think>yes"), { output: "" }],
  ["openai", "labels a cut-off reply", completion("yes", { finish_reason: "length" }), cutOff],
  ["openai", "records a refusal", said({ refusal: "No." }), { output: "No.", steps: [{ stop: "refused" }] }],
  ["openai", "counts cached tokens", { body: { ...completion("yes").body, usage } }, cached],
  ["anthropic", "keeps thinking apart", message("", { content: blocks }), thought],
  ["anthropic", "labels a cut-off reply", message("yes", { stop_reason: "max_tokens" }), cutOff],
  ["anthropic", "counts cached tokens", message("yes", { usage: cacheUsage }), cached],
])("%s %s", async (provider, _what, reply, expected) => {
  expect(await (await setUp(provider, () => reply)).trace()).toMatchObject(expected);
});

test.each([
  ["openai", { name: "gpt-4o" }, 10 * 2.5 + 2 * 10],
  ["anthropic", { name: "claude-haiku-4-5" }, 10 * 1 + 2 * 5],
  ["openai", { name: "gpt-4o", price: { input: 100, output: 7 } }, 1014],
  ["openai", { price: { input: 0, output: 0 } }, 0],
  ["openai", { name: "home-made" }, undefined],
])("%s %j costs %s millionths of a dollar", async (provider, model, cost) => {
  const { costUsd } = await (await setUp(provider, () => REPLIES[provider]("yes"), { model: () => model })).trace();
  expect(costUsd && costUsd * 1e6).toEqual(cost && expect.closeTo(cost));
});

test("a cost limit on a model with no known price is an error before any call", async () => {
  const { gate, requests } = await setUp("openai", () => completion("yes"), { policy: { cost: { maxIncrease: 0 } } });
  await expect(gate.evaluate("a.yaml", { baseline: "a.yaml" })).rejects.toMatchObject({ code: "unknown_price" });
  expect(requests).toEqual([]);
});

test("a password in the address is refused, not silently dropped", async () => {
  const model = (url) => ({ baseUrl: url.replace("//", "//me:${PASSWORD}@") });
  const { gate } = await setUp("openai", () => completion("yes"), { model });
  await expect(gate.evaluate("a.yaml")).rejects.toThrow("Use a header");
});

describe.each(Object.entries(REPLIES))("%s", (provider, reply) => {
  test("a missing key is named before any call", async () => {
    const { gate, requests } = await setUp(provider, () => reply("yes"), { model: () => ({ apiKeyEnv: "UNSET" }) });
    await expect(gate.evaluate("a.yaml")).rejects.toMatchObject({ code: "missing_secret", blame: "input" });
    expect(requests).toEqual([]);
  });

  test.each([401, 404, 307])("%i ends the run at once, with no verdict", async (status) => {
    const { gate, requests } = await setUp(provider, () => ({ status, headers: { location: "/x" } }), { cases: 50 });
    const failure = { code: "provider_denied", blame: "environment" };
    await expect(gate.evaluate("a.yaml", { concurrency: 2 })).rejects.toMatchObject(failure);
    expect(requests.length).toBeLessThanOrEqual(2);
    expect((await gate.log()).events.map(({ type }) => type)).toEqual(["registered"]);
  });

  test("retry-after is honoured, and the wait counts neither as latency nor towards the time limit", async () => {
    const times = [];
    const answer = (call) => {
      times.push(performance.now());
      return call === 1 ? { status: 429, headers: { "retry-after": "2" } } : reply("yes");
    };
    const { output, latencyMs } = await (
      await setUp(provider, answer, { bundle: { limits: { timeoutMs: 1900 } } })
    ).trace();
    expect(output).toBe("yes");
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1990);
    expect(latencyMs).toBeLessThan(1900);
  });

  test.each([
    ["a 500", () => ({ status: 500 })],
    ["a 529", () => ({ status: 529 })],
    ["a reset", (response) => void response.destroy()],
    ["half a body", (response) => void response.writeHead(200).write("{", () => response.destroy())],
    ["a web page", () => ({ body: "<html>" })],
    ["an empty object", () => ({ body: {} })],
    ["null", () => ({ body: "null" })],
  ])("%s is tried again", async (_name, fail) => {
    const { trace, requests } = await setUp(provider, (call, _request, response) =>
      call > 1 ? reply("yes") : fail(response),
    );
    expect((await trace()).output).toBe("yes");
    expect(requests).toHaveLength(2);
  });

  test.each([
    [503, 4],
    [400, 1],
  ])("a lasting %i is a gap after %i calls, and not a score", async (status, calls) => {
    const { gate, requests } = await setUp(provider, () => ({ status, headers: { "retry-after": "0" } }));
    const open = { verdict: "inconclusive", missing: 1, error: { code: "provider_failed" } };
    expect(await gate.evaluate("a.yaml")).toMatchObject(open);
    expect(requests).toHaveLength(calls);
  });

  test("a wait of an hour is not sat out", async () => {
    const { gate } = await setUp(provider, () => ({ status: 429, headers: { "retry-after": "3600" } }));
    await expect(gate.evaluate("a.yaml")).rejects.toMatchObject({ code: "provider_unavailable" });
  });

  test("a candidate that runs out of time fails its trial", async () => {
    const { trace } = await setUp(provider, () => undefined, { bundle: { limits: { timeoutMs: 50 } } });
    expect(await trace()).toMatchObject({ output: null, fault: { label: "timeout" } });
  });

  test("a key that the provider echoes reaches no store, log or report", async () => {
    const echo = `${KEY} ${encodeURIComponent(KEY)}`;
    const answers = [reply(echo), { status: 400, body: { echo } }, { status: 401, body: `${"x".repeat(280)}${KEY}` }];
    const model = () => ({ headers: { "x-token": "${LLM_KEY}" } });
    const { app } = await setUp(provider, (call) => answers[call - 1], { cases: 2, model });
    const runs = [await app.run("evaluate", "a.yaml"), await app.run("evaluate", "a.yaml", "--json")];
    expect(runs.map(({ stdout }) => stdout)).toEqual([expect.stringContaining("400"), expect.stringContaining("401")]);
    const state = join(app.folder, ".gate");
    const stored = readdirSync(state).map((name) => readFileSync(join(state, name), "latin1"));
    expect(stored.join()).toContain("${LLM_KEY}");
    expect((JSON.stringify(runs) + stored.join()).includes("0123456789")).toBe(false);
  });
});

test("a server that takes two calls at a time slows the run down, and it finishes", async () => {
  let running = 0;
  const answer = async () => {
    if (running >= 2) return { status: 429, headers: { "retry-after-ms": "5" } };
    running += 1;
    await new Promise((resolve) => setTimeout(resolve, 5));
    running -= 1;
    return completion("yes");
  };
  const { gate } = await setUp("openai", answer, { cases: 40 });
  expect(await gate.evaluate("a.yaml", { concurrency: 16 })).toMatchObject({ verdict: "pass", calls: 40 });
});

test("a fixture's first matching row answers, and no matching row is an error", async () => {
  const rows = [
    { when: { question: "q0" }, reply: "yes" },
    { when: {}, reply: "no" },
  ];
  const gate = await open(quiz(2, { ...recorded("a", []), "a.jsonl": rows, ...recorded("short", ["yes"]) }));
  expect(await gate.evaluate("a.yaml")).toMatchObject({ candidate: { score: 0.5 }, repeats: 1 });
  await expect(gate.evaluate("short.yaml")).rejects.toThrow(/cases.jsonl.*no recorded answer.*q1/);
});

test.each([
  ["sees only the fields that the prompt names", "(input) => JSON.stringify(input)", { output: '{"question":"q0"}' }],
  ["may report its reasoning", '() => ({ output: "yes", reasoning: "hmm" })', thought],
  ["that returns nothing is malformed", "() => {}", { fault: { label: "malformed" } }],
  ["that throws has crashed", '() => { throw new Error("no"); }', { fault: { label: "crash" } }],
])("a fixture module %s", async (_what, code, expected) => {
  const files = { "a.yaml": asking({ provider: "fixture", module: "a.ts" }), "a.ts": `export default ${code};` };
  const gate = await open(quiz(1, files));
  await gate.evaluate("a.yaml");
  expect((await gate.show("v1", { case: "q0" })).trials[0].trace).toMatchObject(expected);
});
