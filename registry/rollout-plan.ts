import * as z from "zod";
import { Digest } from "./digest.ts";

/** The ways in which a live request can go wrong. Each is compared between the arms as a rate. */
export const Metric = z.enum(["error", "check", "feedback", "guard", "slow", "cost"]);
export type Metric = z.infer<typeof Metric>;

const StageKeys = z.strictObject({
  /** The rise in a failure rate that is accepted. */
  margin: z.number().gt(0).max(0.5).optional(),
  minSeconds: z.number().nonnegative().optional(),
  minRequests: z.int().positive().optional(),
  settleSeconds: z.number().nonnegative().optional(),
  deadlineDays: z.number().positive().optional(),
  /** Lets errors and latency alone decide, where there is no signal of quality. */
  signals: z.literal("operational").optional(),
  /** The controller advances it, with nobody asking. */
  auto: z.boolean().optional(),
  /** Someone else must sign before it is left: anyone, or someone in this role. */
  signOff: z.union([z.boolean(), z.string().min(1)]).optional(),
  /** `time`: it is left on `minSeconds` and a sign-off, and is shown as unproven. */
  advanceOn: z.enum(["evidence", "time"]).optional(),
  /** Only requests that match take part. */
  filter: z.union([z.string().min(1), z.record(z.string(), z.unknown())]).optional(),
});

export const ShadowKeys = StageKeys.extend({ sample: z.number().gt(0).max(1).optional() });
export const CanaryKeys = StageKeys.extend({ holdWrites: z.string().min(1).optional() });

export const RolloutStep = z.discriminatedUnion("stage", [
  ShadowKeys.extend({ stage: z.literal("shadow") }),
  CanaryKeys.extend({ stage: z.literal("canary"), percent: z.int() }),
]);
export type RolloutStep = z.infer<typeof RolloutStep>;

const Thresholds = z.object({ control: z.number(), candidate: z.number() });

/** How live requests are judged. It is fixed when a rollout starts, and gateways read nothing else. */
export const Gauge = z.object({
  suite: Digest,
  never: z.array(z.string()),
  metrics: z.array(Metric),
  slowMs: Thresholds.nullable(),
  costUsd: Thresholds.nullable(),
  /** Both bundles are deterministic. */
  exact: z.boolean(),
  salt: z.string(),
  watchSeconds: z.number(),
  settleSeconds: z.number().optional(),
});
export type Gauge = z.infer<typeof Gauge>;

/** The highest failure rates that the previous bundle may have had, which its successor is held to. */
export const Rates = z.partialRecord(Metric, z.number());
export type Rates = z.infer<typeof Rates>;
