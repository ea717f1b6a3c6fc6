import * as z from "zod";
import { Code } from "./code.ts";
import { Digest } from "./digest.ts";
import { Headers, Url, VariableName } from "./secrets.ts";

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

export const RecordedAnswer = z.strictObject({
  when: z.record(z.string(), z.unknown()),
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

export const Limits = z.strictObject({ timeoutMs: z.int().positive().max(86_400_000).optional() });

/** A bundle as it is stored and digested: whole in itself, with no path into a working tree. */
export const Bundle = z.strictObject({
  model: ModelSpec,
  system: z.string().optional(),
  prompt: z.string().optional(),
  params: Params,
  /** A JSON Schema, kept as text because the order of its fields changes what a model writes. */
  output: z.string().optional(),
  inputs: z.array(z.string()),
  limits: Limits,
  deterministic: z.boolean(),
  code: Code,
});
export type Bundle = z.infer<typeof Bundle>;

/** A bundle with the names that the registry gave it. */
export interface Registered {
  version: string;
  digest: string;
  bundle: Bundle;
}
