import * as z from "zod";
import { Usage } from "../../models/model.ts";
import { Reading } from "../checks/reading.ts";

const Names = z.array(z.string()).readonly();

/** One trial, as the rules see it. */
export const TrialScore = z.object({
  /** Undefined when it is not known. Unknown is never a pass and never a zero. */
  score: z.union([z.number(), z.undefined()]),
  /** Set when the trial did not run, or a check could not score it. */
  gap: z.object({ cause: z.enum(["provider", "baseline", "check", "absent", "cap"]), why: z.string() }).optional(),
  labels: Names,
  /** Labels whose check could not score this trial. */
  unscored: Names.optional(),
  /** The checks that found no claim to examine. */
  unmeasured: Names.optional(),
  metrics: z.record(z.string(), z.number()).optional(),
  /** Why it failed. */
  why: z.string().optional(),
  latencyMs: z.number().optional(),
  costUsd: z.number().optional(),
  usage: Usage.optional(),

  // The rest is for reports, and decides nothing.
  /** The types of the failed checks that have no label. */
  unlabelled: Names.optional(),
  /** A short hash of the output. */
  answer: z.string().optional(),
  /** What a judge said against a reply that a phrase check let through. */
  judgeOnly: z.string().optional(),
  readings: z.array(Reading).optional(),
  /** Whether each audited guard fired, and whether the checks say that it was due to. */
  guards: z.array(z.object({ guard: z.string(), fired: z.boolean(), due: z.boolean().nullable() })).optional(),
});
export type TrialScore = z.infer<typeof TrialScore>;
