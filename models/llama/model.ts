import { stat } from "node:fs/promises";
import type { LlamaChatResponse, LlamaContextSequence, LlamaGrammar, Token } from "node-llama-cpp";
import type { LlamaSpec, Params } from "../../registry/bundle.ts";
import { badInput } from "../../registry/errors.ts";
import type { Fields } from "../../registry/fields.ts";
import { jsonIn } from "../../registry/json.ts";
import type { Model, ModelReply, ModelRequest } from "../model.ts";
import type { Environment } from "../secrets.ts";
import type { Stopwatch } from "../stopwatch.ts";
import { type Backend, contextBytes, type LoadedWeights } from "./backend.ts";
import type { Batch } from "./batch.ts";
import { asDecision, readDecision } from "./decisions.ts";
import type { LlamaEngine } from "./engine.ts";
import { grammarSchema } from "./grammar.ts";
import type { Job } from "./lane.ts";
import { LIBRARY_VERSION } from "./machine.ts";
import { sharedLength } from "./placement.ts";
import { earlierPrompt, historyOf, openingOf, tokenise } from "./prompt.ts";
import { weightsPath } from "./weights.ts";

const DEFAULT_CONTEXT_SIZE = 4096;
const DEFAULT_MAX_TOKENS = 512;
/** For the tokens that a chat template adds as the reply opens, and the cell that the library keeps empty. */
const SPARE_TOKENS = 16;
/** The library would otherwise end a model's reasoning at a share of the context, whose size varies with the work. */
const NO_BUDGETS = { thoughtTokens: Infinity, commentTokens: Infinity };
/** The library would otherwise drop the start of a prompt that fills nine tenths of the context. */
const NO_SHIFT = {
  size: 1,
  strategy(): never {
    throw badInput("context_too_small", "the reply outgrew the context. Lower params.maxTokens.");
  },
};

export async function llamaModel(
  spec: LlamaSpec,
  params: Params,
  engine: LlamaEngine,
  env: Environment,
): Promise<Model> {
  const [backend, path] = await Promise.all([engine.backend(), weightsPath(spec, env)]);
  const file = { sha256: spec.sha256, path, bytes: (await stat(path)).size };
  const batch = await engine.open(file, spec.contextSize ?? DEFAULT_CONTEXT_SIZE, spec.strict ?? false);
  return new LocalModel(spec, params, { engine, backend, batch });
}

/** One bundle's use of a GGUF model. */
class LocalModel implements Model {
  /** What only the weights can tell is added at the first call, since they may be waiting for memory until then. */
  readonly engine: Fields;
  readonly #grammars = new Map<string, LlamaGrammar>();
  #opening: { key: string; tokens: Token[] } | undefined;

  constructor(
    private readonly spec: LlamaSpec,
    private readonly params: Params,
    private readonly place: { engine: LlamaEngine; backend: Backend; batch: Batch },
  ) {
    const { llama, parallel } = place.backend;
    this.engine = {
      nodeLlamaCpp: LIBRARY_VERSION,
      llamaCpp: llama.llamaCppRelease.release,
      gpu: llama.gpu,
      threads: llama.maxThreads,
      mode: spec.strict ? "strict" : "fast",
      parallel: spec.strict ? 1 : parallel,
      ...this.#sampling(),
    };
  }

  async complete(request: ModelRequest, stopwatch: Stopwatch): Promise<ModelReply> {
    if (request.tools.length === 0) return this.#ask(request, stopwatch);
    return readDecision(await this.#ask(asDecision(request), stopwatch), request);
  }

  #sampling(): { temperature: number; topP: number; topK: 0; minP: 0; repeatPenalty: false } {
    const { temperature = 0, topP = 1 } = this.params;
    return { temperature, topP, topK: 0, minP: 0, repeatPenalty: false };
  }

