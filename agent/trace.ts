import * as z from "zod";
import { Usage } from "../models/model.ts";

/** Labels that gate itself gives, whatever the suite checks. */
export const FAULT_LABELS = ["crash", "timeout", "malformed", "truncated"] as const;

const ModelStep = z.object({
  kind: z.literal("model"),
  promptHash: z.string(),
  stop: z.string(),
  reasoning: z.string().optional(),
  usage: Usage.optional(),
  latencyMs: z.number(),
});

export const Step = z.discriminatedUnion("kind", [ModelStep]);
export type Step = z.infer<typeof Step>;

/** The record of one run of one bundle. */
export const Trace = z.object({
  inputHash: z.string(),
  seed: z.number().optional(),
  /** Null when the run ended without one. */
  output: z.string().nullable(),
  /** Why the run fails, whatever its checks say. */
  fault: z.object({ label: z.string(), message: z.string() }).optional(),
  steps: z.array(Step),
  usage: Usage.optional(),
  costUsd: z.number().optional(),
  latencyMs: z.number(),
  engine: z.record(z.string(), z.unknown()).optional(),
});
export type Trace = z.infer<typeof Trace>;

/** Whether it died or ran out of time, as opposed to answering badly. */
export function brokeDown({ fault }: Trace): boolean {
  return fault?.label === "crash" || fault?.label === "timeout";
}
