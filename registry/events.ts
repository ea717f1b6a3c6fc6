import * as z from "zod";
import { Digest } from "./digest.ts";
import { Gauge, Rates, RolloutStep } from "./rollout-plan.ts";

export const Decision = z.enum(["pass", "block", "inconclusive"]);
export type Decision = z.infer<typeof Decision>;

export const Evaluated = z.object({
  type: z.literal("evaluated"),
  bundle: Digest,
  baseline: Digest.nullable(),
  suite: Digest,
  policy: Digest,
  /** The object that holds the whole verdict. */
  verdict: Digest,
  decision: Decision,
  repeats: z.int().default(1),
  /** Whether a `never` label occurred, or could not be ruled out. */
  never: z.enum(["clear", "unknown", "occurred"]),
  expiresAt: z.iso.datetime().nullable(),
  /** Set for a run on part of the suite, which can count against a bundle and never for it. */
  subset: z.string().optional(),
});
export type Evaluated = z.infer<typeof Evaluated>;

const reason = z.string().optional();

export const LedgerEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("registered"), bundle: Digest, version: z.string(), file: z.string() }),
  Evaluated,
  z.object({ type: z.literal("adopted"), bundle: Digest }),
  z.object({
    type: z.literal("rolloutStarted"),
    bundle: Digest,
    baseline: Digest,
    verdict: Digest,
    policy: Digest,
    gauge: Gauge,
    steps: z.array(RolloutStep).min(1),
    reason,
  }),
  z.object({ type: z.literal("signOffAsked"), bundle: Digest }),
  z.object({ type: z.literal("signedOff"), bundle: Digest, reason }),
  z.object({
    type: z.literal("advanced"),
    bundle: Digest,
    step: z.int(),
    evidence: z.string(),
    unproven: z.boolean(),
    reason,
  }),
  z.object({
    type: z.literal("activated"),
    bundle: Digest,
    verdict: Digest.nullable(),
    override: z.boolean(),
    /** What its last live step showed. */
    evidence: z.string().optional(),
    unproven: z.boolean().optional(),
    gauge: Gauge.optional(),
    rates: Rates.optional(),
    reason,
  }),
  z.object({
    type: z.literal("rolledBack"),
    bundle: Digest,
    to: Digest,
    cause: z.enum(["harm", "deadline"]).optional(),
    reason,
  }),
]);
export type LedgerEvent = z.infer<typeof LedgerEvent>;
