import * as z from "zod";
import { Policy } from "../../evals/policy.ts";
import { type CaseDetail, CaseScores, evidenceOf, judgeAgain, VerdictRecord } from "../../evals/record.ts";
import type { StoredVerdict } from "../../evals/stored-verdict.ts";
import { inHashOrder } from "../../evals/verdict/partial.ts";
import { isSameVerdict } from "../../evals/verdict/same.ts";
import { Verdict } from "../../evals/verdict/verdict.ts";
import { Digest } from "../../registry/digest.ts";
import { outOfReach } from "../../registry/errors.ts";
import type { Redactor } from "./redactor.ts";
import { POLICY, SCORES, VERDICT_HEAD } from "./shapes.ts";

const Arm = z.object({ version: z.string(), digest: Digest, source: z.string() });

const Grounds = VerdictRecord.pick({ mode: true, partial: true, suite: true, repeats: true, expiresAt: true }).extend({
  id: Digest,
  at: z.string(),
  baseline: Arm.nullable(),
  candidate: Arm,
  controls: z.int(),
  judges: z.array(
    z.object({ name: z.string(), calibration: z.object({ rows: z.int(), kappa: z.number().nullable() }).nullable() }),
  ),
  policy: Policy,
  scores: z.array(CaseScores),
});
type Grounds = z.infer<typeof Grounds>;

/** A verdict with every score that it rests on, and no text of the cases'. */
export const PackedVerdict = Grounds.extend({ result: Verdict });
export type PackedVerdict = z.infer<typeof PackedVerdict>;

export function judgePacked(grounds: Grounds): Verdict {
  return judgeAgain(evidenceOf(grounds, grounds.scores), grounds.policy);
}

/** The reasons are worded again from the redacted scores, since the stored ones quote cases and errors. */
export function packVerdict({ record, details, policy, id, at }: StoredVerdict, redactor: Redactor): PackedVerdict {
  const grounds = Grounds.parse({
    ...Object(redactor.apply({ ...record, id, at }, VERDICT_HEAD, "verdicts")),
    policy: redactor.apply(policy, POLICY, "verdicts.policy"),
    scores: redactor.apply(details, SCORES, "verdicts.scores"),
  });
  for (const scores of [() => grounds.scores, () => renumbered(grounds, details)]) {
    const renamed = { ...grounds, scores: scores() };
    const result = judgePacked(renamed);
    if (isSameVerdict(result, record, false)) return { ...renamed, result };
  }
  throw outOfReach("verdict_differs", `The verdict ${id} does not follow from its stored scores. Run gate verify.`);
}

/** Two rules take cases in an order that their ids decide. These stand-ins keep that order, where pseudonyms do not. */
function renumbered({ scores, partial }: Grounds, details: readonly CaseDetail[]): Grounds["scores"] {
  const inOrder = (cases: readonly { id: string }[]): string[] =>
    partial?.cause === "early" ? inHashOrder(cases).map(({ id }) => id) : cases.map(({ id }) => id).sort();
  const standIns = inOrder(scores.map((_item, index) => ({ id: `case-${index + 1}` })));
  const names = new Map(inOrder(details).map((id, index) => [id, standIns[index]]));
  return scores.map((item, index) => ({ ...item, id: names.get(details[index]?.id ?? "") ?? item.id }));
}
