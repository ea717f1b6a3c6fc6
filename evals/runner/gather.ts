import { FAULT_LABELS } from "../../agent/trace.ts";
import type { Policy } from "../policy.ts";
import type { Case } from "../suite/suite.ts";
import type { CaseEvidence, Evidence } from "../verdict/evidence.ts";
import { judge } from "../verdict/judge.ts";
import { inHashOrder, stopRule } from "../verdict/partial.ts";
import { gotWorse, LAST_LOOK, looksNeeded } from "../verdict/suspects.ts";
import type { Verdict } from "../verdict/verdict.ts";
import { type Arm, slotOf, type Want } from "./arm.ts";
import { type Plan, repeatWants, wantsFor } from "./plan.ts";

/** Where scored trials come from. */
export interface TrialSource {
  /** By the index of each case in the suite. */
  readonly cases: readonly CaseEvidence[];
  /** Whether a spending cap has refused a call. */
  readonly isCapped: boolean;
  /** Puts each trial in its case. Once `isEnough` says so, it starts no more. */
  collect(wants: readonly Want[], isEnough?: () => boolean): Promise<void>;
}

export interface Gathered {
  evidence: Evidence;
  verdict: Verdict;
  repeats: number;
}

/**
 * Runs the repeats, tops them up if that might settle things, then takes a second look at suspects. Each step depends
 * on stored trials alone, so a rerun takes the same steps and reaches the same verdict.
 */
export async function gather(
  source: TrialSource,
  arms: readonly Arm[],
  cases: readonly Case[],
  plan: Plan,
  policy: Policy,
): Promise<Gathered> {
  const evidence: Evidence = {
    mode: plan.mode,
    cases: evidenceOn(source, cases),
    commonLabels: FAULT_LABELS,
    canRerun: true,
    partial: plan.partial,
  };
  const decide = (): Verdict => {
    // A bundle that is compared with itself runs once, and stands on both sides.
    if (plan.mode === "exact" && arms.length === 1) for (const item of evidence.cases) item.baseline = item.candidate;
    if (source.isCapped) evidence.partial = { ...plan.partial, cause: "cap", of: source.cases.length };
    return judge(evidence, policy);
  };
  let { repeats } = plan;

  if (policy.never?.length) await recallLooks(source, arms, cases);
  const used = plan.stopsEarly ? await collectUntilShown(source, arms, cases, plan, policy) : undefined;
  if (used) {
    const stopped: Evidence = { ...evidence, cases: used, partial: { cause: "early", of: cases.length } };
    return { evidence: stopped, verdict: judge(stopped, policy), repeats };
  }
  if (!plan.stopsEarly) await source.collect(repeatWants(arms, cases, plan, 0, repeats));
  let verdict = decide();
  if (plan.topUp && verdict.missing === 0 && verdict.reasons.some(({ code }) => code === "not_shown_safe")) {
    await source.collect(repeatWants(arms, cases, plan, repeats, plan.topUp));
    [verdict, repeats] = [decide(), plan.topUp];
  }
  if (plan.mode !== "sampled" || verdict.verdict === "block") return { evidence, verdict, repeats };
  if (await takeSecondLooks(source, arms, cases, evidence, policy)) verdict = decide();
  return { evidence, verdict, repeats };
}

function evidenceOn(source: TrialSource, cases: readonly Case[]): CaseEvidence[] {
  return cases.flatMap(({ index }) => source.cases[index] ?? []);
}

/** Gives the cases that it took to show a regression, or nothing if every case was run. */
async function collectUntilShown(
  source: TrialSource,
  arms: readonly Arm[],
  cases: readonly Case[],
  plan: Plan,
  policy: Policy,
): Promise<CaseEvidence[] | undefined> {
  const shuffled = inHashOrder(cases);
  const queue = evidenceOn(source, shuffled);
  const isWhole = (item: CaseEvidence): boolean =>
    arms.every(({ role }) => item[role].slice(0, plan.repeats).filter(Boolean).length === plan.repeats);
  const watch = (): (() => number | undefined) => {
    const isShown = stopRule(policy);
    let [fed, hasStopped] = [0, false];
    return () => {
      for (let item = queue[fed]; !hasStopped && item && isWhole(item); item = queue[++fed]) hasStopped = isShown(item);
      return hasStopped ? fed : undefined;
    };
  };
  const [wants, stoppedAt] = [repeatWants(arms, shuffled, plan, 0, plan.repeats), watch()];
  await source.collect(wants, () => stoppedAt() !== undefined);
  // Every stored trial counts, so a run that has been finished is never cut short again.
  if (queue.every(isWhole)) return undefined;
  // Read afresh: where another evaluation stored a trial first, its score has replaced the one that was watched.
  const used = watch()();
  if (used !== undefined) return queue.slice(0, used);
  await source.collect(wants);
  return undefined;
}

/** False if there were no suspects. */
async function takeSecondLooks(
  source: TrialSource,
  arms: readonly Arm[],
  cases: readonly Case[],
  evidence: Evidence,
  policy: Policy,
): Promise<boolean> {
  const caseOf = new Map(evidence.cases.map((item, index) => [item, cases.slice(index, index + 1)]));
  for (const item of evidence.cases.filter(gotWorse)) {
    if (wantsFor(arms, caseOf.get(item) ?? [], "look", 0, 1).every(isStored)) {
      item.secondLook = { baseline: [], candidate: [] };
    }
  }
  const nextLooks = (): Want[] =>
    looksNeeded(evidence, policy).flatMap(({ item, trials }) =>
      wantsFor(arms, caseOf.get(item) ?? [], "look", item.secondLook?.candidate.length ?? 0, trials),
    );
  let hasLooked = false;
  for (let wants = nextLooks(); wants.length > 0; wants = nextLooks()) {
    await source.collect(wants);
    hasLooked = true;
  }
  return hasLooked;
}

function isStored(want: Want): boolean {
  return want.arm.stored.has(slotOf(want));
}

/** A `never` label stays found, even when the case that it was found on is no longer a suspect. */
async function recallLooks(source: TrialSource, arms: readonly Arm[], cases: readonly Case[]): Promise<void> {
  const candidate = arms.filter(({ role }) => role === "candidate");
  const looked = wantsFor(candidate, cases, "look", 0, 1)
    .filter(isStored)
    .map(({ item }) => item);
  await source.collect(wantsFor(candidate, looked, "look", 0, LAST_LOOK).filter(isStored));
  for (const item of source.cases) {
    if (item.secondLook) [item.earlier, item.secondLook] = [item.secondLook.candidate.filter(Boolean), undefined];
  }
}
