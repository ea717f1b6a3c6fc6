import * as z from "zod";
import type { Policy } from "./policy.ts";
import { changeOf, spanOf } from "./verdict/comparison.ts";
import { type CaseEvidence, type Evidence, scoreOf } from "./verdict/evidence.ts";
import { gotWorse, isCritical } from "./verdict/suspects.ts";
import type { TrialScore } from "./verdict/trial.ts";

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

export function isNever({ labels }: TrialScore, { never }: Policy): boolean {
  return labels.some((label) => never?.includes(label));
}

function hasNever({ candidate }: CaseEvidence, policy: Policy): boolean {
  return candidate.some((trial) => isNever(trial, policy));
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
