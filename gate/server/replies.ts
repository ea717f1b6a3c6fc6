// What the endpoints for apps answer with. The OpenAPI document is made from these, and a test holds replies to it.
import * as z from "zod";
import { Trace } from "../../agent/trace.ts";
import { Digest } from "../../registry/digest.ts";

const Problem = z.object({ code: z.string(), message: z.string() });
export const Failure = z.object({ error: Problem });

export const Run = z.object({
  id: z.string(),
  output: z.string().nullable(),
  version: z.string(),
  digest: Digest,
  outcome: Trace.shape.outcome.unwrap(),
  calls: z.array(z.object({ id: z.string(), tool: z.string(), args: z.unknown() })).optional(),
  action: z.object({ id: z.string(), role: z.string(), tool: z.string() }).optional(),
  error: Problem.optional(),
});
export const StoredRun = Run.extend({
  state: z.enum(["running", "held", "unknown", "finished", "cancelled", "expired"]),
});

const Served = z.object({ version: z.string(), digest: Digest, bundle: z.record(z.string(), z.unknown()) });
export const Resolution = Served.extend({
  shadow: Served.nullable(),
  active: Served,
  leaseSeconds: z.number().describe("How long a candidate or shadow may be used, from when this was asked for"),
  generation: z.int(),
});

export const Counted = z.object({ counted: z.boolean().describe("Whether it is evidence for what is being judged") });
export const Observed = Counted.extend({ id: z.string() });

export const Flag = z.object({
  key: z.string(),
  value: z.string(),
  variant: z.string(),
  reason: z.enum(["SPLIT", "STATIC"]),
  metadata: z.object({ digest: Digest, leaseSeconds: z.number() }),
});
export const Flags = z.object({ flags: z.array(Flag) });

export const Completion = z.object({
  id: z.string(),
  object: z.literal("chat.completion"),
  created: z.int(),
  model: z.string(),
  choices: z.array(
    z.object({
      index: z.int(),
      message: z.object({
        role: z.literal("assistant"),
        content: z.string().nullable(),
        tool_calls: z
          .array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) }))
          .optional(),
      }),
      finish_reason: z.enum(["stop", "length", "tool_calls"]),
    }),
  ),
  usage: z.object({ prompt_tokens: z.number(), completion_tokens: z.number(), total_tokens: z.number() }),
});

export const Message = z.object({
  id: z.string(),
  type: z.literal("message"),
  role: z.literal("assistant"),
  model: z.string(),
  content: z.array(
    z.union([
      z.object({ type: z.literal("text"), text: z.string() }),
      z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() }),
    ]),
  ),
  stop_reason: z.enum(["end_turn", "max_tokens", "tool_use"]),
  usage: z.object({ input_tokens: z.number(), output_tokens: z.number() }),
});
