import { badInput } from "../registry/errors.ts";
import { nearMatch, quote } from "../registry/wording.ts";
import type { BrokenCase } from "./broken.ts";
import { brokenCase, worstCases } from "./broken.ts";
import { type Insights, insightsOf } from "./insights.ts";
import { bindPolicy, type Policy, spellingKeeper } from "./policy.ts";
import { agreedClass, type CaseResults, type ResultFile, requireOneSample, requireOneScale } from "./result-file.ts";
import { type CaseEvidence, type Evidence, missingTrial, type TrialScore } from "./verdict/evidence.ts";
import { judge } from "./verdict/judge.ts";
import type { Verdict } from "./verdict/verdict.ts";

/** The verdict on results that another harness made. `isExact` declares that neither has any noise. */
export function compareResults(
  baseline: ResultFile,
  candidate: ResultFile,
  written: Policy,
  isExact: boolean,
): { verdict: Verdict & Insights & { broken: BrokenCase[] }; cases: CaseEvidence[] } {
  const cases = pairUp(baseline, candidate);
  const trials = cases.flatMap((item) => [...item.baseline, ...item.candidate]);
  const limited = [...(written.never ?? []), ...Object.keys(written.budgets ?? {})];
  requireColumns(written, limited, baseline, candidate);
  const spellLabel = spellingKeeper();
  for (const label of limited) spellLabel(label);
  for (const trial of trials) trial.labels = trial.labels.map(spellLabel);
  const seen = [...new Set(trials.flatMap((trial) => trial.labels))];
  const others = seen.filter((label) => !limited.includes(label));
  // A label that never occurred is in neither file, so it counts as misspelt only when one like it is there.
  const labels = new Set([...seen, ...limited.filter((label) => !nearMatch(label, others))]);
  const policy = bindPolicy(written, {
    classes: new Set(cases.map((item) => item.class).filter((name) => name !== undefined)),
    labels,
    metrics: new Set(cases.flatMap(({ metrics }) => metrics)),
  });
  const evidence: Evidence = { mode: isExact ? "exact" : "sampled", cases, commonLabels: [...labels], canRerun: false };
  const broken = worstCases(evidence, policy).map(brokenCase);
  return { verdict: { ...judge(evidence, policy), ...insightsOf(evidence), broken }, cases };
}

function requireColumns(policy: Policy, labels: string[], baseline: ResultFile, candidate: ResultFile): void {
  const lacks = ({ cases }: ResultFile, key: "costUsd" | "latencyMs"): boolean =>
    ![...cases.values()].some(({ trials }) => trials.some((trial) => trial[key] !== undefined));
  const refuse = (rule: string, file: ResultFile, column: string): Error =>
    badInput("invalid_policy", `The policy limits ${rule}, and ${file.name} has no ${column} column to measure it by.`);
  if (labels[0] && !candidate.hasLabels) throw refuse(`the label ${quote(labels[0])}`, candidate, "labels");
  if (policy.latency && lacks(candidate, "latencyMs")) throw refuse("latency", candidate, "latencyMs");
  const unpriced = policy.cost && [baseline, candidate].find((file) => lacks(file, "costUsd"));
  if (unpriced) throw refuse("cost", unpriced, "cost");
}

/** What one file has and the other lacks is missing, never dropped: a harness may have left out its failures. */
function pairUp(baseline: ResultFile, candidate: ResultFile): CaseEvidence[] {
  if (![...baseline.cases.keys()].some((id) => candidate.cases.has(id))) {
    throw badInput("no_cases", `${baseline.name} and ${candidate.name} have no id in common.`);
  }
  const [spellClass, spellTag] = [spellingKeeper(), spellingKeeper()];
  const [fillBaseline, fillCandidate] = [filler(baseline, candidate), filler(candidate, baseline)];
  const bothHaveMetric = [baseline, candidate].every(({ cases }) => [...cases.values()].some(hasMetric));
  return [...new Set([...baseline.cases.keys(), ...candidate.cases.keys()])].map((id) => {
    const [before, after] = [baseline.cases.get(id), candidate.cases.get(id)];
    requireOneSample(id, before, after);
    const group = agreedClass(id, before, after);
    requireOneScale(id, before, after);
    return {
      id,
      class: group && spellClass(group),
      tags: [...new Set([...(before?.tags ?? []), ...(after?.tags ?? [])].map(spellTag))],
      labels: [],
      metrics: bothHaveMetric && [before, after].some(hasMetric) ? ["score"] : [],
      baseline: fillBaseline(id),
      candidate: fillCandidate(id),
    };
  });
}

function hasMetric(results: CaseResults | undefined): boolean {
  return results?.trials.some(({ metrics }) => metrics) ?? false;
}

function mostTrials({ cases }: ResultFile): number {
  return [...cases.values()].reduce((most, { trials }) => Math.max(most, trials.length), 1);
}

/** A case is due the most trials that its file gave any case, unless the other file cut it short as well. */
function filler(file: ResultFile, opposite: ResultFile): (id: string) => TrialScore[] {
  const [most, mostOpposite] = [mostTrials(file), mostTrials(opposite)];
  return (id) => {
    const trials = [...(file.cases.get(id)?.trials ?? [])];
    const trialsOpposite = opposite.cases.get(id)?.trials.length ?? 0;
    const due = trialsOpposite === mostOpposite ? most : Math.min(most, trialsOpposite);
    while (trials.length < due) trials.push(missingTrial("absent", `${file.name} lacks a result for ${quote(id)}`));
    return trials;
  };
}
