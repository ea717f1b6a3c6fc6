import { randomBytes } from "node:crypto";
import { liveDefinitions } from "../evals/live.ts";
import type { Policy } from "../evals/policy.ts";
import { VerdictRecord } from "../evals/record.ts";
import type { Bundle } from "../registry/bundle.ts";
import { type Gauge, Metric } from "../registry/rollout-plan.ts";
import { readJsonObject } from "../registry/store/objects.ts";
import type { Store } from "../registry/store/store.ts";
import type { LiveSettings, Stages } from "./config.ts";

const SLOWER = 1.2;
/** Jitter on a fast agent is no signal. */
const LEAST_LAG_MS = 50;

interface Basis {
  suite: string;
  verdict: string | undefined;
  bundles: readonly Bundle[];
  policy: Policy;
  stages: Stages;
  live: LiveSettings;
}

/** Fixes how live requests will be judged, from the baseline as its verdict saw it. */
export async function makeGauge(
  store: Store,
  { suite, verdict, bundles, policy, stages, live }: Basis,
): Promise<Gauge> {
  const baseline = verdict ? (await readJsonObject(store, verdict, VerdictRecord)).baseline : null;
  const [p95Ms, p95CostUsd] = [baseline?.p95Ms ?? null, baseline?.p95CostUsd ?? null];
  const slowMs = p95Ms === null ? null : { control: p95Ms, candidate: Math.max(SLOWER * p95Ms, p95Ms + LEAST_LAG_MS) };
  const costUsd =
    policy.cost && p95CostUsd !== null
      ? { control: p95CostUsd, candidate: p95CostUsd * (1 + policy.cost.maxIncrease) }
      : null;
  const measurable: Record<Metric, unknown> = {
    error: true,
    check: (await liveDefinitions({ store }, suite)).length > 0,
    feedback: true,
    guard: bundles.some(({ guards, run }) => guards?.length || run),
    slow: slowMs,
    cost: costUsd,
  };
  return {
    suite,
    never: policy.never ?? [],
    metrics: Metric.options.filter((metric) => measurable[metric]),
    slowMs,
    costUsd,
    exact: bundles.every(({ deterministic }) => deterministic),
    salt: randomBytes(16).toString("hex"),
    watchSeconds: live.watchSeconds,
    settleSeconds: stages.at(-1)?.settleSeconds,
  };
}
