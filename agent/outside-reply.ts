import * as z from "zod";
import { readArguments, Usage } from "../models/model.ts";
import { canonicalJson } from "../registry/digest.ts";
import { isFields } from "../registry/fields.ts";
import { Ending, GuardStep, type Step, stepsOf, ToolStep, type Trace } from "./trace.ts";

const latencyMs = z.number().nonnegative().default(0);

/** Most frameworks keep arguments as JSON text, which no pattern would match. */
const args = z.unknown().default({}).transform(readArguments);

/** Many languages write null for what is not set. */
export function withoutNulls(value: unknown): unknown {
  if (!isFields(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key, inner]) => inner !== null || key === "content"));
}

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
    args,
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
    steps: z.array(z.preprocess(withoutNulls, ReportedStep)).max(10_000).optional(),
    usage: Usage.optional(),
    costUsd: z.number().nonnegative().optional(),
    /** Asks for leave to act. The agent is called again with the decision, and with its `state`. */
    approval: z
      .object({
        tool: z.string(),
        args,
        role: z.string().min(1),
        idempotent: z.boolean().optional(),
      })
      .optional(),
    state: z.unknown().optional(),
  })
  .refine(({ output, approval }) => output != null || approval, "needs an output, or an approval to ask for");
export type OutsideReply = z.infer<typeof OutsideReply>;

/** An agent may report the action that was `approved`, which is in the trace already. A second report is a second effect. */
export function addReportedSteps(
  trace: Trace,
  reported: NonNullable<OutsideReply["steps"]>,
  approved?: ToolStep,
): void {
  let call = stepsOf(trace, "tool").length;
  const action = approved && canonicalJson([approved.tool, approved.args]);
  const report =
    approved && reported.find((step) => step.kind === "tool" && canonicalJson([step.tool, step.args]) === action);
  if (approved && report?.kind === "tool") Object.assign(approved, { result: report.result, error: report.error });
  const complete = (step: (typeof reported)[number]): Step =>
    step.kind === "tool"
      ? { ...step, call: call++, status: step.status ?? (step.error === undefined ? "done" : "failed") }
      : step;
  trace.steps.push(...reported.filter((step) => step !== report).map(complete));
}
