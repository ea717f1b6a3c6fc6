import { FAULT_LABELS } from "../../agent/trace.ts";
import { calibrationNotes } from "../../evals/judges/calibration.ts";
import { percent } from "../../evals/verdict/figures.ts";
import { count, quote } from "../../registry/wording.ts";
import type { Refusal } from "../../stages/refusal.ts";
import type { Tenure } from "../../stages/release.ts";
import { isOver, limitOn, notMeasured, producedBy } from "../reports/report.ts";
import type { Risk } from "./config.ts";
import type { StageResult } from "./live.ts";
import type { Operation } from "./operation.ts";
import type { PackedVerdict } from "./packed-verdict.ts";

export interface Blocker {
  code: string;
  message: string;
}

export interface RiskReview extends Omit<Risk, "labels"> {
  labels: { name: string; rate: number | null; limit: number | "never" | null }[];
  state:
    | "not seen"
    | "within its limit"
    | "over its limit"
    | "seen, with no limit"
    | "not measured"
    | "nothing detects it";
}

export interface Readiness extends Operation {
  recommendation: "launch" | "no-launch";
  blockers: Blocker[];
  /** What a reader must know before acting on the recommendation. */
  caveats: string[];
  risks: RiskReview[];
}

/** All of it has been redacted, or is gate's own words. */
export interface ReadinessFacts {
  verdict: PackedVerdict | undefined;
  /** Why `promote` would not start on this bundle today. */
  refusal: Refusal | undefined;
  /** Set if it is the active bundle. */
  tenure: Tenure | undefined;
  stages: readonly StageResult[];
  /** Writes that may or may not have happened. */
  inDoubt: number;
  risks: readonly Risk[];
  failingRegressions: number;
  isLoosened: boolean;
  operation: Operation;
}

/** It says "launch" only when nothing speaks against it. Nobody writes any part of it by hand but the risks. */
export function reviewReadiness(facts: ReadinessFacts): Readiness {
  const risks = facts.risks.map((risk) => reviewRisk(risk, facts.verdict));
  const open = risks.filter(({ state, accepted }) => !accepted && state !== "not seen" && state !== "within its limit");
  const blockers = [
    ...verdictBlockers(facts),
    ...liveBlockers(facts),
    ...open.map(({ risk, state }) => ({ code: "risk", message: `The risk ${quote(risk, 200)}: ${state}.` })),
  ];
  const recommendation = blockers.length > 0 ? "no-launch" : "launch";
  return { recommendation, blockers, caveats: caveatsOf(facts), risks, ...facts.operation };
}

function verdictBlockers({ verdict, refusal }: ReadinessFacts): Blocker[] {
  const reasons = verdict && verdict.result.verdict !== "pass" ? verdict.result.reasons : [];
  const isSaid = reasons.length > 0 && ["blocked", "inconclusive", "never"].includes(refusal?.code ?? "");
  return [...reasons, ...(refusal && !isSaid ? [{ code: refusal.code, message: refusal.message }] : [])];
}

function liveBlockers({ tenure, stages, inDoubt }: ReadinessFacts): Blocker[] {
  const last = stages.at(-1);
  const isUnproven = tenure ? tenure.unproven : last?.outcome === "open" && stages.some(({ unproven }) => unproven);
  const harm = last?.outcome === "open" && last.evidence.harm;
  return [
    tenure?.override && { code: "override", message: "It went live by an override, without its stages." },
    isUnproven && {
      code: "unproven",
      message: "It left a stage on time and a sign-off, without being shown no worse.",
    },
    harm && { code: "harm", message: `Live traffic shows harm in ${last.stage}: ${harm.code}.` },
    inDoubt > 0 && { code: "in_doubt", message: `${count(inDoubt, "live write")} may or may not have happened.` },
  ].filter((blocker) => typeof blocker === "object" && blocker !== null);
}

function reviewRisk({ labels: names, ...risk }: Risk, verdict: PackedVerdict | undefined): RiskReview {
  const labels = names.map((name) => {
    const slice = verdict?.result.labels.find((label) => label.name === name);
    // gate's own labels are looked for in every trial, and listed only once they occur.
    const isOwn = verdict && verdict.result.candidate.score !== null && FAULT_LABELS.some((label) => label === name);
    return {
      name,
      rate: slice?.candidate ?? (isOwn && !slice ? 0 : null),
      limit: limitOn(name, verdict?.policy ?? {}) ?? null,
    };
  });
  const seen = labels.filter(({ rate }) => rate);
  let state: RiskReview["state"] = seen.length > 0 ? "within its limit" : "not seen";
  if (labels.length === 0) state = "nothing detects it";
  else if (seen.some(({ rate, limit }) => limit !== null && isOver(rate, limit))) state = "over its limit";
  else if (seen.some(({ limit }) => limit === null)) state = "seen, with no limit";
  else if (labels.some(({ rate }) => rate === null)) state = "not measured";
  return { ...risk, labels, state };
}

function caveatsOf({ verdict, risks, failingRegressions, isLoosened, operation }: ReadinessFacts): string[] {
  const result = verdict && {
    ...verdict.result,
    baseline: verdict.result.baseline && { ...verdict.result.baseline, ...verdict.baseline },
    candidate: { ...verdict.result.candidate, ...verdict.candidate },
  };
  return [
    result && producedBy(result),
    result && `It scored ${percent(result.candidate.score)} on ${count(result.cases, "case")}.`,
    operation.stagesAhead.length > 0 && `To launch is to go on through: ${operation.stagesAhead.join(", ")}.`,
    isLoosened && "The change also loosened the policy or the suite. gate report says how.",
    failingRegressions > 0 &&
      `${count(failingRegressions, "pinned regression case still fails", "pinned regression cases still fail")}.`,
    risks.length === 0 && "The team has listed no risks.",
    ...calibrationNotes(verdict?.judges ?? []),
    ...(result ? notMeasured(result, verdict.policy).map((line) => `Not measured: ${line}`) : []),
  ].filter((line) => typeof line === "string");
}
