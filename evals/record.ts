import * as z from "zod";
import { Digest } from "../registry/digest.ts";
import type { Policy } from "./policy.ts";
import { changeOf, spanOf } from "./verdict/comparison.ts";
import { type CaseEvidence, type Evidence, scoreOf, type TrialScore } from "./verdict/evidence.ts";
import { gotWorse, isCritical } from "./verdict/suspects.ts";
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
  baseline: BundleArm.nullable(),
  candidate: BundleArm,
  suite: Digest,
  policy: Digest,
  repeats: z.int(),
  expiresAt: z.iso.datetime().nullable(),
  broken: z.array(BrokenCase),
  notes: z.array(z.string()),
  /** The object that lists every case's scores. */
  details: Digest,
});
export type VerdictRecord = z.infer<typeof VerdictRecord>;

const TrialDetail = z.object({
  score: z.number().nullable(),
  labels: z.array(z.string()).optional(),
  metrics: z.record(z.string(), z.number()).optional(),
  why: z.string().optional(),
});
export type TrialDetail = z.infer<typeof TrialDetail>;

const ArmDetail = z.object({
  key: z.string(),
  trials: z.array(TrialDetail),
  secondLook: z.array(TrialDetail).optional(),
});

export const CaseDetail = z.object({
  id: z.string(),
  class: z.string().optional(),
  baseline: ArmDetail.optional(),
  candidate: ArmDetail,
});
export type CaseDetail = z.infer<typeof CaseDetail>;

export function trialDetail({ score, labels, metrics, why, gap }: TrialScore): TrialDetail {
  return { score: score ?? null, labels: labels.length > 0 ? [...labels] : undefined, metrics, why: why ?? gap?.why };
}

/** The cases to look at first: those with a `never` label, then critical ones, then by how far they fell. */
export function worstCases({ cases, mode }: Evidence, policy: Policy): CaseEvidence[] {
  const hasNever = ({ candidate }: CaseEvidence): boolean =>
    candidate.some(({ labels }) => labels.some((label) => policy.never?.includes(label)));
  const fails = (item: CaseEvidence): boolean => item.candidate.some(({ score }) => score !== undefined && score < 1);
  const broke = cases.filter((item) => hasNever(item) || (mode === "alone" ? fails(item) : gotWorse(item)));
  const gravity = (item: CaseEvidence): number =>
    4 * Number(hasNever(item)) + 2 * Number(isCritical(item, policy)) - (changeOf(item, scoreOf) ?? 0);
  const ranked = broke.map((item) => ({ item, gravity: gravity(item) })).sort((a, b) => b.gravity - a.gravity);
  return ranked.slice(0, BROKEN_SHOWN).map(({ item }) => item);
}

export function brokenCase(item: CaseEvidence): BrokenCase {
  const arm = (trials: TrialScore[]): BrokenCase["candidate"] => ({ score: spanOf(trials, scoreOf).seen ?? null });
  const baseline = item.baseline.length > 0 ? arm(item.baseline) : null;
  return { id: item.id, class: item.class, baseline, candidate: arm(item.candidate) };
}
