import * as z from "zod";
import { Decision } from "../../registry/events.ts";
import { PartialRun } from "./evidence.ts";
import { Spending } from "./spending.ts";

const Figure = z.number().nullable();

export const ArmSummary = Spending.extend({ score: Figure, trials: z.int(), missing: z.int() });
export type ArmSummary = z.infer<typeof ArmSummary>;

/** For a label the figures are its rate; for the rest, a score. */
export const SliceSummary = z.object({
  name: z.string(),
  cases: z.int(),
  baseline: Figure,
  candidate: Figure,
  change: Figure,
  critical: z.boolean().optional(),
});
export type SliceSummary = z.infer<typeof SliceSummary>;

export const Verdict = z.object({
  verdict: Decision,
  reasons: z.array(z.object({ code: z.string(), message: z.string() })),
  mode: z.enum(["sampled", "exact", "alone"]),
  cases: z.int(),
  partial: PartialRun.nullable(),
  baseline: ArmSummary.nullable(),
  candidate: ArmSummary,
  /** `low` takes missing trials as bad for the candidate, and `high` as good. */
  delta: z.object({ mean: z.number(), low: z.number(), high: z.number() }).nullable(),
  margin: Figure,
  /** The smallest drop that these cases rule out: 0 for any drop, null for none. */
  ruledOut: Figure,
  /** About how many more cases, or how many repeats in all, would settle an inconclusive verdict. */
  needs: z.object({ moreCases: z.int(), repeats: Figure }).nullable(),
  lost: z.int(),
  gained: z.int(),
  missing: z.int(),
  classes: z.array(SliceSummary),
  tags: z.array(SliceSummary),
  metrics: z.array(SliceSummary),
  labels: z.array(SliceSummary),
});
export type Verdict = z.infer<typeof Verdict>;
