import { defectsOf } from "../../agent/trace.ts";
import { mean } from "../stats/paired.ts";
import type { TrialScore } from "../verdict/evidence.ts";
import type { Observed } from "./check.ts";
import type { Scorer } from "./compile.ts";

/** A trial passes when it ran to its end and every check passes. All checks run, so that every label is found. */
export async function scoreTrace(trace: Observed, scorers: readonly Scorer[]): Promise<TrialScore> {
  const { latencyMs, costUsd, usage } = trace;
  const defects = defectsOf(trace);
  const [fault] = defects;
  const labels = [...new Set(defects.map(({ label }) => label))];
  let unmeasured: string[] | undefined;
  const unscored: string[] = [];
  const values = new Map<string, number[]>();
  let why = fault?.message;
  let gap: TrialScore["gap"];

  for (const { label, metric, score } of scorers) {
    const pending = score(trace);
    const result = pending instanceof Promise ? await pending : pending;
    if (result?.kind === "unscored") {
      gap ??= { cause: "check", why: result.why };
      if (label) unscored.push(label);
    } else if (result?.kind === "fail") {
      why ??= result.why;
      if (label && !labels.includes(label)) labels.push(label);
    }
    if (result?.kind === "unmeasured") unmeasured = [...(unmeasured ?? []), result.what];
    if (!metric || result?.kind === "unmeasured") continue;
    const value = fault || !result ? 0 : result.kind === "unscored" ? Number.NaN : result.value;
    values.set(metric, [...(values.get(metric) ?? []), value]);
  }

  if (unmeasured?.length === scorers.length) gap = { cause: "check", why: "no check found anything to measure" };
  const score = why !== undefined ? 0 : gap ? undefined : 1;
  const metrics = values.size > 0 ? knownMeans(values) : undefined;
  return { score, gap, labels, unscored: gap && unscored, unmeasured, metrics, why, latencyMs, costUsd, usage };
}

function knownMeans(values: Map<string, number[]>): Record<string, number> {
  const means = [...values].map(([metric, list]) => [metric, mean(list) ?? Number.NaN] as const);
  return Object.fromEntries(means.filter(([, value]) => !Number.isNaN(value)));
}
