import { badInput } from "../registry/errors.ts";
import { nearMatch, quote } from "../registry/wording.ts";
import { bindPolicy, type Policy, spellingKeeper } from "./policy.ts";
import { type BrokenCase, brokenCase, worstCases } from "./record.ts";
import { agreedClass, type ResultFile } from "./result-file.ts";
import { type CaseEvidence, type Evidence, missingTrial, type TrialScore } from "./verdict/evidence.ts";
import { judge } from "./verdict/judge.ts";
import type { Verdict } from "./verdict/verdict.ts";

/** The verdict on results that another harness made. `isExact` declares that neither has any noise. */
export function compareResults(
  baseline: ResultFile,
  candidate: ResultFile,
  written: Policy,
  isExact: boolean,
): Verdict & { broken: BrokenCase[] } {
  const cases = pairUp(baseline, candidate);
  const trials = cases.flatMap((item) => [...item.baseline, ...item.candidate]);
  const limited = [...(written.never ?? []), ...Object.keys(written.budgets ?? {})];
  requireColumns(written, limited, baseline, candidate);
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
  return { ...judge(evidence, policy), broken: worstCases(evidence, policy).map(brokenCase) };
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
  const [fillBaseline, fillCandidate] = [filler(baseline), filler(candidate)];
  return [...new Set([...baseline.cases.keys(), ...candidate.cases.keys()])].map((id) => {
    const [before, after] = [baseline.cases.get(id), candidate.cases.get(id)];
    const group = agreedClass(id, before, after);
    return {
      id,
      class: group && spellClass(group),
      tags: [...new Set([...(before?.tags ?? []), ...(after?.tags ?? [])].map(spellTag))],
      labels: [],
      metrics: [before, after].every((side) => side?.trials.some(({ metrics }) => metrics)) ? ["score"] : [],
      baseline: fillBaseline(id, after?.trials.length ?? 0),
      candidate: fillCandidate(id, before?.trials.length ?? 0),
    };
  });
}

/** A case is due as many trials as the other file gave it, up to the most that this file gave any case. */
function filler({ name, cases }: ResultFile): (id: string, trialsOpposite: number) => TrialScore[] {
  const most = [...cases.values()].reduce((deepest, { trials }) => Math.max(deepest, trials.length), 1);
  return (id, trialsOpposite) => {
    const trials = [...(cases.get(id)?.trials ?? [])];
    while (trials.length < Math.min(most, trialsOpposite)) {
      trials.push(missingTrial("absent", `${name} lacks a result for ${quote(id)}`));
    }
    return trials;
  };
}