  #ask(request: ModelRequest, stopwatch: Stopwatch): Promise<ModelReply> {
    const grammar = request.output && this.#grammarFor(request.output);
    return new Promise((resolve, fail) => {
      const prepare = (weights: LoadedWeights): Job => {
        const tokens = tokenise(weights, request);
        const maxTokens = this.#replyLimit(weights, request, tokens.length);
        const held = (start: readonly Token[]): number => Math.min(tokens.length - 1, sharedLength(tokens, start));
        const fixed = held(this.#openingOf(weights, request));
        const call = { request, grammar, maxTokens, inputTokens: tokens.length, wrapper: weights.wrapper };
        return {
          tokens,
          fixed,
          warm: this.spec.strict ? fixed : Math.max(fixed, held(earlierPrompt(weights, request))),
          room: tokens.length + maxTokens + SPARE_TOKENS,
          sampler: JSON.stringify([this.#sampling(), request.output]),
          stopwatch,
          generate: (sequence) => this.#generate(sequence, call).then((reply) => () => resolve(reply)),
          fail,
        };
      };
      this.place.engine.submit(this.place.batch, { stopwatch, prepare, fail });
    });
  }

  /** Throws unless the prompt and a reply of that length fit the context. */
  #replyLimit({ model, wrapper }: LoadedWeights, request: ModelRequest, inputTokens: number): number {
    const contextSize = this.spec.contextSize ?? Math.min(DEFAULT_CONTEXT_SIZE, model.trainContextSize);
    // In a small context the default must leave room for a prompt.
    const { maxTokens = Math.min(DEFAULT_MAX_TOKENS, Math.floor(contextSize / 2)) } = this.params;
    if (!this.engine.chatWrapper) {
      const memoryBytes = Math.round(this.place.batch.file.bytes + contextBytes(model, contextSize, 1));
      const { gpuLayers } = model;
      Object.assign(this.engine, { chatWrapper: wrapper.wrapperName, gpuLayers, contextSize, maxTokens, memoryBytes });
    }
    const limit = Math.min(maxTokens, (this.params.maxTokens === undefined && request.maxTokens) || maxTokens);
    if (inputTokens + limit < contextSize) return limit;
    const sizes = `a prompt of ${inputTokens} tokens and a reply of up to ${limit} do not fit in ${contextSize}`;
    throw badInput("context_too_small", `${sizes}. Raise model.contextSize, or lower params.maxTokens.`);
  }

  #openingOf(weights: LoadedWeights, request: ModelRequest): Token[] {
    const key = request.system ?? "";
    if (this.#opening?.key !== key) this.#opening = { key, tokens: openingOf(weights, request) };
    return this.#opening.tokens;
  }

  #grammarFor(schema: Fields): LlamaGrammar {
    const { library, llama } = this.place.backend;
    const key = JSON.stringify(schema);
    const grammar = this.#grammars.get(key) ?? new library.LlamaJsonSchemaGrammar(llama, grammarSchema(schema));
    this.#grammars.set(key, grammar);
    return grammar;
  }

  async #generate(sequence: LlamaContextSequence, call: Call): Promise<ModelReply> {
    const { request, grammar, maxTokens, inputTokens, wrapper } = call;
    const chat = new this.place.backend.library.LlamaChat({ contextSequence: sequence, chatWrapper: wrapper });
    const before = sequence.tokenMeter.usedOutputTokens;
    try {
      const response = await chat.generateResponse(historyOf(request), {
        ...this.#sampling(),
        maxTokens,
        grammar,
        seed: request.seed ?? 0,
        customStopTriggers: this.params.stop,
        onTextChunk: request.onText,
        budgets: NO_BUDGETS,
        contextShift: NO_SHIFT,
      });
      const usage = { inputTokens, outputTokens: sequence.tokenMeter.usedOutputTokens - before };
      return { ...toReply(response, request), usage };
    } finally {
      chat.dispose({ disposeSequence: false });
    }
  }
}

interface Call extends Pick<LoadedWeights, "wrapper"> {
  request: ModelRequest;
  grammar: LlamaGrammar | undefined;
  maxTokens: number;
  /** The token meter leaves out a reused prefix, so the prompt is counted apart. */
  inputTokens: number;
}

function toReply(generated: LlamaChatResponse, { output }: ModelRequest): ModelReply {
  const thoughts = generated.fullResponse.map((part) => (typeof part === "string" ? "" : part.text));
  // The grammar ends a value with four newlines. A limit that falls among those has cut nothing off.
  const closed = output !== undefined && jsonIn(generated.response) instanceof Object;
  return {
    text: generated.response,
    reasoning: thoughts.join("") || undefined,
    stop: generated.metadata.stopReason === "maxTokens" && !closed ? "truncated" : "finished",
  };
}
