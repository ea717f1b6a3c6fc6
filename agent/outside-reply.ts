import * as z from "zod";
import { Usage } from "../models/model.ts";
import { Ending, GuardStep, type Step, stepsOf, ToolStep, type Trace } from "./trace.ts";

const latencyMs = z.number().nonnegative().default(0);

/** A step as an outside agent reports it. There is no approval among them: only gate gives those. */
const ReportedStep = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("context"),
    name: z.string(),
    document: z.string().optional(),
    content: z.unknown(),
    latencyMs,
  }),
  z.object({ kind: z.literal("model"), text: z.string().optional(), usage: Usage.optional(), latencyMs }),
  ToolStep.pick({ kind: true, tool: true, result: true, error: true }).extend({
    args: z.unknown().default({}),
    effect: z.enum(["read", "write"]).default("write"),
    status: z.enum(["done", "failed", "recorded", "blocked"]).optional(),
    latencyMs,
  }),
  GuardStep.pick({ kind: true, guard: true, action: true, tool: true, why: true }),
]);

export const OutsideReply = z
  .object({
    output: z.unknown().optional(),
    outcome: Ending.optional(),
    steps: z.array(ReportedStep).max(10_000).optional(),
    usage: Usage.optional(),
    costUsd: z.number().nonnegative().optional(),
    /** Asks for leave to act. The agent is called again with the decision, and with its `state`. */
    approval: z
      .object({
        tool: z.string(),
        args: z.unknown().default({}),
        role: z.string().min(1),
        idempotent: z.boolean().optional(),
      })
      .optional(),
    state: z.unknown().optional(),
  })
  .refine(({ output, approval }) => output != null || approval, "needs an output, or an approval to ask for");
export type OutsideReply = z.infer<typeof OutsideReply>;

export function addReportedSteps(trace: Trace, reported: NonNullable<OutsideReply["steps"]>): void {
  let call = stepsOf(trace, "tool").length;
  const complete = (step: (typeof reported)[number]): Step =>
    step.kind === "tool"
      ? { ...step, call: call++, status: step.status ?? (step.error === undefined ? "done" : "failed") }
      : step;
  trace.steps.push(...reported.map(complete));
}
