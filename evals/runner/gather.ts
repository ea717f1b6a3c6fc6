import { FAULT_LABELS } from "../../agent/trace.ts";
import type { Policy } from "../policy.ts";
import type { Case } from "../suite/suite.ts";
import type { Evidence } from "../verdict/evidence.ts";
import { judge } from "../verdict/judge.ts";
import { gotWorse, LONG_LOOK, looksNeeded } from "../verdict/suspects.ts";
import type { Verdict } from "../verdict/verdict.ts";
import { type Arm, slotOf, type Want } from "./arm.ts";
import type { Collector } from "./collector.ts";
import { type Plan, storedBeyond, wantsFor } from "./plan.ts";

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
  collector: Collector,
  arms: readonly Arm[],
  cases: readonly Case[],
  plan: Plan,
  policy: Policy,
): Promise<Gathered> {
  const evidence: Evidence = { mode: plan.mode, cases: collector.cases, commonLabels: FAULT_LABELS, canRerun: true };
  const collectRepeats = async (from: number, to: number): Promise<Verdict> => {
    const beyond = plan.mode === "sampled" ? arms.flatMap((arm) => storedBeyond(arm, cases, to)) : [];
    await collector.collect([...wantsFor(arms, cases, "repeat", from, to), ...beyond]);
    // A bundle that is compared with itself runs once, and stands on both sides.
    if (plan.mode === "exact" && arms.length === 1) for (const item of collector.cases) item.baseline = item.candidate;
    return judge(evidence, policy);
  };

  if (policy.never?.length)
    await recallLooks(
      collector,
      arms.filter(({ role }) => role === "candidate"),
      cases,
    );
  let repeats = plan.repeats;
  let verdict = await collectRepeats(0, repeats);
  if (plan.topUp && verdict.missing === 0 && verdict.reasons.some(({ code }) => code === "not_shown_safe")) {
    verdict = await collectRepeats(repeats, plan.topUp);
    repeats = plan.topUp;
  }
  if (plan.mode !== "sampled" || verdict.verdict === "block") return { evidence, verdict, repeats };

  const caseOf = new Map(collector.cases.map((item, index) => [item, cases.slice(index, index + 1)]));
  for (const item of collector.cases.filter(gotWorse)) {
    const first = wantsFor(arms, caseOf.get(item) ?? [], "look", 0, 1);
    if (first.every((want) => want.arm.stored.has(slotOf(want)))) item.secondLook = { baseline: [], candidate: [] };
  }
  const nextLooks = (): Want[] =>
    looksNeeded(evidence, policy).flatMap(({ item, trials }) =>
      wantsFor(arms, caseOf.get(item) ?? [], "look", item.secondLook?.candidate.length ?? 0, trials),
    );
  for (let wants = nextLooks(); wants.length > 0; wants = nextLooks()) {
    await collector.collect(wants);
    verdict = judge(evidence, policy);
  }
  return { evidence, verdict, repeats };
}

/** A `never` label stays found, even when the case that it was found on is no longer a suspect. */
async function recallLooks(collector: Collector, candidate: readonly Arm[], cases: readonly Case[]): Promise<void> {
  const isStored = (want: Want): boolean => want.arm.stored.has(slotOf(want));
  const looked = wantsFor(candidate, cases, "look", 0, 1)
    .filter(isStored)
    .map(({ item }) => item);
  await collector.collect(wantsFor(candidate, looked, "look", 0, LONG_LOOK).filter(isStored));
  for (const item of collector.cases) {
    if (item.secondLook) [item.earlier, item.secondLook] = [item.secondLook.candidate.filter(Boolean), undefined];
  }
}
