// The loop that node-llama-cpp's guide leads to: one model, and a new session on a fresh sequence for each case.
import { readFileSync } from "node:fs";
import type * as Library from "node-llama-cpp";
import type { DirectJob } from "./model-workloads.ts";

const job: DirectJob = JSON.parse(readFileSync(String(process.argv[2]), "utf8"));
const { getLlama, LlamaChatSession }: typeof Library = await import(job.library);
const llama = await getLlama({ build: "never", gpu: false, maxThreads: job.threads });
const model = await llama.loadModel({ modelPath: job.weights });
const context = await model.createContext({ contextSize: 1024 });

const started = performance.now();
let outputTokens = 0;
for (const { text } of job.cases) {
  for (const systemPrompt of job.systems) {
    const contextSequence = context.getSequence();
    const session = new LlamaChatSession({ contextSequence, systemPrompt });
    await session.prompt(text, { maxTokens: job.maxTokens, temperature: 0, repeatPenalty: false });
    outputTokens += contextSequence.tokenMeter.usedOutputTokens;
    session.dispose();
    await contextSequence.dispose();
  }
}
console.log(JSON.stringify({ loopSeconds: (performance.now() - started) / 1000, outputTokens }));
await llama.dispose();
