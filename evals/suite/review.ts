import * as z from "zod";
import { type Fields, isFields, jsonIn } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";

export const ReviewState = z.enum(["pending", "confirmed", "grader-at-fault", "needs-person"]);
export type ReviewState = z.infer<typeof ReviewState>;

/** Where a row that gate wrote came from: a failed trial, a failed live request, or a model. */
export const CaseOrigin = z.looseObject({ kind: z.enum(["trial", "live", "model"]), why: z.string().optional() });
export type CaseOrigin = z.infer<typeof CaseOrigin>;

const Reviewed = z.object({ review: ReviewState });

/** Undefined for a row of the user's own, in which `origin` and `review` are fields like any other. */
export function reviewOf(fields: Fields, at: string): { origin: CaseOrigin; review: ReviewState } | undefined {
  const written = typeof fields.origin === "string" ? jsonIn(fields.origin) : fields.origin;
  const origin = isFields(written) ? CaseOrigin.safeParse(written).data : undefined;
  return origin && { origin, ...parse(Reviewed, fields, at) };
}
