import * as z from "zod";
import { Headers, isCredential, Url, VariableName } from "./secrets.ts";

export const Mode = z.enum(["evaluate", "shadow", "live"]);
export type Mode = z.infer<typeof Mode>;

export const PartName = z.string().regex(/^[A-Za-z_][\w-]{0,63}$/, "may have letters, digits, hyphens and underscores");
export const Command = z.tuple([z.string().min(1)], z.string());
export type Command = z.infer<typeof Command>;

/** `{name}` in a tool's address stands for an argument. */
export const PLACEHOLDER = /(?<!\$)\{(\w+)\}/;

const HttpBinding = z.strictObject({
  url: Url.refine((url) => {
    const [fixed = "", placeholder] = url.split(PLACEHOLDER);
    return !placeholder || /[/?]/.test(fixed.replace(/^https?:\/\//, ""));
  }, "may have {arguments} only in its path or query, so that a model cannot choose the host"),
  method: z.enum(["GET", "POST", "PUT", "PATCH", "DELETE"]).optional(),
  headers: Headers.optional(),
});
export type HttpBinding = z.infer<typeof HttpBinding>;

/** What carries out a tool call. */
export const Binding = z.strictObject({
  module: z.string().min(1).optional(),
  export: z.string().optional(),
  http: HttpBinding.optional(),
  mcp: z.strictObject({ command: Command, tool: z.string().optional() }).optional(),
});
export type Binding = z.infer<typeof Binding>;

export const ToolSpec = Binding.extend({
  name: PartName,
  description: z.string().optional(),
  effect: z.enum(["read", "write"]).default("write"),
  /** Whether a second call with the same idempotency key has no second effect. */
  idempotent: z.boolean().optional(),
  /** A JSON Schema, as text. */
  parameters: z.string().optional(),
  /** Arguments that come from the request, and that the model can neither see nor change. */
  bind: z.record(z.string(), z.unknown()).optional(),
  /** The app runs it: the call ends the turn. */
  client: z.literal(true).optional(),
});
export type ToolSpec = z.infer<typeof ToolSpec>;

export const ContextRead = z.strictObject({
  tool: PartName,
  name: PartName.optional(),
  args: z.record(z.string(), z.unknown()).optional(),
});
export type ContextRead = z.infer<typeof ContextRead>;

export const Retrieval = z.strictObject({
  documents: z.array(z.string().min(1)).min(1),
  query: z.string().min(1),
  topK: z.int().min(1).max(50).optional(),
});
export type Retrieval = z.infer<typeof Retrieval>;

/** Names and values that a bundle's code gets as environment variables. */
export const Variables = z
  .record(VariableName, z.union([z.string(), z.number(), z.boolean()]).transform(String))
  .refine(
    (env) => !Object.keys(env).some(isCredential),
    "holds a secret, which would be stored. Name it under secrets",
  );

export const SecretsByMode = z.partialRecord(Mode, z.array(VariableName));

/** An agent that a team already has. */
export const RunSpec = z.strictObject({
  module: z.string().min(1).optional(),
  export: z.string().optional(),
  command: Command.optional(),
  url: Url.optional(),
  headers: Headers.optional(),
  /** What is deployed at `url`. gate cannot see that code, so this stands for it in the digest. */
  revision: z.union([z.string().min(1), z.number().transform(String)]).optional(),
});
export type RunSpec = z.infer<typeof RunSpec>;

/** A suite's stand-in for live tools. */
export const ServiceKeys = Binding.extend({
  tools: z.array(PartName).min(1),
  /** A command that serves it, and prints `{"ready": true, "url": "…"}`. That address is `${SERVICE_URL}`. */
  start: Command.optional(),
  env: Variables.optional(),
  secrets: z.array(VariableName).optional(),
});
export type ServiceKeys = z.infer<typeof ServiceKeys>;
