import * as z from "zod";
import { FAULT_LABELS } from "../agent/trace.ts";
import { Digest } from "../registry/digest.ts";
import type { Evaluated } from "../registry/events.ts";
import { BrokenCase } from "./broken.ts";
import { Insights } from "./insights.ts";
import { JudgeStanding } from "./judges/calibration.ts";
import { bindPolicy, type Policy } from "./policy.ts";
import type { CaseEvidence, Evidence } from "./verdict/evidence.ts";
import { judge } from "./verdict/judge.ts";
import { neverFindings } from "./verdict/limits.ts";
import { TrialScore } from "./verdict/trial.ts";
import { ArmSummary, Verdict } from "./verdict/verdict.ts";

const BundleArm = ArmSummary.extend({
  version: z.string(),
  digest: Digest,
  /** What produced the trials: a provider and its model. */
  source: z.string(),
  subject: z.string(),
});

/** A verdict as it is stored, with all that it depends on. */
export const VerdictRecord = Verdict.extend({
  ...Insights.shape,
  baseline: BundleArm.nullable(),
  candidate: BundleArm,
  suite: Digest,
  policy: Digest,
  repeats: z.int(),
  expiresAt: z.iso.datetime().nullable(),
  broken: z.array(BrokenCase),
  judges: z.array(JudgeStanding),
  /** The known-good and known-bad replies that the checks got right first. */
  controls: z.int(),
  notes: z.array(z.string()),
  /** With a `git:` baseline: how the policy and the suite have become easier since that revision. */
  loosened: z.array(z.string()).optional(),
  /** The object that lists every case's scores. */
  details: Digest,
});
export type VerdictRecord = z.infer<typeof VerdictRecord>;

const TrialDetail = TrialScore.extend({ score: z.number().nullable(), labels: TrialScore.shape.labels.optional() });
export type TrialDetail = z.infer<typeof TrialDetail>;

const ArmDetail = z.object({
  key: z.string(),
  trials: z.array(TrialDetail),
  secondLook: z.array(TrialDetail).optional(),
});

/** All that the rules read of one case. */
export const CaseDetail = z.object({
  id: z.string(),
  class: z.string().optional(),
  tags: z.array(z.string()).readonly(),
  labels: z.array(z.string()).readonly(),
  metrics: z.array(z.string()).readonly(),
  baseline: ArmDetail.optional(),
  candidate: ArmDetail,
  earlier: z.array(TrialDetail).optional(),
});
export type CaseDetail = z.infer<typeof CaseDetail>;

const ArmScores = ArmDetail.omit({ key: true });
/** A case's details without the places where its trials are stored. */
export const CaseScores = CaseDetail.extend({ baseline: ArmScores.optional(), candidate: ArmScores });
export type CaseScores = z.infer<typeof CaseScores>;

/** The part of a record that the rules read. */
type Grounds = Pick<VerdictRecord, "mode" | "partial"> & {
  baseline: { digest: string } | null;
  candidate: { digest: string };
};

export function trialDetail(trial: TrialScore): TrialDetail {
  const { score, labels, why, gap } = trial;
  return { ...trial, score: score ?? null, labels: labels.length > 0 ? labels : undefined, why: why ?? gap?.why };
}

/** The evidence that a stored verdict was reached on, from its `details`. */
export function evidenceOf(record: Grounds, details: readonly CaseScores[]): Evidence {
  const scores = (trials: readonly TrialDetail[] = []): TrialScore[] =>
    trials.map((trial) => Object.assign({}, trial, { score: trial.score ?? undefined, labels: trial.labels ?? [] }));
  const isOneBundle = record.baseline?.digest === record.candidate.digest;
  const cases = details.map(
    ({ id, class: group, tags, labels, metrics, baseline, candidate, earlier }): CaseEvidence => {
      const trials = scores(candidate.trials);
      return {
        id,
        class: group,
        tags,
        labels,
        metrics,
        baseline: isOneBundle ? trials : scores(baseline?.trials),
        candidate: trials,
        secondLook: candidate.secondLook && {
          baseline: scores(baseline?.secondLook),
          candidate: scores(candidate.secondLook),
        },
        earlier: earlier && scores(earlier),
      };
    },
  );
  return { mode: record.mode, cases, commonLabels: FAULT_LABELS, canRerun: true, partial: record.partial ?? undefined };
}

/** Reaches a stored verdict again. `written` is the stored policy, whose classes may be in another letter case. */
export function judgeAgain(evidence: Evidence, written: Policy): Verdict {
  // A partial run lacks some of the names that the policy has. They were checked against the whole suite.
  const { critical = [], latency, never = [], budgets = {}, floors = {} } = written;
  const policy = bindPolicy(written, {
    classes: new Set([
      ...evidence.cases.flatMap((item) => item.class ?? []),
      ...critical,
      ...Object.keys(latency?.classes ?? {}),
    ]),
    labels: new Set([...never, ...Object.keys(budgets)]),
    metrics: new Set(Object.keys(floors)),
  });
  return judge(evidence, policy);
}

/** What the ledger says of a verdict. Promotion reads this, and not the verdict itself. */
export function eventOf(id: string, record: VerdictRecord, never: Evaluated["never"]): Evaluated {
  const { baseline, candidate, suite, policy, verdict: decision, repeats, expiresAt, partial } = record;
  const bundles = { bundle: candidate.digest, baseline: baseline?.digest ?? null };
  const subset = partial?.subset;
  return { type: "evaluated", ...bundles, suite, policy, verdict: id, decision, repeats, never, expiresAt, subset };
}

/** A run that has not seen every case cannot show a bundle to be clear. */
export function neverStanding(evidence: Evidence, policy: Policy): Evaluated["never"] {
  const effects = neverFindings(evidence, policy).map(({ effect }) => effect);
  if (effects.includes("block")) return "occurred";
  return effects.length > 0 || (evidence.partial && policy.never?.length) ? "unknown" : "clear";
}
