import * as z from "zod";
import { type Fields, looseName, toText } from "../../registry/fields.ts";
import { parse } from "../../registry/parse.ts";
import { optionalCell, structuredCell } from "../cells.ts";

export const ReviewState = z.enum(["pending", "confirmed", "grader-at-fault", "needs-person"]);
export type ReviewState = z.infer<typeof ReviewState>;

/** Where a row that gate wrote came from: a failed trial, a failed live request, or a model. */
export const CaseOrigin = z.looseObject({ kind: z.enum(["trial", "live", "model"]), why: z.string().optional() });
export type CaseOrigin = z.infer<typeof CaseOrigin>;

/** The names have a prefix since `origin` and `review` are common fields of real cases. */
const Marks = z.object({
  gateOrigin: structuredCell(CaseOrigin),
  gateReview: optionalCell(z.preprocess(asTyped, ReviewState)),
});
export const MARK_NAMES = [...Object.keys(Marks.shape), "gateNote"];

/** People edit the state by hand: "Needs person" is `needs-person`. */
function asTyped(state: unknown): unknown {
  return ReviewState.options.find((option) => looseName(option) === looseName(toText(state))) ?? state;
}

export interface Marked {
  origin: CaseOrigin | undefined;
  review: ReviewState;
  /** The row without the marks. */
  fields: Fields;
}

/** Undefined for a row of the user's own. */
export function reviewOf(row: Fields, at: string): Marked | undefined {
  if (row.gateOrigin === undefined && row.gateReview === undefined) return undefined;
  const { gateOrigin: origin, gateReview: review } = parse(Marks, row, at);
  const { gateOrigin: _origin, gateReview: _review, gateNote: _note, ...fields } = row;
  return origin || review ? { origin, review: review ?? "pending", fields } : undefined;
}
