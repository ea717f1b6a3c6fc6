import type { ModelSpec, Params, RecordedAnswer } from "../registry/bundle.ts";
import { addressOf, endpointHash, type HostedSpec } from "./endpoint.ts";
import { type Responder, recordedModel, scriptedModel } from "./fixture.ts";
import type { HttpClient } from "./http.ts";
import type { EngineLease } from "./llama/engine.ts";
import { type Model, ProviderError } from "./model.ts";
import { createRetrier, type Retrier } from "./retry.ts";
import type { Environment, Secrets } from "./secrets.ts";

/** What a model needs from the bundle that it is part of. */
export interface ModelParts {
  params: Params;
  secrets: Secrets;
  answers(digest: string): Promise<RecordedAnswer[]>;
  responder(module: string): Responder;
}

export function isHosted(spec: ModelSpec): spec is HostedSpec {
  return spec.provider === "openai" || spec.provider === "anthropic";
}

/** Opens models, and holds what they share: connections, rate limits and loaded weights. An adapter loads on first use. */
export class Providers {
  readonly #env: Environment;
  readonly #cancelled: AbortSignal;
  readonly #patienceMs: number | undefined;
  readonly #retriers = new Map<string, Retrier>();
  #http: Promise<HttpClient> | undefined;
  #llama: Promise<EngineLease> | undefined;

  constructor(env: Environment, cancelled: AbortSignal, patienceMs?: number) {
    this.#patienceMs = patienceMs;
    this.#env = env;
    this.#cancelled = cancelled;
  }

  async open(spec: ModelSpec, parts: ModelParts): Promise<Model> {
    if (spec.provider === "llama") {
      this.#llama ??= import("./llama/engine.ts").then(({ leaseEngine }) => leaseEngine(this.#env));
      return (await import("./llama/model.ts")).llamaModel(spec, parts.params, (await this.#llama).engine, this.#env);
    }
    if (spec.provider === "fixture") {
      if (spec.answers) return recordedModel(await parts.answers(spec.answers));
      return withRetries(scriptedModel(parts.responder(String(spec.module))), createRetrier(this.#cancelled));
    }
    const { params, secrets } = parts;
    const address = addressOf(spec, this.#env);
    const model =
      spec.provider === "openai"
        ? (await import("./openai.ts")).openAiModel(spec, params, secrets, await this.http())
        : (await import("./anthropic.ts")).anthropicModel(spec, params, { address, secrets }, await this.http());
    return withRetries(model, this.retrier(`${endpointHash(address, spec.headers, this.#env)} ${spec.name}`));
  }

  http(): Promise<HttpClient> {
    this.#http ??= import("./http.ts").then(({ HttpClient }) => new HttpClient(this.#env));
    return this.#http;
  }

  retrier(endpoint: string): Retrier {
    const retrier = this.#retriers.get(endpoint) ?? createRetrier(this.#cancelled, this.#patienceMs);
    this.#retriers.set(endpoint, retrier);
    return retrier;
  }

  async close(): Promise<void> {
    await Promise.all([(await this.#http)?.close(), (await this.#llama)?.close()]);
  }
}

function withRetries(model: Model, retry: Retrier): Model {
  return {
    complete(request, stopwatch) {
      if (!request.onText) return retry(stopwatch, () => model.complete(request, stopwatch));
      let hasSpoken = false;
      const onText = (text: string): void => {
        hasSpoken = true;
        request.onText?.(text);
      };
      // Text that has gone out cannot be taken back, so a second try would be spliced onto the first.
      const final = (error: unknown): never => {
        throw hasSpoken && error instanceof ProviderError ? new ProviderError("rejected", error.message) : error;
      };
      return retry(stopwatch, () => model.complete({ ...request, onText }, stopwatch).catch(final));
    },
  };
}
