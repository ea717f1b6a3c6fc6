import * as z from "zod";
import { FAULT_LABELS } from "../agent/trace.ts";
import { Digest } from "../registry/digest.ts";
import { Insights } from "./insights.ts";
import { JudgeStanding } from "./judges/calibration.ts";
import { bindPolicy, type Policy } from "./policy.ts";
import { changeOf, spanOf } from "./verdict/comparison.ts";
import { type CaseEvidence, type Evidence, scoreOf } from "./verdict/evidence.ts";
import { judge } from "./verdict/judge.ts";
import { gotWorse, isCritical } from "./verdict/suspects.ts";
import { TrialScore } from "./verdict/trial.ts";
import { ArmSummary, Verdict } from "./verdict/verdict.ts";

const BROKEN_SHOWN = 10;

export const BrokenCase = z.object({
  id: z.string(),
  class: z.string().optional(),
  why: z.string().optional(),
  /** Texts are cut short. `gate show` has them whole. */
  input: z.string().optional(),
  baseline: z.object({ score: z.number().nullable(), output: z.string().nullish() }).nullable(),
  candidate: z.object({ score: z.number().nullable(), output: z.string().nullish() }),
});
export type BrokenCase = z.infer<typeof BrokenCase>;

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
    trials.map((trial) => ({ ...trial, score: trial.score ?? undefined, labels: trial.labels ?? [] }));
  const isOneBundle = record.baseline?.digest === record.candidate.digest;
  const cases = details.map(({ baseline, candidate, earlier, ...item }): CaseEvidence => {
    const trials = scores(candidate.trials);
    return {
      ...item,
      class: item.class,
      baseline: isOneBundle ? trials : scores(baseline?.trials),
      candidate: trials,
      secondLook: candidate.secondLook && {
        baseline: scores(baseline?.secondLook),
        candidate: scores(candidate.secondLook),
      },
      earlier: earlier && scores(earlier),
    };
  });
  return { mode: record.mode, cases, commonLabels: FAULT_LABELS, canRerun: true, partial: record.partial ?? undefined };
}

/** Reaches a stored verdict again. `written` is the stored policy, whose classes may be in another letter case. */
export function judgeAgain(record: Grounds, details: readonly CaseScores[], written: Policy): Verdict {
  // A partial run lacks some of the names that the policy has. They were checked against the whole suite.
  const { critical = [], latency, never = [], budgets = {}, floors = {} } = written;
  const policy = bindPolicy(written, {
    classes: new Set([
      ...details.flatMap((item) => item.class ?? []),
      ...critical,
      ...Object.keys(latency?.classes ?? {}),
    ]),
    labels: new Set([...never, ...Object.keys(budgets)]),
    metrics: new Set(Object.keys(floors)),
  });
  return judge(evidenceOf(record, details), policy);
}

function hasNever({ candidate }: CaseEvidence, { never }: Policy): boolean {
  return candidate.some(({ labels }) => labels.some((label) => never?.includes(label)));
}

/** Whether a case got a `never` label, or did worse, or with no baseline, failed. */
export function brokeIn(item: CaseEvidence, mode: Evidence["mode"], policy: Policy): boolean {
  if (hasNever(item, policy)) return true;
  return mode === "alone" ? item.candidate.some(({ score }) => score !== undefined && score < 1) : gotWorse(item);
}

/** The cases to look at first: those with a `never` label, then critical ones, then by how far they fell. */
export function worstCases({ cases, mode }: Evidence, policy: Policy): CaseEvidence[] {
  const broke = cases.filter((item) => brokeIn(item, mode, policy));
  const gravity = (item: CaseEvidence): number =>
    4 * Number(hasNever(item, policy)) + 2 * Number(isCritical(item, policy)) - (changeOf(item, scoreOf) ?? 0);
  const ranked = broke.map((item) => ({ item, gravity: gravity(item) })).sort((a, b) => b.gravity - a.gravity);
  return ranked.slice(0, BROKEN_SHOWN).map(({ item }) => item);
}

export function brokenCase(item: CaseEvidence): BrokenCase {
  const arm = (trials: TrialScore[]): BrokenCase["candidate"] => ({ score: spanOf(trials, scoreOf).seen ?? null });
  const baseline = item.baseline.length > 0 ? arm(item.baseline) : null;
  return { id: item.id, class: item.class, baseline, candidate: arm(item.candidate) };
}
