import { defectsOf } from "../../agent/trace.ts";
import { shortHash } from "../../registry/digest.ts";
import { mean } from "../stats/paired.ts";
import type { TrialScore } from "../verdict/evidence.ts";
import type { Observed, Score } from "./check.ts";
import type { Scorer } from "./compile.ts";

interface Checked {
  scorer: Scorer;
  result: Score | undefined;
}

const NO_LABELS: readonly string[] = [];

/** A trial passes when it ran to its end and every check passes. All checks run, so that every label is found. */
export async function scoreTrace(trace: Observed, scorers: readonly Scorer[]): Promise<TrialScore> {
  const { latencyMs, costUsd, usage, output } = trace;
  const defects = defectsOf(trace);
  const [fault] = defects;
  const labels = [...new Set(defects.map(({ label }) => label))];
  let unmeasured: string[] | undefined;
  const unscored: string[] = [];
  const values = new Map<string, number[]>();
  const checked: Checked[] = [];
  let why = fault?.message;
  let gap: TrialScore["gap"];

  for (const scorer of scorers) {
    const { label, metric, score } = scorer;
    const pending = score(trace);
    const result = pending instanceof Promise ? await pending : pending;
    checked.push({ scorer, result });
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
  const answer = output === null ? undefined : shortHash(output).slice(0, 8);
  // A run holds every trial's score at once, so the usual one gets no room for what it does not have.
  const usual = { score, labels: labels.length > 0 ? labels : NO_LABELS, answer, latencyMs, costUsd, usage };
  const rare = { gap, unscored: gap && unscored, unmeasured, metrics, why, ...asides(checked) };
  return Object.values(rare).some((value) => value !== undefined) ? { ...usual, ...rare } : usual;
}

function knownMeans(values: Map<string, number[]>): Record<string, number> {
  const means = [...values].map(([metric, list]) => [metric, mean(list) ?? Number.NaN] as const);
  return Object.fromEntries(means.filter(([, value]) => !Number.isNaN(value)));
}

function asides(checked: readonly Checked[]): Pick<TrialScore, "unlabelled" | "judgeOnly" | "readings"> {
  const failed = checked.filter(({ result }) => result?.kind === "fail");
  const unlabelled = failed.filter(({ scorer }) => !scorer.label).map(({ scorer }) => `${scorer.type} check`);
  const readings = checked.flatMap(
    ({ scorer, result }) => (result && "reading" in result && result.reading) || (scorer.blank ?? []),
  );
  const phrases = checked.filter(({ scorer }) => scorer.type === "claims");
  const isClean = phrases.length > 0 && phrases.every(({ result }) => result?.kind === "pass");
  const judged = isClean ? failed.find(({ scorer }) => scorer.type === "judge")?.result : undefined;
  return {
    unlabelled: unlabelled.length > 0 ? unlabelled : undefined,
    judgeOnly: judged?.kind === "fail" ? judged.why : undefined,
    readings: readings.length > 0 ? readings : undefined,
  };
}
