import * as z from "zod";
import { AnthropicSpec, FixtureSpec, Limits, LlamaSpec, OpenAiSpec, Params } from "./bundle.ts";
import { SchemaOrFile, TextOrFile } from "./files/named.ts";

const FixtureFile = FixtureSpec.omit({ answers: true })
  .extend({ file: z.string().optional(), deterministic: z.boolean().optional() })
  .refine((model) => !model.file !== !model.module, "a fixture needs either file or module");

const LlamaFile = LlamaSpec.partial({ sha256: true })
  .extend({ file: z.string().optional() })
  .refine((model) => !model.file !== !model.uri, "a llama model needs either file or uri");
export type LlamaFile = z.infer<typeof LlamaFile>;

/** An adapter refuses a setting that it cannot honour: a bundle runs as written. */
const UNSUPPORTED: Record<string, readonly (keyof Params)[]> = {
  anthropic: ["temperature", "topP", "seed"],
  llama: ["effort", "extra"],
};

/** A bundle as a user writes it. */
export const BundleFile = z
  .strictObject({
    description: z.string().optional(),
    model: z.discriminatedUnion("provider", [FixtureFile, LlamaFile, AnthropicSpec, OpenAiSpec]),
    system: TextOrFile.optional(),
    prompt: TextOrFile.optional(),
    params: Params.default({}),
    output: SchemaOrFile.optional(),
    inputs: z.array(z.string().min(1)).default([]),
    files: z.array(z.string().min(1)).default([]),
    limits: Limits.default({}),
    deterministic: z.boolean().optional(),
  })
  .superRefine(({ model, params }, context) => {
    for (const name of UNSUPPORTED[model.provider] ?? []) {
      if (params[name] === undefined) continue;
      const message = `the ${model.provider} provider has no such setting. Remove it.`;
      context.addIssue({ code: "custom", path: ["params", name], message });
    }
  });
export type BundleFile = z.infer<typeof BundleFile>;
