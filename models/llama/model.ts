import type { ChatHistoryItem, LlamaChatResponse, LlamaGrammar } from "node-llama-cpp";
import type { LlamaSpec, Params } from "../../registry/bundle.ts";
import { badInput } from "../../registry/errors.ts";
import { type Fields, jsonIn } from "../../registry/fields.ts";
import type { Model, ModelReply, ModelRequest, Usage } from "../model.ts";
import type { Stopwatch } from "../stopwatch.ts";
import { asDecision, readDecision } from "./decisions.ts";
import type { LlamaEngine } from "./engine.ts";
import { grammarSchema } from "./grammar.ts";

const DEFAULT_CONTEXT_SIZE = 4096;
const DEFAULT_MAX_TOKENS = 512;

/** A GGUF model. Each bundle has a sequence of its own, so the start that its prompts share is evaluated once. */
export async function llamaModel(spec: LlamaSpec, params: Params, engine: LlamaEngine): Promise<Model> {
  const { library, llama, model, wrapper } = await engine.load(spec);
  const contextSize = spec.contextSize ?? Math.min(DEFAULT_CONTEXT_SIZE, model.trainContextSize);
  const context = await model.createContext({ contextSize, failedCreationRemedy: false });
  const sequence = context.getSequence();
  const chat = new library.LlamaChat({ contextSequence: sequence, chatWrapper: wrapper });
  const grammars = new Map<string, LlamaGrammar>();
  // In a small context the default must leave room for a prompt.
  const {
    maxTokens = Math.min(DEFAULT_MAX_TOKENS, Math.floor(contextSize / 2)),
    temperature = 0,
    topP = 1,
    stop,
  } = params;
  const sampling = { maxTokens, temperature, topP, topK: 0, minP: 0, repeatPenalty: false } as const;
  let generating: Promise<unknown> = Promise.resolve();

  function grammarFor(schema: Fields): LlamaGrammar {
    const key = JSON.stringify(schema);
    const grammar = grammars.get(key) ?? new library.LlamaJsonSchemaGrammar(llama, grammarSchema(schema));
    grammars.set(key, grammar);
    return grammar;
  }

  async function generate(request: ModelRequest, stopwatch: Stopwatch): Promise<ModelReply> {
    stopwatch.cancelled.throwIfAborted();
    const chatHistory = historyOf(request);
    // The token meter leaves out a reused prefix, so the prompt is counted here.
    const inputTokens = wrapper.generateContextState({ chatHistory }).contextText.tokenize(model.tokenizer).length;
    if (inputTokens + maxTokens >= contextSize) {
      const sizes = `a prompt of ${inputTokens} tokens and a reply of up to ${maxTokens} do not fit in ${contextSize}`;
      throw badInput("context_too_small", `${sizes}. Raise model.contextSize, or lower params.maxTokens.`);
    }
    const grammar = request.output && grammarFor(request.output);
    const limit = Math.min(maxTokens, (params.maxTokens === undefined && request.maxTokens) || maxTokens);
    const options = {
      ...sampling,
      maxTokens: limit,
      grammar,
      seed: request.seed ?? 0,
      customStopTriggers: stop,
      onTextChunk: request.onText,
    };
    const outputBefore = sequence.tokenMeter.usedOutputTokens;
    try {
      const response = await stopwatch.time((signal) => {
        const reply = chat.generateResponse(chatHistory, { ...options, signal });
        generating = reply;
        return reply;
      });
      const outputTokens = sequence.tokenMeter.usedOutputTokens - outputBefore;
      return toReply(response, request, { inputTokens, outputTokens });
    } finally {
      // After a time-out, the batch in hand still has to end before the next trial's clock starts.
      await Promise.allSettled([generating]);
    }
  }

  return {
    engine: {
      llamaCpp: llama.llamaCppRelease.release,
      gpu: llama.gpu,
      threads: llama.maxThreads,
      chatWrapper: wrapper.wrapperName,
      contextSize,
      ...sampling,
    },
    async complete(request, stopwatch) {
      if (request.tools.length === 0) return engine.inTurn(generate, request, stopwatch);
      return readDecision(await engine.inTurn(generate, asDecision(request), stopwatch), request);
    },
  };
}

function historyOf({ system, messages }: ModelRequest): ChatHistoryItem[] {
  const turns = messages.map(
    ({ role, content }): ChatHistoryItem =>
      role !== "assistant" ? { type: "user", text: content } : { type: "model", response: [content] },
  );
  const opening: ChatHistoryItem[] = system === undefined ? [] : [{ type: "system", text: system }];
  return [...opening, ...turns, { type: "model", response: [] }];
}

function toReply(generated: LlamaChatResponse, { output }: ModelRequest, usage: Usage): ModelReply {
  const thoughts = generated.fullResponse.map((part) => (typeof part === "string" ? "" : part.text));
  // The grammar ends a value with four newlines. A limit that falls among those has cut nothing off.
  const closed = output !== undefined && jsonIn(generated.response) instanceof Object;
  return {
    text: generated.response,
    reasoning: thoughts.join("") || undefined,
    stop: generated.metadata.stopReason === "maxTokens" && !closed ? "truncated" : "finished",
    usage,
  };
}
