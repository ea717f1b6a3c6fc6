// What must hold of calls that share the local engine. test-model.ts runs it.
import assert from "node:assert/strict";
import { leaseEngine } from "../models/llama/engine.ts";
import { llamaModel } from "../models/llama/model.ts";
import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import type { Environment } from "../models/secrets.ts";
import { createStopwatch } from "../models/stopwatch.ts";
import type { LlamaSpec, Params } from "../registry/bundle.ts";

type Holds = (claim: string, check: () => Promise<void>) => Promise<void>;
type Open = (params: Params, spec?: Partial<LlamaSpec>) => Promise<Model>;

const SYSTEM = "You are a teacher. Explain the thing that you are asked about to a child, in plain and simple words.";
const TOPICS = ["rain", "the moon and its phases", "bread", "why cats purr"];
const NO_LIMIT_MS = 600_000;

async function ask(
  model: Model,
  content: string,
  { limitMs = NO_LIMIT_MS, signal = new AbortController().signal, ...more }: Partial<ModelRequest & Limits> = {},
): Promise<ModelReply & { elapsedMs: number }> {
  const stopwatch = createStopwatch(limitMs, signal);
  const script = { input: {}, seen: () => ({}), step: 0 };
  const request = { system: SYSTEM, output: undefined, seed: 7, tools: [], script, ...more };
  const reply = await model.complete({ ...request, messages: [{ role: "user", content }] }, stopwatch);
  return { ...reply, elapsedMs: stopwatch.elapsedMs };
}

interface Limits {
  limitMs: number;
  signal: AbortSignal;
}

export async function testEngine(sha256: string, env: Environment, holds: Holds): Promise<void> {
  const { engine, close } = leaseEngine(env);
  const open: Open = (params, spec) => llamaModel({ provider: "llama", sha256, ...spec }, params, engine, env);
  try {
    await testAnswers(open, holds);
    await testTime(open, holds);
  } finally {
    await close();
  }
}

async function testAnswers(open: Open, holds: Holds): Promise<void> {
  const fast = await open({});
  await holds("strict mode gives the same tokens in any order, whatever runs beside it", async () => {
    const texts = async (topics: string[]): Promise<string[]> => {
      const strict = await open({ temperature: 1, maxTokens: 12 }, { strict: true });
      return (await Promise.all(topics.map((topic) => ask(strict, topic)))).map(({ text }) => text);
    };
    const first = await texts(TOPICS);
    const [again] = await Promise.all([texts(TOPICS.toReversed()), ask(fast, "snow", { maxTokens: 8 })]);
    assert.deepEqual(again.toReversed(), first);
  });
  await holds("each call in a batch keeps its own grammar, limit and stream", async () => {
    const check = async (topic: string, index: number): Promise<void> => {
      const pieces: string[] = [];
      const [typed, streamed] = await Promise.all([
        ask(fast, topic, { output: { const: topic }, maxTokens: 24 }),
        ask(fast, topic, { maxTokens: 3 + index, onText: (text) => pieces.push(text) }),
      ]);
      assert.equal(JSON.parse(typed.text), topic);
      assert.equal(pieces.join(""), streamed.text);
      assert.ok(Number(streamed.usage?.outputTokens) <= 3 + index);
    };
    await Promise.all(TOPICS.map(check));
  });
  await holds("a prompt that nearly fills its context is read whole", async () => {
    const model = await open({ maxTokens: 2 }, { contextSize: 256, strict: true });
    const inputTokens = async (words: number): Promise<number> =>
      Number((await ask(model, `Count:${" one".repeat(words)}`)).usage?.inputTokens);
    assert.equal(await inputTokens(238 - (await inputTokens(0))), 238);
  });
  await holds("a schema that the grammar cannot express is refused", () =>
    assert.rejects(ask(fast, "rain", { output: { not: { type: "string" } } }), { code: "invalid_schema" }),
  );
}

async function testTime(open: Open, holds: Holds): Promise<void> {
  const model = await open({ maxTokens: 16 });
  await holds("a call is not timed out by the calls beside it", async () => {
    const { elapsedMs } = await ask(model, "rain");
    await Promise.all(Array.from({ length: 24 }, () => ask(model, "rain", { limitMs: 4 * elapsedMs })));
  });
  await holds("a call that runs out of time or is cancelled ends alone", async () => {
    const stop = new AbortController();
    await Promise.all([
      assert.rejects(ask(model, "wind", { limitMs: 1 }), { label: "timeout" }),
      assert.rejects(ask(model, "snow", { signal: stop.signal, onText: () => stop.abort() }), { name: "AbortError" }),
      ask(model, "fog").then(({ text }) => assert.ok(text)),
    ]);
  });
}
