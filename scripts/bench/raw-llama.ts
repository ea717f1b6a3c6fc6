// The engine's own token rates on a workload's prompts, in full and even batches, with no chat layer and no gate.
import { readFileSync } from "node:fs";
import type * as Library from "node-llama-cpp";
import { sharedLength } from "../../models/llama/placement.ts";
import type { DirectJob } from "./model-workloads.ts";

const SEQUENCES = 16;
const STEPS = 8;

const job: DirectJob = JSON.parse(readFileSync(String(process.argv[2]), "utf8"));
const { getLlama, resolveChatWrapper }: typeof Library = await import(job.library);
const llama = await getLlama({ build: "never", gpu: false, maxThreads: job.threads });
const model = await llama.loadModel({ modelPath: job.weights });
const wrapper = resolveChatWrapper(model);
const context = await model.createContext({ contextSize: 768, sequences: SEQUENCES });
const startSeconds = performance.now() / 1000;

function tokenise(system: string, text: string): Library.Token[] {
  const chatHistory: Library.ChatHistoryItem[] = [
    { type: "system", text: system },
    { type: "user", text },
    { type: "model", response: [] },
  ];
  return wrapper.generateContextState({ chatHistory }).contextText.tokenize(model.tokenizer);
}

async function rate(tokens: number, work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (1000 * tokens) / (performance.now() - started);
}

async function writingRate(writers: Library.LlamaContextSequence[]): Promise<number> {
  const rates: number[] = [];
  const write = (sequence: Library.LlamaContextSequence): Promise<unknown> =>
    sequence.controlledEvaluate(filler.slice(0, 1).map((token) => [token, { generateNext: { token: true } }]));
  for (let step = 0; step < STEPS; step++)
    rates.push(await rate(writers.length, () => Promise.all(writers.map(write))));
  return rates.sort((a, b) => a - b)[STEPS / 2] ?? Number.NaN;
}

let [sharedTokens, ownTokens] = [0, 0];
for (const system of job.systems) {
  const prompts = job.cases.map(({ text }) => tokenise(system, text));
  const shared = Math.min(...prompts.map((tokens) => sharedLength(tokens, prompts[0] ?? [])));
  sharedTokens += shared;
  ownTokens += prompts.reduce((total, { length }) => total + length - shared, 0);
}
const filler = model.tokenize(
  job.cases
    .map(({ text }) => text)
    .join(" ")
    .repeat(100),
);
const opening = filler.slice(0, Math.round(sharedTokens / job.systems.length));
const own = filler.slice(0, Math.round(ownTokens / job.systems.length / job.cases.length));

const first = context.getSequence();
const others = Array.from({ length: SEQUENCES - 1 }, () => context.getSequence());
await writingRate([first]);
await first.clearHistory();
const shared = await rate(opening.length, () => first.evaluateWithoutGeneratingNewTokens(opening));
await first.saveStateToFile("opening.state");
for (const other of others) await other.loadStateFromFile("opening.state", { acceptRisk: true });
const all = [first, ...others];
const rates = {
  shared,
  own: await rate(SEQUENCES * own.length, () =>
    Promise.all(all.map((sequence) => sequence.evaluateWithoutGeneratingNewTokens(own))),
  ),
  batched: await writingRate(all),
  alone: await writingRate([first]),
};
console.log(JSON.stringify({ startSeconds, sharedTokens, ownTokens, rates }));
await llama.dispose();
