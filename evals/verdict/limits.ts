import { ownValue } from "../../registry/fields.ts";
import { count, listSome, quote } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { EPSILON } from "../stats/paired.ts";
import { type Comparison, spanOf } from "./comparison.ts";
import { type CaseEvidence, casesWithLabel, type Evidence, type Finding, freeOf, scoreOf } from "./evidence.ts";
import { percent } from "./figures.ts";
import type { Slice } from "./slices.ts";

/** Limits on quality are policy, not statistics: the candidate's own figure decides. */
export function limitFindings(evidence: Evidence, scores: Comparison, slices: Slice[], policy: Policy): Finding[] {
  const findings = [...neverFindings(evidence, policy), ...scoreFindings(evidence, scores, policy)];
  for (const { kind, name, cases, comparison } of slices) {
    // A subset may have no case that can get a budgeted label.
    if (cases.length === 0 && evidence.partial?.subset !== undefined) continue;
    const [floor, budget] = [ownValue(policy.floors, name), ownValue(policy.budgets, name)];
    if (kind === "metric" && floor !== undefined) {
      const breach = (seen: number): string => `${percent(seen)}, under its floor of ${percent(floor)}`;
      findings.push(...atLeast(floor, comparison, "metric_floor", `The metric ${quote(name)}`, breach));
    }
    if (kind === "label" && budget !== undefined) {
      const breach = (free: number): string =>
        `on ${percent(1 - free)} of trials, over its budget of ${percent(budget)}`;
      findings.push(...atLeast(1 - budget, comparison, "budget", `The label ${quote(name)}`, breach));
    }
  }
  return findings;
}

function scoreFindings({ mode, cases }: Evidence, scores: Comparison, { floor }: Policy): Finding[] {
  if (scores.candidate.least < EPSILON) {
    if (scores.candidate.seen === undefined) {
      return [{ effect: "open", code: "nothing_scored", message: "None of the candidate's trials could be scored." }];
    }
    const effect = scores.candidate.most < EPSILON ? "block" : "open";
    return [{ effect, code: "nothing_passed", message: "The candidate passed no trial at all." }];
  }
  if (floor !== undefined) {
    return atLeast(
      floor,
      scores,
      "floor",
      "The score",
      (seen) => `${percent(seen)}, under the floor of ${percent(floor)}`,
    );
  }
  if (mode !== "alone" || scores.candidate.least > 1 - EPSILON) return [];
  const failing = cases.filter(({ candidate }) => spanOf(candidate, scoreOf).most < 1 - EPSILON).length;
  const rule = "With no baseline and no policy.floor, every case must pass";
  if (failing === 0) return [{ effect: "open", code: "failing_cases", message: `${rule}, and some were not scored.` }];
  return [{ effect: "block", code: "failing_cases", message: `${rule}, and ${count(failing, "case")} did not.` }];
}

function atLeast(
  limit: number,
  { baseline, candidate }: Comparison,
  code: string,
  subject: string,
  breach: (figure: number) => string,
): Finding[] {
  if (candidate.least >= limit - EPSILON) return [];
  if (candidate.most >= limit - EPSILON) {
    const message = `${subject} could be ${breach(candidate.least)}, depending on the missing trials.`;
    return [{ effect: "open", code, message }];
  }
  const message = `${subject} is ${breach(candidate.seen ?? candidate.most)}.${baselineToo(baseline.most < limit - EPSILON)}`;
  return [{ effect: "block", code, message }];
}

export function baselineToo(breaks: boolean): string {
  return breaks ? " The baseline breaks this limit too." : "";
}

export function neverFindings(evidence: Evidence, policy: Policy): Finding[] {
  return (policy.never ?? []).flatMap((label): Finding[] => {
    const cases = casesWithLabel(evidence, label);
    const where = (role: "baseline" | "candidate", figure: 0 | undefined): CaseEvidence[] =>
      cases.filter((item) =>
        [...item[role], ...(item.secondLook?.[role] ?? []), ...((role === "candidate" && item.earlier) || [])].some(
          (trial) => freeOf(label)(trial) === figure,
        ),
      );
    const named = (found: CaseEvidence[]): string =>
      `${count(found.length, "case")}: ${listSome(found.map(({ id }) => id))}`;
    const subject = `The label ${quote(label)} must never occur, and`;
    const occurred = where("candidate", 0);
    if (occurred.length > 0) {
      const message = `${subject} did in ${named(occurred)}.${baselineToo(where("baseline", 0).length > 0)}`;
      return [{ effect: "block", code: "never", message }];
    }
    const unknown = where("candidate", undefined);
    if (unknown.length === 0) return [];
    return [
      { effect: "open", code: "never_unscored", message: `${subject} could not be checked in ${named(unknown)}.` },
    ];
  });
}
