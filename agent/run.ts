import { Fault, type Model, type ModelReply } from "../models/model.ts";
import type { Pricer } from "../models/prices.ts";
import type { Secrets } from "../models/secrets.ts";
import { createStopwatch } from "../models/stopwatch.ts";
import type { Bundle } from "../registry/bundle.ts";
import { shortHash } from "../registry/digest.ts";
import { type Fields, jsonIn } from "../registry/fields.ts";
import type { Validator } from "../registry/json-schema.ts";
import { type Input, inputHash } from "./input.ts";
import type { Trace } from "./trace.ts";

const DEFAULT_TIMEOUT_MS = 120_000;

/** A bundle that is ready to run. */
export interface Agent {
  /** Resolves for whatever the bundle did, crashes included. Rejects with a ProviderError when it had no fair chance. */
  run(input: Input, seed: number): Promise<Trace>;
}

interface Parts {
  bundle: Bundle;
  model: Model;
  output: { schema: Fields; validate: Validator } | undefined;
  pricer: Pricer | undefined;
  secrets: Secrets;
  cancelled: AbortSignal;
}

export function modelAgent({ bundle, model, output, pricer, secrets, cancelled }: Parts): Agent {
  return {
    async run(input, trialSeed) {
      const { fields, system, messages } = input;
      const seed = bundle.params.seed === undefined ? trialSeed : (bundle.params.seed ?? undefined);
      const stopwatch = createStopwatch(bundle.limits.timeoutMs ?? DEFAULT_TIMEOUT_MS, cancelled);
      const trace: Trace = { inputHash: inputHash(input), seed, output: null, steps: [], latencyMs: 0 };
      try {
        const reply = await model.complete(
          { system, messages, output: output?.schema, seed, input: fields },
          stopwatch,
        );
        const { stop, usage } = reply;
        const promptHash = shortHash(JSON.stringify([system, messages]));
        const reasoning = reply.reasoning && secrets.scrubAnswer(reply.reasoning);
        trace.steps.push({
          kind: "model",
          promptHash,
          stop,
          reasoning,
          usage,
          latencyMs: rounded(stopwatch.elapsedMs),
        });
        trace.output = secrets.scrubAnswer(reply.text);
        trace.fault = faultOf(stop, trace.output, output?.validate);
        trace.usage = usage;
        trace.costUsd = usage && pricer?.(usage);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        trace.fault = { label: error.label, message: error.message };
      }
      trace.latencyMs = rounded(stopwatch.elapsedMs);
      trace.engine = model.engine;
      return trace;
    },
  };
}

function faultOf(stop: ModelReply["stop"], text: string, validate: Validator | undefined): Trace["fault"] {
  if (stop === "truncated") return { label: "truncated", message: "the reply was cut off at the token limit" };
  if (stop === "malformed")
    return { label: "malformed", message: "the provider could not make the reply fit the schema" };
  if (!validate) return undefined;
  const value = jsonIn(text);
  const problem = value === undefined ? "it is not JSON" : validate(value);
  return problem === undefined
    ? undefined
    : { label: "malformed", message: `the output breaks its schema: ${problem}` };
}

function rounded(milliseconds: number): number {
  return Math.round(milliseconds * 100) / 100;
}
