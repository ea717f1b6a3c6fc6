import * as z from "zod";
import { defectsOf, type Trace } from "../agent/trace.ts";
import type { TrialScore } from "../evals/verdict/evidence.ts";
import { type Gauge, Metric } from "../registry/rollout-plan.ts";

export const Arm = z.enum(["control", "candidate"]);
export type Arm = z.infer<typeof Arm>;

/** How one run went. It holds no text. */
export const Reading = z.object({
  failed: z.array(Metric).optional(),
  /** What could not be measured. That counts against advancing, and never towards a rollback. */
  unknown: z.array(Metric).optional(),
  /** Whether a check had something to say of its quality. */
  checked: z.literal(true).optional(),
  never: z.string().optional(),
  ms: z.number().optional(),
  usd: z.number().optional(),
});
export type Reading = z.infer<typeof Reading>;

export const Uncounted = z.enum(["keyless", "filtered", "shed", "held"]);
export type Uncounted = z.infer<typeof Uncounted>;

export const Observation = z.discriminatedUnion("kind", [
  /** In shadow a request has both readings, and in the other stages one. */
  z.object({
    kind: z.literal("run"),
    at: z.number(),
    key: z.string(),
    control: Reading.optional(),
    candidate: Reading.optional(),
    agreed: z.boolean().optional(),
  }),
  z.object({
    kind: z.literal("feedback"),
    at: z.number(),
    key: z.string(),
    arm: Arm,
    run: z.string(),
    good: z.boolean(),
  }),
  z.object({ kind: z.literal("uncounted"), at: z.number(), why: Uncounted }),
]);
export type Observation = z.infer<typeof Observation>;

/** `trace` is undefined when no answer arrived, and `scored` when no check applied. */
export function readingOf(gauge: Gauge, arm: Arm, trace: Trace | undefined, scored: TrialScore | undefined): Reading {
  if (!trace)
    return {
      failed: ["error"],
      unknown: gauge.metrics.filter((metric) => metric !== "error" && metric !== "feedback"),
    };
  const { latencyMs, costUsd } = trace;
  const defects = defectsOf(trace).map(({ label }) => label);
  const fails: Record<Metric, boolean | undefined> = {
    error: defects.length > 0,
    check: scored ? (scored.score === undefined ? undefined : scored.score < 1) : false,
    feedback: false,
    guard: trace.steps.some((step) => step.kind === "guard" && step.action !== "approve"),
    slow: latencyMs > (gauge.slowMs?.[arm] ?? latencyMs),
    cost: costUsd === undefined ? undefined : costUsd > (gauge.costUsd?.[arm] ?? costUsd),
  };
  const those = (result: true | undefined): Metric[] | undefined => {
    const metrics = gauge.metrics.filter((metric) => fails[metric] === result);
    return metrics.length > 0 ? metrics : undefined;
  };
  const never = (scored?.labels ?? defects).find((label) => gauge.never.includes(label));
  const checked = (scored?.score !== undefined && trace.output !== null) || undefined;
  return { failed: those(true), unknown: those(undefined), checked, never, ms: latencyMs, usd: costUsd };
}
