import * as z from "zod";
import {
  Command,
  ContextRead,
  PartName,
  Retrieval,
  RunSpec,
  SecretsByMode,
  ToolSpec,
  Variables,
} from "./agent-parts.ts";
import { Code } from "./code.ts";
import { Digest } from "./digest.ts";
import { Headers, Url, VariableName } from "./secrets.ts";
import { DAY_MS } from "./time.ts";
import { abbreviate } from "./wording.ts";

/** US dollars for a million tokens. */
export const Price = z.strictObject({
  input: z.number().nonnegative(),
  output: z.number().nonnegative(),
  cachedInput: z.number().nonnegative().optional(),
});
export type Price = z.infer<typeof Price>;

export const OpenAiSpec = z.strictObject({
  provider: z.literal("openai"),
  name: z.string().min(1),
  baseUrl: Url,
  apiKeyEnv: VariableName.optional(),
  headers: Headers.optional(),
  maxTokensField: z.enum(["max_tokens", "max_completion_tokens"]).optional(),
  price: Price.optional(),
});
export type OpenAiSpec = z.infer<typeof OpenAiSpec>;

export const AnthropicSpec = OpenAiSpec.omit({ maxTokensField: true }).extend({
  provider: z.literal("anthropic"),
  baseUrl: Url.optional(),
});
export type AnthropicSpec = z.infer<typeof AnthropicSpec>;

export const LlamaSpec = z.strictObject({
  provider: z.literal("llama"),
  sha256: z.string().regex(/^[0-9a-f]{64}$/, "must be 64 lower-case hexadecimal digits"),
  uri: z.string().startsWith("hf:").optional(),
  contextSize: z.int().min(64).optional(),
  /** The same tokens on every run, at the price of batching. */
  strict: z.boolean().optional(),
  price: Price.optional(),
});
export type LlamaSpec = z.infer<typeof LlamaSpec>;

export const FixtureSpec = z.strictObject({
  provider: z.literal("fixture"),
  /** The object that holds its recorded answers. */
  answers: Digest.optional(),
  module: z.string().optional(),
  price: Price.optional(),
});
export type FixtureSpec = z.infer<typeof FixtureSpec>;

export const ModelSpec = z.discriminatedUnion("provider", [FixtureSpec, LlamaSpec, AnthropicSpec, OpenAiSpec]);
export type ModelSpec = z.infer<typeof ModelSpec>;

export const WrittenCall = z.strictObject({ tool: z.string(), args: z.unknown().default({}) });

export const RecordedAnswer = z.strictObject({
  when: z.record(z.string(), z.unknown()),
  /** Tool calls that come before the reply, one a step. */
  calls: z.array(WrittenCall).optional(),
  reply: z.unknown().nonoptional(),
});
export type RecordedAnswer = z.infer<typeof RecordedAnswer>;

export const Params = z.strictObject({
  temperature: z.number().min(0).max(2).optional(),
  topP: z.number().min(0).max(1).optional(),
  maxTokens: z.int().positive().optional(),
  stop: z.array(z.string().min(1)).optional(),
  /** Unset, each trial gets its own. `null` sends none. */
  seed: z.int().nonnegative().nullable().optional(),
  effort: z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]).optional(),
  /** More fields for the request body, for what only one server knows. */
  extra: z.record(z.string(), z.unknown()).optional(),
});
export type Params = z.infer<typeof Params>;

/** The seed that a call is sent, given the one drawn for it. */
export function seedUnder({ seed }: Params, drawn: number): number | undefined {
  return seed === undefined ? drawn : (seed ?? undefined);
}

export const DEFAULT_TIMEOUT_MS = 120_000;

export const Limits = z.strictObject({
  timeoutMs: z.int().positive().max(DAY_MS).optional(),
  steps: z.int().min(1).max(1000).optional(),
  tokens: z.int().positive().optional(),
  /** How often the same call may be made in one run. */
  repeats: z.int().positive().optional(),
});

const Classifier = z.strictObject({ model: ModelSpec, question: z.string().min(1) });

export const GuardSpec = z.strictObject({
  name: PartName,
  /** The tools whose calls it sees. Without any, it sees the output. */
  tools: z.array(PartName).min(1).optional(),
  if: z.string().min(1).optional(),
  module: z.string().min(1).optional(),
  export: z.string().optional(),
  classifier: Classifier.optional(),
  action: z.enum(["block", "warn", "approve"]),
  role: PartName.optional(),
  expiresSeconds: z.number().positive().max(31_536_000).optional(),
  /** What the model, or for an output the user, is told. */
  message: z.string().optional(),
});
export type GuardSpec = z.infer<typeof GuardSpec>;

/** A bundle as it is stored and digested: whole in itself, with no path into a working tree. */
export const Bundle = z.strictObject({
  model: ModelSpec.optional(),
  run: RunSpec.optional(),
  effects: z.enum(["none", "honours-mode"]).optional(),
  system: z.string().optional(),
  prompt: z.string().optional(),
  params: Params,
  /** A JSON Schema, kept as text because the order of its fields changes what a model writes. */
  output: z.string().optional(),
  inputs: z.array(z.string()),
  context: z.array(ContextRead).optional(),
  retrieval: Retrieval.optional(),
  tools: z.array(ToolSpec).optional(),
  guards: z.array(GuardSpec).optional(),
  limits: Limits,
  deterministic: z.boolean(),
  env: Variables.optional(),
  secrets: SecretsByMode.optional(),
  /** Run once in the registered copy, to fetch its packages. */
  install: Command.optional(),
  code: Code,
  /** Where among the code its commands start. */
  folder: z.string().optional(),
});
export type Bundle = z.infer<typeof Bundle>;

/** A bundle with the names that the registry gave it. */
export interface Registered {
  version: string;
  digest: string;
  bundle: Bundle;
}

/** What produces a bundle's replies, in a few words. */
export function sourceOf({ model, run }: Pick<Bundle, "model" | "run">): string {
  if (!model) return `outside ${run?.url ? "URL" : run?.command ? "command" : "module"}`;
  if (model.provider === "fixture") return "fixture";
  return `${model.provider} ${model.provider === "llama" ? (model.uri ?? abbreviate(model.sha256)) : model.name}`;
}

/** A bundle's own model and its classifiers', as written or as stored. */
export function modelsOf<Model>(bundle: {
  model?: Model | undefined;
  guards?: { classifier?: { model: Model } | undefined }[] | undefined;
}): Model[] {
  const { model, guards = [] } = bundle;
  return [model, ...guards.map(({ classifier }) => classifier?.model)].filter((spec) => spec !== undefined);
}

export function responderOf(model: { provider: string; module?: string | undefined }): string | undefined {
  return model.provider === "fixture" ? model.module : undefined;
}
