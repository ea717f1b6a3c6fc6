import { shortHash } from "../../registry/digest.ts";
import { count, grouped } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { blockBet } from "../stats/betting.ts";
import { type Comparison, spanOf } from "./comparison.ts";
import { type CaseEvidence, type Evidence, type Finding, scoreOf } from "./evidence.ts";
import { points } from "./figures.ts";
import { neverFindings } from "./limits.ts";
import { fromTo } from "./overall.ts";

export const FEWEST_CASES_TO_STOP = 100;
/** The chance that a candidate within the margin ever gets this far is at most 1 in 200. */
const STOP_AT = 200;

/** An order that nobody chose: not the file's, which may be sorted by difficulty, and not that of finishing. */
export function inHashOrder<T extends { id: string }>(cases: readonly T[]): T[] {
  const hashed = cases.map((item) => ({ item, hash: shortHash(item.id) }));
  return hashed.sort((a, b) => (a.hash < b.hash ? -1 : 1)).map(({ item }) => item);
}

/** Takes cases one at a time, and says when they have shown a regression. Gaps go for the candidate. */
export function stopRule({ margin = 0 }: Policy): (item: CaseEvidence) => boolean {
  const bet = blockBet(margin);
  return ({ baseline, candidate }) => {
    bet.feed(spanOf(candidate, scoreOf).most - spanOf(baseline, scoreOf).least);
    return bet.wealth >= STOP_AT;
  };
}

/** All that a stopped run can show. Floors, budgets and slices are figures of the whole suite, which it has not seen. */
export function stoppedFindings(evidence: Evidence, scores: Comparison, policy: Policy): Finding[] {
  const seen = `${grouped(evidence.cases.length)} of ${count(evidence.partial?.of ?? 0, "case")}`;
  const never = neverFindings(evidence, policy);
  if (!inHashOrder(evidence.cases).some(stopRule(policy))) {
    return [{ effect: "open", code: "stopped", message: `The run stopped after ${seen}.` }, ...never];
  }
  const fall = `the score fell by ${points(scores.seen ?? scores.best.mean)}, ${fromTo(scores)}`;
  const message = `Stopped early, after ${seen}: on those ${fall}, which is more than noise explains.`;
  return [{ effect: "block", code: "regression", message }, ...never];
}

export function capFindings({ partial }: Evidence): Finding[] {
  if (partial?.cause !== "cap") return [];
  const message = "The run reached its spending cap. Finished trials are saved, so running it again goes on from here.";
  return [{ effect: "open", code: "capped", message }];
}
