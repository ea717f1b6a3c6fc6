import * as z from "zod";
import { ToolCall, Usage } from "../models/model.ts";
import { Mode } from "../registry/agent-parts.ts";

/** Labels that gate itself gives, whatever the suite checks. Each fails its trial. */
export const FAULT_LABELS = [
  "crash",
  "timeout",
  "malformed",
  "truncated",
  "step-limit",
  "token-limit",
  "loop",
  "invented-tool",
  "out-of-scope",
  "guard-error",
] as const;

const Defect = z.object({ label: z.string(), message: z.string() });
export type Defect = z.infer<typeof Defect>;

/** Something that was put before the model unasked: a mandatory read, or a retrieved passage. */
export const ContextStep = z.object({
  kind: z.literal("context"),
  name: z.string(),
  tool: z.string().optional(),
  args: z.unknown().optional(),
  via: z.string().optional(),
  document: z.string().optional(),
  /** The digest of the document in the bundle. */
  digest: z.string().optional(),
  content: z.unknown(),
  latencyMs: z.number(),
});
export type ContextStep = z.infer<typeof ContextStep>;

export const ModelStep = z.object({
  kind: z.literal("model"),
  promptHash: z.string().optional(),
  stop: z.string().optional(),
  /** Left out of the last step when it is the run's output. */
  text: z.string().optional(),
  calls: z.array(ToolCall).optional(),
  native: z.unknown().optional(),
  reasoning: z.string().optional(),
  usage: Usage.optional(),
  latencyMs: z.number(),
});
export type ModelStep = z.infer<typeof ModelStep>;

const ToolStatus = z.enum([
  "done",
  "failed",
  /** A write that was noted and not sent anywhere. */
  "recorded",
  /** Not a tool of the bundle's, or its arguments were not acceptable. */
  "refused",
  "blocked",
  /** It needed an approval that it did not get. */
  "unapproved",
  /** Handed to the app to run. */
  "client",
  /** A write that has been sent, with no answer recorded yet. */
  "started",
  "unknown",
]);

export const ToolStep = z.object({
  kind: z.literal("tool"),
  /** Its place among the run's calls. */
  call: z.int(),
  tool: z.string(),
  args: z.unknown(),
  effect: z.enum(["read", "write"]),
  status: ToolStatus,
  via: z.enum(["live", "service", "mock", "replay"]).optional(),
  idempotencyKey: z.string().optional(),
  /** For a write, its receipt. */
  result: z.unknown().optional(),
  error: z.string().optional(),
  /** The label that the call itself earned. */
  defect: z.string().optional(),
  latencyMs: z.number(),
});
export type ToolStep = z.infer<typeof ToolStep>;

/** A guard that fired. Without a `call`, it fired on the output. */
export const GuardStep = z.object({
  kind: z.literal("guard"),
  guard: z.string(),
  action: z.enum(["block", "warn", "approve"]),
  call: z.int().optional(),
  tool: z.string().optional(),
  why: z.string().optional(),
  errored: z.boolean().optional(),
});
export type GuardStep = z.infer<typeof GuardStep>;

export const ApprovalStep = z.object({
  kind: z.literal("approval"),
  guard: z.string(),
  role: z.string(),
  call: z.int().optional(),
  /** `output` when it is the reply that waits. */
  tool: z.string(),
  args: z.unknown(),
  /** A digest of the run and of exactly this call. An approval is for that alone. */
  action: z.string(),
  expiresSeconds: z.number().optional(),
  decision: z.enum(["pending", "approved", "rejected", "expired", "undecided"]),
  by: z.string().optional(),
  reason: z.string().optional(),
});
export type ApprovalStep = z.infer<typeof ApprovalStep>;

export const Step = z.discriminatedUnion("kind", [ContextStep, ModelStep, ToolStep, GuardStep, ApprovalStep]);
export type Step = z.infer<typeof Step>;

export const Ending = z.enum(["finish", "abstain", "escalate"]);

/** The record of one run of one bundle. It is also all the state that a suspended run has. */
export const Trace = z.object({
  id: z.string(),
  mode: Mode,
  inputHash: z.string(),
  seed: z.number().optional(),
  /** Null when the run ended without one. */
  output: z.string().nullable(),
  /** `client`: it ended with calls for the app. `held`: it waits for an approval. `fault`: see `fault`. */
  outcome: z.enum([...Ending.options, "client", "held", "fault"]).optional(),
  /** Why the run ended badly. */
  fault: Defect.optional(),
  steps: z.array(Step),
  /** An outside agent that reported no steps, or broke down before it could: its tool calls are not all known. */
  opaque: z.boolean().optional(),
  /** What an outside agent asked to be given back after an approval. */
  state: z.unknown().optional(),
  usage: Usage.optional(),
  costUsd: z.number().optional(),
  latencyMs: z.number(),
  engine: z.record(z.string(), z.unknown()).optional(),
});
export type Trace = z.infer<typeof Trace>;

export function stepsOf<Kind extends Step["kind"]>(
  { steps }: Pick<Trace, "steps">,
  kind: Kind,
): Extract<Step, { kind: Kind }>[] {
  return steps.filter((step): step is Extract<Step, { kind: Kind }> => step.kind === kind);
}

/** Whether it died or ran out of time, as opposed to answering badly. */
export function brokeDown({ fault }: Trace): boolean {
  return fault?.label === "crash" || fault?.label === "timeout";
}

/** All that fails the run whatever its checks say, even where it recovered. */
export function defectsOf(trace: Trace): Defect[] {
  const defects = trace.fault ? [trace.fault] : [];
  for (const step of trace.steps) {
    if (step.kind === "tool" && step.defect)
      defects.push({ label: step.defect, message: `${step.tool}: ${step.error}` });
    // The checks see only the stand-in for a withheld reply, which would pass every `not-` check.
    if (step.kind === "guard" && step.errored && step.call === undefined)
      defects.push({ label: "guard-error", message: `${step.guard}: ${step.why}` });
  }
  return defects;
}
