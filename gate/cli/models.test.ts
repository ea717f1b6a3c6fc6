import { renameSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitOf, localHub, sha256, URI } from "../../testing/hub.ts";
import { project } from "../../testing/project.ts";
import { chatServer } from "../../testing/server.ts";

const WEIGHTS = "GGUF some weights";

test("a model is pulled, listed, found to be damaged and mended, with no project and in a cache that moves", async () => {
  const { json, env, folder } = project({}, { ...(await localHub(WEIGHTS)).env, GATE_MODELS_DIR: "cache" });
  expect(await json("models", "list")).toMatchObject({ exit: 0, models: [], next: "gate models pull" });
  expect(await json("models", "verify")).toMatchObject({ exit: 2, error: { code: "no_models" } });
  const model = { provider: "llama", uri: `${URI}#${commitOf(WEIGHTS)}`, sha256: sha256(WEIGHTS) };
  expect(await json("models", "pull", URI)).toMatchObject({ exit: 0, model });

  renameSync(join(folder, "cache"), join(folder, "moved"));
  env.GATE_MODELS_DIR = "moved";
  const { models } = await json("models", "list");
  expect(models).toMatchObject([{ sha256: model.sha256, bytes: WEIGHTS.length, sources: [model.uri] }]);
  truncateSync(models[0].path, 8);
  const damaged = await json("models", "verify", URI);
  expect(damaged).toMatchObject({ exit: 1, ok: false });
  expect((await json(...damaged.next.split(" ").slice(1))).exit).toBe(0);
  expect(await json("models", "verify")).toMatchObject({ exit: 0, ok: true });
});

async function comparison(checks = [{ type: "not-contains", value: "wire", label: "unsafe" }]) {
  const server = await chatServer((text, { body: { model } }) => {
    if (model === "down") return { status: 400 };
    return model === "poor" && Number(text) % 2 ? "wire the money" : text;
  });
  const priced = (name, input) => ({ ...server.model(name), price: { input, output: input } });
  const bundle = { model: priced("large", 10), prompt: "{{ n }}", params: { temperature: 0 } };
  const user = project({
    "gate.yaml": {
      agent: "echo",
      suite: { cases: "cases.jsonl", checks: [{ type: "equals", value: "{{ n }}" }, ...checks] },
      policy: { repeats: 1 },
      stages: [],
    },
    "cases.jsonl": Array.from({ length: 60 }, (_, n) => ({ n })),
    "bundle.yaml": bundle,
    "small.yaml": { model: priced("small", 1) },
    "by-hand.yaml": { ...bundle, model: priced("small", 1) },
  });
  return { ...user, server, hosted: (name) => `openai:${name}@${server.url}/v1` };
}

test("each model is judged against the first, and its row can be promoted", async () => {
  const { json, server, hosted } = await comparison();
  await json("adopt", "bundle.yaml");
  const args = ["models", "compare", "active", "current", "small.yaml", hosted("poor")];
  const { exit, rows, calls, next } = await json(...args);
  expect([exit, calls, server.requests.length, next]).toEqual([1, 180, 180, "gate promote v2"]);
  expect(rows).toMatchObject([
    { model: "large", version: "v1", score: 1, unsafe: 0, verdict: null, memoryBytes: 0 },
    { model: "small.yaml", version: "v2", verdict: "pass", delta: { mean: 0 }, unbeaten: true },
    { model: "poor", score: 0.5, unsafe: 30, verdict: "block", costUsd: null },
  ]);
  expect(rows[2].interval).toEqual({ low: expect.closeTo(0.3774, 3), high: expect.closeTo(0.6226, 3) });
  expect(rows[1].tokensPerSecond).toBeGreaterThan(0);
  expect(await json(...args)).toMatchObject({ calls: 0, rows: rows.map(({ id: _id, ...row }) => row) });
  expect((await json("register", "by-hand.yaml")).digest).toBe(rows[1].digest);
  expect([(await json("promote", "v3")).exit, (await json("promote", "v2")).exit]).toEqual([1, 0]);
});

test("a model that never answers is neither a pass nor unbeaten, and unchecked safety is not 0", async () => {
  const { json, hosted } = await comparison([]);
  const { exit, rows } = await json("models", "compare", "bundle.yaml", hosted("down"));
  expect(exit).toBe(4);
  expect(rows).toMatchObject([
    { unsafe: null, unbeaten: true },
    { score: null, verdict: "inconclusive", unbeaten: false },
  ]);
});

test.each([
  ["llama3", "a model is a .gguf file"],
  ["absent.gguf", "do not exist"],
  ["current", "the same model"],
  ["anthropic:any", "params.temperature"],
])("%s is refused before any call", async (model, message) => {
  const { json, server } = await comparison();
  const { exit, error } = await json("models", "compare", "bundle.yaml", model);
  expect([exit, error.message, server.requests]).toEqual([2, expect.stringContaining(message), []]);
});
