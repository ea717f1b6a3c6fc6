import * as z from "zod";
import { Retrieval, ToolSpec } from "./agent-parts.ts";
import { AnthropicSpec, Bundle, FixtureSpec, GuardSpec, Limits, LlamaSpec, OpenAiSpec, Params } from "./bundle.ts";
import { SchemaOrFile, TextOrFile } from "./files/named.ts";

const FixtureFile = FixtureSpec.omit({ answers: true })
  .extend({ file: z.string().optional(), deterministic: z.boolean().optional() })
  .refine((model) => !model.file !== !model.module, "a fixture needs either file or module");

const LlamaFile = LlamaSpec.partial({ sha256: true })
  .extend({ file: z.string().optional() })
  .refine((model) => !model.file !== !model.uri, "a llama model needs either file or uri");
export type LlamaFile = z.infer<typeof LlamaFile>;

export const ModelFile = z.discriminatedUnion("provider", [FixtureFile, LlamaFile, AnthropicSpec, OpenAiSpec]);
export type ModelFile = z.infer<typeof ModelFile>;

export function oneOrMore<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => [value].flat(), z.array(item).min(1));
}

const ToolFile = ToolSpec.extend({ parameters: SchemaOrFile.optional() });

const GuardFile = GuardSpec.omit({ tools: true }).extend({
  tool: oneOrMore(z.string()).optional(),
  output: z.literal(true).optional(),
  classifier: z.strictObject({ model: ModelFile, question: TextOrFile }).optional(),
});

/** A bundle as a user writes it. */
export const BundleFile = Bundle.omit({ code: true, folder: true }).extend({
  description: z.string().optional(),
  model: ModelFile.optional(),
  system: TextOrFile.optional(),
  prompt: TextOrFile.optional(),
  params: Params.default({}),
  output: SchemaOrFile.optional(),
  inputs: z.array(z.string().min(1)).default([]),
  files: z.array(z.string().min(1)).default([]),
  retrieval: Retrieval.extend({ documents: oneOrMore(z.string().min(1)) }).optional(),
  tools: z.array(ToolFile).optional(),
  guards: z.array(GuardFile).optional(),
  limits: Limits.default({}),
  deterministic: z.boolean().optional(),
});
export type BundleFile = z.infer<typeof BundleFile>;

/** One file of a bundle. Each of its top-level keys replaces, whole, that of the file that it `extends`. */
export const BundleLayer = BundleFile.extend({ extends: z.string().min(1).optional() });
