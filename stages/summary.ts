import * as z from "zod";
import { Metric, Rates } from "../registry/rollout-plan.ts";
import { type Arm, type Reading, Uncounted } from "./observation.ts";

function byArm<T extends z.ZodType>(item: T): z.ZodObject<{ control: T; candidate: T }> {
  return z.object({ control: item, candidate: item });
}

const Totals = z.object({ requests: z.int(), failures: z.int(), latencyMs: z.number(), costUsd: z.number() });
type Totals = z.infer<typeof Totals>;
const Bucket = byArm(Totals).extend({ atMs: z.number() });
type Bucket = z.infer<typeof Bucket>;

/** The evidence of one phase so far. Decisions are made from this alone. */
export const Summary = z.object({
  requests: byArm(z.int()),
  keys: byArm(z.int()),
  /** Keys whose outcome is not yet frozen. */
  unsettled: z.int(),
  /** The candidate's keys that a check or feedback said something about before they settled. */
  signalled: z.int(),
  agreed: z.int(),
  uncounted: z.record(Uncounted, z.int()),
  harm: z.object({ code: z.enum(["never", "errors", "regression"]), message: z.string() }).nullable(),
  metrics: z.array(
    z.object({
      name: Metric,
      /** The share of requests that failed in this way. */
      rates: byArm(z.number().nullable()),
      /** From 0 to 1: how near the evidence is to advancing, and to rolling back. */
      towardsAdvance: z.number(),
      towardsRollback: z.number(),
      /** About how many more of the candidate's keys it takes to advance. Null if, at this pace, none would do. */
      keysNeeded: z.int().nullable(),
    }),
  ),
  controlRates: Rates,
  /** Sums over time, for charts. */
  series: z.array(Bucket),
});
export type Summary = z.infer<typeof Summary>;

const MOST_BUCKETS = 60;

/** Sums by time, in a fixed number of buckets that widen as the phase goes on. */
export class Series {
  readonly #sinceMs: number;
  #widthMs = 1000;
  #buckets = new Map<number, Bucket>();

  constructor(sinceMs: number) {
    this.#sinceMs = sinceMs;
  }

  add(atMs: number, arm: Arm, { failed = [], ms = 0, usd = 0 }: Reading): void {
    const failures = Number(failed.includes("error") || failed.includes("check"));
    while (atMs - this.#sinceMs >= this.#widthMs * MOST_BUCKETS) this.#widen();
    this.#sum(atMs, arm, { requests: 1, failures, latencyMs: ms, costUsd: usd });
  }

  get buckets(): Bucket[] {
    return structuredClone([...this.#buckets.values()].sort((a, b) => a.atMs - b.atMs));
  }

  #widen(): void {
    const narrow = this.#buckets;
    [this.#widthMs, this.#buckets] = [this.#widthMs * 2, new Map()];
    for (const bucket of narrow.values()) {
      for (const arm of ["control", "candidate"] as const) this.#sum(bucket.atMs, arm, bucket[arm]);
    }
  }

  #sum(atMs: number, arm: Arm, more: Totals): void {
    const index = Math.max(0, Math.floor((atMs - this.#sinceMs) / this.#widthMs));
    let bucket = this.#buckets.get(index);
    if (!bucket) {
      const none = { requests: 0, failures: 0, latencyMs: 0, costUsd: 0 };
      bucket = { atMs: this.#sinceMs + index * this.#widthMs, control: none, candidate: { ...none } };
      this.#buckets.set(index, bucket);
    }
    const totals = bucket[arm];
    totals.requests += more.requests;
    totals.failures += more.failures;
    totals.latencyMs += more.latencyMs;
    totals.costUsd += more.costUsd;
  }
}
