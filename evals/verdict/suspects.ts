import { count, listSome, quote } from "../../registry/wording.ts";
import type { Policy } from "../policy.ts";
import { fisherOneSided, type Passes } from "../stats/fisher.ts";
import { EPSILON } from "../stats/paired.ts";
import { changeOf, spanOf } from "./comparison.ts";
import { type Arms, type CaseEvidence, type Evidence, type Finding, scoreOf, type TrialScore } from "./evidence.ts";

const FIRST_LOOK = 10;
const LONG_LOOK = 30;
/** After 30 trials a side, a toss-up case is over 20 points behind 1 time in 20. Large suites have many of those. */
export const LAST_LOOK = 100;
const SUSPECTS_ALPHA = 0.005;
const MOST_FLIPPED = 20;
const LARGEST_CRITICAL_LAG = 0.2;

/** What a suspect still needs: this many fresh trials a side, or nothing more. */
type Standing = { needs: number } | { findings: Finding[] };

export function isCritical(item: CaseEvidence, policy: Policy): boolean {
  return item.class !== undefined && (policy.critical?.includes(item.class) ?? false);
}

export function gotWorse(item: CaseEvidence): boolean {
  return (changeOf(item, scoreOf) ?? 0) < -EPSILON;
}

/** Single cases that may have broken, which a mean over many cases would not show. */
function suspectsIn(evidence: Evidence, policy: Policy): CaseEvidence[] {
  if (evidence.mode !== "sampled") return [];
  const worse = evidence.cases.filter(gotWorse);
  // A case that had a second look stays a suspect, so that more repeats cannot bury what that look found.
  const suspects = new Set(worse.filter((item) => isCritical(item, policy) || item.secondLook));
  for (const item of flippedIn(evidence, policy).filter(gotWorse).slice(0, MOST_FLIPPED)) suspects.add(item);
  return [...suspects];
}

/** The cases that always passed and now never do, if they outnumber the reverse. Gaps go against the candidate. */
function flippedIn({ cases, mode, canRerun }: Evidence, policy: Policy): CaseEvidence[] {
  if (mode !== "sampled" || !canRerun || policy.margin !== undefined) return [];
  const spans = cases
    .filter(({ baseline, candidate }) => Math.min(baseline.length, candidate.length) >= 3)
    .map((item) => ({ item, before: spanOf(item.baseline, scoreOf), after: spanOf(item.candidate, scoreOf) }));
  const broke = spans.filter(({ before, after }) => before.seen === 1 && after.least === 0);
  const mended = spans.filter(({ before, after }) => before.most === 0 && after.least === 1);
  return broke.length > mended.length ? broke.map(({ item }) => item).sort((a, b) => (a.id < b.id ? -1 : 1)) : [];
}

/** The fresh trials that the rules still ask for. */
export function looksNeeded(evidence: Evidence, policy: Policy): { item: CaseEvidence; trials: number }[] {
  const suspects = suspectsIn(evidence, policy);
  return suspects.flatMap((item) => {
    const standing = standingOf(item, policy, suspects.length);
    return "needs" in standing ? [{ item, trials: standing.needs }] : [];
  });
}

export function suspectFindings(evidence: Evidence, policy: Policy): Finding[] {
  const critical = evidence.cases.filter((item) => isCritical(item, policy));
  const findings: Finding[] = [];
  const report = (effect: Finding["effect"], code: string, cases: CaseEvidence[], what: string): void => {
    if (cases.length === 0) return;
    const noun = cases.every((item) => isCritical(item, policy)) ? "critical case" : "case";
    const ids = listSome(cases.map(({ id }) => id));
    findings.push({ effect, code, message: `${count(cases.length, noun)} ${what}: ${ids}.` });
  };
  const hasGap = (trial: TrialScore): boolean => trial.score === undefined;
  const incomplete = critical.filter((item) => item.candidate.some(hasGap) || item.baseline.some(hasGap));
  report("open", "critical_missing", incomplete, "could not be scored on every trial");
  if (evidence.mode === "exact") report("block", "critical_case", critical.filter(gotWorse), "got worse");
  const unseen = flippedIn(evidence, policy).filter((item) => !gotWorse(item) && !isCritical(item, policy));
  report("open", "suspect_missing", unseen, "always passed, and could not be scored on the candidate");

  const suspects = suspectsIn(evidence, policy);
  const standings = suspects.map((item) => ({ item, standing: standingOf(item, policy, suspects.length) }));
  const unconfirmed = standings.filter(({ standing }) => "needs" in standing).map(({ item }) => item);
  const unconfirmedCritical = unconfirmed.filter((item) => isCritical(item, policy));
  const unconfirmedOthers = unconfirmed.filter((item) => !isCritical(item, policy));
  report("open", "critical_suspect", unconfirmedCritical, "got worse, with no fresh trials to tell that from noise");
  report("open", "suspect", unconfirmedOthers, "got worse, with no fresh trials to tell that from noise");
  return [...findings, ...standings.flatMap(({ standing }) => ("findings" in standing ? standing.findings : []))];
}

function standingOf(item: CaseEvidence, policy: Policy, suspects: number): Standing {
  const critical = isCritical(item, policy);
  const subject = `The ${critical ? "critical " : ""}case ${quote(item.id)}`;
  const confirms = (tally: Tally): boolean =>
    fisherOneSided(tally.baseline, tally.candidate) <= SUSPECTS_ALPHA / suspects + EPSILON;
  const found = (effect: Finding["effect"], code: string, message: string): Standing => ({
    findings: [{ effect, code, message }],
  });

  for (const trials of [FIRST_LOOK, LONG_LOOK, LAST_LOOK]) {
    const look = item.secondLook;
    if (!look || look.candidate.length < trials) return { needs: trials };
    const [best, worst] = [tallyOf(look, trials, "most"), tallyOf(look, trials, "least")];
    const passes = `in ${trials} fresh trials a side it passed ${best.candidate.passes} times, and the baseline ${best.baseline.passes}`;
    if (confirms(best))
      return found("block", critical ? "critical_case" : "broken_case", `${subject} broke: ${passes}.`);
    const behind = worst.baseline.passes - worst.candidate.passes;
    const hasGaps = behind !== best.baseline.passes - best.candidate.passes;
    if (hasGaps && (critical || confirms(worst))) {
      return found("open", "suspect_missing", `${subject} got worse, and some of its fresh trials are missing.`);
    }
    const lags = trials === FIRST_LOOK ? behind >= 2 : behind / trials > LARGEST_CRITICAL_LAG + EPSILON;
    if (!critical || !lags) break;
    if (trials === LAST_LOOK) return found("open", "critical_suspect", `${subject} may have broken: ${passes}.`);
  }
  return { findings: [] };
}

type Tally = Record<keyof Arms, Passes>;

/** The candidate's gaps count at `bound`, and the baseline's the other way. */
function tallyOf(look: Arms, trials: number, bound: "least" | "most"): Tally {
  const passes = (arm: TrialScore[], at: typeof bound): Passes => ({
    passes: Math.round(spanOf(arm.slice(0, trials), scoreOf)[at] * trials),
    trials,
  });
  return {
    candidate: passes(look.candidate, bound),
    baseline: passes(look.baseline, bound === "most" ? "least" : "most"),
  };
}
